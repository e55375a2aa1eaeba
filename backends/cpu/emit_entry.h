// What stands in front of a kernel's code: the choice among its versions for
// different processors, and the function that C programs call. These run on
// every processor of the architecture, and leave the work to runtime/core.

#ifndef HEDDLE_BACKENDS_CPU_EMIT_ENTRY_H_
#define HEDDLE_BACKENDS_CPU_EMIT_ENTRY_H_

#include <span>
#include <string>
#include <vector>

#include "heddle/backends/cpu/machine.h"
#include "heddle/ir/function.h"
#include "heddle/runtime/core/core.h"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace heddle::cpu {

struct CFunction {
  std::string name;
  std::vector<HeddleParameter> parameters;
};

// Emits a version of `function` for each machine, in order of preference. The
// module exports only `c_function`, or kEntrySymbol if that is null.
void EmitVersions(const Function& function, std::span<const Machine> machines,
                  const CFunction* c_function, llvm::Module& module);

// Where every shape is a constant, a kernel may take less time than the
// runtime's checks do. This adds what MakeHostExecutable takes as `usual`.
inline constexpr char kUsualEntrySymbol[] = "heddle_usual";
void EmitUsualEntry(const Function& function, const Machine& machine,
                    llvm::Function& kernel);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_EMIT_ENTRY_H_
