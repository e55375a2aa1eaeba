// The tensors of one call, and their way to the device and back.

#ifndef HEDDLE_RUNTIME_PLAN_TENSORS_H_
#define HEDDLE_RUNTIME_PLAN_TENSORS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/container/fixed_array.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"
#include "heddle/runtime/core/core.h"
#include "heddle/runtime/plan/driver.h"
#include "heddle/runtime/plan/pool.h"
#include "heddle/runtime/plan/strides.h"
#include "heddle/runtime/signature.h"

namespace heddle::plan {

// A tensor moves to the device when a kernel first needs it, so a call that is
// refused for its sizes has moved nothing.
//
// The driver must have been waited for when this is destroyed.
class Tensors {
 public:
  Tensors(const Signature& signature, Driver& driver, Pool& pool)
      : signature_(signature),
        driver_(driver),
        pool_(pool),
        entries_(signature.parameters.size()) {}

  // Makes the checks that every device makes. `slots` are as Signature::Fill
  // left them, and `described` are the signature's CoreParameters.
  absl::Status Bind(std::span<const HeddleParameter> described,
                    std::span<const uint64_t> slots);

  // As kernels see it, but for its data.
  const DLTensor& view(size_t parameter) const {
    return entries_[parameter].view;
  }

  // Of the first element.
  absl::StatusOr<Address> AddressOf(size_t parameter);

  // Waits until the written tensors have their values, or, if none was copied,
  // for as long as Driver::Conclude does.
  absl::Status Finish();

 private:
  enum class Route : uint8_t {
    kInPlace,  // It is on the device and as kernels want it, or it is empty.
    kWhole,    // The bytes that it spans are copied, and it keeps its strides.
    kPacked,   // Kernels see a dense copy, which the host makes.
  };

  struct Entry {
    const DLTensor* given = nullptr;
    DLTensor view = {.device = {kDLCPU, 0}};
    bool is_on_device = false;
    Region region;
    Span span;
    Route route = Route::kInPlace;
    Pool::Block copy;
    std::unique_ptr<std::byte[]> packed;
    // The host's copy of all that a packed tensor on the device spans.
    std::unique_ptr<std::byte[]> mirror;
  };

  absl::Status Locate(size_t parameter);
  absl::Status Place(size_t parameter);
  absl::Status CopyWhole(size_t parameter);
  absl::Status CopyPacked(size_t parameter);
  // Of the tensor's span, or of its mirror.
  static std::byte* StartOnHost(const Entry& entry);

  const Signature& signature_;
  Driver& driver_;
  Pool& pool_;
  absl::FixedArray<Entry, 8> entries_;
};

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_TENSORS_H_
