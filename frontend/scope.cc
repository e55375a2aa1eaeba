#include "heddle/frontend/scope.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/stage_names.h"
#include "heddle/ir/diagnostic.h"

namespace heddle::frontend {
namespace {

bool Serves(const Binding& binding, NameUse use, int64_t horizon) {
  return binding.time < horizon &&
         std::holds_alternative<Definition>(binding.target) ==
             (use == NameUse::kCall);
}

}  // namespace

Scope::Scope(const Scope* parent, int64_t horizon)
    : parent_(parent), horizon_(horizon), clock_(parent->clock_) {}

absl::Status Scope::Define(const Name& name, Binding::Target target) {
  if (const auto found = bindings_.find(name.text); found != bindings_.end()) {
    const Location& first = found->second->name.location;
    if (AreCopies(first, name.location)) {
      return Diagnostic(name.location,
                        absl::StrCat("`", name.text, "` is defined twice"))
          .Help(absl::StrCat("`repeat` opens no scope: give each copy its own "
                             "name, as in `",
                             name.text, "$l`"))
          .status();
    }
    const bool in_order = first.begin <= name.location.begin;
    return Diagnostic(in_order ? name.location : first,
                      absl::StrCat("`", name.text, "` is defined twice"))
        .Note(in_order ? first : name.location, "it is also defined here")
        .status();
  }
  if (forward_ != nullptr) {
    return forward_->Define(name, std::move(target));
  }
  auto binding =
      std::make_unique<Binding>(Binding{name, std::move(target), (*clock_)++});
  const std::string_view key = binding->name.text;
  bindings_.emplace(key, std::move(binding));
  return absl::OkStatus();
}

const Binding* Scope::Find(std::string_view name, NameUse use) const {
  int64_t horizon = kNoHorizon;
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    const auto found = scope->bindings_.find(name);
    if (found != scope->bindings_.end() &&
        Serves(*found->second, use, horizon)) {
      return found->second.get();
    }
    horizon = std::min(horizon, scope->horizon_);
  }
  return nullptr;
}

std::vector<std::string> Scope::Names(NameUse use) const {
  std::vector<std::string> names;
  int64_t horizon = kNoHorizon;
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    const auto outer = std::ssize(names);
    for (const auto& [name, binding] : scope->bindings_) {
      if (Serves(*binding, use, horizon)) {
        names.emplace_back(name);
      }
    }
    std::sort(names.begin() + outer, names.end());
    horizon = std::min(horizon, scope->horizon_);
  }
  return names;
}

}  // namespace heddle::frontend
