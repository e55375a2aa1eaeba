// isl's sets and functions as expressions. Private to this package.

#ifndef HEDDLE_IR_SETS_DECODER_H_
#define HEDDLE_IR_SETS_DECODER_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/sets/isl.h"

namespace heddle::sets {

// The number in a parameter's name.
int ParameterNumber(const char* name);

// Each method gives no expression if isl fails or a number does not fit.
class Decoder {
 public:
  // Gives the integer or bool that a parameter (by its name, "p" and a number)
  // or a dimension stands for.
  struct Names {
    const std::vector<Expr>& parameters;
    std::vector<Expr> dimensions;
  };

  // With `never_wrap`, a condition is right for all values in their ranges.
  // Without, it is plain arithmetic, as a user would write it.
  Decoder(Context& context, Names names, bool never_wrap)
      : context_(context), names_(std::move(names)), never_wrap_(never_wrap) {}

  Expr Condition(const Set& set);
  // An i64, rounded down. It may wrap.
  Expr Value(const Aff& aff);
  // Means nothing outside the function's domain.
  Expr Value(const PwAff& function);

 private:
  // (constant + sum of coefficient * atom) / denominator
  struct Sum {
    std::vector<std::pair<Expr, int64_t>> terms;
    int64_t constant = 0;
    int64_t denominator = 1;
  };

  std::optional<Sum> Read(const Aff& aff);
  Expr Numerator(const Sum& sum);
  Expr Compare(const Sum& sum, bool is_equality);
  Expr CompareInHalves(const Sum& sum, bool is_equality);

  Context& context_;
  const Names names_;
  const bool never_wrap_;
};

}  // namespace heddle::sets

#endif  // HEDDLE_IR_SETS_DECODER_H_
