// Links a kernel's object file into this process.

#ifndef HEDDLE_BACKENDS_CPU_JIT_H_
#define HEDDLE_BACKENDS_CPU_JIT_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/runtime/core/core.h"

namespace heddle::cpu {

struct LoadedKernel {
  HeddleKernel entry = nullptr;
  std::shared_ptr<void> code;    // Unloads it when released.
  HeddleKernel usual = nullptr;  // If it has kUsualEntrySymbol.
};

absl::StatusOr<LoadedKernel> LoadObject(std::string_view object);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_JIT_H_
