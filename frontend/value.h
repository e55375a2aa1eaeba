// The values that kernels are built from, and the rules by which they get and
// change their types.

#ifndef HEDDLE_FRONTEND_VALUE_H_
#define HEDDLE_FRONTEND_VALUE_H_

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/literal.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/location.h"
#include "heddle/ir/type.h"

namespace heddle::frontend {

// A typed expression; or a literal, or a run-time choice between literals,
// whose type is still open.
class Value {
 public:
  Value() = default;
  Value(Expr expr, Location location)
      : expr_(expr), location_(std::move(location)) {}
  Value(const Literal& literal, Location location)
      : literal_(literal), location_(std::move(location)) {}
  // The arms are both integers, or both floats, and have no type yet.
  static Value Choice(Expr condition, Value if_true, Value if_false,
                      Location location);

  bool is_typed() const { return static_cast<bool>(expr_); }
  bool is_choice() const { return choice_ != nullptr; }
  bool is_literal() const { return !is_typed() && !is_choice(); }
  Expr expr() const { return expr_; }
  const Literal& literal() const { return literal_; }
  // The number of literals that it chooses from.
  int arms() const;
  // Its type, or the one that it takes when nothing gives it another.
  Type type() const;
  // A literal, or a cast of one.
  std::optional<Literal> constant() const;
  // For messages: "a u8", "a float literal".
  std::string Describe() const;

  const Location& location() const { return location_; }
  Value At(Location location) const;

  // A value that is not typed, with `f` of each literal in its place. The
  // results of `f` are all of one type, or all of one kind.
  absl::StatusOr<Value> MapLiterals(
      absl::FunctionRef<absl::StatusOr<Value>(const Value&)> f) const;

 private:
  struct Arms;

  Literal literal_;  // Of a choice, only the kind counts.
  Expr expr_;
  std::shared_ptr<const Arms> choice_;
  Location location_;
};

// `f32(value)` and the like, which never fail.
Expr ExplicitCast(Context& context, const Value& value, Scalar type);

// `value` as it is assigned to `destination`, which messages name, as in
// "`out`". Fails if that could lose more than rounding to a float does.
absl::StatusOr<Expr> Convert(Context& context, const Value& value, Scalar type,
                             std::string_view destination);

// The same, for the const or table `name`, whose numbers are known already.
absl::StatusOr<Literal> ToConstant(Context& context, const Value& value,
                                   Scalar type, std::string_view name);

// `value` where nothing gives it a type.
absl::StatusOr<Expr> Settle(Context& context, const Value& value);

// The operands of one operation, all in the type that it works in.
absl::StatusOr<std::vector<Expr>> Unify(Context& context,
                                        std::span<const Value> operands,
                                        const Location& location);

// An i64. A u64 that is too large becomes the greatest. `what` is the value's
// role, as in "an index".
absl::StatusOr<Expr> ToIndex(Context& context, const Value& value,
                             std::string_view what);

absl::StatusOr<Expr> ToCondition(Context& context, const Value& value);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_VALUE_H_
