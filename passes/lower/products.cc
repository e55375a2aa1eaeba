#include "heddle/passes/lower/products.h"

#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/ir/traverse_stmt.h"

namespace heddle::lower {

For AsProduct(const sched::Loop& lanes, For lowered) {
  Context& context = lowered.var.context();
  std::vector<For> loops;
  for (const sched::Loop* loop = &lanes; loop != nullptr;
       loop = loop->children.front()->AsLoop()) {
    const ValueRange range = loop->var.range();
    loops.push_back({context.NewVar(loop->name, kIndexType, range),
                     context.Index(0),
                     context.Index(static_cast<int64_t>(range.max) + 1)});
  }
  loops[0].kind = lowered.kind;
  loops[0].axis = lowered.axis;
  loops[0].location = loops[1].location = lowered.location;
  loops[1].atom = lanes.atom;

  Block body;
  body.emplace_back(std::move(lowered));
  size_t depth = 0;
  ForEachStmt(body, [&](Stmt& stmt) {
    if (auto* loop = std::get_if<For>(&stmt)) {
      const Expr var = loops.at(depth++).var;
      If guard = {And(Le(loop->begin, var), Lt(var, loop->end)),
                  {Let{loop->var, var}}};
      Append(std::move(loop->body), guard.then_body);
      stmt = std::move(guard);
    }
  });
  for (size_t i = loops.size(); i-- > 1;) {
    loops[i].body = std::exchange(body, {});
    body.emplace_back(std::move(loops[i]));
  }
  loops[0].body = std::move(body);
  return std::move(loops[0]);
}

}  // namespace heddle::lower
