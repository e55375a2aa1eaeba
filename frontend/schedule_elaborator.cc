#include "heddle/frontend/schedule_elaborator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "heddle/frontend/limits.h"
#include "heddle/frontend/name_errors.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/directive_forms.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using syntax::Expression;
using Kind = Expression::Kind;

Term Operation(Op op, std::vector<Term> operands, const Location& location) {
  return {.kind = Term::Kind::kOperation,
          .op = op,
          .operands = std::move(operands),
          .location = location};
}

Term Operation(syntax::Operator infix, Term left, Term right,
               const Location& location) {
  std::vector<Term> operands;
  operands.push_back(std::move(infix.swapped ? right : left));
  operands.push_back(std::move(infix.swapped ? left : right));
  return Operation(infix.op == Op::kFloorDiv ? Op::kDiv : infix.op,
                   std::move(operands), location);
}

absl::Status NoTerm(const Location& location) {
  return ErrorAt(
      location,
      "on sizes and scalars, a directive takes only integers, "
      "`+ - * / %`, `min`, `max`, comparisons, `and`, `or` and `not`");
}

// Reads an argument in which sizes, scalars and loops may stand.
class TermReader {
 public:
  TermReader(Evaluator& evaluator, const Scope& scope)
      : evaluator_(evaluator), scope_(scope) {}

  absl::StatusOr<Term> Read(const Expression& e) {
    HEDDLE_RETURN_IF_ERROR(CheckTermCount(++terms_, e.location));
    HEDDLE_RETURN_IF_ERROR(evaluator_.Spend(e.location));
    if (IsConstant(e)) {
      return Number(e);
    }
    switch (e.kind) {
      case Kind::kName:
      case Kind::kMember:
      case Kind::kString: {
        HEDDLE_ASSIGN_OR_RETURN(Name name, evaluator_.Spell(e.name, scope_));
        return Term{
            e.kind == Kind::kString ? Term::Kind::kString : Term::Kind::kName,
            std::move(name.text),
            0,
            Op::kAdd,
            {},
            e.location};
      }
      case Kind::kCall:
        return Extreme(e);
      case Kind::kPrefix:
      case Kind::kChain:
      case Kind::kComparison:
        return Operators(e);
      default:
        return NoTerm(e.location);
    }
  }

 private:
  bool IsConstant(const Expression& e) {
    if (e.kind == Kind::kName) {
      const absl::StatusOr<Name> name = evaluator_.Spell(e.name, scope_);
      const Binding* binding =
          name.ok() ? scope_.Find(name->text, NameUse::kValue) : nullptr;
      return binding != nullptr &&
             std::holds_alternative<Constant>(binding->target);
    }
    return e.kind != Kind::kString && e.kind != Kind::kMember &&
           std::ranges::all_of(e.operands, [this](const Expression& operand) {
             return IsConstant(operand);
           });
  }

  absl::StatusOr<Term> Number(const Expression& e) {
    Term term = {.kind = Term::Kind::kInteger, .location = e.location};
    HEDDLE_ASSIGN_OR_RETURN(const Literal literal,
                            evaluator_.ToLiteral(e, scope_, "this number"));
    if (literal.is_bool()) {
      term.value = static_cast<int64_t>(literal.integer);
    } else {
      HEDDLE_ASSIGN_OR_RETURN(
          term.value, evaluator_.ToInteger(e, scope_, "a directive's number"));
    }
    return term;
  }

  // Folds an operation on two integers, as at the start of `2 * 4 * N`.
  static absl::StatusOr<Term> Folded(Term term) {
    if (term.op >= Op::kAnd ||
        std::ranges::count(term.operands, Term::Kind::kInteger, &Term::kind) !=
            2) {
      return term;
    }
    const Literal operands[] = {Literal::Integer(term.operands[0].value),
                                Literal::Integer(term.operands[1].value)};
    HEDDLE_ASSIGN_OR_RETURN(const Literal result,
                            Fold(term.op, operands, term.location));
    if (!result.Fits(kIndexType)) {
      return ErrorAt(term.location, result.ToString() + " does not fit i64");
    }
    return Term{.kind = Term::Kind::kInteger,
                .value = static_cast<int64_t>(result.integer),
                .location = term.location};
  }

  absl::StatusOr<Term> Extreme(const Expression& e) {
    const std::string& name = e.name.stem;
    if ((name != "min" && name != "max") || !e.name.splices.empty() ||
        e.operands.size() < 2) {
      return NoTerm(e.location);
    }
    const syntax::Operator extreme = {name == "min" ? Op::kMin : Op::kMax};
    HEDDLE_ASSIGN_OR_RETURN(Term result, Read(e.operands[0]));
    for (size_t i = 1; i < e.operands.size(); ++i) {
      HEDDLE_ASSIGN_OR_RETURN(Term next, Read(e.operands[i]));
      HEDDLE_ASSIGN_OR_RETURN(
          result, Folded(Operation(extreme, std::move(result), std::move(next),
                                   e.location)));
    }
    return result;
  }

