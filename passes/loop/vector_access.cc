#include "heddle/passes/loop/vector_access.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "heddle/ir/function.h"
#include "heddle/passes/loop/lanes.h"
#include "heddle/passes/loop/ramp_algebra.h"

namespace heddle {
namespace {

// Offsets are taken apart as trees, so only this many nodes are.
constexpr int kMostNodes = 64;
// Beyond these, the pieces cost as much as the gather.
constexpr int64_t kLongestDenseStride = 4;
constexpr int64_t kMostPhases = 4;
constexpr size_t kMostMaskShuffles = 8;

// Vector offsets as `base + sum of factor * atom`, with wrapping. The base and
// the factors are scalars.
class Offsets {
 public:
  struct Term {
    Expr atom;
    Expr factor;
  };

  Offsets(Expr offsets, Simplifier& simplifier)
      : context_(offsets.context()),
        simplifier_(simplifier),
        lanes_(offsets.type().lanes()) {
    Add(offsets, context_.Index(1));
    if (!base_) {
      base_ = context_.Index(0);
    }
  }

  Expr base() const { return base_; }
  std::span<const Term> terms() const { return terms_; }

  // The sum of the terms.
  Expr Varying() const {
    Expr sum;
    for (const auto& [atom, factor] : terms_) {
      const Expr term = Widen(
          factor.Is(1) ? atom
                       : ApplyToLanes(Op::kMul, atom, factor, simplifier_),
          lanes_);
      sum = sum ? sum + term : term;
    }
    return sum ? sum : context_.Number(kIndexType.WithLanes(lanes_), 0);
  }

 private:
  Expr Times(Expr a, Expr b) {
    return a.Is(1) ? b : simplifier_.Simplify(b.Is(1) ? a : a * b);
  }

  void AddToBase(Expr scalar, Expr factor) {
    if (!scalar.Is(0)) {
      const Expr term = Times(factor, scalar);
      base_ = base_ ? base_ + term : term;
    }
  }

  void Add(Expr e, Expr factor) {
    const Op op = ++nodes_ > kMostNodes ? Op::kVar : e.op();
    if (op == Op::kBroadcast) {
      AddToBase(e.operand(0), factor);
    } else if (op == Op::kRamp) {
      AddToBase(e.operand(0), factor);
      terms_.push_back({LaneNumbers(context_, Scalar::kI64, lanes_),
                        Times(factor, e.operand(1))});
    } else if (op == Op::kAdd || op == Op::kSub) {
      Add(e.operand(0), factor);
      Add(e.operand(1),
          op == Op::kAdd ? factor : simplifier_.Simplify(-factor));
    } else if (op == Op::kMul && e.operand(1).op() == Op::kBroadcast) {
      Add(e.operand(0), Times(factor, e.operand(1).operand(0)));
    } else if (op == Op::kMul && e.operand(0).op() == Op::kBroadcast) {
      Add(e.operand(1), Times(factor, e.operand(0).operand(0)));
    } else {
      terms_.push_back({e, factor});
    }
  }

  Context& context_;
  Simplifier& simplifier_;
  int lanes_;
  int nodes_ = 0;
  Expr base_;
  std::vector<Term> terms_;
};

// max(min(ramp, high), low). Either bound may be missing.
struct Clamp {
  Expr ramp;
  Expr low;
  Expr high;

  Expr At(Expr index) const {
    const Expr capped = high ? Min(index, high) : index;
    return low ? Max(capped, low) : capped;
  }
};

std::optional<Clamp> MatchClamp(Expr e) {
  if (e.op() == Op::kRamp) {
    return Clamp{e};
  }
  const Op op = e.op();
  if (op != Op::kMin && op != Op::kMax && op != Op::kAdd && op != Op::kSub) {
    return std::nullopt;
  }
  const int side =
      op != Op::kSub && e.operand(0).op() == Op::kBroadcast ? 0 : 1;
  if (e.operand(side).op() != Op::kBroadcast) {
    return std::nullopt;
  }
  std::optional<Clamp> clamp = MatchClamp(e.operand(1 - side));
  if (!clamp) {
    return std::nullopt;
  }
  const Expr scalar = e.operand(side).operand(0);
  bool wraps = false;
  auto apply = [&](Expr& bound) {
    if (bound) {
      bound = Binary(op, bound, scalar);
      wraps |= bound.may_wrap();
    }
  };
  if (op == Op::kMax) {
    clamp->low = clamp->low ? Max(clamp->low, scalar) : scalar;
  } else if (op == Op::kMin) {
    clamp->high = clamp->high ? Min(clamp->high, scalar) : scalar;
    apply(clamp->low);
  } else {
    Expr base = clamp->ramp.operand(0);
    wraps = clamp->ramp.may_wrap();
    apply(base);
    apply(clamp->low);
    apply(clamp->high);
    clamp->ramp = Ramp(base, clamp->ramp.operand(1), e.type().lanes());
  }
  return wraps ? std::nullopt : clamp;
}

// Each method returns no expression if the offsets do not have its form.
class LoadBuilder {
 public:
  LoadBuilder(Expr pointer, Scalar element, Expr mask, Simplifier& simplifier)
      : context_(pointer.context()),
        simplifier_(simplifier),
        pointer_(pointer),
        element_(element),
        mask_(mask),
        lanes_(mask.type().lanes()) {}

