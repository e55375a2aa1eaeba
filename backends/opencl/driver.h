// An OpenCL command queue, as what plans run on.

#ifndef HEDDLE_BACKENDS_OPENCL_DRIVER_H_
#define HEDDLE_BACKENDS_OPENCL_DRIVER_H_

#include <CL/cl.h>

#include <memory>

#include "heddle/backends/opencl/api.h"
#include "heddle/backends/opencl/hardware.h"
#include "heddle/runtime/plan/driver.h"

namespace heddle::opencl {

// A queue, which is in order, and what it is of. It keeps those two alive, but
// a handle may be used only by one who holds a reference of their own.
struct Handles {
  Owned<cl_device_id> device;  // May be null, unless it is a sub-device.
  Owned<cl_context> context;
  Owned<cl_command_queue> queue;
};

std::unique_ptr<plan::Driver> MakeDriver(Handles handles, DeviceInfo device);

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_DRIVER_H_
