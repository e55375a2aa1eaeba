// Expressions of the loop IR, to LLVM values.

#ifndef HEDDLE_BACKENDS_CPU_EMIT_EXPR_H_
#define HEDDLE_BACKENDS_CPU_EMIT_EXPR_H_

#include "heddle/backends/cpu/frame.h"
#include "heddle/ir/expr.h"

namespace heddle::cpu {

// The result has the Builder::RegisterType. A node is emitted once for each
// statement, or, if it is free of loads, once for as long as it dominates.
Value* EmitExpr(Frame& frame, Expr e);

// Calls a function of heddle/runtime/core/core.h.
llvm::CallInst* CallRuntime(Builder& b, const char* name, llvm::Type* result,
                            llvm::ArrayRef<Value*> arguments);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_EMIT_EXPR_H_
