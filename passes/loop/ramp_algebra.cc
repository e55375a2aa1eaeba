#include "heddle/passes/loop/ramp_algebra.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "heddle/ir/function.h"
#include "heddle/passes/loop/lanes.h"

namespace heddle {
namespace {

// A ramp, or a scalar as a ramp with no stride. Sums and products are right in
// these terms even if they wrap.
struct Affine {
  explicit Affine(Expr e)
      : base(IsVarying(e) ? e.operand(0) : e),
        stride(IsVarying(e) ? e.operand(1) : e.context().Int(e.type(), 0)) {}

  static bool Matches(Expr e) {
    return e.type().is_integer() && (!IsVarying(e) || e.op() == Op::kRamp);
  }

  Expr base;
  Expr stride;
};

class RampAlgebra {
 public:
  RampAlgebra(int lanes, Simplifier& simplifier)
      : lanes_(lanes), simplifier_(simplifier) {}

  // No expression, if there is no better way than lane by lane.
  Expr Apply(Op op, Type type, std::span<const Expr> in) {
    const std::span<const Expr> numbers =
        op == Op::kSelect ? in.subspan(1) : in;
    if (!type.is_integer() || !std::ranges::all_of(numbers, Affine::Matches)) {
      return {};
    }
    const Affine a(numbers.front());
    const Affine b(numbers.back());
    switch (op) {
      case Op::kAdd:
      case Op::kSub:
        return Make(a, b, [&](Expr x, Expr y) { return Sum(op, x, y); });
      case Op::kNeg:
        return Make(a, a, [](Expr x, Expr) { return -x; });
      case Op::kMul:
        return IsVarying(in[1]) ? Scale(op, b, in[0]) : Scale(op, a, in[1]);
      case Op::kShl:
        return Scale(op, a, in[1]);
      case Op::kSelect:
        return IsVarying(in[0]) ? Expr() : Make(a, b, [&](Expr x, Expr y) {
          return x == y ? x : Select(in[0], x, y);
        });
      case Op::kCast:
        // A ramp that has wrapped in its own type is no ramp in a wider one.
        return type.bits() > in[0].type().bits() && in[0].may_wrap()
                   ? Expr()
                   : Make(a, a,
                          [&](Expr x, Expr) { return Cast(type.scalar(), x); });
      case Op::kDiv:
      case Op::kMod:
      case Op::kShr:
      case Op::kBitAnd:
        return type.scalar() == Scalar::kI64 && in[1].is_const()
                   ? DivideOrMask(op, in[0], in[1].int_value())
                   : Expr();
      default:
        return {};
    }
  }

 private:
  static Expr Sum(Op op, Expr x, Expr y) {
    if (y.Is(0)) {
      return x;
    }
    return op == Op::kAdd && x.Is(0) ? y : Binary(op, x, y);
  }

  Expr MakeRamp(Expr base, Expr stride) {
    // A base that varies is left in the order that `flatten` chose.
    if (base.newest_var() == 0) {
      base = simplifier_.Simplify(base);
    }
    stride = simplifier_.Simplify(stride);
    return stride.Is(0) ? simplifier_.Simplify(base)
                        : Ramp(base, stride, lanes_);
  }

  // Applies `f` to the bases and to the strides.
  template <typename F>
  Expr Make(const Affine& a, const Affine& b, F f) {
    const Expr base = f(a.base, b.base);
    return MakeRamp(base, f(a.stride, b.stride));
  }

  Expr Scale(Op op, const Affine& ramp, Expr factor) {
    return IsVarying(factor) ? Expr() : Make(ramp, ramp, [&](Expr x, Expr) {
      return x.Is(0) ? x : Binary(op, x, factor);
    });
  }

  Expr DivideOrMask(Op op, Expr ramp, int64_t constant) {
    const auto bits = static_cast<uint64_t>(constant);
    if (op == Op::kShr) {
      return bits < 62 ? Divide(Op::kDiv, ramp, int64_t{1} << bits) : Expr();
    }
    if (op == Op::kBitAnd) {
      return std::has_single_bit(bits + 1)
                 ? Divide(Op::kMod, ramp, static_cast<int64_t>(bits + 1))
                 : Expr();
    }
    return Divide(op, ramp, constant);
  }

  // Takes the base's quotient out, which leaves small numbers in the lanes, and
  // constants if the base's remainder is known.
  Expr Divide(Op op, Expr ramp, int64_t divisor) {
    const std::optional<Line> line = MatchLine(ramp);
    if (!line || divisor <= 0 || divisor > kSizeLimit) {
      return {};
    }
    Context& context = ramp.context();
    const Expr quotient = simplifier_.Simplify(line->base / divisor);
    const Expr remainder = Remainder(line->base, divisor);
    if (line->stride % divisor == 0) {
      return op == Op::kMod
                 ? remainder
                 : MakeRamp(quotient, context.Index(line->stride / divisor));
    }
    const Expr rest = Ramp(remainder, ramp.operand(1), lanes_);
    if (SharesQuotient(*line, divisor)) {
      return op == Op::kMod ? rest : quotient;
    }
    if (op == Op::kMod) {
      return rest % divisor;
    }
    const Expr steps = rest / divisor;
    return Broadcast(quotient, lanes_) + steps;
  }

  Expr Remainder(Expr value, int64_t divisor) {
    const Expr remainder = simplifier_.Simplify(value % divisor);
    const std::optional<int64_t> least = simplifier_.LowerBound(remainder);
    return least && least == simplifier_.UpperBound(remainder)
               ? value.context().Index(*least)
               : remainder;
  }

  // Whether no multiple of `divisor` falls between two lanes. It is enough that
  // they lie in one block of a size that divides it.
  bool SharesQuotient(const Line& line, int64_t divisor) {
    const int64_t span = (lanes_ - 1) * line.stride;
    const int64_t magnitude = span < 0 ? -span : span;
    for (const int64_t block :
         {divisor, magnitude + magnitude / (lanes_ - 1)}) {
      if (magnitude < block && divisor % block == 0) {
        const ValueRange first = Remainder(line.base, block).range();
        if (first.min + span >= 0 && first.max + span < block) {
          return true;
        }
      }
    }
    return false;
  }

  int lanes_;
  Simplifier& simplifier_;
};

Expr Apply(Op op, Type type, int64_t attribute, std::span<const Expr> operands,
           Simplifier& simplifier) {
  int lanes = 1;
  for (Expr operand : operands) {
    lanes = std::max(lanes, operand.type().lanes());
  }
  Context& context = operands.front().context();
  if (lanes == 1) {
    return context.Make(op, type, operands, attribute);
  }
  if (const Expr ramp =
          RampAlgebra(lanes, simplifier).Apply(op, type, operands)) {
    return ramp;
  }
  std::vector<Expr> vectors;
  vectors.reserve(operands.size());
  for (Expr operand : operands) {
    vectors.push_back(Widen(operand, lanes));
  }
  return context.Make(op, type.WithLanes(lanes), vectors, attribute);
}

}  // namespace

Expr ApplyToLanes(Expr like, std::span<const Expr> operands,
                  Simplifier& simplifier) {
  return Apply(like.op(), like.type(), like.attribute(), operands, simplifier);
}

Expr ApplyToLanes(Op op, Expr a, Expr b, Simplifier& simplifier) {
  const bool compares = Op::kEq <= op && op <= Op::kLe;
  return Apply(op, compares ? Scalar::kBool : a.type().scalar(), 0, {{a, b}},
               simplifier);
}

}  // namespace heddle
