#include "heddle/backends/c_family/dialect.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "heddle/backends/c_family/helpers.h"

namespace heddle::c_family {
namespace {

constexpr std::string_view kHeaders = R"(#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  void* data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} DLTensor;
)";

constexpr std::string_view kMath[] = {
    "ceil", "copysign", "cos", "erf",  "exp", "fabs", "floor", "fma",
    "fmod", "log",      "pow", "rint", "sin", "sqrt", "tanh",
};

}  // namespace

std::string Dialect::Preamble(bool strict) {
  // GCC does not read the pragma, but fuses nothing under -std=c11.
  return absl::StrCat(kHeaders,
                      strict ? "\n#pragma STDC FP_CONTRACT OFF\n" : "");
}

std::string Dialect::TypeName(Type type) {
  if (type.is_integer()) {
    return absl::StrCat(type.is_signed() ? "int" : "uint", type.bits(), "_t");
  }
  if (type.is_float()) {
    return type == Scalar::kF64 ? "double" : "float";
  }
  return type.is_bool() ? "bool" : "DLTensor*";
}

std::string Dialect::Builtin(std::string_view name, Type type) {
  return std::ranges::count(kMath, name) == 0
             ? ""
             : absl::StrCat(name, type == Scalar::kF32 ? "f" : "");
}

std::string_view Dialect::Helper(std::string_view name, Type type) const {
  return HelperPattern(name, type);
}

}  // namespace heddle::c_family
