#include "heddle/backends/opencl/kernel_limits.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "heddle/backends/opencl/api.h"

namespace heddle::opencl {
namespace {

// Without padding. A pointer is a buffer and an offset.
int64_t ArgumentBytes(const plan::Kernel& kernel) {
  constexpr int64_t kPointerBytes = 2 * sizeof(cl_long);
  int64_t bytes = kernel.checks.empty() ? 0 : kPointerBytes;
  for (const plan::Kernel::Parameter& parameter : kernel.parameters) {
    bytes += parameter.is_pointer ? kPointerBytes : parameter.bytes;
  }
  return bytes;
}

// `otherwise` if the driver does not say.
template <typename T>
int64_t Ask(cl_kernel built, const DeviceInfo& device,
            cl_kernel_work_group_info key, int64_t otherwise) {
  T value = 0;
  return built != nullptr && cl().GetKernelWorkGroupInfo(built, device.id, key,
                                                         sizeof value, &value,
                                                         nullptr) == CL_SUCCESS
             ? static_cast<int64_t>(value)
             : otherwise;
}

}  // namespace

absl::Status NoteExceededLimits(const absl::Status& status,
                                const plan::Kernel& kernel, cl_kernel built,
                                const DeviceInfo& device) {
  if (status.ok()) {
    return status;
  }
  std::string message(status.message());
  const auto note = [&](int64_t need, std::string_view what, int64_t limit) {
    if (need > limit) {
      absl::StrAppend(&message, "\nnote: `", kernel.symbol, "` has ", need, " ",
                      what, ", but `", device.name, "` allows it ", limit);
    }
  };
  // The more registers a kernel uses, the fewer threads it may have.
  note(kernel.threads[0] * kernel.threads[1] * kernel.threads[2],
       "threads in a block",
       Ask<size_t>(built, device, CL_KERNEL_WORK_GROUP_SIZE, device.threads));
  // The driver may add shared memory of its own.
  note(Ask<cl_ulong>(built, device, CL_KERNEL_LOCAL_MEM_SIZE,
                     kernel.shared_bytes),
       "bytes of shared memory", device.shared_bytes);
  note(ArgumentBytes(kernel), "bytes of arguments", device.argument_bytes);
  return absl::Status(status.code(), message);
}

}  // namespace heddle::opencl
