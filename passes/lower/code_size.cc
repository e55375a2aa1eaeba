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

constexpr double kMaxOperations = 20'000;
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

absl::Status BoundCopies(For& loop, std::optional<int64_t> bound,
                         const Location& directive) {
  const bool vector = loop.kind == LoopKind::kVector;
  const std::string verb = vector ? "vectorize" : "unroll";
  const std::string name = loop.var.name().substr(0, loop.var.name().find('.'));
  auto refuse = [&](const std::string& reason) {
    return Diagnostic(directive, absl::StrFormat("cannot %s loop `%s`: %s",
                                                 verb, name, reason))
        .Help(absl::StrFormat("split off a small part, as in `%s(%s, %d)`",
                              verb, name, vector ? 8 : 4))
        .status();
  };
  if (!bound) {
    return refuse("its extent has no constant bound");
  }
  loop.max_extent = std::max<int64_t>(*bound, 1);
  if (vector && loop.max_extent > kMaxLoopLanes) {
    return refuse(absl::StrFormat("it would have %d lanes, and the limit is %d",
                                  loop.max_extent, kMaxLoopLanes));
  }
  const double size = SizeOf(loop).operations;
  if (size > kMaxOperations && loop.max_extent > (vector ? 16 : 1)) {
    return refuse(absl::StrFormat(
        "its %d %s would have a size of %.0f operations, and the limit is %.0f",
        loop.max_extent, vector ? "lanes" : "copies", size, kMaxOperations));
  }
  return absl::OkStatus();
}

}  // namespace heddle::lower
