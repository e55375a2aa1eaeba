// The limits on how much code vector and unrolled loops may become.

#ifndef HEDDLE_PASSES_LOWER_CODE_SIZE_H_
#define HEDDLE_PASSES_LOWER_CODE_SIZE_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "heddle/ir/function.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::lower {

// Serves one kernel. It only counts, so it refuses at once.
class CodeSize {
 public:
  // Sets `lowered.max_extent` to `bound`, or refuses at the directive of `loop`
  // with the size that the code would have had. Inner loops come first.
  absl::Status BoundCopies(const sched::Loop& loop, For& lowered,
                           std::optional<int64_t> bound);

 private:
  double added_operations_ = 0;  // By the copies of all loops so far.
};

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_CODE_SIZE_H_
