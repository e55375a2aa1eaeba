// A plan's kernels, as OpenCL launches them.

#ifndef HEDDLE_BACKENDS_OPENCL_MODULE_H_
#define HEDDLE_BACKENDS_OPENCL_MODULE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "heddle/backends/opencl/commands.h"
#include "heddle/backends/opencl/hardware.h"
#include "heddle/backends/opencl/programs.h"
#include "heddle/runtime/plan/driver.h"
#include "heddle/runtime/plan/plan.h"

namespace heddle::opencl {

// `program` is the plan's code. The other arguments outlive the result.
absl::StatusOr<std::unique_ptr<plan::Module>> MakeModule(
    const plan::Plan& plan, SharedProgram program, Commands& commands,
    const DeviceInfo& device);

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_MODULE_H_
