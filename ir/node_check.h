// The rules for one node of an expression.
//
// The functions that make nodes trust their callers, and abort or misbehave on
// wrong operands. Whatever reads IR from outside makes its nodes here instead.
// A breach is kInvalidArgument, and its message is a phrase with no location.

#ifndef HEDDLE_IR_NODE_CHECK_H_
#define HEDDLE_IR_NODE_CHECK_H_

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/type.h"

namespace heddle {

// Whether the operands and the attribute suit the operation and the type. What
// takes more than the node to know, such as scopes and ranks, is for Verify.
absl::Status CheckNode(Op op, Type type, std::span<const Expr> operands,
                       int64_t attribute = 0);

// Whether FoldLanes and a combining Store can apply `op` to `type`.
bool CanCombine(Op op, Type type);

absl::StatusOr<Type> CheckedType(Scalar scalar, int64_t lanes);

// Context::Make, after CheckNode. A constant's attribute is its value, or a
// float's bits as a double, and must be exact in its type.
absl::StatusOr<Expr> CheckedNode(Context& context, Op op, Type type,
                                 std::span<const Expr> operands,
                                 int64_t attribute = 0);

// Context::NewVar, if `range` is a part of the type's and is not empty.
absl::StatusOr<Expr> CheckedVar(Context& context, std::string name, Type type,
                                ValueRange range);

}  // namespace heddle

#endif  // HEDDLE_IR_NODE_CHECK_H_
