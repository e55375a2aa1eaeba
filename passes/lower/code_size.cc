#include "heddle/passes/lower/code_size.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "absl/strings/str_format.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::lower {
namespace {

// Of one loop with all its copies, and of what all copies add to a kernel.
constexpr double kMaxOperations = 20'000;
constexpr double kMaxAddedOperations = 200'000;
// Vectors wider than about this are several instructions each.
constexpr double kLanesInRegister = 16;

struct Size {
  double operations = 0;
  bool has_vector = false;
};

Size SizeOf(const Block& block);

Size SizeOf(const For& loop) {
  Size size = SizeOf(loop.body);
  const auto copies = static_cast<double>(loop.max_extent);
  if (loop.kind == LoopKind::kVector && !size.has_vector) {
    return {size.operations * std::ceil(copies / kLanesInRegister), true};
  }
  // A vector loop round another is unrolled.
  size.operations = size.operations * std::max(copies, 1.0) + 1;
  return size;
}

Size SizeOf(const Block& block) {
  Size size;
  auto add = [&](Size part) {
    size.operations += part.operations;
    size.has_vector = size.has_vector || part.has_vector;
  };
  for (const Stmt& stmt : block) {
    if (const auto* loop = std::get_if<For>(&stmt)) {
      add(SizeOf(*loop));
      continue;
    }
    ForEachBlock(stmt, [&](const Block& inner) { add(SizeOf(inner)); });
    size.operations += std::holds_alternative<Store>(stmt) ? 1 : 0;
    // Index arithmetic mostly folds away, so only work on data counts.
    ForEachExpr(stmt, [&](Expr root) {
      Walk(root, [&](Expr e) {
        const bool on_data = e.Has(Expr::kHasLoad) ||
                             (e.type().is_float() && !e.operands().empty());
        size.operations += on_data ? 1 : 0;
        return on_data;
      });
    });
  }
  return size;
}

}  // namespace

absl::Status CodeSize::BoundCopies(const sched::Loop& loop, For& lowered,
                                   std::optional<int64_t> bound) {
  const bool vector = lowered.kind == LoopKind::kVector;
  const std::string verb = vector           ? "vectorize"
                           : loop.is_pieces ? "cut"
                                            : "unroll";
  const std::string name = loop.name.substr(0, loop.name.find('.'));
  auto refuse = [&](const std::string& reason) {
    return Diagnostic(loop.marked_at, absl::StrFormat("cannot %s loop `%s`: %s",
                                                      verb, name, reason))
        .Help(loop.is_pieces ? "each `split_at` doubles the code that it cuts"
                             : absl::StrFormat(
                                   "split off a small part, as in `%s(%s, %d)`",
                                   verb, name, vector ? 8 : 4))
        .status();
  };
  if (!bound) {
    return refuse("its extent has no constant bound");
  }
  const double once = SizeOf(lowered.body).operations;
  const int64_t copies = lowered.max_extent = std::max<int64_t>(*bound, 1);
  if (vector && copies > kMaxLoopLanes) {
    return refuse(absl::StrFormat("it would have %d lanes, and the limit is %d",
                                  copies, kMaxLoopLanes));
  }
  const double size = SizeOf(lowered).operations;
  if (size > kMaxOperations && copies > (vector ? 16 : 1)) {
    return refuse(absl::StrFormat(
        "its %d %s would have a size of %.0f operations, and the limit is %.0f",
        copies, vector ? "lanes" : "copies", size, kMaxOperations));
  }
  added_operations_ += size - once;
  if (added_operations_ > kMaxAddedOperations) {
    return refuse(absl::StrFormat(
        "with it, copies would add %.0f operations to the kernel, and the "
        "limit is %.0f",
        added_operations_, kMaxAddedOperations));
  }
  return absl::OkStatus();
}

}  // namespace heddle::lower
