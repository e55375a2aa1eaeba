#include "heddle/ir/type.h"

#include <optional>
#include <string>
#include <string_view>

namespace heddle {
namespace {

struct ScalarInfo {
  std::string_view name;
  int bytes;
};

// In the order of Scalar.
constexpr ScalarInfo kScalars[] = {
    {"bool", 1}, {"i8", 1},     {"i16", 2},    {"i32", 4},
    {"i64", 8},  {"u8", 1},     {"u16", 2},    {"u32", 4},
    {"u64", 8},  {"f16", 2},    {"bf16", 2},   {"f32", 4},
    {"f64", 8},  {"buffer", 0}, {"handle", 8}, {"pointer", 8},
};

}  // namespace

int Type::bytes() const { return kScalars[static_cast<int>(scalar_)].bytes; }

std::string Type::ToString() const {
  std::string text(kScalars[static_cast<int>(scalar_)].name);
  return is_vector() ? text + "x" + std::to_string(lanes_) : text;
}

std::optional<Scalar> ParseScalar(std::string_view name) {
  for (int i = 0; i <= static_cast<int>(Scalar::kF64); ++i) {
    if (kScalars[i].name == name) {
      return static_cast<Scalar>(i);
    }
  }
  return std::nullopt;
}

}  // namespace heddle
