// Searches of statements, and other questions that several passes ask of them.

#ifndef HEDDLE_PASSES_LOOP_STATEMENTS_H_
#define HEDDLE_PASSES_LOOP_STATEMENTS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "absl/functional/function_ref.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle {

inline std::span<const Stmt> Just(const Stmt& stmt) { return {&stmt, 1}; }

// Whether `test` holds of one of the statements, at any depth.
bool Holds(std::span<const Stmt> statements,
           absl::FunctionRef<bool(const Stmt&)> test);

template <typename Kind>
bool HoldsA(std::span<const Stmt> statements) {
  return Holds(statements, [](const Stmt& stmt) {
    return std::holds_alternative<Kind>(stmt);
  });
}

// Erases the statements of which `test` holds, at any depth.
void EraseStatements(Block& block, absl::FunctionRef<bool(const Stmt&)> test);

// Whether a Let or an Allocate is still in scope at the block's end, so that
// other statements cannot simply be appended.
bool BindsAnything(const Block& block);

// The loads in the statement's own expressions, not those in its blocks.
void ForEachLoad(const Stmt& stmt, absl::FunctionRef<void(Expr)> visit);

// The product of the factors, if all are constants. It saturates at kSizeLimit.
std::optional<int64_t> ElementCount(const Allocate& allocate);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_STATEMENTS_H_
