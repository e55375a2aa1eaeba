#include "heddle/ir/text/scope.h"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"

namespace heddle::text {

absl::StatusOr<Expr> Scope::Find(const VariableName& name) const {
  const auto found = names_.find(name.spelling);
  if (found == names_.end()) {
    return Diagnostic(name.location,
                      absl::StrCat("unknown name `", name.spelling, "`"))
        .Suggest(name.spelling, visible_)
        .status();
  }
  if (!found->second.is_visible) {
    return Diagnostic(name.location,
                      absl::StrCat("`", name.spelling, "` is not in scope"))
        .Note(found->second.location, "it is bound here, in another block")
        .status();
  }
  return found->second.var;
}

absl::Status Scope::Add(const VariableName& name, Expr var) {
  Entry& entry = names_[name.spelling];
  if (entry.is_visible) {
    return Diagnostic(name.location,
                      absl::StrCat("`", name.spelling, "` is already in scope"))
        .Note(entry.location, "it is bound here")
        .Help("a suffix, as in `x.1`, tells variables with one name apart")
        .status();
  }
  entry = {.var = var, .location = name.location, .is_visible = true};
  visible_.push_back(name.spelling);
  return absl::OkStatus();
}

absl::StatusOr<Expr> Scope::AddAgain(const VariableName& name) {
  const auto found = names_.find(name.spelling);
  if (found == names_.end()) {
    return ErrorAt(name.location,
                   absl::StrCat("`same` binds a variable again, but no `",
                                name.spelling, "` comes before it"));
  }
  // Whether a visible one may be bound, as a freed buffer may, is for Verify.
  if (!std::exchange(found->second.is_visible, true)) {
    visible_.push_back(name.spelling);
  }
  return found->second.var;
}

Expr Scope::TakeAwaited(const VariableName& name) {
  const auto found = names_.find(name.spelling);
  return found != names_.end() && std::exchange(found->second.awaited, false)
             ? found->second.var
             : Expr();
}

void Scope::Leave(size_t size) {
  for (; visible_.size() > size; visible_.pop_back()) {
    names_[visible_.back()].is_visible = false;
  }
}

std::optional<Scalar> Scope::ElementOf(Expr symbol) const {
  const auto found = elements_.find(symbol);
  return found == elements_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace heddle::text
