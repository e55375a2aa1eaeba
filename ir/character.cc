#include "heddle/ir/character.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace heddle {
namespace {

struct Lookalike {
  uint32_t first;
  uint32_t last;
  std::string_view fix;
};

// What word processors and web pages put in place of ours.
constexpr Lookalike kLookalikes[] = {
    {0xA0, 0xA0, "this is a no-break space: write a plain one"},
    {0xD7, 0xD7, "write `*`"},
    {0xF7, 0xF7, "write `/`"},
    {0x2000, 0x200A, "this is a typographic space: write a plain one"},
    {0x200B, 0x200F, "this character is invisible: delete it"},
    {0x2010, 0x2015, "write `-`"},
    {0x2018, 0x201F, "write a plain `\"`"},
    {0x2026, 0x2026, "write `..`"},
    {0x2192, 0x2192, "write `->`"},
    {0x2212, 0x2212, "write `-`"},
    {0x2260, 0x2260, "write `!=`"},
    {0x2264, 0x2264, "write `<=`"},
    {0x2265, 0x2265, "write `>=`"},
    {0xFEFF, 0xFEFF, "a byte order mark may only start the file: delete it"},
};

}  // namespace

Character FirstCharacter(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const int bytes = std::countl_one(lead);
  if (bytes == 0) {
    return {lead, 1};
  }
  if (bytes == 1 || bytes > 4 || text.size() < static_cast<size_t>(bytes)) {
    return {};
  }
  uint32_t value = lead & (0x7FU >> bytes);
  for (int i = 1; i < bytes; ++i) {
    if ((text[i] & 0xC0) != 0x80) {
      return {};
    }
    value = value << 6 | (text[i] & 0x3F);
  }
  static constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = 0xD800 <= value && value <= 0xDFFF;
  if (value < kLeast[bytes] || value > 0x10FFFF || surrogate) {
    return {};
  }
  return {value, bytes};
}

std::string_view FixForLookalike(Character character) {
  for (const auto& [first, last, fix] : kLookalikes) {
    if (first <= character.value && character.value <= last) {
      return fix;
    }
  }
  return {};
}

}  // namespace heddle
