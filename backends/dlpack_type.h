// Heddle's value types as DLPack spells them.

#ifndef HEDDLE_BACKENDS_DLPACK_TYPE_H_
#define HEDDLE_BACKENDS_DLPACK_TYPE_H_

#include <cstdint>
#include <optional>

#include "dlpack/dlpack.h"
#include "heddle/ir/type.h"

namespace heddle {

// `scalar` is a value type. A bool is kDLBool, with 8 bits.
inline DLDataType ToDlpack(Scalar scalar) {
  const Type type = scalar;
  const DLDataTypeCode code = type.is_bool()            ? kDLBool
                              : type.is_signed()        ? kDLInt
                              : type.is_unsigned()      ? kDLUInt
                              : scalar == Scalar::kBf16 ? kDLBfloat
                                                        : kDLFloat;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(type.bits()), 1};
}

// Nothing if Heddle has no such type.
inline std::optional<Scalar> FromDlpack(DLDataType dtype) {
  for (int i = 0; i <= static_cast<int>(Scalar::kF64); ++i) {
    const DLDataType own = ToDlpack(static_cast<Scalar>(i));
    if (own.code == dtype.code && own.bits == dtype.bits && dtype.lanes == 1) {
      return static_cast<Scalar>(i);
    }
  }
  return std::nullopt;
}

}  // namespace heddle

#endif  // HEDDLE_BACKENDS_DLPACK_TYPE_H_
