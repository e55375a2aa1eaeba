#include "heddle/backends/backend.h"
#include "heddle/backends/cuda/backend.h"

namespace heddle::cuda {
namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
[[maybe_unused]] const bool kRegistered = RegisterBackend(
    DescribeBackend("cuda", "CUDA C++, on an NVIDIA GPU", Gpus::kReal));

}  // namespace
}  // namespace heddle::cuda
