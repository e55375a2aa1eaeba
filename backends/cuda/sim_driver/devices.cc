// The simulated GPUs, and their contexts.

#include <cstddef>
#include <cstdio>
#include <utility>
#include <vector>

#include "heddle/backends/cuda/sim_driver/errors.h"
#include "heddle/backends/cuda/sim_driver/simulation.h"

namespace heddle::cuda::sim_driver {
namespace {

// Compute capabilities, with the KiB of shared memory that a block can have.
constexpr std::pair<int, int> kGpus[] = {
    {80, 163},  {86, 99},   {87, 163},  {88, 99},  {89, 99}, {90, 227},
    {100, 227}, {103, 227}, {110, 227}, {120, 99}, {121, 99}};

thread_local std::vector<Simulation::Context*> stack;

CUresult NoDevice() {
  return Fail(CUDA_ERROR_INVALID_DEVICE, "there is no such GPU");
}

}  // namespace

Simulation::Simulation() {
  for (const auto& [capability, kibibytes] : kGpus) {
    const int ordinal = static_cast<int>(contexts_.size());
    Context& context =
        contexts_.emplace_back(Context{ordinal, capability, kibibytes << 10});
    context.streams.push_back({&context});
  }
}

Simulation::Context* Simulation::Current() {
  return stack.empty() ? nullptr : stack.back();
}

Simulation::Context* Simulation::FindDevice(CUdevice device) {
  return device >= 0 && device < std::ssize(contexts_) ? &contexts_[device]
                                                       : nullptr;
}

CUresult Simulation::Init(unsigned flags) {
  if (flags != 0) {
    return Invalid("the flags must be 0");
  }
  is_initialized_ = true;
  return CUDA_SUCCESS;
}

CUresult Simulation::DriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult Simulation::DeviceGetCount(int* count) {
  *count = static_cast<int>(contexts_.size());
  return CUDA_SUCCESS;
}

CUresult Simulation::DeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return FindDevice(ordinal) != nullptr ? CUDA_SUCCESS : NoDevice();
}

CUresult Simulation::DeviceGetName(char* name, int size, CUdevice device) {
  if (size <= 0) {
    return Invalid("the name has no room");
  }
  std::snprintf(name, size, "Simulated GPU");
  return FindDevice(device) != nullptr ? CUDA_SUCCESS : NoDevice();
}

CUresult Simulation::DeviceTotalMem(size_t* bytes, CUdevice device) {
  *bytes = kMemoryBytes;
  return FindDevice(device) != nullptr ? CUDA_SUCCESS : NoDevice();
}

CUresult Simulation::DeviceGetAttribute(int* value, CUdevice_attribute key,
                                        CUdevice device) {
  const Context* gpu = FindDevice(device);
  if (gpu == nullptr) {
    return NoDevice();
  }
  const std::pair<CUdevice_attribute, int> attributes[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu->capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu->capability % 10},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
       gpu->shared_bytes}};
  for (const auto& [known, number] : attributes) {
    if (known == key) {
      *value = number;
      return CUDA_SUCCESS;
    }
  }
  return Invalid("the simulator does not know the attribute");
}

CUresult Simulation::DevicePrimaryCtxRetain(CUcontext* context,
                                            CUdevice device) {
  Context* found = FindDevice(device);
  if (found == nullptr) {
    return NoDevice();
  }
  found->is_retained = true;
  *context = reinterpret_cast<CUcontext>(found);
  return CUDA_SUCCESS;
}

CUresult Simulation::CtxPushCurrent(CUcontext context) {
  for (Context& known : contexts_) {
    if (reinterpret_cast<CUcontext>(&known) == context && known.is_retained) {
      stack.push_back(&known);
      return CUDA_SUCCESS;
    }
  }
  return Fail(CUDA_ERROR_INVALID_CONTEXT, "that is no retained context");
}

CUresult Simulation::CtxPopCurrent(CUcontext* context) {
  if (context != nullptr) {
    *context = reinterpret_cast<CUcontext>(stack.back());
  }
  stack.pop_back();
  return CUDA_SUCCESS;
}

}  // namespace heddle::cuda::sim_driver
