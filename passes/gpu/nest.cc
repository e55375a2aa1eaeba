#include "heddle/passes/gpu/nest.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

#include "heddle/passes/gpu/walks.h"

namespace heddle::gpu {
namespace {

Stmt Loops(const Nest& nest, Axes axes, bool all, Block inside) {
  for (int axis = 0; axis < 3; ++axis) {
    if (Has(axes, axis)) {
      For loop = {.var = nest.thread[axis],
                  .begin = nest.context->Index(0),
                  .end = nest.context->Index(all ? nest.threads[axis] : 1),
                  .kind = LoopKind::kParallel,
                  .axis = static_cast<GridAxis>(
                      static_cast<int>(GridAxis::kThreadX) + axis)};
      loop.body.swap(inside);
      inside.emplace_back(std::move(loop));
    }
  }
  return axes != 0 ? std::move(inside[0])
                   : If{nest.context->Bool(true), std::move(inside), {}};
}

}  // namespace

Axes FreeInside(const Stmt& stmt, Axes free) {
  const std::optional<int> axis = ThreadAxisOf(stmt);
  return axis ? Without(free, *axis) : free;
}

Axes Nest::thread_axes() const {
  Axes axes = 0;
  for (int axis = 0; axis < 3; ++axis) {
    axes |= threads[axis] > 1 ? 1U << axis : 0;
  }
  return axes;
}

int64_t Nest::Count(Axes axes) const {
  int64_t count = 1;
  for (int axis = 0; axis < 3; ++axis) {
    count *= Has(axes, axis) ? threads[axis] : 1;
  }
  return count;
}

Expr Nest::Rank(Axes axes) const {
  Expr rank;
  for (int axis = 2; axis >= 0; --axis) {
    if (Has(axes, axis)) {
      rank = rank ? rank * threads[axis] + thread[axis] : thread[axis];
    }
  }
  return rank ? rank : context->Index(0);
}

int64_t Nest::AlignmentFor(int64_t bytes) const {
  // No small buffer is worth much padding.
  constexpr int64_t kLeast = 16;
  const auto most = std::bit_floor(static_cast<uint64_t>(bytes));
  return std::max(std::min(static_cast<int64_t>(most), limits.shared_alignment),
                  kLeast);
}

Stmt Nest::OnAll(Axes axes, Block inside) const {
  return Loops(*this, axes, /*all=*/true, std::move(inside));
}

Stmt Nest::OnFirst(Axes axes, Block inside) const {
  return Loops(*this, axes, /*all=*/false, std::move(inside));
}

}  // namespace heddle::gpu
