// The simulated driver's objects, with a method for each function of the API.
// table.cc locks it, and sees to it that a context is current where one must
// be.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_DRIVER_SIMULATION_H_
#define HEDDLE_BACKENDS_CUDA_SIM_DRIVER_SIMULATION_H_

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "heddle/backends/cuda/sim/machine.h"

namespace heddle::cuda::sim_driver {

class Simulation {
 public:
  struct Context;

  Simulation();

  bool is_initialized() const { return is_initialized_; }
  // This thread's, or null.
  static Context* Current();

  // In devices.cc.
  CUresult Init(unsigned flags);
  CUresult DriverGetVersion(int* version);
  CUresult DeviceGetCount(int* count);
  CUresult DeviceGet(CUdevice* device, int ordinal);
  CUresult DeviceGetName(char* name, int size, CUdevice device);
  CUresult DeviceTotalMem(size_t* bytes, CUdevice device);
  CUresult DeviceGetAttribute(int* value, CUdevice_attribute key,
                              CUdevice device);
  CUresult DevicePrimaryCtxRetain(CUcontext* context, CUdevice device);
  CUresult CtxPushCurrent(CUcontext context);
  CUresult CtxPopCurrent(CUcontext* context);

  // In streams.cc.
  CUresult StreamCreate(CUstream* stream, unsigned flags);
  CUresult StreamGetCtx(CUstream stream, CUcontext* context);
  CUresult StreamSynchronize(CUstream stream);
  CUresult CtxSynchronize();

  // In memory.cc.
  CUresult MemAlloc(CUdeviceptr* address, size_t bytes);
  CUresult MemFree(CUdeviceptr address);
  CUresult MemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes,
                           CUstream stream);
  CUresult MemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes,
                           CUstream stream);
  CUresult PointerGetAttributes(unsigned count, CUpointer_attribute* keys,
                                void** values, CUdeviceptr address);
  CUresult TensorMapEncodeTiled(
      CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
      void* address, const cuuint64_t* extents, const cuuint64_t* strides,
      const cuuint32_t* box, const cuuint32_t* steps,
      CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill);

  // In kernels.cc.
  CUresult ModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                            CUjit_option* keys, void** values);
  CUresult ModuleUnload(CUmodule module);
  CUresult ModuleGetFunction(CUfunction* function, CUmodule module,
                             const char* name);
  CUresult FuncSetAttribute(CUfunction function, CUfunction_attribute key,
                            int value);
  CUresult LaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                        unsigned grid_z, unsigned block_x, unsigned block_y,
                        unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra);

  struct Stream {
    Context* context = nullptr;
    bool is_blocking = true;  // It and the null stream wait for each other.
    // Not yet reported. Until it is, the stream's commands are dropped.
    absl::Status fault;
  };

  struct Command {
    Stream* stream = nullptr;
    std::function<absl::Status()> run;
  };

  // A GPU, and its primary context.
  struct Context {
    int ordinal = 0;
    int capability = 0;
    int shared_bytes = 0;  // The most for a block.
    bool is_retained = false;
    std::deque<Stream> streams;     // The null one first.
    std::vector<Command> commands;  // Not yet run, in the order of their calls.
  };

 private:
  static constexpr size_t kMemoryBytes = size_t{16} << 30;

  struct Function {
    sim::Kernel kernel;
    size_t dynamic_shared_bytes = 0;  // The most that a launch may ask for.
  };

  struct Module {
    Context* context = nullptr;
    std::vector<std::shared_ptr<Function>> functions;
  };

  // Each gives null for a handle that is not valid, or is another context's.
  Context* FindDevice(CUdevice device);
  Stream* FindStream(CUstream stream);  // Of any context.
  Module* FindModule(CUmodule module);
  std::shared_ptr<Function> FindFunction(CUfunction function);

  CUresult Enqueue(CUstream stream, std::function<absl::Status()> run);
  // Runs the current context's commands that `last` waits for; all, if null.
  static void Drain(const Stream* last);
  bool Holds(CUdeviceptr address, size_t bytes) const;

  bool is_initialized_ = false;
  std::deque<Context> contexts_;
  sim::Machine machine_{kMemoryBytes};
  std::map<uint64_t, int> owners_;  // Of each allocation, its GPU.
  std::map<CUmodule, std::unique_ptr<Module>> modules_;
};

}  // namespace heddle::cuda::sim_driver

#endif  // HEDDLE_BACKENDS_CUDA_SIM_DRIVER_SIMULATION_H_
