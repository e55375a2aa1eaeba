// Which stage each statement of a lowered function belongs to. The loop IR has
// no stages, so a statement goes with the array or func that it helps to write.

#ifndef HEDDLE_TOOLS_PROFILE_STAGES_H_
#define HEDDLE_TOOLS_PROFILE_STAGES_H_

#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/function.h"

namespace heddle::profile {

class Stages {
 public:
  // The first stage, of the statements that lead to no store.
  static constexpr int kRest = 0;

  // It refers to the statements of `function`.
  explicit Stages(const Function& function);

  std::span<const std::string> names() const { return names_; }
  int Of(const Stmt& stmt) const { return stages_.at(&stmt); }

 private:
  int Number(Expr buffer);
  // Returns the stage of the block's first store, or else `next`.
  int Assign(const Block& block, int next);

  std::vector<std::string> names_ = {"(the rest)"};
  absl::flat_hash_map<std::string, int> numbers_;
  absl::flat_hash_map<const Stmt*, int> stages_;
};

}  // namespace heddle::profile

#endif  // HEDDLE_TOOLS_PROFILE_STAGES_H_
