// The allocations of a machine.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_GLOBAL_MEMORY_H_
#define HEDDLE_BACKENDS_CUDA_SIM_GLOBAL_MEMORY_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

namespace heddle::cuda::sim {

// What memory and registers hold before they are written.
inline constexpr std::byte kRubbish{0xCD};

class GlobalMemory {
 public:
  struct Allocation {
    uint64_t address = 0;
    std::span<std::byte> bytes;
  };

  explicit GlobalMemory(size_t capacity) : capacity_(capacity) {}

  // To be held around every other call, and while using the bytes.
  std::mutex& mutex() { return mutex_; }

  size_t used() const { return used_; }

  // Zero if there is no room.
  uint64_t Allocate(size_t size, size_t alignment = 1) {
    if (size > capacity_ - used_) {
      return 0;
    }
    const uint64_t address = next_ + std::max<size_t>(alignment, 256);
    next_ += (size / kGap + 2) * kGap;
    allocations_.try_emplace(address, size, kRubbish);
    used_ += size;
    return address;
  }

  bool Free(uint64_t address) {
    const auto node = allocations_.extract(address);
    used_ -= node ? node.mapped().size() : 0;
    return !node.empty();
  }

  // The allocation that is closest, if any is near. It may not hold the byte.
  Allocation Near(uint64_t address) {
    auto found = allocations_.upper_bound(address + kGap / 2);
    if (found == allocations_.begin()) {
      return {};
    }
    --found;
    if (address >= found->first + found->second.size() + kGap / 2) {
      return {};
    }
    return {found->first, found->second};
  }

  // Null unless one allocation holds the range.
  std::byte* Find(uint64_t address, size_t size) {
    const Allocation near = Near(address);
    const uint64_t offset = address - near.address;
    return offset < near.bytes.size() && size <= near.bytes.size() - offset
               ? &near.bytes[offset]
               : nullptr;
  }

 private:
  // Allocations are so far apart that no 32-bit index reaches another.
  static constexpr uint64_t kGap = uint64_t{1} << 35;

  std::mutex mutex_;
  size_t capacity_;
  size_t used_ = 0;
  uint64_t next_ = uint64_t{1} << 56;
  std::map<uint64_t, std::vector<std::byte>> allocations_;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_GLOBAL_MEMORY_H_
