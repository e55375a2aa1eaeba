#include "heddle/runtime/plan/queue.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/device.h"
#include "heddle/runtime/plan/machine.h"
#include "heddle/runtime/plan/pool.h"
#include "heddle/runtime/plan/serial.h"
#include "heddle/runtime/tensor.h"

namespace heddle::plan {
namespace {

class PlanExecutable final : public Executable {
 public:
  PlanExecutable(std::shared_ptr<Queue> queue, Pool& pool)
      : queue_(std::move(queue)), pool_(pool) {}

  absl::Status Load(const Artifact& artifact) {
    loaded_.signature = Signature::Of(artifact);
    loaded_.described = loaded_.signature.CoreParameters();
    absl::StatusOr<Plan> plan = Parse(artifact.code(), loaded_.signature);
    if (!plan.ok()) {
      return plan.status();
    }
    loaded_.plan = *std::move(plan);
    if (loaded_.plan.kernels.empty()) {
      return UploadTables();
    }
    for (const Kernel& kernel : loaded_.plan.kernels) {
      for (const Check& check : kernel.checks) {
        loaded_.failure_words = std::max<int64_t>(loaded_.failure_words,
                                                  1 + std::ssize(check.values));
      }
    }
    const std::vector<std::string> requirements(artifact.requirements().begin(),
                                                artifact.requirements().end());
    auto module = queue_->driver().Load(loaded_.plan, requirements);
    if (!module.ok()) {
      return module.status();
    }
    loaded_.module = *std::move(module);
    return UploadTables();
  }

  absl::Status Call(std::span<const Argument> arguments) const override {
    return Run(loaded_, queue_->driver(), pool_, arguments);
  }

  const std::shared_ptr<Queue>& queue() const { return queue_; }

 private:
  absl::Status UploadTables() {
    for (const auto& [name, bytes] : loaded_.plan.tables) {
      const int64_t size = std::ssize(bytes);
      Pool::Block& block = loaded_.tables.emplace_back();
      absl::Status status = pool_.Take(name, {&size, 1}, block);
      if (status.ok() && size > 0) {
        status = queue_->driver().Write({block.get()}, bytes.data(), size);
        status.Update(queue_->driver().Wait());
      }
      if (!status.ok()) {
        return status;
      }
    }
    return absl::OkStatus();
  }

  std::string_view WrittenParameter(size_t position) const override {
    const auto& all = loaded_.signature.parameters;
    return position < all.size() && all[position].is_written()
               ? all[position].name
               : std::string_view();
  }

  std::shared_ptr<Queue> queue_;
  Pool& pool_;
  LoadedPlan loaded_;
};

}  // namespace

struct DeviceTensor::State {
  // Has `start` queue a copy of `count` bytes, and waits for it.
  template <typename Start>
  absl::Status Copy(int64_t count, const Start& start) const {
    if (count != bytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("error: the tensor on the device has ", bytes,
                       " bytes, but the host's side has ", count));
    }
    absl::Status status = bytes > 0 ? start(queue->driver()) : absl::OkStatus();
    status.Update(queue->driver().Wait());
    return status;
  }

  std::shared_ptr<Queue> queue;
  Pool::Block block;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  int64_t bytes = 0;
  DLTensor tensor = {.device = {kDLCPU, 0}};
};

DLTensor* DeviceTensor::get() const { return &state_->tensor; }

absl::Status DeviceTensor::CopyFrom(std::span<const std::byte> host) const {
  return state_->Copy(std::ssize(host), [&](Driver& driver) {
    return driver.Write({get()->data}, host.data(), std::ssize(host));
  });
}

absl::Status DeviceTensor::CopyTo(std::span<std::byte> host) const {
  return state_->Copy(std::ssize(host), [&](Driver& driver) {
    return driver.Read(host.data(), {get()->data}, std::ssize(host));
  });
}

Queue::Queue(std::unique_ptr<Driver> driver, int64_t pool_bytes)
    : driver_(std::move(driver)),
      pool_(std::make_unique<Pool>(*driver_, pool_bytes)) {}

Queue::~Queue() = default;

std::shared_ptr<Queue> Queue::Create(std::unique_ptr<Driver> driver,
                                     int64_t pool_bytes) {
  return std::shared_ptr<Queue>(new Queue(std::move(driver), pool_bytes));
}

absl::StatusOr<std::unique_ptr<Executable>> Queue::Load(
    const Artifact& artifact) {
  if (artifact.format_version() != kArtifactVersion) {
    return LoadArtifact(artifact);  // It words the refusal.
  }
  if (TargetName::Parse(artifact.target()).name != driver_->name()) {
    return absl::InvalidArgumentError(
        absl::StrCat("error: the artifact is for `", artifact.target(),
                     "`, but the queue runs `", driver_->name(), "` code"));
  }
  auto executable =
      std::make_unique<PlanExecutable>(shared_from_this(), *pool_);
  if (absl::Status status = executable->Load(artifact); !status.ok()) {
    return status;
  }
  return executable;
}

absl::StatusOr<DeviceTensor> Queue::NewTensor(DLDataType dtype,
                                              std::span<const int64_t> shape) {
  const std::string text = absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) {
    return absl::InvalidArgumentError("error: an array cannot have the shape " +
                                      text);
  }
  std::vector<int64_t> factors(shape.begin(), shape.end());
  factors.push_back((int64_t{dtype.bits} * dtype.lanes + 7) / 8);
  DeviceTensor result;
  result.state_ = std::make_shared<DeviceTensor::State>();
  DeviceTensor::State& state = *result.state_;
  state.queue = shared_from_this();
  if (absl::Status status = pool_->Take(heddle_type_name(dtype).text + text,
                                        factors, state.block);
      !status.ok()) {
    return status;
  }
  state.shape.assign(shape.begin(), shape.end());
  state.strides = DenseStrides(shape);
  state.bytes = state.block != nullptr ? 1 : 0;
  for (const int64_t factor : factors) {
    state.bytes *= factor;
  }
  state.tensor = {.data = state.block.get(),
                  .device = driver_->device(),
                  .ndim = static_cast<int32_t>(shape.size()),
                  .dtype = dtype,
                  .shape = state.shape.data(),
                  .strides = state.strides.data()};
  return result;
}

void Queue::ReleaseMemory() { pool_->Clear(); }

std::shared_ptr<Queue> QueueOf(const Executable& executable) {
  const auto* planned = dynamic_cast<const PlanExecutable*>(&executable);
  return planned != nullptr ? planned->queue() : nullptr;
}

}  // namespace heddle::plan
