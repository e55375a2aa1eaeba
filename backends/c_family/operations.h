// The text of each scalar operation: its meaning in docs/language.md, without
// undefined behaviour, in the cheapest form that the operands' ranges allow.
//
// A Code's type is what C takes it for, and differs from its Expr's in two
// ways. It may be another that holds the same value: an int for 8 and 16 bits,
// and for an i64 that is small. Or the value is unfinished, so that a chain of
// operations converts once:
//
//   an i32 or i64 that may wrap is unsigned    (long)((ulong)y * stride + x)
//   an f16 or bf16 is an f32 not yet rounded   p[i] = encode_f16(a + b)

#ifndef HEDDLE_BACKENDS_C_FAMILY_OPERATIONS_H_
#define HEDDLE_BACKENDS_C_FAMILY_OPERATIONS_H_

#include <span>
#include <string>

#include "heddle/backends/c_family/code.h"
#include "heddle/backends/c_family/unit.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/type.h"

namespace heddle::c_family {

// Whether `e` is a scalar i64 whose range an int holds.
bool IsSmallIndex(Expr e);

Code Literal(Unit& unit, Expr constant);
// The same as StorageOf its type, fit for a static initializer.
std::string StoredLiteral(Unit& unit, Expr constant);

// `e` is a scalar operation on values. It and `operands` may be unfinished.
Code Operate(Unit& unit, Expr e, std::span<const Code> operands);

// The value of `type` that `code` stands for.
Code Finish(Unit& unit, Type type, Code code);

// To and from StorageOf(element). `value` may be unfinished.
Code ToStorage(Unit& unit, Scalar element, Code value);
Code FromStorage(Unit& unit, Scalar element, Code stored);

// What C takes a variable of the type for.
Type Promoted(Type type);

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_OPERATIONS_H_
