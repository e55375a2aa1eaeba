// An OpenCL command queue, as what plans run on.

#ifndef HEDDLE_BACKENDS_OPENCL_DRIVER_H_
#define HEDDLE_BACKENDS_OPENCL_DRIVER_H_

#include <CL/cl.h>

#include <memory>

#include "heddle/backends/opencl/api.h"
#include "heddle/backends/opencl/hardware.h"
#include "heddle/runtime/plan/driver.h"

namespace heddle::opencl {

// The queue is in order, and keeps its context alive.
std::unique_ptr<plan::Driver> MakeDriver(Owned<cl_command_queue> queue,
                                         cl_context context, DeviceInfo device);

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_DRIVER_H_
