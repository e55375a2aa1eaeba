// The OpenCL devices of this machine, and the variants that choose among them.

#ifndef HEDDLE_BACKENDS_OPENCL_HARDWARE_H_
#define HEDDLE_BACKENDS_OPENCL_HARDWARE_H_

#include <CL/cl.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace heddle::opencl {

inline constexpr char kTarget[] = "opencl";
// The variant that is compiled for no device in particular.
inline constexpr char kGeneric[] = "generic";
inline constexpr char kF64Extension[] = "cl_khr_fp64";

struct DeviceInfo {
  bool Has(std::string_view extension) const;
  // Refuses, naming the function `user`, unless it has all of `needed`.
  absl::Status Require(std::span<const std::string> needed,
                       std::string_view user) const;

  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  // "1.0" for the second platform's first, if it is listed.
  std::string number;
  std::string name;
  std::string platform_name;
  std::string driver_version;
  cl_device_type type = 0;
  std::string defect;  // Why it cannot run Heddle's kernels, if it cannot.

  std::vector<std::string> extensions;
  // Correctly, and square roots too, if asked to.
  bool rounds_division = false;
  int vector_bytes = 0;
  int64_t threads = 0;  // In a block.
  std::array<int64_t, 3> threads_along = {};
  int64_t shared_bytes = 0;
  int64_t memory_bytes = 0;
  int64_t buffer_bytes = 0;    // Of the largest.
  int64_t argument_bytes = 0;  // Of all of one kernel's.
};

absl::StatusOr<DeviceInfo> Describe(cl_device_id id);

// Starts the drivers, the first time. kUnavailable if there is no device.
const absl::StatusOr<std::vector<DeviceInfo>>& AllDevices();

// Whether the variant is a part of some device's name, and so means something
// only where that device is. The others are "", "generic", "cpu", "gpu",
// "accelerator", "P" and "P.D".
bool IsName(std::string_view variant);

// Of the devices that the variant allows: the first GPU, or else the first
// accelerator, or else the first. kUnavailable, in one line, if none will do.
absl::StatusOr<const DeviceInfo*> Choose(std::string_view variant,
                                         std::span<const DeviceInfo> devices);
absl::StatusOr<const DeviceInfo*> Choose(std::string_view variant);

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_HARDWARE_H_
