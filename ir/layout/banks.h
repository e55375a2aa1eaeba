// Counts the bank conflicts of a tiled copy in shared memory.
//
// There are 32 banks of 4 bytes. A warp's access is served in phases of 128
// bytes: 32 threads for up to 4 bytes each, 16 for 8, and 8 for 16. A phase
// takes a wavefront for each different word that it needs from its busiest
// bank.

#ifndef HEDDLE_IR_LAYOUT_BANKS_H_
#define HEDDLE_IR_LAYOUT_BANKS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/swizzle.h"
#include "heddle/ir/layout/tiled_copy.h"

namespace heddle::layout {

struct BankUse {
  int64_t conflicts() const { return wavefronts - phases; }

  int64_t phases = 0;
  int64_t wavefronts = 0;
  int64_t worst = 0;  // The most wavefronts in one phase.
};

// For copying all of `shared`, which starts at bank 0, to or from shared memory
// as the atom does. Refused if a thread's values in one instruction are not
// consecutive and aligned. It visits each value, so more than 2^22 are refused.
absl::StatusOr<BankUse> CountBankConflicts(const SwizzledLayout& shared,
                                           const TiledCopy& copy);

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_BANKS_H_
