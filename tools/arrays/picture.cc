#include "heddle/tools/arrays/picture.h"

#include <array>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/type.h"
#include "heddle/tools/arrays/elements.h"

namespace heddle::arrays {

absl::StatusOr<Picture> Picture::Create(int64_t height, int64_t width,
                                        int64_t channels, int bits) {
  // A few damaged bytes in a header must not exhaust the machine's memory.
  constexpr int64_t kMaxPixels = 1'000'000'000;
  if (height <= 0 || width <= 0 || height > kMaxPixels / width) {
    return absl::InvalidArgumentError(absl::StrCat("a picture has from 1 to ",
                                                   kMaxPixels, " pixels, not ",
                                                   width, " x ", height));
  }
  HEDDLE_ASSIGN_OR_RETURN(Tensor samples,
                          NewTensor(bits == 8 ? Scalar::kU8 : Scalar::kU16,
                                    std::array{height, width, channels}));
  return Picture{std::move(samples)};
}

}  // namespace heddle::arrays
