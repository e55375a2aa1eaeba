#include "heddle/backends/opencl/module.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "heddle/backends/opencl/api.h"
#include "heddle/backends/opencl/kernel_limits.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/plan/block_limits.h"

namespace heddle::opencl {
namespace {

// A pointer is two arguments, a buffer and an offset in elements, since a
// buffer has no address to add to.
absl::Status SetArguments(cl_kernel kernel, const plan::Kernel& described,
                          std::span<const plan::Value> values) {
  constexpr plan::Kernel::Parameter kFailureRecord = {true, sizeof(cl_long)};
  cl_uint next = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const auto [is_pointer, bytes] = i < described.parameters.size()
                                         ? described.parameters[i]
                                         : kFailureRecord;
    if (!is_pointer) {
      HEDDLE_RETURN_IF_ERROR(
          HEDDLE_CL(SetKernelArg, kernel, next++, bytes, &values[i].bits));
      continue;
    }
    const plan::Address& address = values[i].pointer;
    const cl_long offset = address.offset / bytes;
    HEDDLE_RETURN_IF_ERROR(
        HEDDLE_CL(SetKernelArg, kernel, next++, sizeof(cl_mem),
                  static_cast<const void*>(&address.memory)));
    HEDDLE_RETURN_IF_ERROR(
        HEDDLE_CL(SetKernelArg, kernel, next++, sizeof offset, &offset));
  }
  return absl::OkStatus();
}

class Kernels final : public plan::Module {
 public:
  Kernels(const plan::Plan& plan, SharedProgram program,
          std::vector<Owned<cl_kernel>> kernels, Commands& commands,
          const DeviceInfo& device)
      : plan_(plan),
        program_(std::move(program)),
        kernels_(std::move(kernels)),
        commands_(commands),
        device_(device) {}

  absl::Status Launch(uint32_t kernel, const std::array<int64_t, 3>& blocks,
                      std::span<const plan::Value> arguments) override {
    HEDDLE_RETURN_IF_ERROR(CheckApi());
    const plan::Kernel& described = plan_.kernels[kernel];
    cl_kernel built = kernels_[kernel].get();
    const absl::Status status = Enqueue(built, described, blocks, arguments);
    return plan::DescribeLaunch(
        NoteExceededLimits(status, described, built, device_), described,
        blocks);
  }

 private:
  absl::Status Enqueue(cl_kernel kernel, const plan::Kernel& described,
                       const std::array<int64_t, 3>& blocks,
                       std::span<const plan::Value> arguments) {
    std::array<size_t, 3> local;
    std::array<size_t, 3> global;
    for (int axis = 0; axis < 3; ++axis) {
      local[axis] = described.threads[axis];
      global[axis] = local[axis] * blocks[axis];
    }
    // A kernel holds its arguments until it is queued.
    const std::lock_guard lock(mutex_);
    HEDDLE_RETURN_IF_ERROR(SetArguments(kernel, described, arguments));
    return HEDDLE_CL_ENQUEUE(commands_, NDRangeKernel, kernel, 3, nullptr,
                             global.data(), local.data());
  }

  const plan::Plan& plan_;
  SharedProgram program_;
  std::vector<Owned<cl_kernel>> kernels_;
  Commands& commands_;
  const DeviceInfo& device_;
  std::mutex mutex_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<plan::Module>> MakeModule(
    const plan::Plan& plan, SharedProgram program, Commands& commands,
    const DeviceInfo& device) {
  std::vector<Owned<cl_kernel>> kernels;
  for (const plan::Kernel& kernel : plan.kernels) {
    HEDDLE_ASSIGN_OR_RETURN(
        kernels.emplace_back(),
        HEDDLE_CL_CREATE(CreateKernel, program.get(), kernel.symbol.c_str()));
  }
  return std::make_unique<Kernels>(plan, std::move(program), std::move(kernels),
                                   commands, device);
}

}  // namespace heddle::opencl
