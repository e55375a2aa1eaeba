#include "heddle/backends/cuda/driver.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "heddle/backends/cuda/module.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/plan/block_limits.h"

namespace heddle::cuda {
namespace {

bool IsEmpty(const DLTensor& tensor) {
  return tensor.ndim > 0 && tensor.shape != nullptr &&
         std::count(tensor.shape, tensor.shape + tensor.ndim, 0) > 0;
}

class StreamDriver final : public plan::Driver {
 public:
  StreamDriver(std::string target, PrimaryContext& context, CUstream stream,
               Return when)
      : target_(std::move(target)),
        context_(context),
        gpu_(context.gpu()),
        stream_(stream),
        when_(when) {}

  std::string_view name() const override { return target_; }
  DLDevice device() const override { return {kDLCUDA, gpu_.ordinal}; }
  bool Reaches(DLDeviceType type) const override {
    return type == kDLCUDA || type == kDLCUDAManaged;
  }

  absl::StatusOr<void*> Allocate(int64_t bytes) override {
    CUdeviceptr memory = 0;
    HEDDLE_RETURN_IF_ERROR(HEDDLE_CU_IN(context_, MemAlloc, &memory, bytes));
    return std::bit_cast<void*>(memory);
  }

  void Free(void* memory) override {
    context_.ReleaseWhenIdle([&] {
      return HEDDLE_CU(context_.api(), MemFree, PointerTo({memory}));
    });
  }

  absl::Status Write(plan::Address to, const void* from,
                     int64_t bytes) override {
    return HEDDLE_CU_IN(context_, MemcpyHtoDAsync, PointerTo(to), from, bytes,
                        stream_);
  }

  absl::Status Read(void* to, plan::Address from, int64_t bytes) override {
    return HEDDLE_CU_IN(context_, MemcpyDtoHAsync, to, PointerTo(from), bytes,
                        stream_);
  }

  absl::StatusOr<std::unique_ptr<plan::Module>> Load(
      const plan::Plan& plan,
      std::span<const std::string> requirements) override {
    for (const std::string& needed : requirements) {
      const std::optional<Architecture> parsed = Architecture::Parse(needed);
      if (!parsed || !gpu_.Runs(*parsed)) {
        return absl::FailedPreconditionError(
            absl::StrCat("error: `", plan.name, "` was compiled for ", needed,
                         ", and does not run on ", gpu_.Title(),
                         "\nhelp: compile the kernel for this device"));
      }
    }
    for (const plan::Kernel& kernel : plan.kernels) {
      HEDDLE_RETURN_IF_ERROR(
          plan::CheckFits(kernel, gpu_.limits, gpu_.Title()));
    }
    return LoadModule(plan, context_, stream_);
  }

  absl::Status Wait() override {
    return HEDDLE_CU_IN(context_, StreamSynchronize, stream_);
  }

  absl::Status Conclude() override {
    return when_ == Return::kWhenDone ? Wait() : absl::OkStatus();
  }

  absl::StatusOr<plan::Region> Locate(const DLTensor& tensor,
                                      bool /*is_written*/) override {
    const CUdeviceptr data = PointerTo({tensor.data});
    unsigned type = 0;
    unsigned is_managed = 0;
    int ordinal = 0;
    CUdeviceptr base = 0;
    size_t size = 0;
    std::array keys = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, 5> values = {&type, &is_managed, &ordinal, &base, &size};
    const absl::Status status =
        HEDDLE_CU_IN(context_, PointerGetAttributes, keys.size(), keys.data(),
                     values.data(), data);
    std::string complaint;
    if (!status.ok()) {
      complaint = absl::StrCat("has data that CUDA cannot place: ",
                               absl::StripPrefix(status.message(), "error: "));
    } else if (is_managed == 0 && type != CU_MEMORYTYPE_DEVICE) {
      if (IsEmpty(tensor)) {  // It may point to the end of an allocation.
        return plan::Region();
      }
      complaint = "is marked as on a GPU, but its data is not in one's memory";
    } else if (is_managed == 0 && ordinal != gpu_.ordinal) {
      complaint = absl::StrCat("is on GPU ", ordinal,
                               ", but the kernel runs on GPU ", gpu_.ordinal);
    } else {
      const auto start = static_cast<int64_t>(data - base);
      return plan::Region{.allocation = std::bit_cast<const void*>(base),
                          .start = start,
                          .begin = -start,
                          .end = static_cast<int64_t>(size) - start};
    }
    return absl::InvalidArgumentError(complaint);
  }

 private:
  const std::string target_;
  PrimaryContext& context_;
  const Gpu& gpu_;
  CUstream stream_;
  const Return when_;
};

}  // namespace

std::unique_ptr<plan::Driver> MakeDriver(std::string target,
                                         PrimaryContext& context,
                                         CUstream stream, Return when) {
  return std::make_unique<StreamDriver>(std::move(target), context, stream,
                                        when);
}

}  // namespace heddle::cuda
