#include "heddle/passes/gpu/tensor_memory.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <variant>

#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/walks.h"

namespace heddle::gpu {
namespace {

// Spare threads idle. If that is past the limits, the backend refuses.
void GrowToWholeWarps(Nest& nest) {
  const int64_t rows = nest.Count(Without(kAllAxes, 0));
  int64_t width = nest.threads[0];
  while (width * rows % nest.limits.warp_size != 0) {
    ++width;
  }
  if (width != nest.threads[0] && width <= nest.limits.threads_along[0] &&
      width * rows <= nest.limits.threads) {
    nest.threads[0] = width;
    nest.thread[0] =
        nest.context->NewVar(nest.thread[0].name(), kIndexType, {0, width - 1});
  }
}

void CountFromZero(For& loop, Reach& reach) {
  const Expr extent = ExtentOf(loop);
  if (loop.axis != GridAxis::kNone || loop.begin.is_const() ||
      extent.Has(Expr::kHasLoad) || !reach.IsCapped(extent)) {
    return;
  }
  if (const std::optional<int64_t> most = reach.ConstantMost(extent)) {
    Context& context = extent.context();
    const Expr count = context.NewVar(loop.var.name(), kIndexType,
                                      {0, std::max<int64_t>(*most - 1, 0)});
    loop.body.insert(loop.body.begin(), Let{loop.var, loop.begin + count});
    loop.var = count;
    loop.begin = context.Index(0);
    loop.end = extent;
  }
}

}  // namespace

void PrepareTensorMemory(Nest& nest, Reach& reach) {
  bool uses_it = false;
  ForEachStmt(nest.body, [&](Stmt& stmt) {
    auto* allocate = std::get_if<Allocate>(&stmt);
    if (allocate != nullptr && allocate->memory == Memory::kTensor) {
      uses_it = nest.limits.has_tensor_memory;
      allocate->memory = uses_it ? Memory::kTensor : Memory::kStack;
    }
  });
  if (!uses_it) {
    return;
  }
  GrowToWholeWarps(nest);
  ForEachStmt(nest.body, [&](Stmt& stmt) {
    if (auto* loop = std::get_if<For>(&stmt)) {
      CountFromZero(*loop, reach);
    }
  });
}

}  // namespace heddle::gpu
