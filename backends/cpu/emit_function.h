// A function of the loop IR, to LLVM IR.

#ifndef HEDDLE_BACKENDS_CPU_EMIT_FUNCTION_H_
#define HEDDLE_BACKENDS_CPU_EMIT_FUNCTION_H_

#include "heddle/backends/cpu/machine.h"
#include "heddle/ir/function.h"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace heddle::cpu {

class LineTable;

// What a kernel's code exports: a HeddleKernel. No name of the user's becomes a
// symbol.
inline constexpr char kEntrySymbol[] = "heddle_kernel";

// `module` has its data layout already. Returns the kernel, which the functions
// that it calls follow. `lines` may be null.
llvm::Function* EmitFunction(const Function& function, const Machine& machine,
                             llvm::Module& module, LineTable* lines = nullptr);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_EMIT_FUNCTION_H_
