// Which parameters to assume small, in the variant of a kernel that its
// schedule is applied to.
//
// Only arithmetic that cannot wrap can be reasoned about. A 64-bit scalar in an
// index may wrap, and so may a product of sizes such as `i * W + j`. Both are
// exact once the parameters are known to be small, as they are in all but freak
// calls, which plain loops with checks can serve.

#ifndef HEDDLE_PASSES_LOWER_LIMITS_H_
#define HEDDLE_PASSES_LOWER_LIMITS_H_

#include <cstdint>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"

namespace heddle::lower {

// A limit on a product's factors below this can be passed by an ordinary call.
inline constexpr int64_t kRoomyLimit = int64_t{1} << 30;

struct Limit {
  Expr var;       // A size or a scalar of the kernel.
  int64_t below;  // Its magnitude is less.

  ValueRange range() const;
};

// Empty if the kernel needs no variant. `ranged` is `kernel` from WithRanges.
std::vector<Limit> ChooseLimits(const Kernel& kernel, const Kernel& ranged);

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_LIMITS_H_
