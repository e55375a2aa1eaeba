#include "heddle/backends/cpu/offset_shape.h"

#include <algorithm>
#include <cstdint>
#include <optional>

namespace heddle::cpu {
namespace {

// Sums are walked as trees, so only so far.
constexpr int kMostNodes = 64;

std::optional<int64_t> ConstantOf(Expr e) {
  const Expr scalar = e.op() == Op::kBroadcast ? e.operand(0) : e;
  return scalar.is_const() ? std::optional(scalar.int_value()) : std::nullopt;
}

void AddProduct(int64_t& sum, uint64_t a, uint64_t b) {
  sum = static_cast<int64_t>(static_cast<uint64_t>(sum) + a * b);
}

class Reader {
 public:
  OffsetShape shape;

  // With `is_step`, `e` is a scalar that is multiplied by the lane's number.
  void Add(Expr e, uint64_t factor, bool is_step) {
    // What wraps at 64 bits does so with the whole sum.
    const bool is_exact = e.type().bits() == 64 || !e.may_wrap();
    const Op op = is_exact && ++nodes_ <= kMostNodes ? e.op() : Op::kVar;
    if (e.is_const()) {
      AddProduct(is_step ? shape.stride : shape.constant, factor,
                 e.int_value());
    } else if (op == Op::kBroadcast ||
               (op == Op::kCast && e.operand(0).type().is_integer())) {
      Add(e.operand(0), factor, is_step);
    } else if (op == Op::kRamp && !is_step) {
      Add(e.operand(0), factor, false);
      Add(e.operand(1), factor, true);
    } else if (op == Op::kAdd || op == Op::kSub) {
      Add(e.operand(0), factor, is_step);
      Add(e.operand(1), op == Op::kAdd ? factor : -factor, is_step);
    } else if (op != Op::kMul || !AddScaled(e, factor, is_step)) {
      AddProduct((is_step ? shape.steps : shape.terms)[e], factor, 1);
    }
  }

 private:
  bool AddScaled(Expr product, uint64_t factor, bool is_step) {
    for (int side = 0; side < 2; ++side) {
      if (const auto scale = ConstantOf(product.operand(side))) {
        Add(product.operand(1 - side), factor * *scale, is_step);
        return true;
      }
    }
    return false;
  }

  int nodes_ = 0;
};

}  // namespace

OffsetShape OffsetShape::Of(Expr offsets) {
  Reader reader;
  reader.Add(offsets, 1, /*is_step=*/false);
  return reader.shape;
}

bool OffsetShape::is_line() const {
  return std::ranges::none_of(
      terms, [](const auto& term) { return term.first.type().is_vector(); });
}

std::optional<int64_t> OffsetShape::constant_stride() const {
  return is_line() && steps.empty() ? std::optional(stride) : std::nullopt;
}

}  // namespace heddle::cpu