  // Lanes at constant distances from `base`, with no gaps between them.
  Expr Shuffled(Expr base, Expr varying) {
    const std::optional<std::vector<int64_t>> distances =
        ConstantLanes(varying);
    if (!distances) {
      return {};
    }
    const auto [least, greatest] = std::ranges::minmax(*distances);
    if (Int128{greatest} - least >= lanes_) {
      return {};
    }
    std::vector<int> sources;
    std::vector<std::vector<int>> readers(greatest - least + 1);
    for (int lane = 0; lane < lanes_; ++lane) {
      sources.push_back(static_cast<int>((*distances)[lane] - least));
      readers[sources.back()].push_back(lane);
    }
    if (std::ranges::any_of(readers, &std::vector<int>::empty)) {
      return {};
    }
    const Expr mask = ElementMask(readers);
    return mask ? Spread(Dense(least == 0 ? base : base + least, mask), sources)
                : Expr();
  }

  // (first + lane) / c, for any `first`: every c-th lane makes a dense load.
  Expr Upsampled(Expr base, const Offsets::Term& term) {
    const Expr atom = term.atom;
    if (atom.op() != Op::kDiv || !term.factor.Is(1)) {
      return {};
    }
    const std::optional<Line> line = MatchLine(atom.operand(0));
    const ValueRange divisor = atom.operand(1).range();
    if (!line || line->stride != 1 || divisor.min != divisor.max ||
        divisor.min < 2 || divisor.max > kMostPhases || divisor.max > lanes_) {
      return {};
    }
    const int phases = static_cast<int>(divisor.min);
    Expr result;
    for (int phase = 0; phase < phases; ++phase) {
      std::vector<std::vector<int>> readers;
      for (int lane = phase; lane < lanes_; lane += phases) {
        readers.push_back({lane});
      }
      std::vector<int> sources(lanes_);
      for (int lane = 0; lane < lanes_; ++lane) {
        sources[lane] =
            std::min(lane / phases, static_cast<int>(readers.size()) - 1);
      }
      const Expr first =
          base + simplifier_.Simplify((line->base + phase) / phases);
      const Expr part = Spread(Dense(first, ElementMask(readers)), sources);
      const Expr chosen =
          Eq(LaneNumbers(context_, Scalar::kI32, lanes_) % phases, phase);
      result = result ? Select(chosen, part, result) : part;
    }
    return result;
  }

  Expr Clamped(Expr base, const Offsets::Term& term) {
    const std::optional<Clamp> clamp = MatchClamp(term.atom);
    if (!clamp || (!clamp->low && !clamp->high) ||
        !(term.factor.Is(1) || term.factor.Is(-1))) {
      return {};
    }
    const std::optional<Line> line = MatchLine(clamp->ramp);
    if (!line || std::max(line->stride, -line->stride) > kLongestDenseStride) {
      return {};
    }
    auto offset = [&](Expr index) {
      return ApplyToLanes(term.factor.Is(1) ? Op::kAdd : Op::kSub, base, index,
                          simplifier_);
    };
    // If all lanes are active, the one at that end reads the edge whenever any
    // does, and its element can be loaded without a test.
    auto edge = [&](Expr beyond, Expr index, bool is_low) {
      if (IsAllTrue(mask_)) {
        const bool is_first = is_low == (line->stride > 0);
        index = line->base + (is_first ? 0 : (lanes_ - 1) * line->stride);
      }
      const Expr at = offset(simplifier_.Simplify(clamp->At(index)));
      const Expr needed = IsAllTrue(mask_) ? context_.Bool(true)
                                           : AnyLane(Intersect(mask_, beyond));
      return Broadcast(Load(pointer_, element_, {&at, 1}, needed), lanes_);
    };
    const Expr ramp = clamp->ramp;
    const Expr below =
        clamp->low ? Lt(ramp, Broadcast(clamp->low, lanes_)) : Expr();
    const Expr above =
        clamp->high ? Lt(Broadcast(clamp->high, lanes_), ramp) : Expr();
    Expr inside = mask_;
    for (Expr beyond : {below, above}) {
      inside = beyond ? Intersect(inside, Not(beyond)) : inside;
    }
    Expr result = Load(pointer_, element_, {{offset(ramp)}}, inside);
    if (above) {
      result = Select(above, edge(above, clamp->high, false), result);
    }
    return below ? Select(below, edge(below, clamp->low, true), result)
                 : result;
  }

