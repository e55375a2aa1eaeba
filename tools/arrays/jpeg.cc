#include <turbojpeg.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/arrays/picture.h"

namespace heddle::arrays {
namespace {

constexpr int kQuality = 95;

using Codec = std::unique_ptr<void, decltype(&tj3Destroy)>;

// The number in `width` bytes at `at`, or 0 if the text ends sooner.
size_t NumberAt(std::string_view bytes, size_t at, size_t width,
                bool big_endian) {
  size_t number = 0;
  for (size_t i = 0; i < width && at + width <= bytes.size(); ++i) {
    number = number << 8 | static_cast<unsigned char>(
                               bytes[at + (big_endian ? i : width - 1 - i)]);
  }
  return number;
}

// The TIFF structure in the file's Exif segment, or nothing.
std::string_view FindExif(std::string_view file) {
  constexpr size_t kApp1 = 0xFFE1;
  constexpr size_t kStartOfScan = 0xFFDA;
  for (size_t at = 2; at + 4 <= file.size();) {
    const size_t marker = NumberAt(file, at, 2, true);
    const size_t length = NumberAt(file, at + 2, 2, true);
    if (marker == kStartOfScan || marker < 0xFF00 || length < 2) {
      break;
    }
    std::string_view segment = file.substr(at + 4, length - 2);
    if (marker == kApp1 &&
        absl::ConsumePrefix(&segment, std::string_view("Exif\0\0", 6))) {
      return segment;
    }
    at += 2 + length;
  }
  return {};
}

// How the camera was held: from 1, which is upright, to 8.
size_t Orientation(std::string_view file) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  const std::string_view tiff = FindExif(file);
  const bool big_endian = tiff.starts_with("MM");
  const size_t directory = NumberAt(tiff, 4, 4, big_endian);
  const size_t entries = NumberAt(tiff, directory, 2, big_endian);
  for (size_t i = 0; i < entries; ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (NumberAt(tiff, entry, 2, big_endian) == kOrientationTag) {
      const size_t value = NumberAt(tiff, entry + 8, 2, big_endian);
      return 1 <= value && value <= 8 ? value : 1;
    }
  }
  return 1;
}

absl::StatusOr<Picture> Upright(Picture stored, size_t orientation) {
  if (orientation == 1) {
    return stored;
  }
  const bool transpose = orientation >= 5;
  const bool flip_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flip_y = orientation == 3 || orientation == 4 ||
                      orientation == 6 || orientation == 7;
  const int64_t height = stored.height();
  const int64_t width = stored.width();
  const int64_t channels = stored.channels();
  HEDDLE_ASSIGN_OR_RETURN(
      Picture result, Picture::Create(transpose ? width : height,
                                      transpose ? height : width, channels, 8));
  const uint8_t* from = stored.samples.as<uint8_t>().data();
  uint8_t* const to = result.samples.as<uint8_t>().data();
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x, from += channels) {
      const int64_t v = flip_y ? height - 1 - y : y;
      const int64_t u = flip_x ? width - 1 - x : x;
      std::copy_n(from, channels,
                  to + (transpose ? u * height + v : v * width + u) * channels);
    }
  }
  return result;
}

// JPEG files hold their inks inverted, so each light is a product.
absl::StatusOr<Picture> InksToRgb(const Picture& cmyk) {
  HEDDLE_ASSIGN_OR_RETURN(Picture rgb,
                          Picture::Create(cmyk.height(), cmyk.width(), 3, 8));
  const std::span<const uint8_t> inks = cmyk.samples.as<uint8_t>();
  const std::span<uint8_t> lights = rgb.samples.as<uint8_t>();
  for (size_t i = 0; i < lights.size(); ++i) {
    const size_t pixel = i / 3 * 4;
    lights[i] = static_cast<uint8_t>(
        (inks[pixel + i % 3] * inks[pixel + 3] + 127) / 255);
  }
  return rgb;
}

int PixelFormat(const Picture& picture) {
  if (picture.channels() == 1) {
    return TJPF_GRAY;
  }
  return picture.channels() == 3 ? TJPF_RGB : TJPF_CMYK;
}

absl::Status Failure(std::string_view what, const Codec& codec) {
  return absl::InvalidArgumentError(
      absl::StrCat(what, ": ", tj3GetErrorStr(codec.get())));
}

}  // namespace

bool IsJpeg(std::string_view file) { return file.starts_with("\xFF\xD8\xFF"); }

absl::StatusOr<Picture> DecodeJpeg(std::string_view file) {
  constexpr std::string_view kDamaged = "it is a damaged or truncated JPEG";
  const auto* data = reinterpret_cast<const unsigned char*>(file.data());
  const Codec codec(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  // Without this, the library paints what is missing gray and only warns.
  if (tj3Set(codec.get(), TJPARAM_STOPONWARNING, 1) != 0 ||
      tj3DecompressHeader(codec.get(), data, file.size()) != 0) {
    return Failure(kDamaged, codec);
  }
  if (const int bits = tj3Get(codec.get(), TJPARAM_PRECISION); bits != 8) {
    return absl::InvalidArgumentError(
        bits < 0 ? std::string(kDamaged)
                 : absl::StrCat("it is a JPEG of ", bits,
                                " bits, not 8; convert it to PNG"));
  }
  const int space = tj3Get(codec.get(), TJPARAM_COLORSPACE);
  const bool inks = space == TJCS_CMYK || space == TJCS_YCCK;
  const int colors = inks ? 4 : 3;
  HEDDLE_ASSIGN_OR_RETURN(
      Picture picture, Picture::Create(tj3Get(codec.get(), TJPARAM_JPEGHEIGHT),
                                       tj3Get(codec.get(), TJPARAM_JPEGWIDTH),
                                       space == TJCS_GRAY ? 1 : colors, 8));
  if (tj3Decompress8(codec.get(), data, file.size(),
                     picture.samples.as<uint8_t>().data(), /*pitch=*/0,
                     PixelFormat(picture)) != 0) {
    return Failure(kDamaged, codec);
  }
  if (inks) {
    HEDDLE_ASSIGN_OR_RETURN(picture, InksToRgb(picture));
  }
  return Upright(std::move(picture), Orientation(file));
}

absl::StatusOr<std::string> EncodeJpeg(const Picture& picture) {
  ABSL_CHECK(picture.bits() == 8 && picture.channels() % 2 == 1);
  const Codec codec(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  unsigned char* data = nullptr;
  size_t size = 0;
  const bool failed =
      tj3Set(codec.get(), TJPARAM_QUALITY, kQuality) != 0 ||
      tj3Set(codec.get(), TJPARAM_SUBSAMP,
             picture.channels() == 1 ? TJSAMP_GRAY : TJSAMP_444) != 0 ||
      tj3Compress8(codec.get(), picture.samples.as<uint8_t>().data(),
                   static_cast<int>(picture.width()), /*pitch=*/0,
                   static_cast<int>(picture.height()), PixelFormat(picture),
                   &data, &size) != 0;
  const std::unique_ptr<void, decltype(&tj3Free)> owner(data, tj3Free);
  if (failed) {
    return Failure("JPEG cannot hold it", codec);
  }
  return std::string(reinterpret_cast<const char*>(data), size);
}

}  // namespace heddle::arrays
