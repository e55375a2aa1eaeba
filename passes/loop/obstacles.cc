#include "heddle/passes/loop/obstacles.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/loop/unpack.h"

namespace heddle {
namespace {

constexpr char kRunUnpack[] =
    "its handles are not unpacked: run `unpack` first";
constexpr char kRunFlatten[] = "it still has buffers: run `flatten` first";
constexpr char kRunVectorize[] =
    "it still has vector loops: run `vectorize` first";
constexpr char kRunUnroll[] = "it still has unrolled loops: run `unroll` first";
constexpr char kHasAliases[] =
    "it accesses a pointer that no buffer is declared with";

// Whether `test` holds for a node of some expression. Meets each node once.
bool AnyNode(const Block& block, absl::FunctionRef<bool(Expr)> test) {
  absl::flat_hash_set<Expr> seen;
  bool found = false;
  ForEachStmt(block, [&](const Stmt& stmt) {
    ForEachExpr(stmt, [&](Expr root) {
      Walk(root, [&](Expr e) {
        found = found || test(e);
        return !found && seen.insert(e).second;
      });
    });
  });
  return found;
}

bool HasVectors(const Block& block) {
  return AnyNode(block, [](Expr e) { return e.type().is_vector(); });
}

std::vector<const For*> Loops(const Block& block, LoopKind kind) {
  std::vector<const For*> loops;
  ForEachStmt(block, [&](const Stmt& stmt) {
    const auto* loop = std::get_if<For>(&stmt);
    if (loop != nullptr && loop->kind == kind) {
      loops.push_back(loop);
    }
  });
  return loops;
}

// Those of the parameters, the tables and the allocations.
absl::flat_hash_set<Expr> Symbols(const Function& function) {
  absl::flat_hash_set<Expr> symbols;
  for (const BufferBinding& binding : function.buffer_map) {
    symbols.insert(binding.buffer.symbol);
  }
  for (const ConstantBuffer& table : function.constants) {
    symbols.insert(table.buffer.symbol);
  }
  ForEachStmt(function.body, [&](const Stmt& stmt) {
    if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
      symbols.insert(allocate->buffer.symbol);
    }
  });
  return symbols;
}

bool HasSymbolOf(Type type, const Function& function) {
  return std::ranges::any_of(Symbols(function),
                             [&](Expr e) { return e.type() == type; });
}

// Whether two symbols may stand for the same storage.
bool HasAliases(const Block& block, const absl::flat_hash_set<Expr>& symbols) {
  bool found = false;
  ForEachStmt(block, [&](const Stmt& stmt) {
    const auto* store = std::get_if<Store>(&stmt);
    found |= store != nullptr && !symbols.contains(store->symbol);
  });
  return found || AnyNode(block, [&](Expr e) {
           return e.op() == Op::kLoad && !symbols.contains(LoadSymbol(e));
         });
}

std::string ObstacleToLanes(const For& loop,
                            const absl::flat_hash_set<Expr>& symbols) {
  const std::string subject = absl::StrCat("loop `", loop.var.name(), "` ");
  if (!Loops(loop.body, LoopKind::kUnrolled).empty()) {
    return subject + "holds an unrolled loop: run `unroll` first";
  }
  if (HasVectors(loop.body)) {
    return subject + "holds vectors already";
  }
  return HasAliases(loop.body, symbols) ? kHasAliases : "";
}

}  // namespace

std::string ObstacleToPartitioning(const Function& function) {
  if (HasSymbolOf(Scalar::kPointer, function)) {
    return "it has pointers: run this pass before `flatten`";
  }
  return HasVectors(function.body)
             ? "it has vectors: run this pass before `vectorize`"
             : "";
}

std::string ObstacleToUnpacking(const Function& function) {
  if (IsUnpacked(function)) {
    return "";
  }
  absl::flat_hash_set<Expr> known(function.parameters.begin(),
                                  function.parameters.end());
  known.insert(function.sizes.begin(), function.sizes.end());
  for (const BufferBinding& binding : function.buffer_map) {
    if (std::ssize(binding.buffer.dimensions) != binding.rank) {
      return absl::StrCat("`", binding.handle.name(), "` has no shape");
    }
    for (const Dimension& dimension : binding.buffer.dimensions) {
      for (const Expr var : FreeVars(dimension.extent)) {
        if (!known.contains(var)) {
          return absl::StrCat("`", var.name(),
                              "` is neither a parameter nor a size");
        }
      }
    }
  }
  return "";
}

std::string ObstacleToFlattening(const Function& function) {
  return IsUnpacked(function) ? "" : kRunUnpack;
}

std::string ObstacleToVectorizing(const Function& function) {
  const std::vector<const For*> loops = Loops(function.body, LoopKind::kVector);
  if (!loops.empty() && HasSymbolOf(Scalar::kBuffer, function)) {
    return kRunFlatten;
  }
  const absl::flat_hash_set<Expr> symbols = Symbols(function);
  for (const For* loop : loops) {
    if (std::string obstacle = ObstacleToLanes(*loop, symbols);
        !obstacle.empty()) {
      return obstacle;
    }
  }
  return "";
}

std::string ObstacleToVectorTuning(const Function& function) {
  if (HasSymbolOf(Scalar::kBuffer, function)) {
    return kRunFlatten;
  }
  if (!Loops(function.body, LoopKind::kVector).empty()) {
    return kRunVectorize;
  }
  return HasAliases(function.body, Symbols(function)) ? kHasAliases : "";
}

std::string ObstacleToBackend(const Function& function) {
  if (!IsUnpacked(function)) {
    return kRunUnpack;
  }
  if (HasSymbolOf(Scalar::kBuffer, function)) {
    return kRunFlatten;
  }
  if (!Loops(function.body, LoopKind::kUnrolled).empty()) {
    return kRunUnroll;
  }
  return Loops(function.body, LoopKind::kVector).empty() ? "" : kRunVectorize;
}

}  // namespace heddle
