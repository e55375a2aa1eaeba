#include "heddle/ir/sets/domain.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "heddle/ir/sets/decoder.h"
#include "heddle/ir/sets/domain_text.h"
#include "heddle/ir/sets/isl.h"
#include "heddle/ir/status_macros.h"

namespace heddle {
namespace sets {
namespace {

// Of reading a domain, and of making each statement's loops.
constexpr int kMaxWork = 400'000;

absl::Status TooComplex() {
  return absl::InvalidArgumentError(
      "the domain is too complex to turn into loops, or its numbers are too "
      "large");
}

// Each quotient is a variable to isl.
size_t CountVariables(const DomainText& text) {
  size_t count = text.names.size() + text.parameters.size();
  for (const DomainText::Part& part : text.parts) {
    for (const std::string_view word : absl::StrSplit(part.text, ' ')) {
      for (const char* division : {"/", "//", "%", "mod", "floord", "ceild"}) {
        count += word == division ? 1 : 0;
      }
    }
  }
  return count;
}

uint64_t Bit(size_t index) { return uint64_t{1} << index; }

// One constraint, or a union that cannot be taken apart.
struct Conjunct {
  Set set;
  uint64_t indices = 0;  // Those that it ties together.
};

Conjunct MakeConjunct(Set set) {
  uint64_t indices = 0;
  for (int i = 0; i < isl_set_dim(set.get(), isl_dim_set); ++i) {
    if (isl_set_involves_dims(set.get(), isl_dim_set, i, 1) != isl_bool_false) {
      indices |= Bit(i);
    }
  }
  return {std::move(set), indices};
}

absl::Status AddConjuncts(const Set& set, std::span<const int> named,
                          std::vector<Conjunct>& conjuncts) {
  const auto pieces = PiecesOf(Set(isl_set_compute_divs(set.copy())));
  if (!pieces) {
    return TooComplex();
  }
  if (pieces->empty()) {
    for (int index : named) {
      conjuncts.push_back({set, Bit(index)});
    }
  } else if (pieces->size() > 1) {
    conjuncts.push_back(MakeConjunct(set));
  } else {
    const auto constraints = ConstraintsOf(pieces->front());
    if (!constraints) {
      return TooComplex();
    }
    for (const Constraint& constraint : *constraints) {
      conjuncts.push_back(MakeConjunct(Set(isl_set_from_basic_set(
          isl_basic_set_from_constraint(constraint.copy())))));
    }
  }
  return absl::OkStatus();
}

// Frees the dimensions that are not in `kept`: a projection in the same space.
Set Keep(Set set, uint64_t kept) {
  for (int i = 0; i < isl_set_dim(set.get(), isl_dim_set); ++i) {
    if ((kept & Bit(i)) == 0) {
      set = Set(isl_set_eliminate(set.release(), isl_dim_set, i, 1));
    }
  }
  return Set(isl_set_coalesce(set.release()));
}

// Makes loops from the outside in, and tracks what they have established.
class LoopBuilder {
 public:
  LoopBuilder(Context& context, Decoder& decoder, Set known)
      : context_(context), decoder_(decoder), known_(std::move(known)) {}

  // `set` constrains dimension `d` and the dimensions of the outer loops.
  absl::StatusOr<Range> Loop(const Set& set, int d, Expr index,
                             std::string_view name) {
    const auto pieces = PiecesOf(Set(isl_set_coalesce(isl_set_gist(
        isl_set_remove_divs(set.copy()), isl_set_remove_divs(known_.copy())))));
    if (!pieces) {
      return TooComplex();
    }
    Range range = {.index = index, .step = context_.Index(1)};
    for (const BasicSet& piece : *pieces) {
      HEDDLE_ASSIGN_OR_RETURN(const Range part,
                              Bounds(piece, d, name, pieces->size() == 1));
      range.begin = Combine(Op::kMin, range.begin, part.begin);
      range.end = Combine(Op::kMax, range.end, part.end);
    }
    if (pieces->empty()) {
      range.begin = range.end = context_.Index(0);
    } else {
      HEDDLE_RETURN_IF_ERROR(ApplyStride(set, d, range));
    }
    return range;
  }

