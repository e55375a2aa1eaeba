#include "heddle/backends/cuda/source/dialect.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace heddle::cuda {
namespace {

using enum Scalar;

constexpr std::string_view kPreamble = R"(using i8 = signed char;
using i16 = short;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

#ifndef INFINITY
#define INFINITY __int_as_float(0x7F800000)
#define NAN __int_as_float(0x7FC00000)
#endif
#pragma nv_diag_suppress declared_but_not_referenced, set_but_not_used, integer_sign_change
)";

struct Pattern {
  std::string_view name;
  Scalar type;
  std::string_view text;
};

constexpr Pattern kHelpers[] = {
    {"encode", kF16, R"($u16 $F(float x) {
  $u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
})"},
    {"encode", kBf16, R"($u16 $F(float x) {
  $u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
})"},
    {"decode", kF16, R"(float $F($u16 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
})"},
    {"min", kF32, R"(float $F(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
})"},
    {"max", kF32, R"(float $F(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
})"},
};

constexpr std::string_view kCompareExchange =
    R"($T $F(volatile $T* word, $T expected, $T desired) {
  return atomicCAS(($T*)word, expected, desired);
})";

// Beside a term of 2^-100, a subnormal is lost in the rounding, and no sum is
// one. A smaller term is mostly zero, which leaves nothing to exchange.
constexpr std::string_view kAtomicAddF32 =
    R"(void $F(float* address, float value) {
  // The instruction takes subnormals for zero, which only a tiny term can show.
  if (!(fabsf(value) < 0x1p-100f)) {
    atomicAdd(address, value);
    return;
  }
  for ($u32 old = *(volatile $u32*)address;;) {
    const $u32 sum = __float_as_uint(__uint_as_float(old) + value);
    const $u32 found = sum == old ? old : atomicCAS(($u32*)address, old, sum);
    if (found == old) return;
    old = found;
  }
})";

constexpr std::string_view kAtomicAddF16 =
    R"(void $F($u16* address, float value) {
  asm volatile("red.add.noftz.f16 [%0], %1;"
               :: "l"(address), "h"(@encode(value)) : "memory");
})";

}  // namespace

void CudaCpp::AddToPreamble(std::string_view text) {
  if (std::ranges::count(additions_, text) == 0) {
    additions_.emplace_back(text);
  }
}

CudaCpp::Style CudaCpp::style() const {
  return {.before_helper = "static __device__ __forceinline__ ",
          .before_table = "",
          .unroll = "#pragma unroll",
          .least_atomic_bytes = 2,
          .volatile_is_atomic = true};
}

std::string CudaCpp::Preamble(bool strict) {
  // CUDA has no pragma for it.
  std::string text = absl::StrCat(
      strict ? "// Strict: compile with --fmad=false.\n\n" : "", kPreamble);
  if (shared_alignment_ > 0) {
    absl::StrAppend(&text, "\nextern __shared__ __align__(", shared_alignment_,
                    ") u8 ", kSharedMemory, "[];\n");
  }
  for (const std::string& addition : additions_) {
    absl::StrAppend(&text, "\n", addition,
                    addition.ends_with('\n') ? "" : "\n");
  }
  return text;
}

std::string CudaCpp::TypeName(Type type) {
  if (type.is_integer()) {
    return type == kI32 ? "int" : type.ToString();
  }
  return Dialect::TypeName(type);
}

std::string CudaCpp::Builtin(std::string_view name, Type type) {
  if (name == "bits" && type == kF32) {
    return "__float_as_uint";
  }
  if (name == "from_bits" && type == kF32) {
    return "__uint_as_float";
  }
  if (name == "rsqrt" || name == "fmin" || name == "fmax") {
    return absl::StrCat(name, type == kF32 ? "f" : "");
  }
  if (name == "atomic_add") {
    return type.bits() == 32 || type == kU64 ? "atomicAdd" : "";
  }
  if (type.bits() >= 32 && (name == "atomic_min" || name == "atomic_max")) {
    return name == "atomic_min" ? "atomicMin" : "atomicMax";
  }
  return Dialect::Builtin(name, type);
}

std::string_view CudaCpp::Helper(std::string_view name, Type type) const {
  if (name == "compare_exchange") {
    return kCompareExchange;
  }
  for (const Pattern& helper : kHelpers) {
    if (helper.name == name && helper.type == type) {
      return helper.text;
    }
  }
  return Dialect::Helper(name, type);
}

std::string_view CudaCpp::AtomicHelper(Op op, Type type) const {
  if (op != Op::kAdd) {
    return "";
  }
  switch (type.scalar()) {
    case kI64:
      return "void $F($T* address, $T value) { "
             "atomicAdd(($U*)address, ($U)value); }";
    case kF16:
      return kAtomicAddF16;
    case kF32:
      return kAtomicAddF32;
    case kF64:
      return "void $F($T* address, $T value) { atomicAdd(address, value); }";
    default:
      return "";
  }
}

}  // namespace heddle::cuda
