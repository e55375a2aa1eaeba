#include "heddle/ir/sets/encoder.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "heddle/ir/floor_division.h"
#include "heddle/ir/sets/quasi_affine.h"
#include "isl/mat.h"

namespace heddle::sets {
namespace {

// With these limits, a form's value at a point in range fits an Int128.
constexpr Int128 kMaxCoefficient = Int128{1} << 52;
constexpr Int128 kMaxConstant = Int128{1} << 70;

// How many mins and maxes, one inside another, a comparison is split over.
constexpr int kMaxSplits = 4;

Affine Times(Int128 factor, const Affine& x) { return Plus({}, factor, x); }

bool IsModest(const Affine& affine) {
  return Magnitude(affine.constant) <= kMaxConstant &&
         std::ranges::all_of(affine.terms, [](const Affine::Term& term) {
           return Magnitude(term.coefficient) <= kMaxCoefficient;
         });
}

isl_mat* SetElement(isl_mat* matrix, int row, int column, Int128 value) {
  if (matrix == nullptr) {
    return nullptr;
  }
  if (Magnitude(value) <= INT32_MAX) {
    return isl_mat_set_element_si(matrix, row, column, static_cast<int>(value));
  }
  return isl_mat_set_element_val(
      matrix, row, column, MakeVal(isl_mat_get_ctx(matrix), value).release());
}

}  // namespace

Affine Plus(const Affine& x, Int128 factor, const Affine& y) {
  Affine sum = Constant(x.constant + factor * y.constant);
  auto next = x.terms.begin();
  for (const Affine::Term& term : y.terms) {
    while (next != x.terms.end() && next->column < term.column) {
      sum.terms.push_back(*next++);
    }
    Int128 coefficient = factor * term.coefficient;
    if (next != x.terms.end() && next->column == term.column) {
      coefficient += (next++)->coefficient;
    }
    if (coefficient != 0) {
      sum.terms.push_back({term.column, coefficient});
    }
  }
  sum.terms.insert(sum.terms.end(), next, x.terms.end());
  return sum;
}

Encoder::Encoder()
    : formulas_{{.kind = Formula::Kind::kAll}, {.kind = Formula::Kind::kAny}} {}

Affine Encoder::Value(Expr e) {
  if (e.range().min == e.range().max) {
    return Constant(e.range().min);
  }
  if (const auto found = values_.find(e); found != values_.end()) {
    return found->second;
  }
  std::optional<Affine> value;
  if (IsQuasiAffine(e)) {
    value = ExactValue(e);
    if (!value || !IsModest(*value)) {
      overflowed_ = true;
      value.reset();
    }
  }
  Affine result = value ? *std::move(value) : Unknown(e);
  values_.emplace(e, result);
  return result;
}

std::optional<Affine> Encoder::ExactValue(Expr e) {
  if (e.type().is_bool()) {
    return Choice(e, Constant(1), Constant(0), e.range());
  }
  if (e.op() == Op::kSelect) {
    const Affine if_true = Value(e.operand(1));
    return Choice(e.operand(0), if_true, Value(e.operand(2)), e.range());
  }
  Expr left = e.operands().front();
  Expr right = e.operands().back();
  const bool is_bitwise = Op::kBitAnd <= e.op() && e.op() <= Op::kBitXor;
  if ((e.op() == Op::kMul || is_bitwise) &&
      right.range().min != right.range().max) {
    std::swap(left, right);
  }
  Affine a = Value(left);
  const Affine b = Value(right);
  switch (e.op()) {
    case Op::kCast:
      return a;
    case Op::kAdd:
      return Plus(a, 1, b);
    case Op::kSub:
      return Plus(a, -1, b);
    case Op::kNeg:
      return Times(-1, a);
    case Op::kAbs:
      return Extremum(-1, a, Times(-1, a), e.range());
    case Op::kMin:
      return Extremum(1, a, b, e.range());
    case Op::kMax:
      return Extremum(-1, a, b, e.range());
    default:
      break;
  }

  if (is_bitwise) {
    if (Magnitude(b.constant) >= kMaxCoefficient) {
      return std::nullopt;
    }
    // A sum counts twice the bits that both have.
    const Affine common = Masked(left, b.constant);
    return e.op() == Op::kBitAnd
               ? common
               : Plus(Plus(a, 1, b), e.op() == Op::kBitOr ? -1 : -2, common);
  }

  // The rest multiply or divide by a constant.
  Int128 constant = b.constant;
  if (e.op() == Op::kShl || e.op() == Op::kShr) {
    constant = Int128{1} << constant;
  }
  if (Magnitude(constant) > kMaxCoefficient) {
    return std::nullopt;
  }
  if (constant == 0 || e.op() == Op::kMul || e.op() == Op::kShl) {
    return Times(constant, a);
  }
  Affine quotient = Quotient(left, constant);
  if (e.op() == Op::kDiv || e.op() == Op::kShr) {
    return quotient;
  }
  return Plus(a, -constant, quotient);
}

Affine Encoder::NewColumn(ValueRange range, Expr unknown) {
  columns_.push_back({.unknown = unknown, .range = range});
  return {.terms = {{column_count() - 1, 1}}};
}

Affine Encoder::Unknown(Expr e) {
  Affine value = NewColumn(e.range(), e);
  if ((e.op() == Op::kDiv || e.op() == Op::kMod) && !e.may_wrap()) {
    const int known = KnownOfDivision(e, value);
    columns_[value.terms[0].column].definition = known;
  }
  return value;
}

// What keeps `x % n` and `x / n` in bounds, though neither is affine.
int Encoder::KnownOfDivision(Expr e, const Affine& value) {
  const Affine a = Value(e.operand(0));
  const Affine b = Value(e.operand(1));
  const Affine zero;
  const bool is_natural =
      e.operand(0).range().min >= 0 && e.operand(1).range().min >= 0;
  const int at_most_dividend = is_natural ? LessEqual(value, a) : kTrue;
  if (e.op() == Op::kDiv) {
    return at_most_dividend;
  }
  const int positive = All({LessEqual(zero, value), LessEqual(value, b, 1)});
  const int by_zero = All({Equal(b, zero), Equal(value, zero)});
  const int negative =
      e.operand(1).range().min < 0
          ? All({LessEqual(value, zero), LessEqual(b, value, 1)})
          : kFalse;
  return All({at_most_dividend, Any({positive, by_zero, negative})});
}

Affine Encoder::Quotient(Expr dividend, Int128 divisor) {
  const std::pair key(dividend, static_cast<int64_t>(divisor));
  if (const auto found = quotients_.find(key); found != quotients_.end()) {
    return found->second;
  }
  // a / -d is -a / d.
  const Int128 sign = divisor < 0 ? -1 : 1;
  const Int128 d = sign * divisor;
  const Affine a = Times(sign, Value(dividend));
  const auto [min, max] =
      std::minmax({FloorQuotient(sign * dividend.range().min, d),
                   FloorQuotient(sign * dividend.range().max, d)});
  Affine quotient = NewColumn({min, max});
  const Affine multiple = Times(d, quotient);
  columns_.back().definition =
      All({NonNegative(Plus(a, -1, multiple), 0),
           NonNegative(Plus(Plus(multiple, -1, a), 1, Constant(d - 1)), 0)});
  quotients_.emplace(key, quotient);
  return quotient;
}

// e & mask. Each run of ones adds the bits of `e` from its start up, and takes
// away those from its end up.
Affine Encoder::Masked(Expr e, Int128 mask) {
  Affine sum = (mask & 1) != 0 ? Value(e) : Affine();
  for (Int128 weight = 2; mask != 0 && mask != -1; weight *= 2) {
    const Int128 before = mask & 1;
    mask >>= 1;
    if (const Int128 change = (mask & 1) - before; change != 0) {
      sum = Plus(sum, change * weight, Quotient(e, weight));
    }
  }
  return sum;
}

Affine Encoder::Extremum(int sign, const Affine& a, const Affine& b,
                         ValueRange range) {
  Affine value = NewColumn(range);
  const Affine past_a = Times(sign, Plus(a, -1, value));
  const Affine past_b = Times(sign, Plus(b, -1, value));
  Column& column = columns_.back();
  column.definition = All({NonNegative(past_a, 0), NonNegative(past_b, 0),
                           Any({Equal(value, a), Equal(value, b)})});
  column.extremum = sign;
  column.operands[0] = a;
  column.operands[1] = b;
  return value;
}

Affine Encoder::Choice(Expr condition, const Affine& a, const Affine& b,
                       ValueRange range) {
  const int holds = Holds(condition, true);
  const int fails = Holds(condition, false);
  Affine value = NewColumn(range);
  columns_.back().definition =
      Any({All({holds, Equal(value, a)}), All({fails, Equal(value, b)})});
  return value;
}

int Encoder::Holds(Expr condition, bool truth) {
  const std::pair key(condition, truth);
  if (const auto found = conditions_.find(key); found != conditions_.end()) {
    return found->second;
  }
  const int formula = Encode(condition, truth);
  conditions_.emplace(key, formula);
  return formula;
}

int Encoder::Encode(Expr condition, bool truth) {
  const Op op = condition.op();
  if (condition.is_const() || !IsQuasiAffine(condition)) {
    return Equal(Value(condition), Constant(truth ? 1 : 0));
  }
  const Expr first = condition.operand(0);
  if (op == Op::kNot) {
    return Holds(first, !truth);
  }
  if (op == Op::kSelect) {
    return Any(
        {All({Holds(first, true), Holds(condition.operand(1), truth)}),
         All({Holds(first, false), Holds(condition.operand(2), truth)})});
  }
  if (op == Op::kAnd || op == Op::kOr || op == Op::kMin || op == Op::kMax) {
    const bool both = (op == Op::kAnd || op == Op::kMin) == truth;
    return Junction(both ? Formula::Kind::kAll : Formula::Kind::kAny,
                    {Holds(first, truth), Holds(condition.operand(1), truth)});
  }
  const Affine a = Value(first);
  const Affine b = op == Op::kCast ? Affine() : Value(condition.operand(1));
  if (op == Op::kLt || op == Op::kLe) {
    const int gap = op == Op::kLt ? 1 : 0;
    return truth ? LessEqual(a, b, gap) : LessEqual(b, a, 1 - gap);
  }
  return (op == Op::kEq) == truth
             ? Equal(a, b)
             : Any({LessEqual(a, b, 1), LessEqual(b, a, 1)});
}

int Encoder::LessEqual(const Affine& a, const Affine& b, Int128 gap) {
  Affine slack = Plus(b, -1, a);
  slack.constant -= gap;
  return NonNegative(std::move(slack), kMaxSplits);
}

// `x <= min(a, b)` is `x <= a and x <= b`, which needs no choice at all.
int Encoder::NonNegative(Affine affine, int splits) {
  if (affine.terms.empty()) {
    return affine.constant >= 0 ? kTrue : kFalse;
  }
  for (const Affine::Term& term : affine.terms) {
    const Column& column = columns_[term.column];
    if (splits == 0 || column.extremum == 0) {
      continue;
    }
    const Affine rest = Plus(affine, -1, {.terms = {term}});
    const Affine a = Plus(rest, term.coefficient, column.operands[0]);
    const Affine b = Plus(rest, term.coefficient, column.operands[1]);
    if (IsModest(a) && IsModest(b)) {
      const bool both = (term.coefficient > 0) == (column.extremum > 0);
      return Junction(both ? Formula::Kind::kAll : Formula::Kind::kAny,
                      {NonNegative(a, splits - 1), NonNegative(b, splits - 1)});
    }
  }
  return Add(
      {.kind = Formula::Kind::kNonNegative, .affine = std::move(affine)});
}

int Encoder::Equal(const Affine& a, const Affine& b) {
  Affine difference = Plus(a, -1, b);
  if (difference.terms.empty()) {
    return difference.constant == 0 ? kTrue : kFalse;
  }
  return Add({.kind = Formula::Kind::kZero, .affine = std::move(difference)});
}

int Encoder::All(std::vector<int> parts) {
  return Junction(Formula::Kind::kAll, std::move(parts));
}

int Encoder::Any(std::vector<int> parts) {
  return Junction(Formula::Kind::kAny, std::move(parts));
}

int Encoder::Junction(Formula::Kind kind, std::vector<int> parts) {
  const int neutral = kind == Formula::Kind::kAll ? kTrue : kFalse;
  const int decisive = kind == Formula::Kind::kAll ? kFalse : kTrue;
  if (std::ranges::find(parts, decisive) != parts.end()) {
    return decisive;
  }
  std::erase(parts, neutral);
  if (parts.size() <= 1) {
    return parts.empty() ? neutral : parts[0];
  }
  return Add({.kind = kind, .parts = std::move(parts)});
}

int Encoder::Add(Formula formula) {
  formulas_.push_back(std::move(formula));
  return formula_count() - 1;
}

int Encoder::Close(int root, std::span<const Affine> values,
                   std::vector<int>& needed) {
  std::vector<int> parts = {root};
  std::vector<int> pending = {root};
  std::vector<bool> seen_formula(formulas_.size());
  std::vector<bool> seen_column(columns_.size());
  auto need = [&](const Affine& affine) {
    for (const Affine::Term& term : affine.terms) {
      if (!seen_column[term.column]) {
        seen_column[term.column] = true;
        needed.push_back(term.column);
        parts.push_back(columns_[term.column].definition);
        pending.push_back(parts.back());
      }
    }
  };
  std::ranges::for_each(values, need);
  while (!pending.empty()) {
    const int number = pending.back();
    pending.pop_back();
    if (!seen_formula[number]) {
      seen_formula[number] = true;
      const Formula& formula = formulas_[number];
      pending.insert(pending.end(), formula.parts.begin(), formula.parts.end());
      need(formula.affine);
    }
  }
  std::ranges::sort(needed);
  for (int number : needed) {
    const auto [min, max] = columns_[number].range;
    if (columns_[number].unknown && Magnitude(min) <= kSmallBound) {
      parts.push_back(NonNegative({{{number, 1}}, -min}, 0));
    }
    if (columns_[number].unknown && Magnitude(max) <= kSmallBound) {
      parts.push_back(NonNegative({{{number, -1}}, max}, 0));
    }
  }
  return All(std::move(parts));
}

void Encoder::Conjoin(int formula, Conjunction& conjunction) const {
  std::vector<bool> seen(formulas_.size());
  std::vector<int> pending = {formula};
  while (!pending.empty()) {
    const int number = pending.back();
    pending.pop_back();
    if (seen[number]) {
      continue;
    }
    seen[number] = true;
    const Formula& part = formulas_[number];
    if (part.kind == Formula::Kind::kAll) {
      pending.insert(pending.end(), part.parts.rbegin(), part.parts.rend());
    } else if (part.kind == Formula::Kind::kAny) {
      conjunction.choices.push_back(number);
    } else {
      conjunction.atoms.push_back(number);
    }
  }
}

BasicSet Encoder::ToBasicSet(std::span<const int> atoms, const Space& space,
                             std::span<const int> positions) const {
  if (!space) {
    return {};
  }
  const int width = isl_space_dim(space.get(), isl_dim_all);
  auto matrix_of = [&](Formula::Kind kind) {
    const auto rows = std::ranges::count_if(
        atoms, [&](int atom) { return formulas_[atom].kind == kind; });
    isl_mat* matrix = isl_mat_add_zero_rows(
        isl_mat_alloc(isl_space_get_ctx(space.get()), 0, width + 1),
        static_cast<unsigned>(rows));
    int row = 0;
    for (int atom : atoms) {
      if (formulas_[atom].kind != kind) {
        continue;
      }
      const Affine& affine = formulas_[atom].affine;
      for (const Affine::Term& term : affine.terms) {
        matrix =
            SetElement(matrix, row, positions[term.column], term.coefficient);
      }
      matrix = SetElement(matrix, row++, width, affine.constant);
    }
    return matrix;
  };
  isl_mat* equalities = matrix_of(Formula::Kind::kZero);
  isl_mat* inequalities = matrix_of(Formula::Kind::kNonNegative);
  return BasicSet(isl_basic_set_from_constraint_matrices(
      space.copy(), equalities, inequalities, isl_dim_param, isl_dim_set,
      isl_dim_div, isl_dim_cst));
}

}  // namespace heddle::sets