  Expr Rest(const Set& set) {
    if (isl_set_is_empty(set.get()) == isl_bool_true) {
      return context_.Bool(false);
    }
    return decoder_.Condition(Set(isl_set_coalesce(
        isl_set_gist(isl_set_compute_divs(set.copy()), known_.copy()))));
  }

 private:
  static Expr Combine(Op op, Expr so_far, Expr next) {
    if (!so_far || so_far == next) {
      return next;
    }
    if (so_far.is_const() && next.is_const()) {
      return (so_far.int_value() < next.int_value()) == (op == Op::kMin)
                 ? so_far
                 : next;
    }
    return Binary(op, so_far, next);
  }

  void Establish(isl_basic_set* fact) {
    known_ =
        Set(isl_set_intersect(known_.release(), isl_set_from_basic_set(fact)));
  }

  absl::StatusOr<Range> Bounds(const BasicSet& piece, int d,
                               std::string_view name, bool establish) {
    const auto constraints =
        ConstraintsOf(BasicSet(isl_basic_set_remove_divs(piece.copy())));
    if (!constraints) {
      return TooComplex();
    }
    Range range;
    for (const Constraint& constraint : *constraints) {
      const Val coefficient(
          isl_constraint_get_coefficient_val(constraint.get(), isl_dim_set, d));
      if (!coefficient) {
        return TooComplex();
      }
      const int sign = isl_val_sgn(coefficient.get());
      if (sign == 0) {
        continue;
      }
      const bool both =
          isl_constraint_is_equality(constraint.get()) == isl_bool_true;
      const Aff bound(
          isl_constraint_get_bound(constraint.get(), isl_dim_set, d));
      const Expr begin = decoder_.Value(Aff(isl_aff_ceil(bound.copy())));
      const Expr end = decoder_.Value(
          Aff(isl_aff_add_constant_si(isl_aff_floor(bound.copy()), 1)));
      if (!begin || !end) {
        return TooComplex();
      }
      if (both || sign > 0) {
        range.begin = Combine(Op::kMax, range.begin, begin);
      }
      if (both || sign < 0) {
        range.end = Combine(Op::kMin, range.end, end);
      }
      if (establish) {
        Establish(isl_basic_set_from_constraint(constraint.copy()));
      }
    }
    if (!range.begin || !range.end) {
      return absl::InvalidArgumentError(
          absl::StrCat("the domain gives `", name, "` no ",
                       range.end ? "lower" : "upper", " bound"));
    }
    return range;
  }

  // Steps over the values that are not `offset` modulo a stride.
  absl::Status ApplyStride(const Set& set, int d, Range& range) {
    isl_stride_info* info = isl_set_get_stride_info(set.get(), d);
    const Val stride(isl_stride_info_get_stride(info));
    const Aff offset(isl_aff_floor(isl_stride_info_get_offset(info)));
    isl_stride_info_free(info);
    const Int128 step = ToInteger(stride).value_or(0);
    if (step <= 0 || step > INT64_MAX) {
      return TooComplex();
    }
    if (step == 1 || isl_aff_involves_dims(offset.get(), isl_dim_in, d, 1) !=
                         isl_bool_false) {
      return absl::OkStatus();
    }
    const Expr first = decoder_.Value(offset);
    if (!first) {
      return TooComplex();
    }
    range.step = context_.Index(static_cast<int64_t>(step));
    if (first != range.begin) {
      range.begin = range.begin + (first - range.begin) % range.step;
    }
    if (const ValueRange values = range.begin.range();
        values.min == values.max) {
      range.begin = context_.Index(static_cast<int64_t>(values.min));
    }
    Establish(isl_aff_zero_basic_set(isl_aff_mod_val(
        isl_aff_add_coefficient_si(offset.copy(), isl_dim_in, d, -1),
        stride.copy())));
    return absl::OkStatus();
  }

  Context& context_;
  Decoder& decoder_;
  Set known_;
};

}  // namespace
}  // namespace sets

struct Domain::Impl {
  sets::IslContext isl;
  Context* context = nullptr;
  sets::DomainText text;
  sets::Set universe;  // With the signs of the parameters.
  std::vector<sets::Conjunct> conjuncts;
  int weight = 1;  // Of one of isl's operations.
  mutable int64_t work = 0;

