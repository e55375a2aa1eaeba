#include "heddle/tools/cli/scalars.h"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "heddle/ir/expr.h"

namespace heddle::cli {
namespace {

absl::StatusOr<Argument> ParseBool(std::string_view text) {
  if (absl::EqualsIgnoreCase(text, "true") || text == "1") {
    return true;
  }
  if (absl::EqualsIgnoreCase(text, "false") || text == "0") {
    return false;
  }
  return absl::InvalidArgumentError("is neither `true` nor `false`");
}

absl::StatusOr<Argument> ParseInteger(std::string_view text, Type type) {
  const bool negative = absl::ConsumePrefix(&text, "-");
  if (!negative) {
    absl::ConsumePrefix(&text, "+");
  }
  const bool hex =
      absl::ConsumePrefix(&text, "0x") || absl::ConsumePrefix(&text, "0X");
  uint64_t magnitude = 0;
  const char* const first = text.data();
  const char* const last = first + text.size();
  const auto [end, fault] =
      std::from_chars(first, last, magnitude, hex ? 16 : 10);
  if (fault == std::errc::invalid_argument || end != last) {
    return absl::InvalidArgumentError("is not an integer");
  }
  const Int128 value = negative ? -Int128{magnitude} : Int128{magnitude};
  const ValueRange range = ValueRange::Of(type);
  if (fault != std::errc() || !range.Contains({value, value})) {
    return absl::InvalidArgumentError(
        absl::StrCat("is outside its range, ", static_cast<int64_t>(range.min),
                     " to ", static_cast<uint64_t>(range.max)));
  }
  return type.is_signed() ? Argument(static_cast<int64_t>(value))
                          : Argument(static_cast<uint64_t>(value));
}

absl::StatusOr<Argument> ParseFloat(const std::string& text, Type type) {
  char* end = nullptr;
  // Going through a double would round an f32 twice.
  const double value = type == Scalar::kF32 ? std::strtof(text.c_str(), &end)
                                            : std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0') {
    return absl::InvalidArgumentError(
        absl::StrContains(text, ',')
            ? "is not a number; write it with a decimal point and no commas"
            : "is not a number");
  }
  const double rounded = Context().Float(type, value).float_value();
  if (std::isinf(rounded) && !absl::StrContainsIgnoreCase(text, "inf")) {
    return absl::InvalidArgumentError("is outside its range");
  }
  return rounded;
}

}  // namespace

absl::StatusOr<Argument> ParseScalarArgument(std::string_view text, Type type) {
  text = absl::StripAsciiWhitespace(text);
  if (type.is_bool()) {
    return ParseBool(text);
  }
  return type.is_integer() ? ParseInteger(text, type)
                           : ParseFloat(std::string(text), type);
}

}  // namespace heddle::cli
