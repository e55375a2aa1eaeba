#include "heddle/passes/gpu/parameters.h"

#include <algorithm>
#include <string>
#include <vector>

#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/walks.h"

namespace heddle::gpu {
namespace {

void BindFields(Block& body, Steps& out) {
  ExprMap<Expr> memo;
  auto replace = [&](Expr e) {
    if (e.op() != Op::kTensorField) {
      return Expr();
    }
    const Expr var =
        e.context().NewVar(e.operand(0).name() + ".field", e.type(), e.range());
    out.emplace_back(Let{var, e});
    return var;
  };
  MapExprs(body, [&](Expr e) { return Rewrite(e, replace, memo); });
}

}  // namespace

void FindParameters(const std::string& function, Kernel& kernel, Steps& out) {
  auto is_handle = [](Expr var) { return var.type() == Scalar::kHandle; };
  std::vector<Expr> vars = FreeVars(kernel.body);
  if (std::ranges::any_of(vars, is_handle)) {
    BindFields(kernel.body, out);
    vars = FreeVars(kernel.body);
  }
  std::erase_if(vars, [&](Expr var) {
    return std::ranges::count(kernel.block_index, var) != 0 ||
           std::ranges::count(kernel.thread_index, var) != 0 ||
           std::ranges::count(kernel.shared, var,
                              &Kernel::SharedBuffer::pointer) != 0;
  });
  std::ranges::stable_partition(
      vars, [](Expr var) { return var.type() == Scalar::kPointer; });

  ExprMap<Kernel::Parameter> parameters;
  for (Expr var : vars) {
    parameters[var].var = var;
  }
  kernel.name = function;
  ForEachAccess(kernel.body, [&](const Access& access) {
    const auto found = parameters.find(access.pointer);
    if (found == parameters.end()) {
      return;
    }
    found->second.element = access.element;
    if (access.store != nullptr) {
      found->second.is_written = true;
      kernel.name = function + "." + access.pointer.name();
    }
  });
  for (Expr var : vars) {
    kernel.parameters.push_back(parameters[var]);
  }
}

}  // namespace heddle::gpu
