// Runs a few lines of PTX, for tests.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_TEST_KERNEL_H_
#define HEDDLE_BACKENDS_CUDA_SIM_TEST_KERNEL_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "heddle/backends/cuda/sim/counters.h"
#include "heddle/backends/cuda/sim/tensor_map.h"

namespace heddle::cuda::sim {

struct TestOptions {
  uint32_t threads = 32;
  uint32_t blocks = 1;
  std::string_view target = "sm_90a";
  std::string_view declarations;      // These come before the kernel.
  size_t words = 2048;                // Of global memory. Each holds its index.
  std::optional<TiledTensor> tensor;  // Over that memory.
};

struct TestOutcome {
  // The counters of the instructions whose opcodes start so.
  Counters Of(std::string_view opcode) const;
  // "OK", or the code and the message.
  std::string verdict() const { return status.ToString(); }

  absl::Status status;
  std::vector<uint32_t> words;
  Profile profile;
};

// A module whose kernel `k` has that body. It has registers %p0, %h0, %r0 and
// %d0 to 15, of 1, 16, 32 and 64 bits, and these:
//   %t       the thread's index
//   %global  the address of global memory, and %mine of word %t there
//   %shared  the address of 8 KiB of shared memory, and %slot of word %t there
//   %bar     the address of 16 more shared bytes
//   %map     the generic address of the tensor's map
std::string TestModule(std::string_view body, const TestOptions& options = {});

TestOutcome RunBody(std::string_view body, const TestOptions& options = {});

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_TEST_KERNEL_H_