  absl::StatusOr<Term> Operators(const Expression& e) {
    if (std::ranges::any_of(e.operators, [](syntax::Operator infix) {
          return Op::kShl <= infix.op && infix.op <= Op::kBitNot;
        })) {
      return NoTerm(e.location);
    }
    HEDDLE_ASSIGN_OR_RETURN(Term result, Read(e.operands[0]));
    if (e.kind == Kind::kPrefix) {
      return Operation(e.operators[0].op, {std::move(result)}, e.location);
    }
    for (size_t i = 1; i < e.operands.size(); ++i) {
      syntax::Operator infix = e.operators[i - 1];
      HEDDLE_ASSIGN_OR_RETURN(Term next, Read(e.operands[i]));
      if (e.kind == Kind::kComparison && i > 1) {
        HEDDLE_ASSIGN_OR_RETURN(Term last, Read(e.operands[i - 1]));
        HEDDLE_ASSIGN_OR_RETURN(
            next, Folded(Operation(infix, std::move(last), std::move(next),
                                   e.location)));
        infix = {Op::kAnd};
      }
      HEDDLE_ASSIGN_OR_RETURN(
          result, Folded(Operation(infix, std::move(result), std::move(next),
                                   e.location)));
    }
    return result;
  }

  Evaluator& evaluator_;
  const Scope& scope_;
  int terms_ = 0;
};

class ScheduleElaborator {
 public:
  ScheduleElaborator(Expander& expander, Evaluator& evaluator, StageNamer namer)
      : expander_(expander), evaluator_(evaluator), namer_(std::move(namer)) {}

  absl::Status Block(const syntax::Block& block, const Scope& outer,
                     std::vector<Directive>& out) {
    Scope scope(&outer);
    return expander_.Expand(
        block, evaluator_, scope,
        [&](const syntax::Statement& statement, Scope& where) {
          return Chain(std::get<syntax::Chain>(statement.node), where, out);
        });
  }

 private:
  absl::Status Chain(const syntax::Chain& chain, const Scope& scope,
                     std::vector<Directive>& out) {
    Name stage;
    if (chain.stage) {
      HEDDLE_ASSIGN_OR_RETURN(stage, evaluator_.Spell(*chain.stage, scope));
    }
    std::vector<DirectiveForm> forms;
    size_t named = chain.calls.size();  // The last call that makes a stage.
    for (const syntax::Call& call : chain.calls) {
      HEDDLE_ASSIGN_OR_RETURN(
          DirectiveForm form,
          FindForm(call.name, call.arguments.size(), call.location));
      named = form.makes_stage ? forms.size() : named;
      forms.push_back(std::move(form));
    }
    Name result;
    if (chain.result) {
      HEDDLE_ASSIGN_OR_RETURN(result, evaluator_.Spell(*chain.result, scope));
      if (named == forms.size()) {
        return Diagnostic(result.location,
                          "these directives make no stage to name")
            .Help("only `in`, `clone_in`, `cache_write` and `rfactor` make one")
            .status();
      }
    }
    for (size_t i = 0; i < forms.size(); ++i) {
      Directive directive = {.kind = forms[i].kind,
                             .stage = stage,
                             .location = chain.calls[i].location};
      HEDDLE_RETURN_IF_ERROR(Fill(chain.calls[i], forms[i], scope, directive));
      if (forms[i].makes_stage) {
        stage = i == named && chain.result
                    ? result
                    : Name{namer_.Next(stage.text, directive.kind),
                           directive.location};
        directive.result = stage;
      }
      out.push_back(std::move(directive));
    }
    return absl::OkStatus();
  }

  absl::Status Fill(const syntax::Call& call, const DirectiveForm& form,
                    const Scope& scope, Directive& out) {
    HEDDLE_RETURN_IF_ERROR(evaluator_.Spend(call.location));
    const bool specializes = form.kind == DirectiveKind::kSpecialize;
    const bool is_auto = form.kind == DirectiveKind::kAuto;
    if (is_auto && !out.stage.text.empty()) {
      return Diagnostic(call.location, "`auto` takes no stage")
          .Help("write `auto()` on a line of its own, for all that are left")
          .status();
    }
    if (out.stage.text.empty() && !specializes && !is_auto) {
      return Diagnostic(call.location,
                        absl::StrCat("`", call.name.text, "` needs a stage"))
          .Help(absl::StrCat("write `stage.", form.usage, "`"))
          .status();
    }
    if (specializes != call.body.has_value()) {
      return ErrorAt(call.location,
                     specializes ? "`specialize` needs a block of directives"
                                 : "only `specialize` takes a block");
    }
    for (size_t i = 0; i < form.slots.size(); ++i) {
      HEDDLE_ASSIGN_OR_RETURN(
          out.arguments.emplace_back(),
          Argument(call.arguments[i], form.slots[i], form, scope));
    }
    for (const auto& [name, value] : call.options) {
      if (name.text != "tail" || !form.takes_tail) {
        return Diagnostic(name.location,
                          absl::StrCat("`", call.name.text, "` has no option `",
                                       name.text, "`"))
            .Help(absl::StrCat(
                "write `", form.usage, "`",
                form.takes_tail ? ", perhaps with `tail=guard`" : ""))
            .status();
      }
      if (out.tail != Tail::kDefault) {
        return ErrorAt(name.location, "`tail` is given twice");
      }
      HEDDLE_ASSIGN_OR_RETURN(const Term word,
                              Argument(value, Slot::kName, form, scope));
      HEDDLE_ASSIGN_OR_RETURN(out.tail, FindTail({word.text, word.location}));
    }
    return call.body ? Block(*call.body, scope, out.body) : absl::OkStatus();
  }

