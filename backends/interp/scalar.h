// Arithmetic on single values, exactly as docs/language.md defines it under
// --strict. Both interpreters compute through this file alone.

#ifndef HEDDLE_BACKENDS_INTERP_SCALAR_H_
#define HEDDLE_BACKENDS_INTERP_SCALAR_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

#include "heddle/ir/expr.h"
#include "heddle/ir/type.h"

namespace heddle::interp {

// A value whose type is known from elsewhere. An integer or bool is extended to
// 64 bits as its type says; a float is the double that equals it.
struct Value {
  static Value Int(int64_t i) { return {static_cast<uint64_t>(i)}; }
  static Value Bool(bool b) { return Int(b ? 1 : 0); }
  static Value Float(double f) { return {std::bit_cast<uint64_t>(f)}; }
  // Of an Op::kConst.
  static Value Of(Expr constant) { return Int(constant.attribute()); }

  int64_t as_int() const { return static_cast<int64_t>(bits); }
  bool as_bool() const { return bits != 0; }
  double as_float() const { return std::bit_cast<double>(bits); }

  friend bool operator==(Value, Value) = default;

  uint64_t bits = 0;
};

Value Convert(Type from, Type to, Value a);

// `op` is one of kAdd to kFma, and `type` that of its last operand. Operands
// that it does not have are ignored.
Value Apply(Op op, Type type, Value a, Value b = {}, Value c = {});

// The ends of a type: for a float, the infinities.
Value Least(Type type);
Value Greatest(Type type);

// An integer or bool as the number that it stands for.
Int128 Exact(Type type, Value a);

// An element in memory, at any alignment.
Value LoadValue(Type type, const std::byte* address);
void StoreValue(Type type, Value a, std::byte* address);

// Enough digits to tell any two values of the type apart.
std::string ToString(Type type, Value a);

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_SCALAR_H_
