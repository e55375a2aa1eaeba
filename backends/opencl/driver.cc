#include "heddle/backends/opencl/driver.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "heddle/backends/opencl/commands.h"
#include "heddle/backends/opencl/kernel_limits.h"
#include "heddle/backends/opencl/module.h"
#include "heddle/backends/opencl/programs.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/plan/block_limits.h"

namespace heddle::opencl {
namespace {

class QueueDriver final : public plan::Driver {
 public:
  QueueDriver(Handles handles, DeviceInfo device)
      : retained_device_(std::move(handles.device)),
        context_(std::move(handles.context)),
        commands_(std::move(handles.queue)),
        device_(std::move(device)),
        programs_(context_.get(), device_) {}

  std::string_view name() const override { return kTarget; }

  // A buffer knows its context, so the number says nothing.
  DLDevice device() const override { return {kDLOpenCL, 0}; }

  absl::StatusOr<void*> Allocate(int64_t bytes) override {
    HEDDLE_RETURN_IF_ERROR(CheckApi());
    if (bytes > device_.buffer_bytes) {
      return absl::ResourceExhaustedError("error: the buffer is too large");
    }
    HEDDLE_ASSIGN_OR_RETURN(
        Owned<cl_mem> memory,
        HEDDLE_CL_CREATE(CreateBuffer, context_.get(), CL_MEM_READ_WRITE, bytes,
                         nullptr));
    // A driver may find room only when a command first uses the buffer, which
    // is too late for the pool to give back what it keeps.
    cl_mem handle = memory.get();
    HEDDLE_RETURN_IF_ERROR(
        HEDDLE_CL_ENQUEUE(commands_, MigrateMemObjects, 1, &handle,
                          CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED));
    return memory.release();
  }

  void Free(void* memory) override { Release()(static_cast<cl_mem>(memory)); }

  absl::Status Write(plan::Address to, const void* from,
                     int64_t bytes) override {
    HEDDLE_RETURN_IF_ERROR(CheckApi());
    return HEDDLE_CL_ENQUEUE(commands_, WriteBuffer,
                             static_cast<cl_mem>(to.memory), CL_FALSE,
                             to.offset, bytes, from);
  }

  absl::Status Read(void* to, plan::Address from, int64_t bytes) override {
    HEDDLE_RETURN_IF_ERROR(CheckApi());
    return HEDDLE_CL_ENQUEUE(commands_, ReadBuffer,
                             static_cast<cl_mem>(from.memory), CL_FALSE,
                             from.offset, bytes, to);
  }

  absl::StatusOr<std::unique_ptr<plan::Module>> Load(
      const plan::Plan& plan,
      std::span<const std::string> requirements) override {
    HEDDLE_RETURN_IF_ERROR(CheckApi());
    HEDDLE_RETURN_IF_ERROR(device_.Require(requirements, plan.name));
    for (const plan::Kernel& kernel : plan.kernels) {
      HEDDLE_RETURN_IF_ERROR(plan::CheckFits(
          kernel,
          {device_.threads, device_.threads_along, device_.shared_bytes},
          "the OpenCL device `" + device_.name + "`"));
    }
    const absl::StatusOr<SharedProgram> program = programs_.Get(plan.code);
    auto module = program.ok() ? MakeModule(plan, *program, commands_, device_)
                               : program.status();
    if (module.ok()) {
      return module;
    }
    absl::Status failure = module.status();
    for (const plan::Kernel& kernel : plan.kernels) {
      failure = NoteExceededLimits(failure, kernel, /*built=*/nullptr, device_);
    }
    return failure;
  }

  absl::Status Wait() override {
    HEDDLE_RETURN_IF_ERROR(CheckApi());
    return commands_.Wait();
  }

  absl::StatusOr<plan::Region> Locate(const DLTensor& tensor,
                                      bool is_written) override {
    auto* const memory = static_cast<cl_mem>(tensor.data);
    cl_mem_object_type type = 0;
    cl_context context = nullptr;
    cl_mem_flags flags = 0;
    cl_mem parent = nullptr;
    size_t offset = 0;
    size_t size = 0;
    absl::Status status;
    const auto get = [&](cl_mem_info key, auto& result) {
      status.Update(Get("clGetMemObjectInfo", cl().GetMemObjectInfo, memory,
                        key, result));
    };
    get(CL_MEM_TYPE, type);
    get(CL_MEM_CONTEXT, context);
    get(CL_MEM_FLAGS, flags);
    get(CL_MEM_ASSOCIATED_MEMOBJECT, parent);
    get(CL_MEM_OFFSET, offset);
    get(CL_MEM_SIZE, size);
    std::string complaint;
    if (!status.ok()) {
      complaint = absl::StrCat("has data that is no `cl_mem`: ",
                               absl::StripPrefix(status.message(), "error: "));
    } else if (type != CL_MEM_OBJECT_BUFFER) {
      complaint = "must be in an OpenCL buffer, but is in an image";
    } else if (context != context_.get()) {
      complaint = "is in another OpenCL context than the kernel";
    } else if (is_written && (flags & CL_MEM_READ_ONLY) != 0) {
      complaint = "is written, but its buffer is CL_MEM_READ_ONLY";
    } else if ((flags & CL_MEM_WRITE_ONLY) != 0) {
      complaint = "may be read, but its buffer is CL_MEM_WRITE_ONLY";
    } else {
      return plan::Region{.allocation = parent != nullptr ? parent : memory,
                          .start = static_cast<int64_t>(offset),
                          .end = static_cast<int64_t>(size)};
    }
    return absl::InvalidArgumentError(complaint);
  }

 private:
  Owned<cl_device_id> retained_device_;
  Owned<cl_context> context_;
  Commands commands_;
  DeviceInfo device_;
  Programs programs_;
};

}  // namespace

std::unique_ptr<plan::Driver> MakeDriver(Handles handles, DeviceInfo device) {
  return std::make_unique<QueueDriver>(std::move(handles), std::move(device));
}

}  // namespace heddle::opencl
