// Registers the compiler side of `cuda-sim`.

#include "heddle/backends/backend.h"
#include "heddle/backends/cuda/backend.h"
#include "heddle/backends/cuda/sim_driver/table.h"

namespace heddle::cuda::sim_driver {
namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
[[maybe_unused]] const bool kRegistered = RegisterBackend(DescribeBackend(
    kTarget, "the PTX of `cuda`, on a simulated GPU", Gpus::kSimulated));

}  // namespace
}  // namespace heddle::cuda::sim_driver
