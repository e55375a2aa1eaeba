// Writes a placed loop tree out as loop IR: its loops, the guards that bounds
// could not absorb, and the storage of funcs and temps.

#ifndef HEDDLE_PASSES_LOWER_NESTS_H_
#define HEDDLE_PASSES_LOWER_NESTS_H_

#include <span>

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/passes/lower/regions.h"
#include "heddle/passes/schedule/placement.h"

namespace heddle::lower {

// `regions` is solved. Outputs and temps are zeroed, but for `dead_fills`.
// Refuses a vector or unrolled loop that has no constant bound, or too large a
// one.
absl::StatusOr<Block> LowerNests(Regions& regions,
                                 const sched::Placement& placement,
                                 std::span<const Expr> dead_fills);

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_NESTS_H_
