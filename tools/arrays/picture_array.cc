#include "heddle/tools/arrays/picture_array.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/arrays/elements.h"

namespace heddle::arrays {
namespace {

constexpr std::string_view kShapes =
    "a picture is [H, W], or [H, W, C] or [C, H, W] with 1 to 4 channels";

bool IsChannelCount(int64_t n) { return 1 <= n && n <= 4; }
bool HasColor(int64_t channels) { return channels >= 3; }
bool HasAlpha(int64_t channels) { return channels % 2 == 0; }
double White(int bits) { return bits == 8 ? 255 : 65535; }

// How strongly a declaration suggests that a dimension counts channels.
int ChannelEvidence(const Extent& extent) {
  if (extent.constant) {
    return IsChannelCount(*extent.constant) ? 2 : -2;
  }
  const std::string name = absl::AsciiStrToLower(extent.text);
  if (name == "c" || name == "ch" || name == "nc" || name.starts_with("chan") ||
      name.starts_with("colo") || name.starts_with("plane")) {
    return 1;
  }
  return name == "h" || name == "w" || name == "height" || name == "width" ? -1
                                                                           : 0;
}

Channels DeclaredChannels(std::span<const Extent> declared) {
  if (declared.size() == 2) {
    return Channels::kNone;
  }
  return ChannelEvidence(declared[0]) > ChannelEvidence(declared[2])
             ? Channels::kFirst
             : Channels::kLast;
}

// Where the samples of a picture lie in an array.
struct Layout {
  Channels channels;
  int64_t pixels;
  int64_t count;  // Of channels.

