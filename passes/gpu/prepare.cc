#include "heddle/passes/gpu/prepare.h"

#include <utility>
#include <variant>

#include "heddle/ir/diagnostic.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

class PointerResolver {
 public:
  explicit PointerResolver(const Function& function) {
    for (const BufferBinding& binding : function.buffer_map) {
      roots_[ReadTensor(binding.handle, TensorField::kData)] =
          binding.buffer.symbol;
    }
  }

  void Visit(Block& block) {
    Block out;
    for (Stmt& stmt : block) {
      ForEachExpr(stmt, [&](Expr& e) { e = Resolve(e); });
      ForEachBlock(stmt, [&](Block& inner) { Visit(inner); });
      const auto* let = std::get_if<Let>(&stmt);
      if (let != nullptr && let->var.type() == Scalar::kPointer) {
        roots_[let->var] = let->value;
      } else if (!std::holds_alternative<Prefetch>(stmt)) {
        if (std::holds_alternative<Allocate>(stmt)) {
          roots_.erase(BoundBy(stmt));
        }
        out.push_back(std::move(stmt));
      }
    }
    block = std::move(out);
  }

 private:
  Expr Resolve(Expr root) const {
    return Rewrite(root, [&](Expr e) {
      if (e.type() != Scalar::kPointer) {
        return e.Has(Expr::kHasLoad) ? Expr() : e;
      }
      const auto found = roots_.find(e);
      return found != roots_.end() ? found->second : e;
    });
  }

  ExprMap<Expr> roots_;
};

}  // namespace

Block WithPlainPointers(const Function& function) {
  Block body = function.body;
  PointerResolver(function).Visit(body);
  return body;
}

absl::Status CheckElements(const Function& function, const Block& body) {
  ExprMap<Scalar> elements;
  for (const BufferBinding& binding : function.buffer_map) {
    elements[binding.buffer.symbol] = binding.buffer.element;
  }
  absl::Status status;
  ForEachAccess(body, [&](const Access& access) {
    const Scalar element =
        elements.try_emplace(access.pointer, access.element).first->second;
    if (element != access.element && status.ok()) {
      status = ErrorAt({}, "a device cannot access `" + access.pointer.name() +
                               "` as both " + Type(element).ToString() +
                               " and " + Type(access.element).ToString());
    }
  });
  return status;
}

void RemoveFrees(Block& block) {
  EraseStatements(block, [](const Stmt& stmt) {
    return std::holds_alternative<Free>(stmt);
  });
}

}  // namespace heddle::gpu
