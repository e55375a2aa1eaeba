#include "heddle/backends/opencl/device.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/opencl/api.h"
#include "heddle/backends/opencl/driver.h"
#include "heddle/backends/opencl/hardware.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/device.h"
#include "heddle/runtime/inventory.h"

namespace heddle::opencl {
namespace {

std::shared_ptr<plan::Queue> MakeQueue(Handles handles,
                                       const DeviceInfo& device) {
  return plan::Queue::Create(
      MakeDriver(std::move(handles), device),
      /*pool_bytes=*/std::min(device.memory_bytes / 8, int64_t{2} << 30));
}

absl::StatusOr<std::shared_ptr<plan::Queue>> Open(const DeviceInfo& device) {
  const cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM,
      reinterpret_cast<cl_context_properties>(device.platform), 0};
  Handles handles;
  HEDDLE_ASSIGN_OR_RETURN(handles.context,
                          HEDDLE_CL_CREATE(CreateContext, properties, 1,
                                           &device.id, nullptr, nullptr));
  HEDDLE_ASSIGN_OR_RETURN(
      handles.queue, HEDDLE_CL_CREATE(CreateCommandQueue, handles.context.get(),
                                      device.id, 0));
  return MakeQueue(std::move(handles), device);
}

class OpenClDevice final : public Device {
 public:
  absl::Status Probe(std::string_view variant) const override {
    HEDDLE_RETURN_IF_ERROR(CheckApi());
    return Choose(variant).status();
  }

  absl::StatusOr<std::unique_ptr<Executable>> Load(
      const Artifact& artifact) const override {
    HEDDLE_ASSIGN_OR_RETURN(
        const std::shared_ptr<plan::Queue> queue,
        DefaultQueue(TargetName::Parse(artifact.target()).variant));
    return queue->Load(artifact);
  }
};

std::vector<Hardware> ListDevices() {
  std::vector<Hardware> list;
  for (const DeviceInfo& device :
       AllDevices().value_or(std::vector<DeviceInfo>())) {
    list.push_back(
        {device.number,
         absl::StrCat(device.name, " (", device.platform_name, "); ",
                      device.threads, " threads and ",
                      device.shared_bytes / 1024, " KiB shared to a block",
                      device.Has(kF64Extension) ? "" : "; no f64")});
  }
  return list;
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
[[maybe_unused]] const bool kRegistered =
    RegisterDevice(kTarget, std::make_unique<OpenClDevice>()) &&
    RegisterInventory(kTarget, ListDevices);

}  // namespace

absl::StatusOr<std::shared_ptr<plan::Queue>> DefaultQueue(
    std::string_view variant) {
  // Never destroyed: at exit, a driver may be gone before its objects are.
  struct Queues {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<plan::Queue>> by_number;
  };
  static absl::NoDestructor<Queues> queues;

  HEDDLE_RETURN_IF_ERROR(CheckApi());
  HEDDLE_ASSIGN_OR_RETURN(const DeviceInfo* device, Choose(variant));
  const std::lock_guard lock(queues->mutex);
  std::shared_ptr<plan::Queue>& queue = queues->by_number[device->number];
  if (queue == nullptr) {
    HEDDLE_ASSIGN_OR_RETURN(queue, Open(*device));
  }
  return queue;
}

absl::StatusOr<std::shared_ptr<plan::Queue>> UseQueue(cl_command_queue queue) {
  HEDDLE_RETURN_IF_ERROR(CheckApi());
  cl_command_queue_properties properties = 0;
  cl_context context = nullptr;
  cl_device_id id = nullptr;
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CL_GET(GetCommandQueueInfo, queue,
                                       CL_QUEUE_PROPERTIES, properties));
  HEDDLE_RETURN_IF_ERROR(
      HEDDLE_CL_GET(GetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, context));
  HEDDLE_RETURN_IF_ERROR(
      HEDDLE_CL_GET(GetCommandQueueInfo, queue, CL_QUEUE_DEVICE, id));
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    return absl::InvalidArgumentError(
        "error: the OpenCL queue must be in order, but has "
        "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE");
  }
  HEDDLE_ASSIGN_OR_RETURN(const DeviceInfo device, Describe(id));
  HEDDLE_RETURN_IF_ERROR(Choose("", {&device, 1}).status());
  Handles handles;
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CL(RetainDevice, id));
  handles.device.reset(id);
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CL(RetainContext, context));
  handles.context.reset(context);
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CL(RetainCommandQueue, queue));
  handles.queue.reset(queue);
  return MakeQueue(std::move(handles), device);
}

}  // namespace heddle::opencl
