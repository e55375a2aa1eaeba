#include "heddle/passes/gpu/fills.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>

#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

// One thread fills so many elements in the time that a launch takes.
constexpr int64_t kSmallFill = 1024;
constexpr int64_t kFillThreads = 64;

const For* InnerFill(const For& loop) {
  const For* inner =
      loop.body.size() == 1 ? std::get_if<For>(&loop.body[0]) : nullptr;
  return inner != nullptr && inner->axis == GridAxis::kThreads ? inner
                                                               : nullptr;
}

// The most iterations that the loop and the fills in it have, or a large
// number.
Int128 Volume(const For& loop) {
  const For* inner = InnerFill(loop);
  return std::clamp<Int128>(ExtentOf(loop).range().max, 0, kSizeLimit) *
         (inner != nullptr ? std::min<Int128>(Volume(*inner), kSizeLimit) : 1);
}

}  // namespace

bool IsLargeFill(const For& loop) {
  return loop.axis == GridAxis::kThreads && Volume(loop) > kSmallFill;
}

void SpreadOverGrid(For& loop) {
  if (const For* inner = InnerFill(loop);
      inner != nullptr && Volume(*inner) >= kFillThreads) {
    loop.axis = GridAxis::kNone;
    SpreadOverGrid(std::get<For>(loop.body[0]));
    return;
  }
  const Expr extent = ExtentOf(loop);
  if (extent.Has(Expr::kHasLoad) || loop.begin.Has(Expr::kHasLoad) ||
      Holds(loop.body, [](const Stmt& stmt) {
        return BlockAxisOf(stmt) || ThreadAxisOf(stmt);
      })) {
    loop.axis = GridAxis::kNone;
    return;
  }
  Context& context = loop.var.context();
  const Expr blocks = (extent - 1) / kFillThreads + 1;
  const Expr outer =
      context.NewVar(loop.var.name() + ".outer", kIndexType,
                     {0, std::max<Int128>(blocks.range().max - 1, 0)});
  const Expr lane = context.NewVar(loop.var.name() + ".inner", kIndexType,
                                   {0, kFillThreads - 1});
  const Expr offset = outer * kFillThreads;
  For threads = {.var = lane,
                 .begin = context.Index(0),
                 .end = Min(extent - offset, kFillThreads),
                 .kind = LoopKind::kParallel,
                 .body = {Let{loop.var, loop.begin + offset + lane}},
                 .axis = GridAxis::kThreadX};
  Append(std::move(loop.body), threads.body);
  loop = {.var = outer,
          .begin = context.Index(0),
          .end = blocks,
          .kind = LoopKind::kParallel,
          .axis = GridAxis::kBlockX};
  loop.body.emplace_back(std::move(threads));
}

}  // namespace heddle::gpu
