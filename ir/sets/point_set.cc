#include "heddle/ir/sets/point_set.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/sets/decoder.h"
#include "heddle/ir/sets/encoder.h"
#include "heddle/ir/sets/isl.h"

namespace heddle {
namespace {

using sets::Set;

// The most that one operation may spend, and that may be saved up.
constexpr int kMaxOperations = 300'000;
constexpr int kMaxCredit = 1'000'000;

constexpr int kMaxPieces = 128;
constexpr int kMaxDepth = 200;

// Turns formulas into unions of convex pieces.
class Expander {
 public:
  Expander(const sets::Encoder& encoder, sets::Space space,
           std::vector<int> positions)
      : encoder_(encoder),
        space_(std::move(space)),
        positions_(std::move(positions)) {}

  // The points of `within` where `formula` holds. Taking the choices one at a
  // time, inside all that is known, drops impossible combinations early.
  Set Expand(Set within, int formula, int depth = 0) const {
    sets::Conjunction conjunction;
    encoder_.Conjoin(formula, conjunction);
    Set set(isl_set_intersect(
        within.release(),
        isl_set_from_basic_set(
            encoder_.ToBasicSet(conjunction.atoms, space_, positions_)
                .release())));
    for (int choice : conjunction.choices) {
      if (!set || depth > kMaxDepth) {
        return {};
      }
      if (isl_set_is_empty(set.get()) == isl_bool_true) {
        return Empty();
      }
      Set any = Empty();
      for (int option : encoder_.formula(choice).parts) {
        Set part = Expand(set, option, depth + 1);
        if (isl_set_is_empty(part.get()) != isl_bool_true) {
          any = Set(isl_set_union(any.release(), part.release()));
        }
      }
      set = isl_set_n_basic_set(any.get()) <= kMaxPieces ? any : Set();
    }
    return set;
  }

 private:
  Set Empty() const { return Set(isl_set_empty(space_.copy())); }

  const sets::Encoder& encoder_;
  const sets::Space space_;
  const std::vector<int> positions_;
};

}  // namespace

struct PointSet::Arena {
  // Gives what `work` does, or an empty value if it cannot be paid for. Each of
  // isl's operations costs `price`.
  template <typename Work>
  auto Spend(int price, Work work) -> decltype(work()) {
    if (credit <= 0) {
      return {};
    }
    Begin(price);
    auto result = work();
    if (isl.out_of_budget()) {
      result = {};
    }
    credit -= weight * isl.Spent();
    return result;
  }

  // Work may begin again at a higher price, before it has called isl.
  void Begin(int price) {
    weight = price;
    isl.Budget(std::max(std::min(credit, kMaxOperations) / weight, 1));
  }

  isl_id* IdOf(Expr parameter) {
    const auto [entry, is_new] = numbers.emplace(parameter, parameters.size());
    if (is_new) {
      parameters.push_back(parameter);
    }
    return isl_id_alloc(isl.get(), absl::StrCat("p", entry->second).c_str(),
                        nullptr);
  }

  Expr Parameter(const Set& set, int position) const {
    return parameters[sets::ParameterNumber(
        isl_set_get_dim_name(set.get(), isl_dim_param, position))];
  }

  // Leaves out the values that the parameters cannot have, by small bounds.
  Set InRange(Set set) const {
    for (int i = 0; i < isl_set_dim(set.get(), isl_dim_param); ++i) {
      const auto [min, max] = Parameter(set, i).range();
      if (sets::Magnitude(min) <= sets::kSmallBound) {
        set = Set(isl_set_lower_bound_si(set.release(), isl_dim_param, i,
                                         static_cast<int>(min)));
      }
      if (sets::Magnitude(max) <= sets::kSmallBound) {
        set = Set(isl_set_upper_bound_si(set.release(), isl_dim_param, i,
                                         static_cast<int>(max)));
      }
    }
    return set;
  }

  sets::Decoder MakeDecoder() const {
    return {*context, {parameters, {}}, /*never_wrap=*/true};
  }

