#include "heddle/ir/sets/solver.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "heddle/ir/sets/encoder.h"
#include "heddle/ir/sets/isl.h"

namespace heddle {
namespace sets {
namespace {

using Kind = Solution::Kind;

constexpr int kMaxDepth = 400;

// Samples a point of the linear constraints, and splits a disjunction only when
// that point violates it. Most queries end before any is split.
class Search {
 public:
  Search(isl_ctx* context, Encoder& encoder, std::vector<int> columns)
      : encoder_(encoder),
        columns_(std::move(columns)),
        positions_(encoder.column_count()),
        space_(isl_space_set_alloc(context, 0, columns_.size())) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      positions_[columns_[i]] = static_cast<int>(i);
    }
  }

  // Looks for a point where `formula` holds too. Only if there is one are the
  // formula and the point kept.
  Kind Require(int formula) {
    const int both = encoder_.All({required_, formula});
    const Kind kind = Branch({}, both, 0);
    if (kind == Kind::kFound) {
      required_ = both;
      point_ = sample_;
    }
    return kind;
  }

  // As Require, for a formula that the kept point satisfies.
  void Keep(int formula) { required_ = encoder_.All({required_, formula}); }

  Int128 ValueOf(const Affine& affine) const { return At(point_, affine); }

 private:
  static Int128 At(const std::vector<Int128>& point, const Affine& affine) {
    Int128 sum = affine.constant;
    for (const Affine::Term& term : affine.terms) {
      sum += term.coefficient * point[term.column];
    }
    return sum;
  }

  Kind Branch(Conjunction known, int formula, int depth) {
    if (formula == Encoder::kFalse || depth > kMaxDepth) {
      return formula == Encoder::kFalse ? Kind::kNone : Kind::kUnknown;
    }
    encoder_.Conjoin(formula, known);
    if (const Kind kind = Sample(known.atoms); kind != Kind::kFound) {
      return kind;
    }
    if (const int bounds = ViolatedBounds(); bounds != Encoder::kTrue) {
      return Branch(std::move(known), bounds, depth + 1);
    }
    std::vector<std::optional<bool>> memo(encoder_.formula_count());
    const auto violated = std::ranges::find_if(
        known.choices, [&](int choice) { return !Holds(choice, memo); });
    if (violated == known.choices.end()) {
      return Kind::kFound;
    }
    const std::vector<int> options = encoder_.formula(*violated).parts;
    known.choices.erase(violated);
    for (int option : options) {
      if (const Kind kind = Branch(known, option, depth + 1);
          kind != Kind::kNone) {
        return kind;
      }
    }
    return Kind::kNone;
  }

  Kind Sample(std::span<const int> atoms) {
    const Point point(isl_basic_set_sample_point(
        encoder_.ToBasicSet(atoms, space_, positions_).release()));
    if (const isl_bool none = isl_point_is_void(point.get());
        none != isl_bool_false) {
      return none == isl_bool_true ? Kind::kNone : Kind::kUnknown;
    }
    sample_.resize(positions_.size());
    for (int column : columns_) {
      const std::optional<Int128> value =
          ToInteger(Val(isl_point_get_coordinate_val(point.get(), isl_dim_set,
                                                     positions_[column])));
      if (!value) {
        return Kind::kUnknown;
      }
      sample_[column] = *value;
    }
    return Kind::kFound;
  }

  // Large range bounds come in only when a sample is beyond them.
  int ViolatedBounds() {
    std::vector<int> bounds;
    for (int column : columns_) {
      const auto [min, max] = encoder_.column(column).range;
      if (sample_[column] < min) {
        bounds.push_back(encoder_.NonNegative({{{column, 1}}, -min}, 0));
      } else if (sample_[column] > max) {
        bounds.push_back(encoder_.NonNegative({{{column, -1}}, max}, 0));
      }
    }
    return encoder_.All(std::move(bounds));
  }

  bool Holds(int number, std::vector<std::optional<bool>>& memo) const {
    std::optional<bool>& holds = memo[number];
    if (holds) {
      return *holds;
    }
    const Formula& formula = encoder_.formula(number);
    auto part_holds = [&](int part) { return Holds(part, memo); };
    switch (formula.kind) {
      case Formula::Kind::kNonNegative:
        return At(sample_, formula.affine) >= 0;
      case Formula::Kind::kZero:
        return At(sample_, formula.affine) == 0;
      case Formula::Kind::kAll:
        return holds.emplace(std::ranges::all_of(formula.parts, part_holds));
      case Formula::Kind::kAny:
        return holds.emplace(std::ranges::any_of(formula.parts, part_holds));
    }
    return false;
  }

  Encoder& encoder_;
  const std::vector<int> columns_;
  std::vector<int> positions_;
  const Space space_;
  int required_ = Encoder::kTrue;
  std::vector<Int128> sample_;
  std::vector<Int128> point_;
};

// Brings `value` near zero, and keeps it there.
void Shrink(Search& search, Encoder& encoder, const Affine& value) {
  for (Int128 limit = 0;; limit = limit < 4 ? limit + 1 : 4 * limit) {
    const int near =
        encoder.All({encoder.NonNegative(Plus(Constant(limit), 1, value), 0),
                     encoder.NonNegative(Plus(Constant(limit), -1, value), 0)});
    if (Magnitude(search.ValueOf(value)) <= limit) {
      search.Keep(near);
      return;
    }
    if (search.Require(near) != Kind::kNone) {
      return;
    }
  }
}

}  // namespace
}  // namespace sets

struct Solver::Impl {
  sets::IslContext context;
  int64_t work = 0;
};

Solver::Solver() : impl_(std::make_unique<Impl>()) {}
Solver::~Solver() = default;

int64_t Solver::work() const { return impl_->work; }

Solution Solver::Solve(std::span<const Expr> conditions,
                       std::span<const Expr> wanted) {
  sets::Encoder encoder;
  std::vector<int> parts;
  for (Expr condition : conditions) {
    parts.push_back(encoder.Holds(condition));
  }
  std::vector<sets::Affine> values;
  for (Expr e : wanted) {
    values.push_back(encoder.Value(e));
  }
  std::vector<int> columns;
  const int formula =
      encoder.Close(encoder.All(std::move(parts)), values, columns);

  const int weight = sets::OperationWeight(columns.size());
  const absl::Cleanup pay = [&] {
    impl_->work += int64_t{weight} * impl_->context.Spent();
  };
  sets::Search search(impl_->context.Budget(kMaxWork / weight), encoder,
                      columns);
  Solution solution = {.kind = search.Require(formula)};
  if (solution.kind != Solution::Kind::kFound) {
    return solution;
  }
  solution.exact = std::ranges::all_of(columns, [&](int column) {
    const Expr unknown = encoder.column(column).unknown;
    return !unknown || unknown.is_var();
  });
  for (const sets::Affine& value : values) {
    sets::Shrink(search, encoder, value);
  }
  for (const sets::Affine& value : values) {
    solution.values.push_back(static_cast<int64_t>(search.ValueOf(value)));
  }
  return solution;
}

}  // namespace heddle
