// A schedule refers to everything by name, so a recorded one becomes the syntax
// that its text would have, and is elaborated as that.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/dsl/replay.h"
#include "heddle/frontend/lexer.h"
#include "heddle/frontend/limits.h"
#include "heddle/frontend/schedule_elaborator.h"
#include "heddle/frontend/syntax.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using syntax::Expression;
using Kind = Node::Kind;

Expression Named(Expression::Kind kind, std::string text,
                 const Location& location) {
  return {.kind = kind,
          .location = location,
          .name = {.stem = std::move(text), .location = location}};
}

class SyntaxWriter {
 public:
  explicit SyntaxWriter(const Recording& recording)
      : recording_(recording), namer_(recording.all_names) {}

  absl::StatusOr<syntax::Schedule> Write(const RecordedSchedule& recorded) {
    syntax::Schedule schedule = {recorded.name, recording_.name};
    std::vector<syntax::Block*> open = {&schedule.body};
    for (const RecordedDirective& directive : recorded.directives) {
      const Location location = Locate(directive.place);
      if (directive.depth > kMaxNesting) {
        return ErrorAt(location,
                       absl::StrCat("this is nested deeper than the limit of ",
                                    kMaxNesting, " levels"));
      }
      open.resize(directive.depth + 1);
      syntax::Statement& statement = open.back()->emplace_back();
      statement.location = location;
      auto& chain = statement.node.emplace<syntax::Chain>();
      HEDDLE_RETURN_IF_ERROR(Fill(directive, location, chain));
      if (directive.kind == DirectiveKind::kSpecialize) {
        open.push_back(&chain.calls[0].body.emplace());
      }
    }
    return schedule;
  }

 private:
  absl::Status Fill(const RecordedDirective& directive,
                    const Location& location, syntax::Chain& chain) {
    std::string stage;
    if (directive.stage) {
      HEDDLE_ASSIGN_OR_RETURN(stage, Spell(*directive.stage));
      chain.stage = {.stem = stage, .location = location};
    }
    syntax::Call& call = chain.calls.emplace_back();
    call.name = {DirectiveName(directive.kind), location};
    call.location = location;
    for (const dsl::Operand& argument : directive.arguments) {
      terms_ = 0;
      HEDDLE_RETURN_IF_ERROR(Write(argument, call.arguments.emplace_back()));
    }
    if (directive.tail != Tail::kDefault) {
      call.options.push_back(
          {{"tail", location},
           Named(Expression::Kind::kName, TailName(directive.tail), location)});
    }
    if (const Node* made = directive.made.get()) {
      const auto given = recording_.stage_names.find(made);
      const Name name =
          given != recording_.stage_names.end()
              ? given->second
              : Name{namer_.Next(stage, directive.kind), location};
      HEDDLE_RETURN_IF_ERROR(CheckSpelling(name));
      chain.result = {.stem = name.text, .location = name.location};
      made_[made] = name.text;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Spell(const dsl::Operand& use) {
    HEDDLE_ASSIGN_OR_RETURN(const Node* node, recording_.Check(use));
    if (node->kind != Kind::kMadeStage) {
      HEDDLE_RETURN_IF_ERROR(NameOf(*node).status());
      return node->name;
    }
    if (const auto found = made_.find(node); found != made_.end()) {
      return found->second;
    }
    return Diagnostic(Locate(use.place),
                      "this stage belongs to another schedule")
        .Note(Locate(node->place), "it is made here")
        .status();
  }

  absl::Status Write(const dsl::Operand& use, Expression& out) {
    HEDDLE_ASSIGN_OR_RETURN(const Node* node, recording_.Check(use));
    out.location = out.name.location = Locate(use.place);
    out.name.stem = node->name;
    HEDDLE_RETURN_IF_ERROR(CheckTermCount(++terms_, out.location));
    if (node->kind == Kind::kVar || node->is_symbol()) {
      out.kind = Expression::Kind::kName;
      HEDDLE_ASSIGN_OR_RETURN(out.name.stem, Spell(use));
      return absl::OkStatus();
    }
    switch (node->kind) {
      case Kind::kLiteral:
        out.literal = node->literal;
        break;
      case Kind::kString:
        out.kind = Expression::Kind::kString;
        break;
      case Kind::kWord:
        out.kind = Expression::Kind::kName;
        break;
      case Kind::kBuiltin:
        out.kind = Expression::Kind::kCall;
        break;
      case Kind::kOperation:
        out.kind = node->operands.size() == 1 ? Expression::Kind::kPrefix
                                              : Expression::Kind::kChain;
        out.operators = {{node->op, node->backwards}};
        HEDDLE_RETURN_IF_ERROR(node->CheckNotChained());
        break;
      default:
        return ErrorAt(out.location,
                       "a directive cannot use an element or a reduction");
    }
    for (const dsl::Operand& operand : node->operands) {
      HEDDLE_RETURN_IF_ERROR(Write(operand, out.operands.emplace_back()));
    }
    return absl::OkStatus();
  }

  const Recording& recording_;
  StageNamer namer_;
  std::map<const Node*, std::string> made_;
  int terms_ = 0;  // Of the argument in hand.
};

}  // namespace

absl::StatusOr<std::vector<Schedule>> ReplaySchedules(
    const Recording& recording) {
  const std::map<std::string, std::string> no_defines;
  Expander expander(no_defines);
  KernelBuilder scratch({});
  // Nothing here expands.
  int64_t budget = std::numeric_limits<int64_t>::max();
  Evaluator constants(scratch, budget);
  std::map<std::string, Location> names;
  std::vector<Schedule> schedules;
  for (const RecordedSchedule& recorded : recording.schedules) {
    HEDDLE_RETURN_IF_ERROR(CheckSpelling(recorded.name));
    HEDDLE_RETURN_IF_ERROR(AddScheduleName(recorded.name, names));
    HEDDLE_ASSIGN_OR_RETURN(const syntax::Schedule syntax,
                            SyntaxWriter(recording).Write(recorded));
    // The syntax names every stage that it makes.
    HEDDLE_ASSIGN_OR_RETURN(schedules.emplace_back(),
                            ElaborateSchedule(syntax, expander, constants,
                                              Scope(), StageNamer("")));
  }
  return schedules;
}

}  // namespace heddle::frontend
