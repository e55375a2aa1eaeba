// The types of values, in kernels and in the loop IR alike.

#ifndef HEDDLE_IR_TYPE_H_
#define HEDDLE_IR_TYPE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

enum class Scalar : uint8_t {
  kBool,  // One byte in memory, holding 0 or 1.
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBf16,
  kF32,
  kF64,
  // The rest name storage, and have no arithmetic.
  kBuffer,   // An array, func or buffer. It exists at compile time only.
  kHandle,   // A DLTensor*.
  kPointer,  // The address of a buffer's first element.
};

// A scalar, or a vector of them. Only the loop IR has vectors.
class Type {
 public:
  constexpr Type(Scalar scalar, int lanes = 1)  // NOLINT: a scalar is a type.
      : scalar_(scalar), lanes_(static_cast<uint16_t>(lanes)) {}

  constexpr Scalar scalar() const { return scalar_; }
  constexpr int lanes() const { return lanes_; }
  constexpr Type element() const { return scalar_; }
  constexpr Type WithLanes(int lanes) const { return {scalar_, lanes}; }

  constexpr bool is_vector() const { return lanes_ > 1; }
  constexpr bool is_bool() const { return scalar_ == Scalar::kBool; }
  constexpr bool is_signed() const { return In(Scalar::kI8, Scalar::kI64); }
  constexpr bool is_unsigned() const { return In(Scalar::kU8, Scalar::kU64); }
  constexpr bool is_integer() const { return In(Scalar::kI8, Scalar::kU64); }
  constexpr bool is_float() const { return In(Scalar::kF16, Scalar::kF64); }
  constexpr bool is_value() const { return In(Scalar::kBool, Scalar::kF64); }

  // The size of one lane in memory.
  int bytes() const;
  int bits() const { return 8 * bytes(); }

  // As the language spells it: "f32", or "f32x8" for a vector.
  std::string ToString() const;

  friend constexpr bool operator==(Type, Type) = default;

 private:
  constexpr bool In(Scalar first, Scalar last) const {
    return first <= scalar_ && scalar_ <= last;
  }

  Scalar scalar_;
  uint16_t lanes_;
};

// The type of sizes and loop indices.
inline constexpr Type kIndexType = Scalar::kI64;

// Every size is below this, and each call checks so.
inline constexpr int64_t kSizeLimit = int64_t{1} << 48;

// The value type that the language calls `name`.
std::optional<Scalar> ParseScalar(std::string_view name);

}  // namespace heddle

#endif  // HEDDLE_IR_TYPE_H_