  sets::IslContext isl;
  Context* context = nullptr;
  std::function<bool(Expr)> is_fixed;
  std::vector<Expr> parameters;
  absl::flat_hash_map<Expr, size_t> numbers;
  int credit = kMaxCredit;
  int weight = 1;  // Of the work in hand.
};

struct PointSet::State {
  std::shared_ptr<Arena> arena;  // First, so that it outlives the set.
  Set set;
  int weight = 1;  // That of the largest problem that it has come from.
};

// `operation` takes this set and `other`, and gives an isl_set*.
template <typename Operation>
PointSet PointSet::Apply(const PointSet& other, Operation operation) const {
  if (!ok() || !other.ok()) {
    return {};
  }
  Set result = state_->arena->Spend(
      std::max(state_->weight, other.state_->weight),
      [&] { return Set(operation(state_->set, other.state_->set)); });
  return result ? PointSet(std::make_shared<State>(State{
                      state_->arena, std::move(result), state_->arena->weight}))
                : PointSet();
}

PointSet PointSet::Origin(Context& context,
                          std::function<bool(Expr)> is_fixed) {
  auto arena = std::make_shared<Arena>();
  arena->context = &context;
  arena->is_fixed = std::move(is_fixed);
  Set set(isl_set_universe(isl_space_set_alloc(arena->isl.get(), 0, 0)));
  return PointSet(
      std::make_shared<State>(State{std::move(arena), std::move(set)}));
}

void PointSet::Grant(int operations) const {
  int& credit = state_->arena->credit;
  credit = std::min(std::max(credit, 0) + operations, kMaxCredit);
}

std::vector<Expr> PointSet::Parameters() const {
  std::vector<Expr> parameters;
  for (int i = 0; ok() && i < isl_set_dim(state_->set.get(), isl_dim_param);
       ++i) {
    parameters.push_back(state_->arena->Parameter(state_->set, i));
  }
  return parameters;
}

bool PointSet::ok() const { return state_ != nullptr; }

int PointSet::pieces() const {
  return ok() ? isl_set_n_basic_set(state_->set.get()) : 0;
}

PointSet PointSet::Image(std::span<const Expr> inputs, Expr condition,
                         std::span<const Expr> outputs) const {
  return Apply(*this, [&](const Set& source, const Set&) -> isl_set* {
    Arena& arena = *state_->arena;
    sets::Encoder encoder;
    // The dimensions are the inputs, the outputs, then what is existential.
    std::vector<sets::Affine> ends(inputs.size() + outputs.size());
    std::ranges::generate(ends, [&] { return encoder.NewColumn({}); });
    std::vector<int> parts = {encoder.Holds(condition)};
    for (size_t i = 0; i < ends.size(); ++i) {
      if (Expr e = i < inputs.size() ? inputs[i] : outputs[i - inputs.size()]) {
        parts.push_back(encoder.Equal(ends[i], encoder.Value(e)));
      }
    }
    std::vector<int> columns;
    const int formula =
        encoder.Close(encoder.All(std::move(parts)), ends, columns);
    if (encoder.overflowed()) {
      return nullptr;
    }
    arena.Begin(std::max(arena.weight, sets::OperationWeight(columns.size())));
    const auto dimensions = std::ranges::stable_partition(columns, [&](int c) {
      const Expr unknown = encoder.column(c).unknown;
      return unknown && arena.is_fixed(unknown);
    });
    const size_t parameters = columns.size() - dimensions.size();
    isl_space* space =
        isl_space_set_alloc(arena.isl.get(), parameters, dimensions.size());
    std::vector<int> positions(encoder.column_count());
    for (size_t i = 0; i < columns.size(); ++i) {
      positions[columns[i]] = static_cast<int>(i);
      if (i < parameters) {
        space = isl_space_set_dim_id(
            space, isl_dim_param, i,
            arena.IdOf(encoder.column(columns[i]).unknown));
      }
    }
    const Expander expander(encoder, sets::Space(space), std::move(positions));
    Set set = expander.Expand(
        Set(isl_set_add_dims(source.copy(), isl_dim_set,
                             dimensions.size() - inputs.size())),
        formula);
    return isl_set_project_out(
        isl_set_project_out(set.release(), isl_dim_set, ends.size(),
                            dimensions.size() - ends.size()),
        isl_dim_set, 0, inputs.size());
  });
}

PointSet PointSet::Union(const PointSet& other) const {
  return Apply(other, [](const Set& a, const Set& b) {
    return isl_set_union(a.copy(), b.copy());
  });
}

PointSet PointSet::Intersect(const PointSet& other) const {
  return Apply(other, [](const Set& a, const Set& b) {
    return isl_set_intersect(a.copy(), b.copy());
  });
}

PointSet PointSet::Subtract(const PointSet& other) const {
  return Apply(other, [](const Set& a, const Set& b) {
    return isl_set_subtract(a.copy(), b.copy());
  });
}

PointSet PointSet::Coalesce() const {
  return Apply(*this, [](const Set& a, const Set&) {
    return isl_set_coalesce(a.copy());
  });
}

PointSet PointSet::Hull() const {
  return Apply(*this, [](const Set& a, const Set&) {
    return isl_set_from_basic_set(
        isl_set_simple_hull(isl_set_remove_divs(a.copy())));
  });
}

PointSet PointSet::FirstPieces(int count) const {
  return Apply(*this, [&](const Set& a, const Set&) {
    isl_set* some = isl_set_empty(isl_set_get_space(a.get()));
    for (const sets::BasicSet& piece :
         sets::PiecesOf(a).value_or(std::vector<sets::BasicSet>())) {
      if (count-- > 0) {
        some = isl_set_union(some, isl_set_from_basic_set(piece.copy()));
      }
    }
    return some;
  });
}

PointSet PointSet::Forget(uint64_t dimensions) const {
  return Apply(*this, [&](const Set& a, const Set&) {
    isl_set* set = a.copy();
    for (unsigned d = 0; dimensions != 0; ++d, dimensions >>= 1) {
      if ((dimensions & 1) != 0) {
        set = isl_set_eliminate(set, isl_dim_set, d, 1);
      }
    }
    return set;
  });
}

PointSet PointSet::Last(size_t rank) const {
  return Apply(*this, [&](const Set& a, const Set&) {
    return isl_set_project_out(a.copy(), isl_dim_set, 0,
                               isl_set_dim(a.get(), isl_dim_set) - rank);
  });
}

bool PointSet::ProvesEmptiness(bool empty) const {
  return ok() && state_->arena->Spend(state_->weight, [&] {
    return isl_set_is_empty(state_->arena->InRange(state_->set).get()) ==
           (empty ? isl_bool_true : isl_bool_false);
  });
}

bool PointSet::IsSubsetOf(const PointSet& other) const {
  return Subtract(other).IsEmpty();
}

Expr PointSet::ToCondition(const PointSet& given) const {
  const PointSet simple = Apply(given, [&](const Set& a, const Set& b) {
    Set known = state_->arena->InRange(
        Set(isl_set_align_params(b.copy(), isl_set_get_space(a.get()))));
    return isl_set_coalesce(
        isl_set_gist(isl_set_compute_divs(a.copy()), known.release()));
  });
  if (!simple.ok()) {
    return {};
  }
  return state_->arena->Spend(state_->weight, [&] {
    return state_->arena->MakeDecoder().Condition(simple.state_->set);
  });
}

Expr PointSet::Least() const {
  if (!ok()) {
    return {};
  }
  return state_->arena->Spend(state_->weight, [&] {
    return state_->arena->MakeDecoder().Value(sets::PwAff(
        isl_pw_aff_coalesce(isl_set_dim_min(state_->set.copy(), 0))));
  });
}

bool PointSet::HasAtMostOnePoint() const {
  return IsSubsetOf(Apply(*this, [](const Set& a, const Set&) {
    return isl_set_lexmin(a.copy());
  }));
}

}  // namespace heddle
