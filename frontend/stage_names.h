// The names by which schedules will know a kernel's stages.

#ifndef HEDDLE_FRONTEND_STAGE_NAMES_H_
#define HEDDLE_FRONTEND_STAGE_NAMES_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "heddle/ir/location.h"

namespace heddle::frontend {

class StageNames {
 public:
  // `label` may be empty. An update has no other name, since its func's
  // means the definition.
  absl::Status AddDefinition(const Name& label, const std::vector<Name>& names);
  absl::Status AddAssignment(const Name& label, const Name& array);
  absl::Status AddUpdate(const Name& label);

  // Fails if a label takes the only name of another stage.
  absl::Status Check() const;

 private:
  struct Label {
    Name name;
    bool is_own_name = false;  // Its stage goes by that name anyway.
  };

  absl::Status AddLabel(const Name& label, bool is_own_name);

  std::vector<Label> labels_;
  absl::flat_hash_map<std::string, Location> label_places_;
  // Funcs, and the arrays that a stage with no label writes.
  absl::flat_hash_map<std::string, Location> plain_names_;
};

// Whether two names are one piece of text, as the copies of a `repeat` are.
bool AreCopies(const Location& a, const Location& b);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_STAGE_NAMES_H_
