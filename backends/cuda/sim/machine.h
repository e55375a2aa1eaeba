// A simulated NVIDIA GPU: it interprets PTX, stops at what would be undefined
// on hardware, and counts memory traffic. See docs/simulator.md.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_MACHINE_H_
#define HEDDLE_BACKENDS_CUDA_SIM_MACHINE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/cuda/sim/counters.h"
#include "heddle/backends/cuda/sim/launch.h"

namespace heddle::cuda::sim {

class GlobalMemory;
struct Program;

// An `.entry` of a module.
struct Kernel {
  // Where an argument goes in Launch::parameters.
  struct Parameter {
    size_t offset = 0;
    size_t size = 0;
  };

  std::string name;
  std::vector<Parameter> parameters;
  size_t parameter_bytes = 0;
  size_t static_shared_bytes = 0;
  size_t local_bytes = 0;  // For each thread.
  int max_threads = 1024;  // In a block; from __launch_bounds__.
  std::shared_ptr<const Program> program;
};

// Decoded PTX. Its variables are freed with the last copy of its kernels.
struct Module {
  int architecture = 0;      // From `.target`: 90 for sm_90a...
  bool is_specific = false;  // ...and whether a letter follows.
  std::vector<Kernel> kernels;

  // Null if there is none.
  const Kernel* Find(std::string_view name) const;
};

// Any number of threads may share one. All work is done by the time a call
// returns, and launches run one at a time.
class Machine {
 public:
  struct Allocation {
    uint64_t address = 0;
    size_t size = 0;
  };

  explicit Machine(size_t memory_bytes = size_t{16} << 30);

  // Addresses are multiples of 256, are never reused, and are no host's
  // pointers. New memory holds rubbish. ResourceExhausted if it is full.
  absl::StatusOr<uint64_t> Allocate(size_t size);
  absl::Status Free(uint64_t address);
  // The allocation that holds this byte.
  std::optional<Allocation> Find(uint64_t address) const;
  size_t allocated_bytes() const;

  // OutOfRange unless the range lies within one allocation.
  absl::Status Write(uint64_t to, const void* from, size_t size);
  absl::Status Read(void* to, uint64_t from, size_t size) const;

  // InvalidArgument, naming the line, for bad PTX, for an instruction that the
  // simulator does not know, and for one that the module's target lacks.
  absl::StatusOr<Module> Load(std::string_view ptx);

  // Runs a kernel of a module that this machine loaded. The codes:
  //   InvalidArgument     no GPU would start this launch; nothing has run
  //   OutOfRange          a bad or misaligned address
  //   Aborted             `trap`, or a failed assertion
  //   FailedPrecondition  a race, a divergent barrier, any other fault
  // A fault's message names the kernel, block, thread, address and PTX line.
  // The machine stays usable. The caller checks the limits on shared memory
  // that depend on the GPU, or on the function's attributes.
  absl::StatusOr<Profile> Run(const Kernel& kernel, const Launch& launch);

 private:
  std::shared_ptr<GlobalMemory> memory_;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_MACHINE_H_
