#include "heddle/passes/schedule/iteration_pair.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace heddle::sched {
namespace {

// Each pair of products that is related multiplies isl's cases.
constexpr size_t kMaxProducts = 6;

bool IsProduct(Expr e) {
  return e.op() == Op::kMul && e.type().is_integer() &&
         !e.operand(0).is_const() && !e.operand(1).is_const();
}

std::vector<Index> IndicesOf(const Access& access) {
  std::vector<Index> indices = access.stage->indices;
  std::erase_if(indices, [&](const Index& index) {
    return index.reduces && access.in_finish;
  });
  return indices;
}

// Whether isl can follow an index's value: its step is constant, and it is far
// from wrapping. Fused indices count, since RelateFusions speaks for them.
bool IsFollowable(const Index& index) {
  bool followable = true;
  Walk(index.value, [&](Expr e) {
    followable = followable && !e.may_wrap() && !IsProduct(e);
    return e.op() == Op::kAdd || e.op() == Op::kSub || e.op() == Op::kMul;
  });
  return followable;
}

Expr Implies(Expr a, Expr b) { return Or(Not(a), b); }

}  // namespace

IterationPair::IterationPair(const LoopTree& tree, const Access& first,
                             const Access& second,
                             std::span<Loop* const> shared)
    : tree_(tree),
      shared_(shared),
      first_{first, IndicesOf(first)},
      second_{second, IndicesOf(second)},
      conditions_(tree.facts) {}

bool IterationPair::IsShared(Expr var) const {
  if (const auto let = tree_.lets.find(var); let != tree_.lets.end()) {
    const Loop* parent = let->second->parent;
    return parent == tree_.root || std::ranges::count(shared_, parent) != 0 ||
           parent == first_.access.stage->Nest();
  }
  if (var.type() == Scalar::kBuffer ||
      std::ranges::count(shared_, var, &Loop::var) != 0 ||
      std::ranges::count(tree_.kernel->sizes, var) != 0 ||
      std::ranges::count(tree_.kernel->parameters, var, &Parameter::symbol) !=
          0) {
    return true;
  }
  for (const Side* side : {&first_, &second_}) {
    if (const Producer* producer = side->access.stage->producer) {
      for (const Producer::Extent& extent :
           producer->boxes[side->access.stage->layer]) {
        if (var == extent.begin || var == extent.end) {
          return true;
        }
      }
    }
  }
  return false;
}

Expr IterationPair::In(Side& side, Expr e) {
  Context& context = tree_.context();
  return Rewrite(
      e,
      [&](Expr part) {
        if (part.is_var()) {
          const auto index = std::ranges::find(side.indices, part, &Index::var);
          if (index != side.indices.end() && IsFollowable(*index)) {
            return In(side, index->value);
          }
          return IsShared(part)
                     ? part
                     : context.NewVar(part.name(), part.type(), part.range());
        }
        // What cannot change has one value for each subscript.
        if (part.op() == Op::kRead &&
            !tree_.FindArray(AccessSymbol(part))->is_writable()) {
          const Expr read = MapOperands(
              part, [&](Expr operand) { return In(side, operand); });
          return context.Make(Op::kRead, part.type(), read.operands());
        }
        const bool varies = part.op() == Op::kRead || part.op() == Op::kCall ||
                            part.op() == Op::kReduce;
        return varies ? context.NewVar("data", part.type()) : Expr();
      },
      side.memo);
}

void IterationPair::RequireRuns(Side& side) {
  const Stage& stage = *side.access.stage;
  for (const Points* points : {&stage.points, &stage.terms}) {
    if (points == &stage.terms && side.access.in_finish) {
      break;
    }
    for (Expr bound : points->bounds) {
      Require(Le(0, In(side, bound)));
    }
    for (Expr guard : points->guards) {
      Require(In(side, guard));
    }
  }
  for (const Index& index : side.indices) {
    if (!IsFollowable(index)) {
      const Expr value = In(side, index.var);
      Require(Le(In(side, index.begin), value));
      Require(Lt(value, In(side, index.end)));
    }
  }
  Require(In(side, side.access.condition));
  // An access out of its array fails the call, so it conflicts with nothing.
  if (const ArrayInfo* info = tree_.FindArray(side.access.symbol)) {
    for (size_t d = 0; d < info->array->shape.size(); ++d) {
      const Expr index =
          In(side, side.access.indices[info->expanded_over.size() + d]);
      Require(Le(0, index));
      Require(Lt(index, info->array->shape[d]));
    }
  }
}

