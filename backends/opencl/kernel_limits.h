// The limits that OpenCL sets on one kernel. Drivers understate them: PoCL
// takes more arguments than it says. So they refuse nothing, and explain a
// failure.

#ifndef HEDDLE_BACKENDS_OPENCL_KERNEL_LIMITS_H_
#define HEDDLE_BACKENDS_OPENCL_KERNEL_LIMITS_H_

#include <CL/cl.h>

#include "absl/status/status.h"
#include "heddle/backends/opencl/hardware.h"
#include "heddle/runtime/plan/plan.h"

namespace heddle::opencl {

// Adds to a failure a note for each limit that the kernel exceeds. `built` is
// null if the driver has not built it.
absl::Status NoteExceededLimits(const absl::Status& status,
                                const plan::Kernel& kernel, cl_kernel built,
                                const DeviceInfo& device);

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_KERNEL_LIMITS_H_
