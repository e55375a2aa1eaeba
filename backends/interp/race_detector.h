// Finds two iterations of a parallel loop that touch one element, as they run
// one after the other.

#ifndef HEDDLE_BACKENDS_INTERP_RACE_DETECTOR_H_
#define HEDDLE_BACKENDS_INTERP_RACE_DETECTOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/expr.h"

namespace heddle::interp {

enum class Touch : uint8_t { kLoad, kStore, kAtomic };

class RaceDetector {
 public:
  // For each Touch, the time of the one access to an element that matters most.
  using History = absl::flat_hash_map<const std::byte*, std::array<int64_t, 3>>;

  void EnterLoop(Expr var) { loops_.push_back({var, now_ + 1, now_ + 1}); }
  void StartIteration() { loops_.back().iteration_start = ++now_; }
  void LeaveLoop() { loops_.pop_back(); }

  // Records an access in the history of its allocation. If it races, gives the
  // variable of the loop in which it does.
  Expr Record(History& history, const std::byte* address, Touch touch) const;

 private:
  struct Loop {
    Expr var;
    int64_t start;
    int64_t iteration_start;
  };

  // The running loop that was in an earlier iteration at `time`, if any.
  Expr LoopSince(int64_t time) const;

  std::vector<Loop> loops_;
  int64_t now_ = 0;
};

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_RACE_DETECTOR_H_