  int64_t Offset(int64_t pixel, int64_t channel) const {
    return channels == Channels::kFirst ? channel * pixels + pixel
                                        : pixel * count + channel;
  }
};

// One channel of a pixel, as if the picture had `count` channels.
double Sample(const Elements& samples, int64_t have, double white,
              int64_t pixel, int64_t channel, int64_t count) {
  const int64_t first = pixel * have;
  if (HasAlpha(count) && channel == count - 1) {
    return HasAlpha(have) ? samples.Number(first + have - 1) : white;
  }
  if (!HasColor(have)) {
    return samples.Number(first);
  }
  if (HasColor(count)) {
    return samples.Number(first + channel);
  }
  // Whole weights keep a gray pixel exact.
  return (299 * samples.Number(first) + 587 * samples.Number(first + 1) +
          114 * samples.Number(first + 2)) /
         1000;
}

// The value that stands for white in an array, beside a picture of `bits`.
double WhiteOf(Type element, int bits) {
  if (element.is_float() || element.is_bool()) {
    return 1;
  }
  const bool has_depth = element == Scalar::kU8 || element == Scalar::kU16;
  return White(has_depth ? element.bits() : bits);
}

// The declaration that is like this one, of a gray array, but has colour.
std::string WithColor(Type element, std::span<const Extent> declared,
                      const Layout& layout) {
  const bool first = layout.channels == Channels::kFirst;
  const std::string plane = absl::StrCat(declared[first ? 1 : 0].text, ", ",
                                         declared[first ? 2 : 1].text);
  const int64_t count = layout.count + 2;
  return absl::StrCat(element.ToString(), "[",
                      first ? absl::StrCat(count, ", ", plane)
                            : absl::StrCat(plane, ", ", count),
                      "]");
}

void NoteAlpha(int64_t from, int64_t to, std::vector<std::string>& notes) {
  if (HasAlpha(from) != HasAlpha(to)) {
    notes.emplace_back(HasAlpha(from) ? "dropped the alpha channel"
                                      : "added an opaque alpha channel");
  }
}

void NoteScale(double from, double to, std::vector<std::string>& notes) {
  if (from != to && from != 1 && to != 1) {
    notes.push_back(absl::StrCat("scaled 0..", from, " to 0..", to));
  }
}

}  // namespace

absl::StatusOr<Channels> FindChannels(std::span<const Extent> declared,
                                      std::span<const int64_t> shape) {
  if (shape.size() != 2 && shape.size() != 3) {
    return absl::InvalidArgumentError(kShapes);
  }
  if (std::ranges::count(shape, 0) > 0) {
    return absl::InvalidArgumentError("a picture cannot be empty");
  }
  if (shape.size() == 2) {
    return Channels::kNone;
  }
  const bool first = IsChannelCount(shape[0]);
  const bool last = IsChannelCount(shape[2]);
  if (!first && !last) {
    return absl::InvalidArgumentError(kShapes);
  }
  if (first && last) {
    return DeclaredChannels(declared);
  }
  return first ? Channels::kFirst : Channels::kLast;
}

absl::StatusOr<Tensor> PictureToArray(const Picture& picture, Type element,
                                      std::span<const Extent> declared,
                                      std::vector<std::string>& notes) {
  if (declared.size() != 2 && declared.size() != 3) {
    return absl::InvalidArgumentError(
        absl::StrCat(kShapes, "; give this array as a .npy file"));
  }
  if (element.is_signed() && element.bits() <= picture.bits()) {
    return absl::InvalidArgumentError(absl::StrCat(
        element.ToString(), " cannot hold its values, 0..",
        White(picture.bits()), "; declare u", picture.bits(), " or f32"));
  }
  Layout layout = {DeclaredChannels(declared),
                   picture.height() * picture.width(), 1};
  std::vector<int64_t> shape = {picture.height(), picture.width()};
  if (layout.channels != Channels::kNone) {
    const bool first = layout.channels == Channels::kFirst;
    layout.count =
        declared[first ? 0 : 2].constant.value_or(picture.channels());
    if (!IsChannelCount(layout.count)) {
      return absl::InvalidArgumentError(kShapes);
    }
    shape.insert(first ? shape.begin() : shape.end(), layout.count);
  }
  const double from_white = White(picture.bits());
  const double to_white = WhiteOf(element, picture.bits());
  if (HasColor(picture.channels()) && !HasColor(layout.count)) {
    notes.push_back(
        absl::StrCat("converted colour to gray, since the parameter has no "
                     "channels for colour (to keep it, declare ",
                     WithColor(element, declared, layout), ")"));
  } else if (!HasColor(picture.channels()) && HasColor(layout.count)) {
    notes.emplace_back("repeated gray as red, green and blue");
  }
  NoteAlpha(picture.channels(), layout.count, notes);
  NoteScale(from_white, to_white, notes);

  HEDDLE_ASSIGN_OR_RETURN(Tensor array, NewTensor(element, shape));
  const Elements from(picture.samples);
  const Elements to(array);
  const int64_t have = picture.channels();
  for (int64_t pixel = 0; pixel < layout.pixels; ++pixel) {
    for (int64_t c = 0; c < layout.count; ++c) {
      const double value =
          Sample(from, have, from_white, pixel, c, layout.count) * to_white /
          from_white;
      if (element.is_float()) {
        to.SetFloat(layout.Offset(pixel, c), value);
      } else {
        to.SetInteger(layout.Offset(pixel, c), std::llround(value));
      }
    }
  }
  return array;
}

absl::StatusOr<Picture> ArrayToPicture(const Tensor& array, Channels channels,
                                       const PictureLimits& limits,
                                       std::vector<std::string>& notes) {
  const std::span<const int64_t> shape = array.shape();
  const bool first = channels == Channels::kFirst;
  const int64_t height = shape[first ? 1 : 0];
  const int64_t width = shape[first ? 2 : 1];
  const Layout layout = {
      channels, height * width,
      channels == Channels::kNone ? 1 : shape[first ? 0 : 2]};
  const int64_t count =
      layout.count - (HasAlpha(layout.count) && !limits.alpha ? 1 : 0);

  const Elements from(array);
  const double from_white = WhiteOf(from.type(), limits.default_bits);
  int bits = from_white == White(8) ? 8 : 16;
  if (from_white == 1) {
    bits = limits.default_bits;
  }
  bits = std::min(bits, limits.max_bits);
  const double to_white = White(bits);
  NoteAlpha(layout.count, count, notes);
  NoteScale(from_white, to_white, notes);

  HEDDLE_ASSIGN_OR_RETURN(Picture picture,
                          Picture::Create(height, width, count, bits));
  const Elements to(picture.samples);
  int64_t clamped = 0;
  for (int64_t pixel = 0; pixel < layout.pixels; ++pixel) {
    for (int64_t c = 0; c < count; ++c) {
      const double value = std::round(from.Number(layout.Offset(pixel, c)) *
                                      to_white / from_white);
      const double held = std::fmin(std::fmax(value, 0), to_white);
      clamped += held == value ? 0 : 1;
      to.SetInteger(pixel * count + c, static_cast<uint64_t>(held));
    }
  }
  if (clamped > 0) {
    notes.push_back(absl::StrCat("clamped ", clamped, " of ", to.size(),
                                 " values to 0..", from_white));
  }
  return picture;
}

}  // namespace heddle::arrays
