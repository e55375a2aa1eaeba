// Operators, `select` and reductions on values, with their typing rules.

#ifndef HEDDLE_FRONTEND_OPERATORS_H_
#define HEDDLE_FRONTEND_OPERATORS_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/frontend/value.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/location.h"

namespace heddle::frontend {

// `op` is one from kAdd to kFma but kSelect, with kFloorDiv for `//`.
absl::StatusOr<Value> Apply(Context& context, Op op,
                            std::vector<Value> operands,
                            const Location& location);

absl::StatusOr<Value> Choose(Context& context, const Value& condition,
                             const Value& if_true, const Value& if_false,
                             const Location& location);

// `bounds` are the begin, the end and perhaps the step.
absl::StatusOr<Range> MakeRange(Expr index, std::span<const Value> bounds,
                                bool reverse);

absl::StatusOr<Value> Reduce(Reducer reducer, std::vector<Range> ranges,
                             Expr where, const Value& operand,
                             const Location& location);

// `e`, unless it is deeper than kMaxExpressionDepth.
absl::StatusOr<Value> WithinDepth(Expr e, const Location& location);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_OPERATORS_H_
