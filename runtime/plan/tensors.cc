#include "heddle/runtime/plan/tensors.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace heddle::plan {
namespace {

using Kind = Signature::Parameter::Kind;

// Null if there is no room.
std::unique_ptr<std::byte[]> NewBytes(int64_t count) {
  return std::unique_ptr<std::byte[]>(new (std::nothrow) std::byte[count]);
}

Address StartOf(const DLTensor& tensor, const Span& span) {
  return {tensor.data, static_cast<int64_t>(tensor.byte_offset - span.below)};
}

}  // namespace

absl::Status Tensors::Bind(std::span<const HeddleParameter> described,
                           std::span<const uint64_t> slots) {
  // Overlap is judged by address, and a device's memory may have none. So each
  // of its allocations gets a range of made-up ones, which no host uses.
  constexpr uint64_t kMadeUp = uint64_t{1} << 63;
  const uint64_t range = kMadeUp / std::bit_ceil(entries_.size() + 1);
  absl::FixedArray<uint64_t, 8> views(slots.begin(), slots.end());
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (described[i].kind == HEDDLE_SCALAR || slots[i] == 0) {
      continue;
    }
    Entry& entry = entries_[i];
    entry.given = std::bit_cast<const DLTensor*>(slots[i]);
    entry.view = *entry.given;
    views[i] = std::bit_cast<uint64_t>(&entry.view);
    if (absl::Status status = Locate(i); !status.ok()) {
      return status;
    }
    if (entry.region.allocation != nullptr) {
      size_t first = 0;
      while (entries_[first].region.allocation != entry.region.allocation) {
        ++first;
      }
      entry.view.data =
          std::bit_cast<void*>(kMadeUp + first * range + entry.region.start);
    }
  }
  HeddleCall call;
  call.failed = HEDDLE_OK;
  heddle_check(&call, described.data(), std::ssize(described), views.data());
  absl::Status status = StatusOf(call);
  for (size_t i = 0; i < entries_.size() && status.ok(); ++i) {
    if (entries_[i].given != nullptr) {
      status = Place(i);
    }
  }
  return status;
}

absl::Status Tensors::Locate(size_t parameter) {
  const Signature::Parameter& declared = signature_.parameters[parameter];
  Entry& entry = entries_[parameter];
  const DLDeviceType type = entry.given->device.device_type;
  const DLDeviceType own = driver_.device().device_type;
  entry.is_on_device = driver_.Reaches(type);
  if (!entry.is_on_device && !heddle_is_on_host(type)) {
    return declared.Error(
        "must be in host memory or on a device of DLPack type " +
        std::to_string(own) + ", but is on a device of DLPack type " +
        std::to_string(type));
  }
  if (entry.is_on_device && entry.given->data != nullptr) {
    const absl::StatusOr<Region> region =
        driver_.Locate(*entry.given, declared.is_written());
    if (!region.ok()) {
      return declared.Error(std::string(region.status().message()));
    }
    entry.region = *region;
  }
  return absl::OkStatus();
}

absl::Status Tensors::Place(size_t parameter) {
  Entry& entry = entries_[parameter];
  const DLTensor& tensor = *entry.given;
  const Span span = entry.span = SpanOf(tensor);
  if (span.bytes == 0) {
    return absl::OkStatus();
  }
  const int last = tensor.ndim - 1;
  bool keeps_strides = last < 0 || tensor.shape[last] == 1 ||
                       heddle_tensor_stride(&tensor, last) == 1;
  if (entry.is_on_device) {
    const auto& [allocation, origin, begin, end] = entry.region;
    const int64_t start = StartOf(tensor, span).offset;
    if (start < begin || start > end - span.bytes) {
      return signature_.parameters[parameter].Error(
          "spans " + std::to_string(span.bytes) + " bytes from offset " +
          std::to_string(start - begin) + ", but its buffer has only " +
          std::to_string(end - begin));
    }
    keeps_strides &= (origin + start) % (tensor.dtype.bits / 8) == 0;
  } else {
    // A written tensor does not overlap itself, so then it has no gaps either.
    keeps_strides &= span.bytes <= DenseBytes(tensor);
    entry.route = Route::kWhole;
  }
  if (!keeps_strides) {
    entry.route = Route::kPacked;
    entry.view.strides = nullptr;
  }
  return absl::OkStatus();
}

