// The compiler side of the `opencl` backend.

#ifndef HEDDLE_BACKENDS_OPENCL_BACKEND_H_
#define HEDDLE_BACKENDS_OPENCL_BACKEND_H_

#include <functional>
#include <memory>
#include <string_view>

#include "heddle/backends/backend.h"
#include "heddle/backends/opencl/hardware.h"

namespace heddle::opencl {

// `find_device` is called only when the limits or the extensions matter. If it
// gives null, the code is for a generic device, and is checked when it loads.
std::unique_ptr<Backend> MakeBackend(
    std::string_view variant, std::function<const DeviceInfo*()> find_device);

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_BACKEND_H_
