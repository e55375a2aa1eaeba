#include "heddle/backends/cuda/sim_driver/table.h"

#include <cstdint>
#include <mutex>

#include "absl/base/no_destructor.h"
#include "heddle/backends/cuda/sim_driver/errors.h"
#include "heddle/backends/cuda/sim_driver/simulation.h"

namespace heddle::cuda::sim_driver {
namespace {

enum class Needs : uint8_t { kNothing, kInit, kContext };

struct Instance {
  std::mutex mutex;
  Simulation simulation;
};

Instance& GetInstance() {
  static absl::NoDestructor<Instance> instance;
  return *instance;
}

// It converts to a pointer to a function with the method's parameters.
template <auto method, Needs needs>
constexpr auto kEntry = [](auto... arguments) -> CUresult {
  auto& [mutex, simulation] = GetInstance();
  const std::lock_guard lock(mutex);
  if (needs != Needs::kNothing && !simulation.is_initialized()) {
    return Fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
  }
  if (needs == Needs::kContext && Simulation::Current() == nullptr) {
    return Fail(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  }
  return (simulation.*method)(arguments...);
};

Api MakeTable() {
  Api api;
  api.GetErrorName = GetErrorName;
  api.GetErrorString = GetErrorString;
// NOLINTNEXTLINE(bugprone-macro-parentheses): they are names.
#define HEDDLE_SET(name, needs) \
  api.name = kEntry<&Simulation::name, Needs::needs>
  HEDDLE_SET(CtxPopCurrent, kContext);
  HEDDLE_SET(CtxPushCurrent, kInit);
  HEDDLE_SET(CtxSynchronize, kContext);
  HEDDLE_SET(DeviceGet, kInit);
  HEDDLE_SET(DeviceGetAttribute, kInit);
  HEDDLE_SET(DeviceGetCount, kInit);
  HEDDLE_SET(DeviceGetName, kInit);
  HEDDLE_SET(DevicePrimaryCtxRetain, kInit);
  HEDDLE_SET(DeviceTotalMem, kInit);
  HEDDLE_SET(DriverGetVersion, kNothing);
  HEDDLE_SET(FuncSetAttribute, kContext);
  HEDDLE_SET(Init, kNothing);
  HEDDLE_SET(LaunchKernel, kContext);
  HEDDLE_SET(MemAlloc, kContext);
  HEDDLE_SET(MemFree, kContext);
  HEDDLE_SET(MemcpyDtoHAsync, kContext);
  HEDDLE_SET(MemcpyHtoDAsync, kContext);
  HEDDLE_SET(ModuleGetFunction, kContext);
  HEDDLE_SET(ModuleLoadDataEx, kContext);
  HEDDLE_SET(ModuleUnload, kContext);
  HEDDLE_SET(PointerGetAttributes, kContext);
  HEDDLE_SET(StreamCreate, kContext);
  HEDDLE_SET(StreamGetCtx, kContext);
  HEDDLE_SET(StreamSynchronize, kContext);
  HEDDLE_SET(TensorMapEncodeTiled, kContext);
#undef HEDDLE_SET
  return api;
}

}  // namespace

const Api& SimulatedApi() {
  static const Api api = MakeTable();
  return api;
}

}  // namespace heddle::cuda::sim_driver
