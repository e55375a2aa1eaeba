// Modules, their functions, and launches.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/launch.h"
#include "heddle/backends/cuda/sim_driver/errors.h"
#include "heddle/backends/cuda/sim_driver/simulation.h"
#include "heddle/backends/cuda/sim_driver/tally.h"
#include "heddle/ir/status_macros.h"

namespace heddle::cuda::sim_driver {
namespace {

constexpr size_t kDefaultSharedBytes = size_t{48} << 10;

CUresult NoHandle(std::string_view kind) {
  return Fail(CUDA_ERROR_INVALID_HANDLE,
              absl::StrCat("that is no ", kind, " of this context"));
}

void WriteLog(std::string_view log, unsigned count, const CUjit_option* keys,
              void** values) {
  const CUjit_option* end = keys + count;
  const auto* buffer = std::find(keys, end, CU_JIT_ERROR_LOG_BUFFER);
  const auto* size = std::find(keys, end, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  if (buffer != end && size != end) {
    std::snprintf(static_cast<char*>(values[buffer - keys]),
                  std::bit_cast<size_t>(values[size - keys]), "%s",
                  std::string(log).c_str());
  }
}

bool IsWithinLimits(const sim::Launch& launch, int max_threads) {
  const auto& [x, y, z] = launch.block;
  return std::ranges::min(launch.grid) > 0 && launch.grid[0] <= INT32_MAX &&
         std::max(launch.grid[1], launch.grid[2]) <= 65535 &&
         std::ranges::min(launch.block) > 0 && std::max(x, y) <= 1024 &&
         z <= 64 && std::cmp_less_equal(x * y * z, max_threads);
}

}  // namespace

Simulation::Module* Simulation::FindModule(CUmodule module) {
  const auto found = modules_.find(module);
  return found != modules_.end() && found->second->context == Current()
             ? found->second.get()
             : nullptr;
}

std::shared_ptr<Simulation::Function> Simulation::FindFunction(
    CUfunction function) {
  for (const auto& [handle, module] : modules_) {
    for (const std::shared_ptr<Function>& known : module->functions) {
      if (reinterpret_cast<CUfunction>(known.get()) == function) {
        return module->context == Current() ? known : nullptr;
      }
    }
  }
  return nullptr;
}

CUresult Simulation::ModuleLoadDataEx(CUmodule* module, const void* image,
                                      unsigned count, CUjit_option* keys,
                                      void** values) {
  if (image == nullptr) {
    return Invalid("the image is null");
  }
  const std::string_view text = static_cast<const char*>(image);
  if (text.starts_with("\177ELF")) {
    return Fail(CUDA_ERROR_NO_BINARY_FOR_GPU, "the simulator runs only PTX");
  }
  absl::StatusOr<sim::Module> loaded = machine_.Load(text);
  if (!loaded.ok()) {
    WriteLog(loaded.status().message(), count, keys, values);
    return Fail(CUDA_ERROR_INVALID_PTX, "the simulator refuses the PTX");
  }
  const int capability = Current()->capability;
  if (loaded->is_specific ? loaded->architecture != capability
                          : loaded->architecture > capability) {
    return Fail(
        CUDA_ERROR_NO_BINARY_FOR_GPU,
        absl::StrCat("the PTX is for another GPU than sm_", capability));
  }
  auto made = std::make_unique<Module>(Module{Current()});
  for (sim::Kernel& kernel : loaded->kernels) {
    if (kernel.static_shared_bytes > kDefaultSharedBytes) {
      return Fail(CUDA_ERROR_INVALID_PTX,
                  "a kernel has over 48 KiB of static shared memory");
    }
    const size_t rest = kDefaultSharedBytes - kernel.static_shared_bytes;
    made->functions.push_back(
        std::make_shared<Function>(Function{std::move(kernel), rest}));
  }
  *module = reinterpret_cast<CUmodule>(made.get());
  modules_[*module] = std::move(made);
  return CUDA_SUCCESS;
}

CUresult Simulation::ModuleUnload(CUmodule module) {
  if (FindModule(module) == nullptr) {
    return NoHandle("module");
  }
  modules_.erase(module);
  return CUDA_SUCCESS;
}

CUresult Simulation::ModuleGetFunction(CUfunction* function, CUmodule module,
                                       const char* name) {
  const Module* found = FindModule(module);
  if (found == nullptr) {
    return NoHandle("module");
  }
  for (const std::shared_ptr<Function>& known : found->functions) {
    if (known->kernel.name == name) {
      *function = reinterpret_cast<CUfunction>(known.get());
      return CUDA_SUCCESS;
    }
  }
  return Fail(CUDA_ERROR_NOT_FOUND,
              absl::StrCat("the module has no kernel `", name, "`"));
}

CUresult Simulation::FuncSetAttribute(CUfunction function,
                                      CUfunction_attribute key, int value) {
  const std::shared_ptr<Function> found = FindFunction(function);
  if (found == nullptr) {
    return NoHandle("function");
  }
  if (key != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    return Invalid("the simulator does not know the attribute");
  }
  if (value < 0 || std::cmp_greater(value + found->kernel.static_shared_bytes,
                                    Current()->shared_bytes)) {
    return Invalid("the GPU has less shared memory than that");
  }
  found->dynamic_shared_bytes = value;
  return CUDA_SUCCESS;
}

CUresult Simulation::LaunchKernel(CUfunction function, unsigned grid_x,
                                  unsigned grid_y, unsigned grid_z,
                                  unsigned block_x, unsigned block_y,
                                  unsigned block_z, unsigned shared_bytes,
                                  CUstream stream, void** arguments,
                                  void** extra) {
  const std::shared_ptr<Function> found = FindFunction(function);
  if (found == nullptr) {
    return NoHandle("function");
  }
  const sim::Kernel& kernel = found->kernel;
  sim::Launch launch = {.grid = {grid_x, grid_y, grid_z},
                        .block = {block_x, block_y, block_z},
                        .dynamic_shared_bytes = shared_bytes};
  if (!IsWithinLimits(launch, kernel.max_threads)) {
    return Invalid("the grid or the block is empty, or too large");
  }
  if (shared_bytes > found->dynamic_shared_bytes) {
    return Invalid(absl::StrCat("the function allows ",
                                found->dynamic_shared_bytes,
                                " bytes of dynamic shared memory"));
  }
  if (extra != nullptr ||
      (arguments == nullptr && !kernel.parameters.empty())) {
    return Invalid("the arguments must be in `kernelParams`");
  }
  std::vector<std::byte> bytes(kernel.parameter_bytes);
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const auto& [offset, size] = kernel.parameters[i];
    std::memcpy(&bytes[offset], arguments[i], size);
  }
  return Enqueue(
      stream,
      [this, launch, bytes = std::move(bytes), weak = std::weak_ptr(found),
       tally = Tally::Current()]() mutable -> absl::Status {
        const std::shared_ptr<Function> alive = weak.lock();
        if (alive == nullptr) {
          return absl::FailedPreconditionError(
              "a module was unloaded while a launch of its kernel was queued");
        }
        launch.parameters = bytes;
        HEDDLE_ASSIGN_OR_RETURN(const sim::Profile profile,
                                machine_.Run(alive->kernel, launch));
        if (tally != nullptr) {
          tally->Add(alive->kernel.name, profile);
        }
        return absl::OkStatus();
      });
}

}  // namespace heddle::cuda::sim_driver
