#include "heddle/passes/loop/unroll.h"

#include <cstdint>
#include <utility>
#include <variant>

#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/loop/evaluate_once.h"
#include "heddle/passes/loop/loops.h"
#include "heddle/passes/loop/statements.h"

namespace heddle {
namespace {

// The most statements to make of a vector loop that no one asked to unroll.
constexpr int64_t kMostUnaskedStatements = 256;

bool ShouldUnroll(const For& loop) {
  if (loop.kind != LoopKind::kVector) {
    return loop.kind == LoopKind::kUnrolled;
  }
  int64_t statements = 0;
  bool holds_vector_loop = false;
  ForEachStmt(loop.body, [&](const Stmt& stmt) {
    ++statements;
    const auto* inner = std::get_if<For>(&stmt);
    holds_vector_loop |= inner != nullptr && inner->kind == LoopKind::kVector;
  });
  return loop.max_extent <= 1 ||
         (holds_vector_loop &&
          statements * loop.max_extent <= kMostUnaskedStatements);
}

Block CopyWith(Block block, Expr var, Expr value) {
  ExprMap<Expr> memo;
  MapExprs(block, [&](Expr root) {
    return Rewrite(
        root,
        [&](Expr e) {
          if (e == var) {
            return value;
          }
          return (e.var_bits() & var.var_bits()) == 0 ? e : Expr();
        },
        memo);
  });
  return block;
}

void AppendCopies(const For& loop, Simplifier& simplifier, Block& out) {
  const Expr begin = EvaluateOnce(loop.var.name() + ".begin", loop.begin, out);
  const Expr end = EvaluateOnce(loop.var.name() + ".end", loop.end, out);
  const Expr count = simplifier.Simplify(TripCount(begin, end));
  const bool needs_scope = BindsAnything(loop.body);
  for (int64_t i = 0; i < loop.max_extent && i < count.range().max; ++i) {
    Block copy = CopyWith(loop.body, loop.var, simplifier.Simplify(begin + i));
    if (i >= count.range().min) {
      out.push_back(If{Lt(i, count), std::move(copy)});
    } else if (needs_scope) {
      out.push_back(If{count.context().Bool(true), std::move(copy)});
    } else {
      Append(std::move(copy), out);
    }
  }
}

void Unroll(Block& block, Simplifier& simplifier) {
  Block out;
  for (Stmt& stmt : block) {
    ForEachBlock(stmt, [&](Block& inner) { Unroll(inner, simplifier); });
    if (const auto* loop = std::get_if<For>(&stmt);
        loop != nullptr && ShouldUnroll(*loop)) {
      AppendCopies(*loop, simplifier, out);
    } else {
      out.push_back(std::move(stmt));
    }
  }
  block = std::move(out);
}

}  // namespace

void UnrollLoops(Function& function) {
  Simplifier simplifier(*function.context);
  Unroll(function.body, simplifier);
}

}  // namespace heddle
