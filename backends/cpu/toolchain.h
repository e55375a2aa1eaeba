// Takes a function of the loop IR through LLVM.

#ifndef HEDDLE_BACKENDS_CPU_TOOLCHAIN_H_
#define HEDDLE_BACKENDS_CPU_TOOLCHAIN_H_

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "heddle/backends/cpu/emit_entry.h"
#include "heddle/backends/cpu/machine.h"
#include "heddle/ir/function.h"

namespace heddle::cpu {

class LineTable;

enum class Product : uint8_t {
  kLlvmIr,  // As optimized.
  kAssembly,
  kObject,  // Position-independent ELF.
};

// The code has a version for each machine. It exports `c_function`, or else a
// HeddleKernel. `lines` is for one machine, and no `c_function`.
absl::StatusOr<std::string> Translate(const Function& function,
                                      std::span<const Machine> machines,
                                      Product product,
                                      const CFunction* c_function = nullptr,
                                      LineTable* lines = nullptr);

// LLVM's, as the library that is loaded gives it.
std::string ToolchainVersion();

// Registers the targets with LLVM, the first time.
void InitializeLlvm();

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_TOOLCHAIN_H_
