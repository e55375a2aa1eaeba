// The latest results of slow work, such as a driver's compilations.

#ifndef HEDDLE_RUNTIME_PLAN_RECENT_H_
#define HEDDLE_RUNTIME_PLAN_RECENT_H_

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <list>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"

namespace heddle::plan {

// Keeps the 64 values that were last used. Thread-safe.
template <typename Value>
class Recent {
 public:
  // `make` gives an absl::StatusOr<Value>. Two threads may both call it for one
  // key.
  template <typename Make>
  absl::StatusOr<Value> Get(const std::string& key, const Make& make) {
    std::list<Entry> dropped;  // Destroyed without the lock.
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return found->value;
    }
    lock.unlock();
    absl::StatusOr<Value> made = make();
    if (made.ok()) {
      lock.lock();
      entries_.push_front({key, *made});
      if (entries_.size() > kCapacity) {
        dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
      }
    }
    return made;
  }

 private:
  static constexpr size_t kCapacity = 64;

  struct Entry {
    std::string key;
    Value value;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  // The most recently used first.
};

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_RECENT_H_
