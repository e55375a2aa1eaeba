#include "heddle/runtime/plan/pool.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace heddle::plan {
namespace {

constexpr int64_t kMaxBytes = int64_t{1} << 56;
// It bounds the search for a block.
constexpr size_t kMaxIdleBlocks = 256;

}  // namespace

absl::Status Pool::Take(std::string_view name, std::span<const int64_t> factors,
                        Block& block) {
  block.reset();
  if (std::ranges::count(factors, 0) > 0) {
    return absl::OkStatus();
  }
  int64_t bytes = 1;
  for (const int64_t factor : factors) {
    if (factor < 0 || __builtin_mul_overflow(bytes, factor, &bytes) ||
        bytes > kMaxBytes) {
      return NoRoom(name, factors);
    }
  }
  bytes = (bytes + 3) / 4 * 4;
  if (void* memory = Reuse(bytes)) {
    block = Block(memory, {this, bytes});
    return absl::OkStatus();
  }
  absl::StatusOr<void*> memory = driver_.Allocate(bytes);
  if (absl::IsResourceExhausted(memory.status())) {
    Clear();
    // Freed memory is only back once the commands that use it have ended.
    const absl::Status status = driver_.Wait();
    memory = status.ok() ? driver_.Allocate(bytes) : status;
  }
  if (!memory.ok()) {
    return absl::IsResourceExhausted(memory.status()) ? NoRoom(name, factors)
                                                      : memory.status();
  }
  block = Block(*memory, {this, bytes});
  return absl::OkStatus();
}

void Pool::Clear() {
  const std::lock_guard lock(mutex_);
  for (const Idle& block : idle_) {
    driver_.Free(block.memory);
  }
  idle_.clear();
  idle_bytes_ = 0;
}

void* Pool::Reuse(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find(idle_.rbegin(), idle_.rend(), bytes, &Idle::bytes);
  if (found == idle_.rend()) {
    return nullptr;
  }
  void* memory = found->memory;
  idle_.erase(found.base() - 1);
  idle_bytes_ -= bytes;
  return memory;
}

void Pool::Keep(void* memory, int64_t bytes) {
  if (bytes > limit_) {
    driver_.Free(memory);
    return;
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back({memory, bytes});
  idle_bytes_ += bytes;
  while (idle_bytes_ > limit_ || idle_.size() > kMaxIdleBlocks) {
    driver_.Free(idle_.front().memory);
    idle_bytes_ -= idle_.front().bytes;
    idle_.erase(idle_.begin());
  }
}

absl::Status NoRoom(std::string_view name, std::span<const int64_t> factors) {
  std::string product;
  for (const int64_t factor : factors) {
    product += (product.empty() ? "" : " x ") + std::to_string(factor);
  }
  return absl::InvalidArgumentError("error: not enough memory for `" +
                                    std::string(name) + "`, which needs " +
                                    product + " bytes");
}

}  // namespace heddle::plan