  absl::StatusOr<Term> Argument(const Expression& e, Slot slot,
                                const DirectiveForm& form, const Scope& scope) {
    if (slot == Slot::kTerm) {
      return TermReader(evaluator_, scope).Read(e);
    }
    Term term = {.location = e.location};
    if (slot == Slot::kNumber) {
      term.kind = Term::Kind::kInteger;
      HEDDLE_RETURN_IF_ERROR(CheckNotAStrayName(e, form, scope));
      HEDDLE_ASSIGN_OR_RETURN(
          term.value, evaluator_.ToInteger(e, scope, "a directive's number"));
      return term;
    }
    const bool is_word = e.kind == Kind::kName ||
                         (e.kind == Kind::kMember && slot == Slot::kAxis);
    if (slot == Slot::kString ? e.kind != Kind::kString : !is_word) {
      return Diagnostic(e.location, slot == Slot::kString ? "expected a string"
                                                          : "expected a name")
          .Help(absl::StrCat("write `", form.usage, "`"))
          .status();
    }
    HEDDLE_ASSIGN_OR_RETURN(const Name word, evaluator_.Spell(e.name, scope));
    term.kind = is_word ? Term::Kind::kName : Term::Kind::kString;
    term.text = word.text;
    if (slot == Slot::kAxis || slot == Slot::kMemory) {
      HEDDLE_ASSIGN_OR_RETURN(
          term.text, slot == Slot::kAxis ? AxisName(word) : MemoryName(word));
    }
    return term;
  }

  // A loop's name in a number's place is most likely an argument out of order.
  static absl::Status CheckNotAStrayName(const Expression& e,
                                         const DirectiveForm& form,
                                         const Scope& scope) {
    if (e.kind != Kind::kName || !e.name.splices.empty() ||
        scope.Find(e.name.stem, NameUse::kValue) != nullptr) {
      return absl::OkStatus();
    }
    return Diagnostic(e.location, absl::StrCat("expected a number, but `",
                                               e.name.stem, "` is no const"))
        .Suggest(e.name.stem, scope.Names(NameUse::kValue))
        .Help(absl::StrCat("write `", form.usage, "`"))
        .status();
  }

  Expander& expander_;
  Evaluator& evaluator_;
  StageNamer namer_;
};

}  // namespace

absl::Status CheckTermCount(int terms, const Location& location) {
  if (terms <= kMaxDirectiveTerms) {
    return absl::OkStatus();
  }
  return ErrorAt(location,
                 absl::StrCat("this argument has more terms than the limit of ",
                              kMaxDirectiveTerms));
}

StageNamer::StageNamer(std::string_view taken) {
  // A longer run can only be in a comment or a string.
  while (separator_.size() <= kMaxNameLength &&
         absl::StrContains(taken, separator_)) {
    separator_ += separator_;
  }
}

std::string StageNamer::Next(const std::string& stage, DirectiveKind kind) {
  return absl::StrCat(stage.substr(0, stage.find(separator_)), separator_,
                      DirectiveName(kind), ++count_);
}

absl::Status AddScheduleName(const Name& name,
                             std::map<std::string, Location>& seen) {
  if (name.text == "naive" || name.text == "auto") {
    return ErrorAt(name.location,
                   absl::StrCat("every kernel has a schedule `", name.text,
                                "` already: choose another name"));
  }
  return Unique("schedule", name, seen);
}

absl::StatusOr<Schedule> ElaborateSchedule(const syntax::Schedule& schedule,
                                           Expander& expander,
                                           Evaluator& evaluator,
                                           const Scope& scope,
                                           StageNamer namer) {
  Schedule out = {.name = schedule.name.text,
                  .kernel = schedule.kernel.text,
                  .location = schedule.name.location};
  ScheduleElaborator elaborator(expander, evaluator, std::move(namer));
  HEDDLE_RETURN_IF_ERROR(
      elaborator.Block(schedule.body, scope, out.directives));
  return out;
}

}  // namespace heddle::frontend