Expr IterationPair::WrittenOrder() {
  Context& context = tree_.context();
  const Stage& a = *first_.access.stage;
  const Stage& b = *second_.access.stage;
  const Producer* producer = tree_.FindProducer(first_.access.symbol);
  if (producer != nullptr && a.producer != b.producer) {
    return context.Bool(a.producer == producer);
  }
  size_t count = 0;
  while (a.producer == b.producer && a.layer == b.layer &&
         count < std::min(first_.indices.size(), second_.indices.size()) &&
         first_.indices[count].var == second_.indices[count].var) {
    ++count;
  }
  Expr before = context.Bool(false);
  Expr equal = context.Bool(true);
  for (size_t i = 0; i < count; ++i) {
    const Index& index = first_.indices[i];
    const Expr time_a = InFirst(index.time);
    const Expr time_b = InSecond(second_.indices[i].time);
    if (!IsFollowable(index)) {
      const Expr var_a = InFirst(index.var);
      const Expr same = Eq(var_a, InSecond(index.var));
      Require(Implies(And(equal, Eq(time_a, time_b)), same));
      Require(Implies(And(equal, same), Eq(time_a, time_b)));
    }
    if (time_a != time_b) {
      before = Or(before, And(equal, Lt(time_a, time_b)));
      equal = And(equal, Eq(time_a, time_b));
    }
  }
  const bool in_order =
      &a == &b ? !first_.access.in_finish && second_.access.in_finish
               : a.order < b.order;
  return in_order ? Or(before, equal) : before;
}

void IterationPair::RelateFusions() {
  for (const Fusion& a : first_.access.stage->fusions) {
    for (const Fusion& b : second_.access.stage->fusions) {
      // This holds of any two quotients and remainders by one positive number.
      auto compare = [&](Op op, Expr Fusion::* part) {
        const Expr left = InFirst(a.*part);
        return Binary(op, left, InSecond(b.*part));
      };
      if (a.extent != b.extent) {
        continue;
      }
      const Expr outer_equal = compare(Op::kEq, &Fusion::outer);
      const Expr outer_less = compare(Op::kLt, &Fusion::outer);
      const Expr less =
          Or(outer_less, And(outer_equal, compare(Op::kLt, &Fusion::inner)));
      const Expr equal = And(outer_equal, compare(Op::kEq, &Fusion::inner));
      const Expr fused_less = compare(Op::kLt, &Fusion::fused);
      const Expr fused_equal = compare(Op::kEq, &Fusion::fused);
      const Expr greater = Not(compare(Op::kLe, &Fusion::fused));
      Expr agree = And(fused_less, less);
      agree = Or(agree, And(fused_equal, equal));
      agree = Or(agree, And(greater, Not(Or(less, equal))));
      Require(Implies(compare(Op::kEq, &Fusion::extent), agree));
    }
  }
}

void IterationPair::RelateProducts(std::span<const Expr> subscripts) {
  std::vector<Expr> products;
  for (Expr subscript : subscripts) {
    Walk(subscript, [&](Expr e) {
      if (IsProduct(e) && !e.may_wrap() && products.size() < kMaxProducts) {
        products.push_back(e);
      }
      return e.op() != Op::kRead;
    });
  }
  for (size_t i = 0; i < products.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      for (const auto& [side, other] :
           {std::pair(0, 0), {0, 1}, {1, 0}, {1, 1}}) {
        const Expr a = products[i];
        const Expr b = products[j];
        const Expr w = a.operand(side);
        if (a == b || w != b.operand(other)) {
          continue;
        }
        const Expr x = a.operand(1 - side);
        const Expr y = b.operand(1 - other);
        // Whichever way w points, a step of x moves the product by all of it.
        auto apart = [&](Expr low, Expr high) {
          const Expr rising = Le(0, w);
          const Expr up = Le(low + w, high);
          return Select(rising, up, Le(high, low + w));
        };
        const Expr equal = Eq(x, y);
        const Expr less = Lt(x, y);
        const Expr same = Eq(a, b);
        const Expr below = apart(a, b);
        Require(Select(equal, same, Select(less, below, apart(b, a))));
      }
    }
  }
}

