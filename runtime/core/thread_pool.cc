// The persistent pool behind parallel loops.
//
// A loop's owner publishes it in one of a fixed set of slots and works on it;
// idle workers join in. Nothing takes a lock unless a thread has gone to sleep.
// An owner only ever waits for ranges that are running, so nested loops cannot
// deadlock, and a loop finishes even if no worker comes.

#include <pthread.h>
#include <signal.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>

#include "heddle/runtime/core/core.h"

namespace {

constexpr int kSlots = 64;  // The bits of a mask.
constexpr size_t kStackBytes = size_t{16} << 20;
// Some tens of microseconds: enough to bridge the gap between two loops.
constexpr int kSpins = 2048;

// Lets threads wait for a condition on atomics: they spin, and then sleep.
class Event {
 public:
  template <typename Condition>
  void Await(Condition holds) {
    for (int spin = 0; spin < kSpins; ++spin) {
      if (holds()) {
        return;
      }
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("isb");
#endif
    }
    pthread_mutex_lock(&mutex_);
    ++sleepers_;
    if (!holds()) {
      pthread_cond_wait(&changed_, &mutex_);
    }
    --sleepers_;
    pthread_mutex_unlock(&mutex_);
  }

  // Call after making the condition hold. Wakes at least `count` sleepers.
  void Notify(uint64_t count) {
    const uint64_t sleepers = sleepers_;
    if (sleepers == 0) {
      return;
    }
    // Whoever saw the condition fail is asleep once the lock is free.
    pthread_mutex_lock(&mutex_);
    pthread_mutex_unlock(&mutex_);
    if (count >= sleepers) {
      pthread_cond_broadcast(&changed_);
      return;
    }
    for (uint64_t i = 0; i < count; ++i) {
      pthread_cond_signal(&changed_);
    }
  }

 private:
  std::atomic<uint32_t> sleepers_ = 0;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed_ = PTHREAD_COND_INITIALIZER;
};

struct Loop {
  HeddleCall* call = nullptr;
  HeddleTask task = nullptr;
  const void* closure = nullptr;
  uint64_t begin = 0;
  uint64_t count = 0;
  uint64_t threads = 0;
};

bool HasFailed(HeddleCall* call) {
  return __atomic_load_n(&call->failed, __ATOMIC_RELAXED) != 0;
}

struct alignas(64) Slot {
  static constexpr uint32_t kOpen = 1U << 31;

  // Runs ranges until none is left. They shrink toward the end, so that there
  // are few claims and yet the threads finish together.
  void Work() {
    const uint64_t least =
        std::max<uint64_t>(1, loop.count / (32 * loop.threads));
    uint64_t first = claimed.load(std::memory_order_relaxed);
    while (first < loop.count && !HasFailed(loop.call)) {
      const uint64_t left = loop.count - first;
      const uint64_t size =
          std::min(left, std::max(least, left / (4 * loop.threads)));
      if (claimed.compare_exchange_weak(first, first + size,
                                        std::memory_order_relaxed)) {
        loop.task(loop.call, loop.closure,
                  static_cast<int64_t>(loop.begin + first),
                  static_cast<int64_t>(loop.begin + first + size));
        first = claimed.load(std::memory_order_relaxed);
      }
    }
  }

  // On success, the loop stays until the matching decrement of `state`.
  bool Join() {
    uint32_t seen = state.load(std::memory_order_relaxed);
    while ((seen & kOpen) != 0) {
      if (state.compare_exchange_weak(seen, seen + 1)) {
        return true;
      }
    }
    return false;
  }

  Loop loop;
  std::atomic<uint64_t> claimed = 0;
  std::atomic<uint32_t> state = 0;  // kOpen, plus the workers that joined.
  Event drained;
};

class Pool {
 public:
  // Returns false, having done nothing, if every slot is taken.
  bool Run(const Loop& loop) {
    if (!started_.load(std::memory_order_relaxed) && !started_.exchange(true)) {
      StartWorkers(loop.threads - 1);
    }
    const int index = TakeSlot();
    if (index == kSlots) {
      return false;
    }
    const uint64_t bit = uint64_t{1} << index;
    Slot& slot = slots_[index];
    slot.loop = loop;
    slot.claimed.store(0, std::memory_order_relaxed);
    slot.state.store(Slot::kOpen, std::memory_order_release);
    offered_ |= bit;
    work_offered_.Notify(loop.count - 1);

    slot.Work();
    Withdraw(bit);
    slot.state &= ~Slot::kOpen;
    while (slot.state != 0) {
      slot.drained.Await([&] { return slot.state == 0; });
    }
    taken_ &= ~bit;
    return true;
  }

 private:
  int TakeSlot() {
    uint64_t seen = taken_.load(std::memory_order_relaxed);
    int index = std::countr_one(seen);
    while (index < kSlots &&
           !taken_.compare_exchange_weak(seen, seen | uint64_t{1} << index)) {
      index = std::countr_one(seen);
    }
    return index;
  }

  void Withdraw(uint64_t bit) {
    if ((offered_ & bit) != 0) {
      offered_ &= ~bit;
    }
  }

  [[noreturn]] void Serve() {
    while (true) {
      work_offered_.Await([&] { return offered_ != 0; });
      // The lowest slot tends to hold the outermost loop, with the most work.
      const int index = std::countr_zero(offered_.load());
      if (index == kSlots || !slots_[index].Join()) {
        continue;
      }
      Slot& slot = slots_[index];
      slot.Work();
      Withdraw(uint64_t{1} << index);
      if (--slot.state == 0) {
        slot.drained.Notify(1);
      }
    }
  }

  void StartWorkers(uint64_t count);

  alignas(64) std::atomic<uint64_t> offered_ = 0;  // Slots with ranges left.
  alignas(64) std::atomic<uint64_t> taken_ = 0;    // Slots with an owner.
  std::atomic<bool> started_ = false;
  Event work_offered_;
  Slot slots_[kSlots];
};

constinit Pool pool;

void Pool::StartWorkers(uint64_t count) {
  // A forked child has no workers, so it starts afresh.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_atfork(nullptr, nullptr, [] { new (&pool) Pool; });
  });

  // Workers inherit this mask, which leaves signals to the program's threads.
  sigset_t blocked;
  sigset_t original;
  sigfillset(&blocked);
  for (int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) {
    sigdelset(&blocked, own);
  }
  pthread_sigmask(SIG_SETMASK, &blocked, &original);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  for (uint64_t i = 0; i < count; ++i) {
    pthread_t thread;
    if (pthread_create(
            &thread, &attributes, [](void*) -> void* { pool.Serve(); },
            nullptr) != 0) {
      break;  // Fewer workers only make loops slower.
    }
  }
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
}

}  // namespace

[[gnu::weak]] int32_t heddle_parallel_for(HeddleCall* call, HeddleTask task,
                                          const void* closure, int64_t begin,
                                          int64_t end) {
  if (begin < end && !HasFailed(call)) {
    const Loop loop = {
        .call = call,
        .task = task,
        .closure = closure,
        .begin = static_cast<uint64_t>(begin),
        .count = static_cast<uint64_t>(end) - static_cast<uint64_t>(begin),
        .threads = static_cast<uint64_t>(heddle_thread_count())};
    if (loop.count == 1 || loop.threads == 1 || !pool.Run(loop)) {
      task(call, closure, begin, end);
    }
  }
  return HasFailed(call) ? 1 : 0;
}
