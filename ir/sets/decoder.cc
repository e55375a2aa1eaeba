#include "heddle/ir/sets/decoder.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/numbers.h"
#include "heddle/ir/traverse.h"

namespace heddle::sets {
namespace {

constexpr int64_t kHalf = int64_t{1} << 32;

// Whether arithmetic in `e` may wrap, outside the atoms `inputs`.
bool MayWrap(Expr e, const std::vector<Expr>& inputs) {
  bool wraps = false;
  Walk(e, [&](Expr node) {
    if (std::ranges::find(inputs, node) != inputs.end()) {
      return false;
    }
    wraps = wraps || node.may_wrap();
    return !wraps;
  });
  return wraps;
}

}  // namespace

int ParameterNumber(const char* name) {
  int number = 0;
  ABSL_CHECK(name != nullptr && absl::SimpleAtoi(name + 1, &number));
  return number;
}

std::optional<Decoder::Sum> Decoder::Read(const Aff& aff) {
  if (!aff) {
    return std::nullopt;
  }
  const Val denominator(isl_aff_get_denominator_val(aff.get()));
  bool fits = true;
  auto scaled = [&](isl_val* fraction) {
    const std::optional<Int128> value =
        ToInteger(Val(isl_val_mul(fraction, denominator.copy())));
    fits = fits && value && Magnitude(*value) <= INT64_MAX;
    return static_cast<int64_t>(value.value_or(0));
  };
  Sum sum = {.constant = scaled(isl_aff_get_constant_val(aff.get())),
             .denominator = scaled(isl_val_one(isl_aff_get_ctx(aff.get())))};
  for (isl_dim_type type : {isl_dim_param, isl_dim_in, isl_dim_div}) {
    for (int i = 0; i < isl_aff_dim(aff.get(), type); ++i) {
      const int64_t coefficient =
          scaled(isl_aff_get_coefficient_val(aff.get(), type, i));
      if (coefficient == 0) {
        continue;
      }
      Expr atom;
      if (type == isl_dim_param) {
        atom = names_.parameters[ParameterNumber(
            isl_aff_get_dim_name(aff.get(), type, i))];
      } else if (type == isl_dim_in) {
        atom = names_.dimensions[i];
      } else {
        atom = Value(Aff(isl_aff_get_div(aff.get(), i)));
      }
      fits = fits && atom;
      sum.terms.emplace_back(atom, coefficient);
    }
  }
  return fits ? std::optional(std::move(sum)) : std::nullopt;
}

Expr Decoder::Numerator(const Sum& sum) {
  Expr total;
  for (const int64_t sign : {1, -1}) {
    for (const auto& [atom, coefficient] : sum.terms) {
      if (sign * coefficient < 0) {
        continue;
      }
      Expr term = Cast(Scalar::kI64, atom);
      if (sign * coefficient != 1) {
        term = term * (sign * coefficient);
      }
      if (sign > 0) {
        total = total ? total + term : term;
      } else {
        total = total ? total - term : -term;
      }
    }
  }
  if (!total || sum.constant == 0) {
    return total ? total : context_.Index(sum.constant);
  }
  return sum.constant > 0 ? total + sum.constant : total - -sum.constant;
}

Expr Decoder::Value(const Aff& aff) {
  const std::optional<Sum> sum = Read(aff);
  if (!sum) {
    return {};
  }
  const Expr numerator = Numerator(*sum);
  return sum->denominator == 1 ? numerator : numerator / sum->denominator;
}

Expr Decoder::Value(const PwAff& function) {
  std::vector<std::pair<Set, Aff>> pieces;
  auto append = [](isl_set* set, isl_aff* aff, void* user) {
    static_cast<decltype(&pieces)>(user)->emplace_back(Set(set), Aff(aff));
    return isl_stat_ok;
  };
  if (isl_pw_aff_foreach_piece(function.get(), append, &pieces) < 0) {
    return {};
  }
  Expr result;
  for (const auto& [where, aff] : pieces) {
    const Expr value = Value(aff);
    const Expr condition = result ? Condition(where) : context_.Bool(true);
    if (!value || !condition) {
      return {};
    }
    result = result ? Select(condition, value, result) : value;
  }
  return result;
}

// Compares `sum` with zero. Terms go to the side where they are positive, so
// that most comparisons need no arithmetic.
Expr Decoder::Compare(const Sum& sum, bool is_equality) {
  Sum low;
  Sum high;
  for (const auto& [atom, coefficient] : sum.terms) {
    if (coefficient > 0) {
      high.terms.emplace_back(atom, coefficient);
    } else {
      low.terms.emplace_back(atom, -coefficient);
    }
  }
  const bool strict = !is_equality && sum.constant < 0;
  const int64_t constant = sum.constant + (strict ? 1 : 0);
  if (low.terms.empty() || (constant < 0 && !high.terms.empty())) {
    low.constant = -constant;
  } else {
    high.constant = constant;
  }
  const Expr left = Numerator(low);
  const Op inequality = strict ? Op::kLt : Op::kLe;
  const Expr plain =
      Binary(is_equality ? Op::kEq : inequality, left, Numerator(high));
  if (!never_wrap_ || !MayWrap(plain, names_.parameters)) {
    return plain;
  }
  const Expr wide = CompareInHalves(sum, is_equality);
  return MayWrap(wide, names_.parameters) ? Expr() : wide;
}

// Adds up the high and the low 32 bits apart, as a wider integer would.
Expr Decoder::CompareInHalves(const Sum& sum, bool is_equality) {
  Sum high = {.constant = sum.constant / kHalf};
  Sum low = {.constant = sum.constant % kHalf};
  for (const auto& [atom, coefficient] : sum.terms) {
    const Expr wide =
        atom.type() == Scalar::kU64 ? atom : Cast(Scalar::kI64, atom);
    high.terms.emplace_back(wide / kHalf, coefficient);
    low.terms.emplace_back(wide % kHalf, coefficient);
  }
  const Expr rest = Numerator(low);
  const Expr carry = rest / kHalf;
  const Expr top = Numerator(high) + carry;
  if (!is_equality) {
    return Le(0, top);
  }
  const Expr top_is_zero = Eq(top, 0);
  return And(top_is_zero, Eq(rest % kHalf, 0));
}

Expr Decoder::Condition(const Set& set) {
  const auto pieces = PiecesOf(Set(isl_set_compute_divs(set.copy())));
  if (!pieces) {
    return {};
  }
  Expr any = context_.Bool(false);
  for (const BasicSet& piece : *pieces) {
    const auto constraints = ConstraintsOf(piece);
    if (!constraints) {
      return {};
    }
    Expr all = context_.Bool(true);
    for (const Constraint& constraint : *constraints) {
      if (isl_constraint_is_div_constraint(constraint.get()) == isl_bool_true) {
        continue;
      }
      const std::optional<Sum> sum =
          Read(Aff(isl_constraint_get_aff(constraint.get())));
      const bool is_equality =
          isl_constraint_is_equality(constraint.get()) == isl_bool_true;
      const Expr holds = sum ? Compare(*sum, is_equality) : Expr();
      if (!holds) {
        return {};
      }
      all = And(all, holds);
    }
    any = Or(any, all);
  }
  return any;
}

}  // namespace heddle::sets