std::optional<Conflict> IterationPair::Solve(Solver& solver) {
  const Expr order = WrittenOrder();
  if (order.Is(0) || !tree_.tests_dependences) {
    return std::nullopt;
  }
  const size_t start = conditions_.size();
  for (size_t d = 0; d < first_.access.indices.size(); ++d) {
    const Expr index = InFirst(first_.access.indices[d]);
    Require(Eq(index, InSecond(second_.access.indices[d])));
  }
  RelateProducts(
      std::vector(conditions_.begin() + static_cast<std::ptrdiff_t>(start),
                  conditions_.end()));
  RequireRuns(first_);
  RequireRuns(second_);
  Require(order);
  RelateFusions();
  std::vector<Expr> wanted;
  for (Side* side : {&first_, &second_}) {
    for (const Index& index : side->indices) {
      wanted.push_back(In(*side, index.var));
    }
  }
  for (Expr index : first_.access.indices) {
    wanted.push_back(InFirst(index));
  }
  const Solution solution = solver.Solve(conditions_, wanted);
  if (solution.kind == Solution::Kind::kNone) {
    return std::nullopt;
  }
  return Describe(solution);
}

Conflict IterationPair::Describe(const Solution& solution) const {
  const Access& a = first_.access;
  const Access& b = second_.access;
  if (solution.kind == Solution::Kind::kUnknown) {
    return {absl::StrCat("the accesses to `", a.symbol.name(),
                         "` are too intricate to prove independent within the "
                         "limit on isl's work"),
            b.location};
  }
  std::span<const int64_t> values = solution.values;
  auto iteration = [&](const Side& side) {
    std::vector<std::string> parts;
    for (const Index& index : side.indices) {
      parts.push_back(absl::StrCat(index.var.name(), " = ", values.front()));
      values = values.subspan(1);
    }
    std::string stage = absl::StrCat("`", side.access.stage->name, "`");
    if (parts.empty()) {
      return stage;
    }
    return absl::StrCat("iteration ", absl::StrJoin(parts, ", "),
                        a.stage == b.stage ? "" : " of " + stage);
  };
  const std::string earlier = iteration(first_);
  const std::string later = iteration(second_);
  if (a.symbol == a.stage->result) {
    return {
        absl::StrCat(later, " goes into the same result as ", earlier,
                     tree_.strict && a.type.is_float()
                         ? ", and --strict keeps the order of float reductions"
                         : ""),
        b.location};
  }
  auto verb = [](const Access& access) -> std::string {
    if (!access.writes) {
      return "read";
    }
    return access.combine ? "update" : "write";
  };
  const bool certain =
      std::ranges::none_of(
          conditions_, [](Expr e) { return e.Has(Expr::kTouchesMemory); }) &&
      std::ranges::none_of(
          a.indices, [](Expr e) { return e.Has(Expr::kTouchesMemory); }) &&
      solution.exact;
  // A temp's own subscripts come after those that it was expanded over.
  const ArrayInfo* info = tree_.FindArray(a.symbol);
  values = values.subspan(info == nullptr ? 0 : info->expanded_over.size());
  return {absl::StrCat(
              later, certain ? " " + verb(b) + "s " : " may " + verb(b) + " ",
              a.symbol.name(), "[", absl::StrJoin(values, ", "), "], which ",
              earlier, " ", verb(a), "s", a.writes ? "" : " first"),
          b.location};
}

}  // namespace heddle::sched
