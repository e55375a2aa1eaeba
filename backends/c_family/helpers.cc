#include "heddle/backends/c_family/helpers.h"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "absl/log/absl_check.h"

namespace heddle::c_family {
namespace {

enum class For : uint8_t { kAny, kSigned, kFloat, kF16, kF64 };

struct Helper {
  std::string_view name;
  For types;
  std::string_view pattern;
};

// The first that fits is taken. Those for min and max serve vectors too.
constexpr Helper kHelpers[] = {
    {"min", For::kFloat,
     "$T $F($T a, $T b) { return a != a || a < b ? a : b; }"},
    {"max", For::kFloat,
     "$T $F($T a, $T b) { return a != a || a > b ? a : b; }"},
    {"fmin", For::kFloat,
     "$T $F($T a, $T b) { return b != b || a < b ? a : b; }"},
    {"fmax", For::kFloat,
     "$T $F($T a, $T b) { return b != b || a > b ? a : b; }"},
    {"min", For::kAny, "$T $F($T a, $T b) { return a < b ? a : b; }"},
    {"max", For::kAny, "$T $F($T a, $T b) { return a > b ? a : b; }"},
    {"abs", For::kSigned, "$T $F($T a) { return a < 0 ? ($T)-($U)a : a; }"},
    {"rsqrt", For::kFloat, "$T $F($T a) { return 1 / @sqrt(a); }"},

    {"div", For::kSigned, R"($T $F($T a, $T b) {
  if (b == 0 || b == -1) return ($T)(($U)a * b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
})"},
    {"mod", For::kSigned, R"($T $F($T a, $T b) {
  if (b == 0 || b == -1) return 0;
  const $T rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
})"},
    // These two are NumPy's, step for step.
    {"floor_div", For::kFloat, R"($T $F($T a, $T b) {
  if (b == 0) return a / b;
  const $T rest = @fmod(a, b);
  $T quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return @copysign(($T)0, a / b);
  const $T below = @floor(quotient);
  return quotient - below > 0.5f ? below + 1 : below;
})"},
    {"mod", For::kFloat, R"($T $F($T a, $T b) {
  const $T rest = @fmod(a, b);
  if (rest == 0) return @copysign(($T)0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
})"},
    {"div", For::kAny, "$T $F($T a, $T b) { return b == 0 ? 0 : a / b; }"},
    {"mod", For::kAny, "$T $F($T a, $T b) { return b == 0 ? 0 : a % b; }"},

    {"shl", For::kAny,
     "$T $F($T a, $T n) { return ($U)n < $N ? ($T)(($U)a << n) : 0; }"},
    {"shr", For::kSigned,
     "$T $F($T a, $T n) { return a >> (($U)n < $N ? n : $N - 1); }"},
    {"shr", For::kAny, "$T $F($T a, $T n) { return n < $N ? a >> n : 0; }"},