 private:
  Expr Dense(Expr first, Expr mask) {
    const Expr offsets =
        IsVarying(mask) ? Ramp(first, context_.Index(1), mask.type().lanes())
                        : first;
    return Load(pointer_, element_, {&offsets, 1}, mask);
  }

  Expr Spread(Expr elements, std::span<const int> sources) {
    return IsVarying(elements) ? Shuffle(elements, sources)
                               : Broadcast(elements, lanes_);
  }

  // For each element, whether one of the lanes that read it is active.
  Expr ElementMask(std::span<const std::vector<int>> readers) {
    if (mask_.op() == Op::kBroadcast) {
      return Broadcast(mask_.operand(0), static_cast<int>(readers.size()));
    }
    const size_t most =
        std::ranges::max(readers, {}, &std::vector<int>::size).size();
    if (most > kMostMaskShuffles) {
      return {};
    }
    Expr any;
    for (size_t i = 0; i < most; ++i) {
      std::vector<int> lanes;
      lanes.reserve(readers.size());
      for (const std::vector<int>& lanes_of_element : readers) {
        lanes.push_back(
            lanes_of_element[std::min(i, lanes_of_element.size() - 1)]);
      }
      const Expr active = Shuffle(mask_, lanes);
      any = any ? Or(any, active) : active;
    }
    return any;
  }

  Context& context_;
  Simplifier& simplifier_;
  Expr pointer_;
  Scalar element_;
  Expr mask_;
  int lanes_;
};

// `base + varying` as a ramp, or no expression.
Expr AsRamp(Expr base, Expr varying) {
  const std::optional<std::vector<int64_t>> lanes = ConstantLanes(varying);
  if (!lanes) {
    return {};
  }
  const Int128 stride = Int128{(*lanes)[1]} - (*lanes)[0];
  for (size_t i = 2; i < lanes->size(); ++i) {
    if (Int128{(*lanes)[i]} - (*lanes)[i - 1] != stride) {
      return {};
    }
  }
  const Expr first = base + lanes->front();
  return stride == 0
             ? Broadcast(first, varying.type().lanes())
             : Ramp(first, base.context().Index(static_cast<int64_t>(stride)),
                    varying.type().lanes());
}

Expr Normalize(const Offsets& parts) {
  const Expr varying = parts.Varying();
  if (const Expr ramp = AsRamp(parts.base(), varying)) {
    return ramp;
  }
  return parts.base().Is(0)
             ? varying
             : Broadcast(parts.base(), varying.type().lanes()) + varying;
}

}  // namespace

Expr NormalizeOffsets(Expr offsets, Simplifier& simplifier) {
  return offsets.op() == Op::kRamp ? offsets
                                   : Normalize(Offsets(offsets, simplifier));
}

Expr LoadLanes(Expr pointer, Scalar element, Expr offsets, Expr mask,
               Simplifier& simplifier) {
  if (offsets.op() == Op::kRamp) {
    return Load(pointer, element, {&offsets, 1}, mask);
  }
  const Offsets parts(offsets, simplifier);
  offsets = Normalize(parts);
  Expr result;
  if (offsets.op() != Op::kRamp) {
    LoadBuilder builder(pointer, element, mask, simplifier);
    result = builder.Shuffled(parts.base(), parts.Varying());
    if (!result && parts.terms().size() == 1) {
      result = builder.Clamped(parts.base(), parts.terms()[0]);
      result =
          result ? result : builder.Upsampled(parts.base(), parts.terms()[0]);
    }
  }
  return result ? result : Load(pointer, element, {&offsets, 1}, mask);
}

}  // namespace heddle
