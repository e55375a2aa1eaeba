// The runtime side of the `opencl` backend. A program that links just this
// loads and runs its artifacts, with no part of the compiler.
//
// A tensor on the device has the type kDLOpenCL, and a cl_mem as its `data`.

#ifndef HEDDLE_BACKENDS_OPENCL_DEVICE_H_
#define HEDDLE_BACKENDS_OPENCL_DEVICE_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/runtime/plan/queue.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): as <CL/cl.h> has it.
using cl_command_queue = struct _cl_command_queue*;

namespace heddle::opencl {

// The queue on which artifacts for "opencl:variant" load. There is one for each
// device, which lasts as long as the process.
absl::StatusOr<std::shared_ptr<plan::Queue>> DefaultQueue(
    std::string_view variant = "");

// Runs kernels on the caller's own queue, which must be in order, and so on the
// buffers of its context. A call comes after the commands that are queued. The
// result retains the queue, its context and its device.
absl::StatusOr<std::shared_ptr<plan::Queue>> UseQueue(cl_command_queue queue);

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_DEVICE_H_
