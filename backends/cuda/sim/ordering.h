// Which accesses to memory happen before which, whatever order threads run in.
//
// An agent is a thread of the running block, or something asynchronous that
// works for it. Time is logical, and passes when agents synchronize. A barrier
// of the whole block moves one number, `floor`; all else takes vector clocks.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_ORDERING_H_
#define HEDDLE_BACKENDS_CUDA_SIM_ORDERING_H_

#include <cstdint>
#include <limits>
#include <vector>

#include "heddle/backends/cuda/sim/lanes.h"

namespace heddle::cuda::sim {

// An access.
struct alignas(8) Event {
  // The time of a write that its thread has yet to wait for.
  static constexpr uint32_t kPending = std::numeric_limits<uint32_t>::max();
  static constexpr int kMaxAgents = 1 << 12;

  uint32_t time = 0;  // Zero for no event.
  uint32_t agent : 12 = 0;
  uint32_t is_write : 1 = 0;
  uint32_t line : 19 = 0;
};

// For each agent, the time before which its events are known.
class Clock {
 public:
  bool Sees(Event event) const {
    return event.agent < entries_.size() &&
           event.time < entries_[event.agent].seen;
  }
  // Whether a `fence.proxy.async` is known to have followed it.
  bool SeesFenced(Event event) const {
    return event.agent < entries_.size() &&
           event.time < entries_[event.agent].fenced;
  }

  void Learn(int agent, uint32_t time);
  void Join(const Clock& other);
  void Meet(const Clock& other);
  void Fence();

 private:
  friend class Ordering;

  struct Entry {
    uint32_t seen = 0;
    uint32_t fenced = 0;
  };
  std::vector<Entry> entries_;
};

class Ordering {
 public:
  explicit Ordering(int threads)
      : threads_(threads), views_((threads + kLanes - 1) / kLanes) {}

  // Nothing of one block is ordered with anything of another.
  void StartBlock();
  uint32_t block_start() const { return block_start_; }

  uint32_t now() const { return now_; }
  // Returns a time after all events so far.
  uint32_t Tick() { return ++now_; }

  bool IsThread(Event event) const { return event.agent < threads_; }
  // Nothing but a wait for it orders such an agent's events.
  int NewAgent() { return agents_++; }
  int agents() const { return agents_; }

  // What is before whatever threads do now. It keeps copies of what a loop over
  // lanes would otherwise load again after each store.
  class Past {
   public:
    explicit Past(const Ordering& ordering)
        : ordering_(ordering),
          start_(ordering.block_start_),
          length_(ordering.floor_ - start_),
          threads_(ordering.threads_),
          has_clocks_(ordering.has_clocks_) {}

    bool Has(Event event, int thread) const {
      if (event.time - start_ < length_ && event.agent < threads_) {
        return true;
      }
      if (event.time < start_) {
        return false;
      }
      return event.agent == thread
                 ? event.time != Event::kPending
                 : has_clocks_ && ordering_.PrecedesByClock(event, thread);
    }

   private:
    const Ordering& ordering_;
    uint32_t start_;
    uint32_t length_;
    int threads_;
    bool has_clocks_;
  };

  bool Precedes(Event event, int thread) const {
    return Past(*this).Has(event, thread);
  }
  // Whether a warp's lanes differ only in knowing their own events.
  bool KnowTheSame(int warp) const { return views_[warp].size() <= 1; }

  // What every one of these lanes knows.
  Clock Knowledge(int warp, uint32_t lanes);

  // Adds to the clock what these lanes know, and what they have done.
  void Release(int warp, uint32_t lanes, Clock& clock);
  void Acquire(int warp, uint32_t lanes, const Clock& clock);
  void Learn(int warp, uint32_t lanes, int agent, uint32_t time);
  void SyncWarp(int warp, uint32_t lanes);
  void SyncBlock();
  void FenceProxy(int warp, uint32_t lanes);

  // Whether any thread has learned of it.
  bool IsSeen(Event event) const;

 private:
  // What some lanes know beyond `floor_` and `common_`.
  struct View {
    uint32_t lanes = 0;
    Clock clock;
  };

  bool PrecedesByClock(Event event, int thread) const;
  // Splits the warp's views so that each is within the lanes or outside them.
  std::vector<View>& Isolate(int warp, uint32_t lanes);
  void AddShared(Clock& clock) const;
  void AddOwn(int warp, uint32_t lanes, Clock& clock);

  int threads_;
  int agents_ = 0;
  uint32_t now_ = 0;
  uint32_t block_start_ = 0;
  uint32_t floor_ = 0;
  bool has_clocks_ = false;
  Clock common_;
  std::vector<std::vector<View>> views_;  // By warp.
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_ORDERING_H_
