#include "heddle/tools/arrays/elements.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/dlpack_type.h"
#include "heddle/ir/status_macros.h"

namespace heddle::arrays {
namespace {

uint16_t RoundToBf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value)) {
    return static_cast<uint16_t>(bits >> 16 | 0x40);
  }
  return static_cast<uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

}  // namespace

absl::StatusOr<Tensor> NewTensor(Type element, std::span<const int64_t> shape) {
  return Tensor::Create(ToDlpack(element.scalar()), shape);
}

absl::StatusOr<Tensor> Copy(const Tensor& tensor) {
  HEDDLE_ASSIGN_OR_RETURN(Tensor copy,
                          Tensor::Create(tensor.dtype(), tensor.shape()));
  std::ranges::copy(tensor.bytes(), copy.bytes().begin());
  return copy;
}

absl::StatusOr<Tensor> ConvertFloats(const Tensor& tensor, Type element) {
  HEDDLE_ASSIGN_OR_RETURN(Tensor result, NewTensor(element, tensor.shape()));
  const Elements from(tensor);
  const Elements to(result);
  for (int64_t i = 0; i < from.size(); ++i) {
    to.SetFloat(i, from.Number(i));
  }
  return result;
}

Type ElementType(const Tensor& tensor) {
  const Type type = FromDlpack(tensor.dtype()).value_or(Scalar::kHandle);
  ABSL_CHECK(type.is_value()) << "the language has no such element type";
  return type;
}

std::string Describe(Type element, std::span<const int64_t> shape) {
  return absl::StrCat(element.ToString(), "[", absl::StrJoin(shape, ", "), "]");
}

std::string Describe(const Tensor& tensor) {
  return Describe(ElementType(tensor), tensor.shape());
}

Elements::Elements(const Tensor& tensor)
    : data_(tensor.get()->data),
      size_(tensor.size()),
      type_(ElementType(tensor)) {}

double Elements::Number(int64_t i) const {
  switch (type_.scalar()) {
    case Scalar::kF16:
      return At<_Float16>(i);
    case Scalar::kBf16:
      return std::bit_cast<float>(uint32_t{At<uint16_t>(i)} << 16);
    case Scalar::kF32:
      return At<float>(i);
    case Scalar::kF64:
      return At<double>(i);
    case Scalar::kU64:
      return static_cast<double>(At<uint64_t>(i));
    default:
      return static_cast<double>(static_cast<int64_t>(Integer(i)));
  }
}

__int128 Elements::Integer(int64_t i) const {
  switch (type_.scalar()) {
    case Scalar::kI8:
      return At<int8_t>(i);
    case Scalar::kI16:
      return At<int16_t>(i);
    case Scalar::kI32:
      return At<int32_t>(i);
    case Scalar::kI64:
      return At<int64_t>(i);
    case Scalar::kU16:
      return At<uint16_t>(i);
    case Scalar::kU32:
      return At<uint32_t>(i);
    case Scalar::kU64:
      return At<uint64_t>(i);
    default:
      return At<uint8_t>(i);
  }
}

std::string Elements::Text(int64_t i) const {
  if (type_.is_bool()) {
    return Integer(i) != 0 ? "true" : "false";
  }
  if (type_.is_integer()) {
    return type_.is_signed() ? absl::StrCat(static_cast<int64_t>(Integer(i)))
                             : absl::StrCat(static_cast<uint64_t>(Integer(i)));
  }
  const double value = Number(i);
  if (std::isnan(value)) {
    return "nan";
  }
  std::array<char, 32> text;
  char* const limit = text.data() + text.size();
  return {
      text.data(),
      type_ == Scalar::kF64
          ? std::to_chars(text.data(), limit, value).ptr
          : std::to_chars(text.data(), limit, static_cast<float>(value)).ptr};
}

void Elements::SetFloat(int64_t i, double value) const {
  switch (type_.scalar()) {
    case Scalar::kF16:
      At<_Float16>(i) = static_cast<_Float16>(value);
      break;
    case Scalar::kBf16:
      At<uint16_t>(i) = RoundToBf16(static_cast<float>(value));
      break;
    case Scalar::kF32:
      At<float>(i) = static_cast<float>(value);
      break;
    default:
      At<double>(i) = value;
  }
}

void Elements::SetInteger(int64_t i, uint64_t value) const {
  switch (type_.bytes()) {
    case 1:
      At<uint8_t>(i) = static_cast<uint8_t>(value);
      break;
    case 2:
      At<uint16_t>(i) = static_cast<uint16_t>(value);
      break;
    case 4:
      At<uint32_t>(i) = static_cast<uint32_t>(value);
      break;
    default:
      At<uint64_t>(i) = value;
  }
}

}  // namespace heddle::arrays
