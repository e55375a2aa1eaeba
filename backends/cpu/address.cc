#include "heddle/backends/cpu/address.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include "heddle/backends/cpu/emit_expr.h"

namespace heddle::cpu {
namespace {

// Bounds the factors below, so that nothing overflows.
constexpr int64_t kMaxFactor = 1 << 24;
// Sums are walked as trees, so only so deep.
constexpr int kMaxDepth = 6;

bool IsSmallConstant(Expr e) {
  return e.is_const() && -kMaxFactor < e.int_value() &&
         e.int_value() < kMaxFactor;
}

// A vector index as `uniform + lane * (stride + steps) + varying`.
struct IndexTerms {
  using Terms = std::vector<std::pair<Expr, int64_t>>;  // With their factors.

  void Add(const Frame& frame, Expr e, int64_t factor, int depth) {
    const Expr form = frame.Resolve(e);
    const bool may_descend = depth < kMaxDepth && std::abs(factor) < kMaxFactor;
    if (form.op() == Op::kBroadcast) {
      uniform.emplace_back(form.operand(0), factor);
    } else if (form.op() == Op::kRamp && IsSmallConstant(form.operand(1)) &&
               std::abs(factor) < kMaxFactor) {
      uniform.emplace_back(form.operand(0), factor);
      stride += factor * form.operand(1).int_value();
    } else if (form.op() == Op::kRamp) {
      uniform.emplace_back(form.operand(0), factor);
      steps.emplace_back(form.operand(1), factor);
    } else if (may_descend &&
               (form.op() == Op::kAdd || form.op() == Op::kSub)) {
      Add(frame, form.operand(0), factor, depth + 1);
      Add(frame, form.operand(1), form.op() == Op::kAdd ? factor : -factor,
          depth + 1);
    } else if (may_descend && form.op() == Op::kMul &&
               form.operand(1).op() == Op::kBroadcast &&
               IsSmallConstant(form.operand(1).operand(0))) {
      Add(frame, form.operand(0),
          factor * form.operand(1).operand(0).int_value(), depth + 1);
    } else {
      varying.emplace_back(form.op() == Op::kCast ? form : e, factor);
    }
  }

  // Whether all but the uniform part can be computed in 32 bits from the start.
  bool IsNarrow(int lanes) const {
    const Int128 last = Int128{stride} * (lanes - 1);
    ValueRange sum = {std::min<Int128>(last, 0), std::max<Int128>(last, 0)};
    for (const auto& [term, factor] : varying) {
      if (term.op() != Op::kCast || term.operand(0).type().is_float() ||
          term.operand(0).type().bits() > 32) {
        return false;
      }
      const Int128 from = term.range().min * factor;
      const Int128 to = term.range().max * factor;
      sum = {sum.min + std::min(from, to), sum.max + std::max(from, to)};
    }
    return steps.empty() && ValueRange::Of(Scalar::kI32).Contains(sum);
  }

  Terms uniform;  // Scalars.
  int64_t stride = 0;
  Terms steps;  // Scalars.
  Terms varying;
};

// `sum + term * factor`. A null `sum` is zero.
Value* Accumulate(Builder& b, Value* sum, Value* term, int64_t factor) {
  if (factor != 1) {
    term = b.CreateMul(term, b.Int(factor, term));
  }
  return sum == nullptr ? term : b.CreateAdd(sum, term);
}

}  // namespace

Address EmitAddress(Frame& frame, Expr pointer, Scalar scalar, Expr index) {
  Builder& b = frame.builder();
  const int lanes = index.type().lanes();
  IndexTerms terms;
  if (lanes == 1) {
    terms.uniform.emplace_back(index, 1);
  } else {
    terms.Add(frame, index, 1, 0);
  }

  Address address = {.base = EmitExpr(frame, pointer)};
  Value* offset = nullptr;
  for (const auto& [term, factor] : terms.uniform) {
    offset = Accumulate(b, offset, EmitExpr(frame, term), factor);
  }
  if (offset != nullptr) {
    address.base = b.CreateGEP(b.MemoryType(scalar), address.base, offset);
  }
  // Past this, most of what a wide access moves is waste.
  const int max_stride = std::clamp(lanes, 4, 8);
  if (terms.varying.empty() && terms.steps.empty() &&
      std::abs(terms.stride) <= max_stride) {
    address.stride = static_cast<int>(terms.stride);
    return address;
  }

  const int bits = terms.IsNarrow(lanes) ? 32 : 64;
  if (terms.stride != 0 || !terms.steps.empty()) {
    Value* step = b.getInt64(terms.stride);
    for (const auto& [term, factor] : terms.steps) {
      step = Accumulate(b, step, EmitExpr(frame, term), factor);
    }
    address.offsets =
        b.CreateMul(b.Iota(bits, lanes),
                    b.Splat(b.CreateTrunc(step, b.getIntNTy(bits)), lanes));
    address.step = terms.varying.empty() ? step : nullptr;
  }
  for (const auto& [term, factor] : terms.varying) {
    const Expr source = bits == 32 ? term.operand(0) : term;
    Value* value = EmitExpr(frame, source);
    value = b.CreateIntCast(value, b.IntType(bits, value),
                            source.type().is_signed());
    address.offsets = Accumulate(b, address.offsets, value, factor);
  }
  return address;
}

Value* LanePointer(Builder& b, llvm::Type* element, const Address& address,
                   int lane) {
  Value* offset = b.getInt64(int64_t{lane} * address.stride);
  if (address.offsets != nullptr) {
    offset = address.step != nullptr
                 ? b.CreateMul(address.step, b.getInt64(lane))
                 : b.Lane(address.offsets, lane);
  }
  return b.CreateGEP(element, address.base, offset);
}

}  // namespace heddle::cpu
