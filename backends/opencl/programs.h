// Has the driver build programs, and keeps them, since it is slow to.

#ifndef HEDDLE_BACKENDS_OPENCL_PROGRAMS_H_
#define HEDDLE_BACKENDS_OPENCL_PROGRAMS_H_

#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "absl/status/statusor.h"
#include "heddle/backends/opencl/api.h"
#include "heddle/backends/opencl/hardware.h"
#include "heddle/runtime/plan/recent.h"

namespace heddle::opencl {

using SharedProgram = std::shared_ptr<std::remove_pointer_t<cl_program>>;

// Keeps the latest programs in memory, and all of them in the folder that
// HEDDLE_OPENCL_CACHE names, if it names one. Thread-safe.
class Programs {
 public:
  // Both outlive it.
  Programs(cl_context context, const DeviceInfo& device);

  // Source that the driver rejects is kInternal, with the driver's log.
  absl::StatusOr<SharedProgram> Get(const std::string& source);

 private:
  absl::StatusOr<Owned<cl_program>> FromFolder(const std::string& source) const;
  absl::StatusOr<Owned<cl_program>> FromSource(const std::string& source) const;
  absl::StatusOr<Owned<cl_program>> FromBinary(const std::string& binary) const;
  absl::Status Build(cl_program program) const;

  cl_context context_;
  const DeviceInfo& device_;
  std::string options_;
  std::string folder_;
  plan::Recent<SharedProgram> recent_;
};

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_PROGRAMS_H_
