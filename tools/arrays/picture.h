// A decoded picture, and its file formats.

#ifndef HEDDLE_TOOLS_ARRAYS_PICTURE_H_
#define HEDDLE_TOOLS_ARRAYS_PICTURE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/runtime/tensor.h"

namespace heddle::arrays {

struct Picture {
  // Black. `bits` is 8 or 16. Fails if it would be empty or absurdly large.
  static absl::StatusOr<Picture> Create(int64_t height, int64_t width,
                                        int64_t channels, int bits);

  int64_t height() const { return samples.shape()[0]; }
  int64_t width() const { return samples.shape()[1]; }
  // Gray; gray and alpha; RGB; or RGB and alpha.
  int64_t channels() const { return samples.shape()[2]; }
  int bits() const { return samples.dtype().bits; }

  Tensor samples;  // u8 or u16, [height, width, channels].
};

// Palettes become RGB, transparency becomes alpha, and fewer bits become 8.
bool IsPng(std::string_view file);
absl::StatusOr<Picture> DecodePng(std::string_view file);
absl::StatusOr<std::string> EncodePng(const Picture& picture);

// The result is upright, by the file's Exif orientation, and gray or RGB.
bool IsJpeg(std::string_view file);
absl::StatusOr<Picture> DecodeJpeg(std::string_view file);
// The picture has 8 bits and no alpha.
absl::StatusOr<std::string> EncodeJpeg(const Picture& picture);

}  // namespace heddle::arrays

#endif  // HEDDLE_TOOLS_ARRAYS_PICTURE_H_
