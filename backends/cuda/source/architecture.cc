#include "heddle/backends/cuda/source/architecture.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace heddle::cuda {
namespace {

std::optional<Architecture> ParseAny(std::string_view name) {
  Architecture architecture;
  architecture.is_specific = absl::ConsumeSuffix(&name, "a");
  if (!absl::ConsumePrefix(&name, "sm_") || name.starts_with('0') ||
      name.size() > 3 || !std::ranges::all_of(name, absl::ascii_isdigit) ||
      !absl::SimpleAtoi(name, &architecture.number)) {
    return std::nullopt;
  }
  return architecture;
}

}  // namespace

std::optional<Architecture> Architecture::Parse(std::string_view name) {
  const std::optional<Architecture> parsed = ParseAny(name);
  return parsed && parsed->number >= (parsed->is_specific ? 90 : 80)
             ? parsed
             : std::nullopt;
}

std::string Architecture::name() const {
  return absl::StrCat("sm_", number, is_specific ? "a" : "");
}

bool Architecture::Has(std::string_view first) const {
  const std::optional<Architecture> needed = ParseAny(first);
  return needed &&
         (needed->is_specific ? *this == *needed : number >= needed->number);
}

}  // namespace heddle::cuda
