#include "heddle/ir/schedule_verifier.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/directive_forms.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/status_macros.h"

namespace heddle {
namespace {

bool IsWellFormed(const Term& term, int depth) {
  if (term.kind != Term::Kind::kOperation) {
    return term.operands.empty() &&
           (term.kind != Term::Kind::kName || !term.text.empty());
  }
  const Op op = term.op;
  const bool is_known =
      (Op::kAdd <= op && op <= Op::kNeg) || (Op::kEq <= op && op <= Op::kNot);
  const size_t arity = op == Op::kNeg || op == Op::kNot ? 1 : 2;
  return is_known && term.operands.size() == arity &&
         depth < kMaxDirectiveTerms &&
         std::ranges::all_of(
             term.operands,
             [&](const Term& operand) {
               return IsWellFormed(operand, depth + 1);
             });
}

bool Fills(const Term& term, Slot slot) {
  const bool is_name = term.kind == Term::Kind::kName;
  switch (slot) {
    case Slot::kName:
      return is_name;
    case Slot::kNumber:
      return term.kind == Term::Kind::kInteger;
    case Slot::kString:
      return term.kind == Term::Kind::kString;
    case Slot::kAxis:
      return is_name && AxisName({term.text}).value_or("") == term.text;
    case Slot::kMemory:
      return is_name && MemoryName({term.text}).ok();
    case Slot::kTerm:
      break;
  }
  return true;
}

absl::Status CheckForm(const Directive& directive) {
  const Location& location = directive.location;
  const std::string name = DirectiveName(directive.kind);
  auto breach = [&](std::string_view complaint) {
    return ErrorAt(location, absl::StrCat("`", name, "` ", complaint));
  };
  HEDDLE_ASSIGN_OR_RETURN(
      const DirectiveForm form,
      FindForm({name, location}, directive.arguments.size(), location));
  for (size_t i = 0; i < form.slots.size(); ++i) {
    const Term& argument = directive.arguments[i];
    if (!IsWellFormed(argument, 0) || !Fills(argument, form.slots[i])) {
      return breach(absl::StrCat("has a malformed argument ", i + 1,
                                 ": it is written `", form.usage, "`"));
    }
  }
  const bool specializes = directive.kind == DirectiveKind::kSpecialize;
  const bool is_auto = directive.kind == DirectiveKind::kAuto;
  if (directive.stage.text.empty() != is_auto && !specializes) {
    return breach(is_auto ? "takes no stage" : "needs a stage");
  }
  if (directive.result.text.empty() == form.makes_stage) {
    return breach(form.makes_stage ? "needs a name for the stage that it makes"
                                   : "makes no stage to name");
  }
  if (directive.tail != Tail::kDefault && !form.takes_tail) {
    return breach("has no option `tail`");
  }
  return directive.body.empty() || specializes ? absl::OkStatus()
                                               : breach("takes no block");
}

absl::Status Check(std::span<const Directive> directives, int depth) {
  for (const Directive& directive : directives) {
    if (depth > kMaxNesting) {
      return ErrorAt(directive.location,
                     absl::StrCat("blocks are nested deeper than the limit of ",
                                  kMaxNesting));
    }
    HEDDLE_RETURN_IF_ERROR(CheckForm(directive));
    HEDDLE_RETURN_IF_ERROR(Check(directive.body, depth + 1));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Verify(const Schedule& schedule) {
  return Check(schedule.directives, 0);
}

}  // namespace heddle
