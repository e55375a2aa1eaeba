// The limits on how much code a vector or unrolled loop may become.

#ifndef HEDDLE_PASSES_LOWER_CODE_SIZE_H_
#define HEDDLE_PASSES_LOWER_CODE_SIZE_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "heddle/ir/function.h"
#include "heddle/ir/location.h"

namespace heddle::lower {

// Sets `loop.max_extent` to `bound`, or refuses at `directive` with the size
// that the loop would have had. It only counts, so it refuses at once.
absl::Status BoundCopies(For& loop, std::optional<int64_t> bound,
                         const Location& directive);

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_CODE_SIZE_H_
