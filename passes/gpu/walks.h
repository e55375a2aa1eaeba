// Questions about statements, and rewrites of them, that several steps of the
// lowering need. All accesses are through pointers.

#ifndef HEDDLE_PASSES_GPU_WALKS_H_
#define HEDDLE_PASSES_GPU_WALKS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::gpu {

using Statements = std::span<const Stmt>;

// 0, 1 or 2 for a loop on that kind of axis.
std::optional<int> BlockAxisOf(const Stmt& stmt);
std::optional<int> ThreadAxisOf(const Stmt& stmt);

// Whether it is or holds a loop on one axis of threads.
bool HoldsThreadLoop(const Stmt& stmt);

struct Access {
  Expr pointer;
  Expr index;
  Scalar element;
  const Store* store;  // Null for a load.
};

// Those that the statement itself makes; those at any depth.
void ForEachOwnAccess(const Stmt& stmt,
                      absl::FunctionRef<void(const Access&)> visit);
void ForEachAccess(Statements statements,
                   absl::FunctionRef<void(const Access&)> visit);

// Replaces the index of each access to `pointer`.
void MapIndices(std::span<Stmt> statements, Expr pointer,
                absl::FunctionRef<Expr(Expr)> f);

// Adds the scalar `offset` to each lane, and keeps a ramp one.
Expr Offset(Expr index, Expr offset);

// Makes new variables, in written order, for all that `block` binds but those
// in `keep`. Then each is bound once, and is newer than those that bound it.
void Refresh(Block& block, std::span<const Expr> keep = {});

// `end - begin`; for an empty loop, anything up to 0.
Expr ExtentOf(const For& loop);

// A scalar element, or a vector from there on.
Expr LoadAt(Expr pointer, Type type, Expr index);
Store StoreAt(Expr pointer, Expr index, Expr value);
// Room for `size` elements.
Allocate NewBuffer(const std::string& name, Scalar element, Expr size,
                   Memory memory);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_WALKS_H_
