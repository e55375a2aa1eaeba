#include "heddle/passes/gpu/tidy.h"

#include <utility>
#include <variant>

#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

// An If with no else, whose condition memory cannot change.
If* AsGuard(Stmt& stmt) {
  auto* branch = std::get_if<If>(&stmt);
  return branch != nullptr && branch->else_body.empty() &&
                 !branch->condition.Has(Expr::kHasLoad)
             ? branch
             : nullptr;
}

// `is_inside` says that the block is within a statement that holds no Barrier.
void Tidy(Block& block, bool is_inside) {
  Block out;
  for (Stmt& stmt : block) {
    const bool is_phase = is_inside || !HoldsA<Barrier>(Just(stmt));
    ForEachBlock(stmt, [&](Block& inner) { Tidy(inner, is_phase); });
    If* guard = AsGuard(stmt);
    if (guard == nullptr || (!is_inside && HoldsA<Assert>(Just(stmt)))) {
      out.push_back(std::move(stmt));
      continue;
    }
    Block& body = guard->then_body;
    if (If* inner = body.size() == 1 ? AsGuard(body[0]) : nullptr) {
      guard->condition = And(guard->condition, inner->condition);
      body = Block(std::move(inner->then_body));
    }
    If* previous = out.empty() ? nullptr : AsGuard(out.back());
    if (guard->condition.Is(1) &&
        (!BindsAnything(body) || &stmt == &block.back())) {
      Append(std::move(body), out);
    } else if (is_phase && previous != nullptr &&
               previous->condition == guard->condition &&
               !BindsAnything(previous->then_body) &&
               !HoldsA<Barrier>(previous->then_body)) {
      Append(std::move(body), previous->then_body);
    } else {
      out.push_back(std::move(stmt));
    }
  }
  block = std::move(out);
}

}  // namespace

void Tidy(Block& body) { Tidy(body, !HoldsA<Barrier>(body)); }

}  // namespace heddle::gpu
