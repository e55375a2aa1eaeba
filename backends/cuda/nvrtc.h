// NVIDIA's compiler for CUDA C++, opened at run time. It needs no GPU.

#ifndef HEDDLE_BACKENDS_CUDA_NVRTC_H_
#define HEDDLE_BACKENDS_CUDA_NVRTC_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace heddle::cuda {

struct NvrtcOptions {
  std::string architecture = "sm_80";
  bool strict = false;       // No fused multiply-add but those asked for.
  bool wants_cubin = false;  // That runs ptxas, which takes most of the time.
  // The CUDA version of the driver that is to load the code, as 12040; 0 if it
  // is not known. A driver for 12 loads nothing that NVRTC 13 writes.
  int driver_version = 0;
  std::vector<std::string> more;  // Of NVRTC's own options.
};

// What ptxas reports of a kernel.
struct Usage {
  std::string kernel;
  int registers = 0;
  int stack_bytes = 0;
  int spill_store_bytes = 0;
  int spill_load_bytes = 0;
};

struct Compiled {
  std::string ptx;
  std::string cubin;
  std::string log;
  std::vector<Usage> usage;  // With a cubin: for each kernel, by name.
};

// kUnavailable without NVRTC, and kInvalidArgument if it is too old for the
// architecture. Source that it rejects is kInternal, with its log.
//
// The latest results are kept in memory, and all of them in the folder that
// HEDDLE_CUDA_CACHE names, if it names one. Thread-safe.
absl::StatusOr<Compiled> CompileSource(const std::string& source,
                                       const NvrtcOptions& options);

// Those that NVRTC knows, in rising order: 80 for sm_80.
absl::StatusOr<std::vector<int>> KnownArchitectures(int driver_version = 0);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_NVRTC_H_
