// PTX's fundamental types and state spaces.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_TYPE_H_
#define HEDDLE_BACKENDS_CUDA_SIM_TYPE_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace heddle::cuda::sim {

enum class Space : uint8_t {
  kGeneric,
  kGlobal,
  kShared,
  kLocal,
  kConst,
  kParam,
};

struct Type {
  enum Kind : uint8_t {
    kBits,
    kUnsigned,
    kSigned,
    kFloat,
    kBrainFloat,
    kTensorFloat,
    kPredicate,
  };

  // From a name without its dot, such as "f16x2".
  static std::optional<Type> Parse(std::string_view name);

  // Zero for a predicate.
  int bytes() const { return bits * count / 8; }
  bool is_integer() const { return kind <= kSigned; }
  bool is_signed() const { return kind == kSigned; }
  bool is_float() const { return kind >= kFloat && kind <= kTensorFloat; }
  Type element() const { return {kind, bits}; }
  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits); }

  // The low `bits` of the value, extended by sign or by zeros.
  uint64_t Extend(uint64_t value) const {
    const uint64_t sign = is_signed() ? uint64_t{1} << (bits - 1) : 0;
    return ((value & mask()) ^ sign) - sign;
  }

  bool operator==(const Type&) const = default;

  Kind kind = kBits;
  int bits = 32;  // Of one element.
  int count = 1;  // The elements packed in a register.
};

inline constexpr Type kPred = {Type::kPredicate, 1};
inline constexpr Type kB32 = {Type::kBits, 32};
inline constexpr Type kB64 = {Type::kBits, 64};
inline constexpr Type kS32 = {Type::kSigned, 32};
inline constexpr Type kF16 = {Type::kFloat, 16};
inline constexpr Type kF32 = {Type::kFloat, 32};
inline constexpr Type kF64 = {Type::kFloat, 64};
inline constexpr Type kBF16 = {Type::kBrainFloat, 16};
inline constexpr Type kTF32 = {Type::kTensorFloat, 32};

inline std::optional<Type> Type::Parse(std::string_view name) {
  if (name == "pred") {
    return kPred;
  }
  Type type;
  if (name.ends_with("x2")) {
    type.count = 2;
    name.remove_suffix(2);
  }
  if (name == "bf16" || name == "tf32") {
    return name[0] == 'b' ? Type{kBrainFloat, 16, type.count} : kTF32;
  }
  const size_t kind =
      std::string_view("busf").find(name.empty() ? ' ' : name[0]);
  if (kind == std::string_view::npos) {
    return std::nullopt;
  }
  name.remove_prefix(1);
  type.kind = static_cast<Kind>(kind);
  type.bits = name == "32"                    ? 32
              : name == "64"                  ? 64
              : name == "16"                  ? 16
              : name == "8" && kind != kFloat ? 8
                                              : 0;
  if (type.bits == 0 || type.bytes() > 8) {
    return std::nullopt;
  }
  return type;
}

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_TYPE_H_
