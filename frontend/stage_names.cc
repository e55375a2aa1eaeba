#include "heddle/frontend/stage_names.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"

namespace heddle::frontend {

absl::Status StageNames::AddDefinition(const Name& label,
                                       const std::vector<Name>& names) {
  for (const Name& name : names) {
    plain_names_.try_emplace(name.text, name.location);
  }
  return AddLabel(label,
                  std::ranges::count(names, label.text, &Name::text) > 0);
}

absl::Status StageNames::AddAssignment(const Name& label, const Name& array) {
  if (label.text.empty()) {
    plain_names_.try_emplace(array.text, array.location);
  }
  return AddLabel(label, label.text == array.text);
}

absl::Status StageNames::AddUpdate(const Name& label) {
  return AddLabel(label, false);
}

absl::Status StageNames::AddLabel(const Name& label, bool is_own_name) {
  if (label.text.empty()) {
    return absl::OkStatus();
  }
  const auto [first, is_new] =
      label_places_.try_emplace(label.text, label.location);
  if (is_new) {
    labels_.push_back({label, is_own_name});
    return absl::OkStatus();
  }
  Diagnostic error(label.location,
                   absl::StrCat("the label `", label.text, "` is used twice"));
  if (AreCopies(first->second, label.location)) {
    return error.Help("`$` gives each copy its own, as in `name$l`").status();
  }
  return error.Note(first->second, "it is first used here").status();
}

absl::Status StageNames::Check() const {
  for (const auto& [name, is_own_name] : labels_) {
    const auto other = plain_names_.find(name.text);
    if (!is_own_name && other != plain_names_.end()) {
      return Diagnostic(name.location,
                        absl::StrCat("the label `", name.text,
                                     "` is the name of another stage"))
          .Note(other->second, "a schedule could no longer name this one")
          .status();
    }
  }
  return absl::OkStatus();
}

bool AreCopies(const Location& a, const Location& b) {
  return a.begin == b.begin && a.begin != a.end;
}

}  // namespace heddle::frontend