    {"bits", For::kFloat, R"($U $F($T x) {
  const union { $T real; $U bits; } both = {x};
  return both.bits;
})"},
    {"from_bits", For::kFloat, R"($T $F($U bits) {
  const union { $U bits; $T real; } both = {bits};
  return both.real;
})"},

    // The last place of 0.5 is that of a subnormal f16, so a sum rounds to it.
    {"encode", For::kF16, R"($u16 $F($f32 x) {
  const $u32 bits = @bits.f32(x), size = bits & 0x7FFFFFFF;
  const $u32 normal = (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
  const $u32 tiny = @bits.f32(@fabs.f32(x) + 0.5f) - 0x3F000000;
  const $u32 finite = size >= 0x38800000 ? normal : tiny;
  const $u32 other = size > 0x7F800000 ? 0x7E00 : 0x7C00;
  return (bits >> 16 & 0x8000) | (size < 0x47800000 ? finite : other);
})"},
    {"decode", For::kF16, R"($f32 $F($u32 bits) {
  const $u32 size = bits & 0x7FFF;
  const $u32 normal = (size << 13) + (size < 0x7C00 ? 0x38000000 : 0x70000000);
  const $u32 tiny = @bits.f32(($i32)size * 0x1p-24f);
  return @from_bits.f32((bits & 0x8000) << 16 | (size < 0x400 ? tiny : normal));
})"},
    {"encode", For::kAny, R"($u16 $F($f32 x) {
  const $u32 bits = @bits.f32(x);
  return x != x ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
})"},
    {"decode", For::kAny,
     "$f32 $F($u32 bits) { return @from_bits.f32(bits << 16); }"},
    {"round", For::kAny, "$f32 $F($f32 x) { return @decode(@encode(x)); }"},

    // A number that is rounded to an odd f32, unless it is exact, then rounds
    // to 16 bits as if it had not been. None of these needs f64 for other
    // types.
    {"make_odd", For::kFloat, R"($T $F($T nearest, $T error) {
  const $U bits = @bits(nearest);
  if (bits % 2 == 1 || !(error < 0 || error > 0)) return nearest;
  return @from_bits((error < 0) == (bits >> ($N - 1)) ? bits + 1 : bits - 1);
})"},
    {"odd_float", For::kF64, R"($f32 $F($T x) {
  const $f32 nearest = ($f32)x;
  return @make_odd.f32(nearest, ($f32)((x > nearest) - (x < nearest)));
})"},
    {"odd_float", For::kSigned, R"($f32 $F($T x) {
  return x < 0 ? -@odd_float.u64(-($u64)x) : @odd_float.u64(x);
})"},
    {"odd_float", For::kAny, R"($f32 $F($T x) {
  $T lost = x >> 24;
  for (int step = 1; step < $N; step *= 2) lost |= lost >> step;
  return ($f32)((x & lost) == 0 ? x : (x & ~lost) | (lost + 1));
})"},
    // The product of two halves is exact, and Knuth's two-sum finds the error.
    {"odd_fma", For::kFloat, R"($T $F($T a, $T b, $T c) {
  const $T sum = @fma(a, b, c), product = a * b;
  const $T part = sum - product;
  return @make_odd(sum, (product - (sum - part)) + (c - part));
})"},

    // Gives what was there. The end of a parallel loop orders these.
    {"compare_exchange", For::kAny,
     R"($T $F(volatile $T* word, $T expected, $T desired) {
  atomic_compare_exchange_strong_explicit((volatile _Atomic $T*)word, &expected,
      desired, memory_order_relaxed, memory_order_relaxed);
  return expected;
})"},

    {"data", For::kAny, R"(void* $F(const $T a) {
  return a->data ? (char*)a->data + a->byte_offset : NULL;
})"},
    {"rank", For::kAny, "$i64 $F(const $T a) { return a->ndim; }"},
    {"dtype", For::kAny,
     "$i64 $F(const $T a) { return a->code | a->bits << 8 | ($i64)a->lanes << "
     "16; }"},
    {"extent", For::kAny, "$i64 $F(const $T a, int d) { return a->shape[d]; }"},
    {"stride", For::kAny, R"($i64 $F(const $T a, int d) {
  if (a->strides) return a->strides[d];
  $u64 stride = 1;
  while (++d < a->ndim) stride *= a->shape[d];
  return ($i64)stride;
})"},
};

bool Fits(For types, Type type) {
  switch (types) {
    case For::kSigned:
      return type.is_signed();
    case For::kFloat:
      return type.is_float();
    case For::kF16:
      return type == Scalar::kF16;
    case For::kF64:
      return type == Scalar::kF64;
    case For::kAny:
      break;
  }
  return true;
}

}  // namespace

std::string_view HelperPattern(std::string_view name, Type type) {
  const auto* found = std::ranges::find_if(kHelpers, [&](const Helper& helper) {
    return helper.name == name && Fits(helper.types, type);
  });
  ABSL_CHECK(found != std::end(kHelpers))
      << "the dialect has no `" << name << "` for " << type.ToString();
  return found->pattern;
}

}  // namespace heddle::c_family
