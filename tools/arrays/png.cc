#include <png.h>

#include <array>
#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/arrays/picture.h"

namespace heddle::arrays {
namespace {

[[noreturn]] void OnError(png_structp png, const char* message) {
  *static_cast<std::string*>(png_get_error_ptr(png)) = message;
  png_longjmp(png, 1);
}

// Warnings are about chunks that hold no pixels, such as colour profiles.
void OnWarning(png_structp /*png*/, const char* /*message*/) {}

// libpng leaves by longjmp on an error, so `calls` must own no objects.
absl::Status Guarded(png_structp png, std::string_view failure,
                     absl::FunctionRef<void()> calls) {
  if (setjmp(png_jmpbuf(png)) != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        failure, ": ", *static_cast<std::string*>(png_get_error_ptr(png))));
  }
  calls();
  return absl::OkStatus();
}

void ReadBytes(png_structp png, png_bytep data, size_t length) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (rest.size() < length) {
    png_error(png, "the file is truncated");
  }
  std::memcpy(data, rest.data(), length);
  rest.remove_prefix(length);
}

void AppendBytes(png_structp png, png_bytep data, size_t length) {
  static_cast<std::string*>(png_get_io_ptr(png))
      ->append(reinterpret_cast<const char*>(data), length);
}

void Flush(png_structp /*png*/) {}

std::vector<png_bytep> Rows(const Picture& picture) {
  const int64_t pitch =
      picture.width() * picture.channels() * picture.bits() / 8;
  std::vector<png_bytep> rows(picture.height());
  for (int64_t y = 0; y < picture.height(); ++y) {
    rows[y] = picture.samples.as<png_byte>().data() + y * pitch;
  }
  return rows;
}

}  // namespace

bool IsPng(std::string_view file) { return file.starts_with("\x89PNG"); }

absl::StatusOr<Picture> DecodePng(std::string_view file) {
  constexpr std::string_view kFailure = "it is a damaged PNG";
  std::string message;
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &message,
                                           OnError, OnWarning);
  png_infop info = png_create_info_struct(png);
  const absl::Cleanup destroy = [&] {
    png_destroy_read_struct(&png, &info, nullptr);
  };
  if (info == nullptr) {
    return absl::ResourceExhaustedError("out of memory");
  }
  const size_t length = file.size();
  HEDDLE_RETURN_IF_ERROR(Guarded(png, kFailure, [&] {
    png_set_read_fn(png, &file, ReadBytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    // Deflate shrinks nothing by more than this.
    constexpr size_t kBestRatio = 1032;
    if (png_get_rowbytes(png, info) >
        length * kBestRatio / png_get_image_height(png, info)) {
      png_error(png, "the file is too short for its pixels");
    }
    png_set_expand(png);
    png_set_swap(png);
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
  }));
  HEDDLE_ASSIGN_OR_RETURN(Picture picture,
                          Picture::Create(png_get_image_height(png, info),
                                          png_get_image_width(png, info),
                                          png_get_channels(png, info),
                                          png_get_bit_depth(png, info)));
  std::vector<png_bytep> rows = Rows(picture);
  HEDDLE_RETURN_IF_ERROR(Guarded(png, kFailure, [&] {
    png_read_image(png, rows.data());
    png_read_end(png, nullptr);
  }));
  return picture;
}

absl::StatusOr<std::string> EncodePng(const Picture& picture) {
  constexpr std::array kColorTypes = {
      PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
      PNG_COLOR_TYPE_RGB_ALPHA};
  std::string message;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &message,
                                            OnError, OnWarning);
  png_infop info = png_create_info_struct(png);
  const absl::Cleanup destroy = [&] { png_destroy_write_struct(&png, &info); };
  if (info == nullptr) {
    return absl::ResourceExhaustedError("out of memory");
  }
  std::string file;
  std::vector<png_bytep> rows = Rows(picture);
  HEDDLE_RETURN_IF_ERROR(Guarded(png, "PNG cannot hold it", [&] {
    png_set_write_fn(png, &file, AppendBytes, Flush);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, static_cast<png_uint_32>(picture.width()),
                 static_cast<png_uint_32>(picture.height()), picture.bits(),
                 kColorTypes[picture.channels() - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    png_write_image(png, rows.data());
    png_write_end(png, nullptr);
  }));
  return file;
}

}  // namespace heddle::arrays