  isl_ctx* Begin() const { return isl.Budget(sets::kMaxWork / weight); }
  void End() const { work += int64_t{weight} * isl.Spent(); }
};

absl::StatusOr<Domain> Domain::Parse(
    Context& context, std::string_view text,
    absl::FunctionRef<Expr(std::string_view)> resolve) {
  auto impl = std::make_shared<Impl>();
  impl->context = &context;
  HEDDLE_ASSIGN_OR_RETURN(impl->text, sets::DomainText::Read(text, resolve));
  impl->weight = sets::OperationWeight(sets::CountVariables(impl->text));
  isl_ctx* isl = impl->Begin();
  for (const sets::DomainText::Part& part : impl->text.parts) {
    const sets::Set set(isl_set_read_from_str(isl, part.text.c_str()));
    if (!set) {
      return impl->isl.out_of_budget()
                 ? sets::TooComplex()
                 : absl::InvalidArgumentError(
                       "cannot read the domain: its constraints must be in "
                       "isl's syntax, and may multiply, divide and take "
                       "remainders only by constants");
    }
    impl->universe = sets::Set(isl_set_universe(isl_set_get_space(set.get())));
    HEDDLE_RETURN_IF_ERROR(
        sets::AddConjuncts(set, part.indices, impl->conjuncts));
  }
  for (size_t i = 0; i < impl->text.parameters.size(); ++i) {
    if (impl->text.parameters[i].range().min >= 0) {
      impl->universe = sets::Set(isl_set_lower_bound_si(
          impl->universe.release(), isl_dim_param, i, 0));
    }
  }
  impl->End();
  Domain domain;
  domain.impl_ = std::move(impl);
  return domain;
}

int64_t Domain::work() const { return impl_->work; }

const std::vector<std::string>& Domain::names() const {
  return impl_->text.names;
}

absl::StatusOr<Domain::Loops> Domain::LoopsFor(
    std::span<const Expr> wanted, std::span<const Expr> bound) const {
  impl_->Begin();
  std::vector<Expr> dimensions;
  uint64_t tied = 0;
  uint64_t outer = 0;
  for (size_t d = 0; d < names().size(); ++d) {
    dimensions.push_back(wanted[d] ? wanted[d] : bound[d]);
    tied |= wanted[d] ? sets::Bit(d) : 0;
    outer |= !wanted[d] && bound[d] ? sets::Bit(d) : 0;
  }
  for (uint64_t before = 0; before != tied;) {
    before = tied;
    for (const sets::Conjunct& conjunct : impl_->conjuncts) {
      tied |= (conjunct.indices & tied) != 0 ? conjunct.indices : 0;
    }
  }
  sets::Set set = impl_->universe;
  for (const sets::Conjunct& conjunct : impl_->conjuncts) {
    if ((conjunct.indices & tied) != 0) {
      set = sets::Set(isl_set_intersect(set.release(), conjunct.set.copy()));
    }
  }

  // The enclosing loops visit only the set's projection.
  const sets::Set known =
      (outer & tied) != 0 ? sets::Keep(set, outer) : impl_->universe;
  sets::Decoder decoder(*impl_->context,
                        {impl_->text.parameters, std::move(dimensions)},
                        /*never_wrap=*/false);
  const bool is_empty = isl_set_is_empty(set.get()) == isl_bool_true;
  sets::LoopBuilder builder(*impl_->context, decoder,
                            is_empty ? impl_->universe : known);
  if (is_empty) {
    set = sets::Set(isl_set_empty(isl_set_get_space(set.get())));
  }
  Loops loops;
  for (size_t d = 0; d < names().size(); ++d) {
    if (wanted[d]) {
      outer |= sets::Bit(d);
      HEDDLE_ASSIGN_OR_RETURN(
          loops.ranges.emplace_back(),
          builder.Loop(sets::Keep(set, outer), static_cast<int>(d), wanted[d],
                       names()[d]));
    }
  }
  loops.where = builder.Rest(sets::Keep(set, outer));
  impl_->End();
  if (!loops.where) {
    return sets::TooComplex();
  }
  return loops;
}

}  // namespace heddle
