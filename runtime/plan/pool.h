// Device memory that is kept for reuse, since drivers are slow to allocate.

#ifndef HEDDLE_RUNTIME_PLAN_POOL_H_
#define HEDDLE_RUNTIME_PLAN_POOL_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "heddle/runtime/plan/driver.h"

namespace heddle::plan {

// A block may be given back while commands still use it: whatever its next
// owner queues comes after them. It is reused only at its own size, so that a
// memory checker still sees where each array ends. Thread-safe.
class Pool {
 public:
  struct Return {
    void operator()(void* memory) const { pool->Keep(memory, bytes); }

    Pool* pool;
    int64_t bytes;
  };
  // Null if it has no bytes. It does not outlive the pool.
  using Block = std::unique_ptr<void, Return>;

  // Keeps at most `limit` bytes that are not in use.
  Pool(Driver& driver, int64_t limit) : driver_(driver), limit_(limit) {}
  ~Pool() { Clear(); }

  // Gives `block` as many bytes as the product of `factors`, rounded up to a
  // whole 32-bit word for the sake of narrow atomics. An error names `name`.
  absl::Status Take(std::string_view name, std::span<const int64_t> factors,
                    Block& block);

  // Frees what is not in use.
  void Clear();

 private:
  struct Idle {
    void* memory;
    int64_t bytes;
  };

  void* Reuse(int64_t bytes);
  void Keep(void* memory, int64_t bytes);

  Driver& driver_;
  const int64_t limit_;
  std::mutex mutex_;
  std::vector<Idle> idle_;  // The oldest first.
  int64_t idle_bytes_ = 0;
};

// The error for an array of that many bytes, as the CPU words it.
absl::Status NoRoom(std::string_view name, std::span<const int64_t> factors);

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_POOL_H_
