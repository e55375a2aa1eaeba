// Turns a picture into the array that a parameter declares, and back. The rules
// are in docs/cli.md.

#ifndef HEDDLE_TOOLS_ARRAYS_PICTURE_ARRAY_H_
#define HEDDLE_TOOLS_ARRAYS_PICTURE_ARRAY_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/type.h"
#include "heddle/runtime/tensor.h"
#include "heddle/tools/arrays/picture.h"

namespace heddle::arrays {

// What a parameter's declaration says of one dimension.
struct Extent {
  std::string text;  // As written.
  std::optional<int64_t> constant;
};

// Which dimension of an array holds a picture's channels.
enum class Channels : uint8_t { kNone, kFirst, kLast };

// For an array of this shape that is to be written as a picture. Fails if it is
// no picture's shape.
absl::StatusOr<Channels> FindChannels(std::span<const Extent> declared,
                                      std::span<const int64_t> shape);

// Each conversion that the user should hear of is added to `notes`.
absl::StatusOr<Tensor> PictureToArray(const Picture& picture, Type element,
                                      std::span<const Extent> declared,
                                      std::vector<std::string>& notes);

// What the picture to be made can hold.
struct PictureLimits {
  int max_bits = 16;
  bool alpha = true;
  // For the element types that have no depth of their own: all but u8 and u16.
  int default_bits = 8;
};

absl::StatusOr<Picture> ArrayToPicture(const Tensor& array, Channels channels,
                                       const PictureLimits& limits,
                                       std::vector<std::string>& notes);

}  // namespace heddle::arrays

#endif  // HEDDLE_TOOLS_ARRAYS_PICTURE_ARRAY_H_
