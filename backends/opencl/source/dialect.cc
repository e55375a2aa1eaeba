#include "heddle/backends/opencl/source/dialect.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "heddle/backends/c_family/unit.h"
#include "heddle/backends/opencl/source/vectors.h"

namespace heddle::opencl {

OpenClC::Style OpenClC::style() const {
  return {.u64_suffix = "ul",
          .before_table = "",
          .table_qualifiers = "__constant ",
          .unroll = "#pragma unroll",
          .least_atomic_bytes = 4};
}

const c_family::Vectors* OpenClC::vectors() const { return &OpenClVectors(); }

std::string OpenClC::Preamble(bool strict) {
  std::string text;
  for (const std::string& extension : extensions_) {
    absl::StrAppend(&text, "#pragma OPENCL EXTENSION ", extension,
                    " : enable\n");
  }
  return absl::StrCat(text, "#pragma OPENCL FP_CONTRACT ",
                      strict ? "OFF" : "ON", "\n");
}

std::string OpenClC::TypeName(Type type) {
  // In the order of Scalar.
  constexpr std::string_view kNames[] = {
      "bool", "char",  "short", "int", "long",  "uchar",  "ushort",
      "uint", "ulong", "",      "",    "float", "double",
  };
  if (type.scalar() == Scalar::kF64) {
    extensions_.insert("cl_khr_fp64");
  }
  const std::string_view name = kNames[static_cast<int>(type.scalar())];
  return type.is_vector()
             ? absl::StrCat(type.is_bool() ? "int" : name, type.lanes())
             : std::string(name);
}

std::string OpenClC::Builtin(std::string_view name, Type type) {
  if (name == "bits" || name == "from_bits") {
    return "as_" + TypeName(name == "bits" ? c_family::UnsignedOf(type) : type);
  }
  if (name == "compare_exchange" || name.starts_with("atomic_")) {
    return Atomic(name == "compare_exchange" ? "atomic_cmpxchg" : name, type);
  }
  // These are overloaded, and C's scalars do not have exact types.
  const bool is_own =
      name == "min" || name == "max"
          ? type.is_vector() && type.is_integer()
          : name == "rsqrt" || !Dialect::Builtin(name, type).empty();
  return std::string(is_own ? name : "");
}

std::string_view OpenClC::Helper(std::string_view name, Type type) const {
  // LLVM would make the usual one an intrinsic that Oclgrind lacks.
  return name == "abs" ? "$T $F($T a) { return ($T)abs(a); }"
                       : Dialect::Helper(name, type);
}

std::string OpenClC::Atomic(std::string_view name, Type type) {
  if (type.bits() == 32 && name != "atomic_mul") {
    return std::string(name);
  }
  if (type.bits() == 64 && (name == "atomic_add" || name == "atomic_cmpxchg")) {
    extensions_.insert("cl_khr_int64_base_atomics");
    return absl::StrCat("atom", name.substr(name.find('_')));
  }
  return "";
}

}  // namespace heddle::opencl