absl::StatusOr<Address> Tensors::AddressOf(size_t parameter) {
  const Entry& entry = entries_[parameter];
  if (entry.route == Route::kInPlace) {
    return entry.span.bytes > 0 ? StartOf(*entry.given, {}) : Address();
  }
  const bool is_whole = entry.route == Route::kWhole;
  if (entry.copy == nullptr) {
    absl::Status status =
        is_whole ? CopyWhole(parameter) : CopyPacked(parameter);
    if (!status.ok()) {
      return status;
    }
  }
  return Address{entry.copy.get(), is_whole ? entry.span.below : 0};
}

std::byte* Tensors::StartOnHost(const Entry& entry) {
  return entry.is_on_device ? entry.mirror.get()
                            : static_cast<std::byte*>(entry.given->data) +
                                  entry.given->byte_offset - entry.span.below;
}

absl::Status Tensors::CopyWhole(size_t parameter) {
  const Signature::Parameter& declared = signature_.parameters[parameter];
  Entry& entry = entries_[parameter];
  absl::Status status =
      pool_.Take(declared.name, {&entry.span.bytes, 1}, entry.copy);
  if (!status.ok() || declared.kind == Kind::kOutput) {
    return status;
  }
  return driver_.Write({entry.copy.get()}, StartOnHost(entry),
                       entry.span.bytes);
}

absl::Status Tensors::CopyPacked(size_t parameter) {
  const Signature::Parameter& declared = signature_.parameters[parameter];
  Entry& entry = entries_[parameter];
  const DLTensor& tensor = *entry.given;
  absl::InlinedVector<int64_t, 8> factors(tensor.shape,
                                          tensor.shape + tensor.ndim);
  factors.push_back(tensor.dtype.bits / 8);
  absl::Status status = pool_.Take(declared.name, factors, entry.copy);
  if (!status.ok()) {
    return status;
  }
  entry.packed = NewBytes(DenseBytes(tensor));
  if (entry.packed == nullptr) {
    return NoRoom(declared.name, factors);
  }
  // An output needs a mirror too, for what lies between its elements.
  if (entry.is_on_device) {
    entry.mirror = NewBytes(entry.span.bytes);
    if (entry.mirror == nullptr) {
      return NoRoom(declared.name, {&entry.span.bytes, 1});
    }
    status = driver_.Read(entry.mirror.get(), StartOf(tensor, entry.span),
                          entry.span.bytes);
    status.Update(driver_.Wait());
  }
  if (!status.ok() || declared.kind == Kind::kOutput) {
    return status;
  }
  Pack(tensor, StartOnHost(entry) + entry.span.below, entry.packed.get());
  return driver_.Write({entry.copy.get()}, entry.packed.get(),
                       DenseBytes(tensor));
}

absl::Status Tensors::Finish() {
  if (std::ranges::all_of(
          entries_, [](const Entry& entry) { return entry.copy == nullptr; })) {
    return driver_.Conclude();
  }
  const auto comes_back = [&](size_t i) {
    return entries_[i].copy != nullptr && signature_.parameters[i].is_written();
  };
  absl::Status status;
  for (size_t i = 0; i < entries_.size() && status.ok(); ++i) {
    if (const Entry& entry = entries_[i]; comes_back(i)) {
      status = driver_.Read(entry.route == Route::kPacked ? entry.packed.get()
                                                          : StartOnHost(entry),
                            {entry.copy.get()}, DenseBytes(*entry.given));
    }
  }
  status.Update(driver_.Wait());
  for (size_t i = 0; i < entries_.size() && status.ok(); ++i) {
    const Entry& entry = entries_[i];
    if (!comes_back(i) || entry.route != Route::kPacked) {
      continue;
    }
    Unpack(*entry.given, StartOnHost(entry) + entry.span.below,
           entry.packed.get());
    if (entry.is_on_device) {
      status = driver_.Write(StartOf(*entry.given, entry.span),
                             entry.mirror.get(), entry.span.bytes);
      status.Update(driver_.Wait());
    }
  }
  return status;
}

}  // namespace heddle::plan
