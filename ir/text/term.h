// An expression that is being read. In `x + 1` or `x8(0.5) * v` a number takes
// its type from what stands beside or around it, so a term of numbers alone
// stays open until that is known.

#ifndef HEDDLE_IR_TEXT_TERM_H_
#define HEDDLE_IR_TEXT_TERM_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/location.h"

namespace heddle::text {

struct Number {
  bool negative = false;
  std::string_view decimal;  // A float's digits, "inf" or "nan". Else empty.
  uint64_t bits = 0;         // An integer's magnitude, or a NaN's fraction.
};

struct Operation {
  Op op = Op::kConst;
  int64_t lanes = 0;  // Of a ramp or a broadcast.
  int64_t attribute = 0;
};

class Term {
 public:
  explicit Term(Expr expr) : expr_(expr) {}
  Term(const Number& number, Location location);

  // Any operation but a cast and a load. It is checked as soon as it has a
  // type.
  static absl::StatusOr<Term> Apply(Context& context,
                                    const Operation& operation,
                                    std::vector<Term> operands,
                                    const Location& location);

  bool is_open() const { return !expr_; }

  // An open term gets the element type `scalar`: without one, f32 if it has a
  // float in it, and else i64. Any other term keeps its own.
  absl::StatusOr<Expr> Close(Context& context,
                             std::optional<Scalar> scalar = {}) const;

 private:
  Term() = default;

  absl::StatusOr<Expr> CloseNumber(Context& context, Type type) const;

  Expr expr_;
  // The rest are an open term's.
  Number number_;
  Operation operation_;
  std::vector<Term> operands_;
  Location location_;
  bool has_float_ = false;
  int depth_ = 0;
};

// CheckedNode, with a fault reported at `location`.
absl::StatusOr<Expr> NodeAt(const Location& location, Context& context, Op op,
                            Type type, const std::vector<Expr>& operands,
                            int64_t attribute = 0);

}  // namespace heddle::text

#endif  // HEDDLE_IR_TEXT_TERM_H_
