#include "heddle/runtime/host_executable.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <forward_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/fixed_array.h"
#include "absl/status/status.h"

namespace heddle {
namespace {

using Parameter = Signature::Parameter;

std::byte* Data(const DLTensor& tensor) {
  return static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
}

bool IsOnHost(const DLTensor& tensor) {
  const DLDeviceType type = tensor.device.device_type;
  return type == kDLCPU || type == kDLCUDAHost || type == kDLCUDAManaged ||
         type == kDLROCMHost;
}

bool NeedsPacking(const DLTensor& tensor) {
  const uintptr_t address =
      reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
  const int last = tensor.ndim - 1;
  return (address & (tensor.dtype.bits / 8U - 1)) != 0 ||
         (last >= 0 && tensor.strides != nullptr && tensor.strides[last] != 1);
}

template <int64_t Bytes>
void CopyFrom(int dimension, const DLTensor& from, const std::byte* source,
              const DLTensor& to, std::byte* target) {
  if (dimension == from.ndim) {
    std::memcpy(target, source, Bytes);
    return;
  }
  const int64_t extent = from.shape[dimension];
  const int64_t from_stride = heddle_tensor_stride(&from, dimension);
  const int64_t to_stride = heddle_tensor_stride(&to, dimension);
  const bool is_last = dimension + 1 == from.ndim;
  for (int64_t i = 0; i < extent; ++i) {
    const std::byte* source_part = source + i * from_stride * Bytes;
    std::byte* target_part = target + i * to_stride * Bytes;
    if (is_last) {
      std::memcpy(target_part, source_part, Bytes);
    } else {
      CopyFrom<Bytes>(dimension + 1, from, source_part, to, target_part);
    }
  }
}

// Both have the same shape and type.
void Copy(const DLTensor& from, const DLTensor& to) {
  if (std::count(from.shape, from.shape + from.ndim, 0) > 0) {
    return;
  }
  const int bits = from.dtype.bits;
  const auto copy = bits == 8    ? CopyFrom<1>
                    : bits == 16 ? CopyFrom<2>
                    : bits == 32 ? CopyFrom<4>
                                 : CopyFrom<8>;
  copy(0, from, Data(from), to, Data(to));
}

// The dense copies that one call works on.
class PackedTensors {
 public:
  PackedTensors() = default;
  PackedTensors(const PackedTensors&) = delete;
  PackedTensors& operator=(const PackedTensors&) = delete;
  ~PackedTensors() { heddle_free_all(&live_); }

  // Fails the call and returns null if there is no room.
  const DLTensor* Pack(HeddleCall& call, const Parameter& parameter,
                       const DLTensor& original) {
    std::vector<int64_t> factors(original.shape,
                                 original.shape + original.ndim);
    factors.push_back(original.dtype.bits / 8);
    DLTensor dense = original;
    dense.strides = nullptr;
    dense.byte_offset = 0;
    dense.data = heddle_allocate(&call, &live_, parameter.name.c_str(),
                                 factors.data(), std::ssize(factors));
    if (dense.data == nullptr) {
      return nullptr;
    }
    if (parameter.kind != Parameter::Kind::kOutput) {
      Copy(original, dense);
    }
    entries_.push_front({dense, parameter.is_written() ? &original : nullptr});
    return &entries_.front().dense;
  }

  void WriteBack() const {
    for (const Entry& entry : entries_) {
      if (entry.destination != nullptr) {
        Copy(entry.dense, *entry.destination);
      }
    }
  }

 private:
  struct Entry {
    DLTensor dense;
    const DLTensor* destination;
  };

  HeddleAllocations live_ = {};
  std::forward_list<Entry> entries_;
};

class HostExecutable final : public Executable {
 public:
  HostExecutable(Signature signature, HeddleKernel kernel,
                 std::shared_ptr<void> code)
      : signature_(std::move(signature)),
        kernel_(kernel),
        code_(std::move(code)) {}

  absl::Status Call(std::span<const Argument> arguments) const override {
    absl::FixedArray<uint64_t> slots(arguments.size());
    if (absl::Status status =
            signature_.Bind(arguments, {slots.data(), slots.size()});
        !status.ok()) {
      return status;
    }
    HeddleCall call;
    call.failed = 0;
    PackedTensors packed;
    for (size_t i = 0; i < arguments.size(); ++i) {
      DLTensor* const* tensor = std::get_if<DLTensor*>(&arguments[i]);
      if (tensor == nullptr) {
        continue;
      }
      const Parameter& parameter = signature_.parameters[i];
      if (!IsOnHost(**tensor)) {
        return parameter.Error(
            "must be in host memory, but is on a device of DLPack type " +
            std::to_string((*tensor)->device.device_type));
      }
      if (NeedsPacking(**tensor)) {
        const DLTensor* dense = packed.Pack(call, parameter, **tensor);
        if (dense == nullptr) {
          return absl::InvalidArgumentError(call.message);
        }
        slots[i] = reinterpret_cast<uintptr_t>(dense);
      }
    }
    if (kernel_(&call, slots.data()) != 0) {
      return absl::InvalidArgumentError(call.message);
    }
    packed.WriteBack();
    return absl::OkStatus();
  }

 private:
  Signature signature_;
  HeddleKernel kernel_;
  std::shared_ptr<void> code_;
};

}  // namespace

std::unique_ptr<Executable> MakeHostExecutable(Signature signature,
                                               HeddleKernel kernel,
                                               std::shared_ptr<void> code) {
  return std::make_unique<HostExecutable>(std::move(signature), kernel,
                                          std::move(code));
}

}  // namespace heddle
