// The persistent pool behind parallel loops.
//
// A loop's owner publishes it in one of a fixed set of slots and works on it;
// idle workers join in. Nothing takes a lock unless a thread has gone to sleep.
// An owner only ever waits for ranges that are running, so nested loops cannot
// deadlock, and a loop finishes even if no worker comes.

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "heddle/runtime/core/internal.h"

enum {
  kSlots = 64,  // The bits of a mask.
  kStackBytes = 16 << 20,
  // Some tens of microseconds: enough to bridge the gap between two loops.
  kSpins = 2048,
  kOpen = 1 << 30,
};

// A value that threads can wait for: they spin, and then sleep.
typedef struct Watched {
  _Atomic uint64_t value;
  _Atomic uint32_t sleepers;
  pthread_mutex_t mutex;
  pthread_cond_t changed;
} Watched;

#define WATCHED_ZERO \
  {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER}

// Waits for the value to be zero, or not to be. May return early.
static void Await(Watched* watched, bool zero) {
  for (int spin = 0; spin < kSpins; ++spin) {
    if ((watched->value == 0) == zero) {
      return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
  }
  pthread_mutex_lock(&watched->mutex);
  ++watched->sleepers;
  if ((watched->value == 0) != zero) {
    pthread_cond_wait(&watched->changed, &watched->mutex);
  }
  --watched->sleepers;
  pthread_mutex_unlock(&watched->mutex);
}

// Call after changing the value. Wakes at least `count` sleepers.
static void Notify(Watched* watched, int64_t count) {
  const int64_t sleepers = watched->sleepers;
  if (sleepers == 0) {
    return;
  }
  // Whoever saw the old value is asleep once the lock is free.
  pthread_mutex_lock(&watched->mutex);
  pthread_mutex_unlock(&watched->mutex);
  if (count >= sleepers) {
    pthread_cond_broadcast(&watched->changed);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    pthread_cond_signal(&watched->changed);
  }
}

typedef struct Loop {
  HeddleCall* call;
  HeddleTask task;
  const void* closure;
  int64_t begin;
  int64_t count;
} Loop;

static bool HasFailed(HeddleCall* call) {
  return __atomic_load_n(&call->failed, __ATOMIC_RELAXED) != 0;
}

// A HeddleWork.
static void RunRange(void* opaque, int64_t begin, int64_t end) {
  const Loop* loop = opaque;
  if (begin < end && !HasFailed(loop->call)) {
    loop->task(loop->call, loop->closure, loop->begin + begin,
               loop->begin + end);
  }
}

typedef struct Slot {
  _Alignas(64) Loop loop;
  int64_t threads;
  _Atomic int64_t claimed;
  Watched state;  // kOpen, plus the workers that joined.
} Slot;

typedef struct Pool {
  _Alignas(64) Watched offered;         // The slots with ranges left.
  _Alignas(64) _Atomic uint64_t taken;  // The slots with an owner.
  _Atomic bool started;
  Slot slots[kSlots];
} Pool;

#define IDLE_POOL                                  \
  {                                                \
    .offered = WATCHED_ZERO, .slots = {            \
      [0 ... kSlots - 1] = {.state = WATCHED_ZERO} \
    }                                              \
  }

static Pool pool = IDLE_POOL;

static struct {
  HeddleThreadPool run;
  void* context;
} foreign;

// Runs ranges until none is left, and then takes the slot off offer. They
// shrink toward the end, so that there are few claims and yet the threads
// finish together.
static void Work(int index) {
  Slot* slot = &pool.slots[index];
  Loop* loop = &slot->loop;
  const int64_t least = Max(1, loop->count / (32 * slot->threads));
  int64_t first = atomic_load_explicit(&slot->claimed, memory_order_relaxed);
  while (first < loop->count && !HasFailed(loop->call)) {
    const int64_t left = loop->count - first;
    const int64_t size = Min(left, Max(least, left / (4 * slot->threads)));
    if (atomic_compare_exchange_weak_explicit(
            &slot->claimed, &first, first + size, memory_order_relaxed,
            memory_order_relaxed)) {
      RunRange(loop, first, first + size);
      first = atomic_load_explicit(&slot->claimed, memory_order_relaxed);
    }
  }
  const uint64_t bit = (uint64_t)1 << index;
  if ((pool.offered.value & bit) != 0) {
    pool.offered.value &= ~bit;
  }
}

// On success, the loop stays until the matching decrement of `state`.
static bool Join(Slot* slot) {
  uint64_t seen =
      atomic_load_explicit(&slot->state.value, memory_order_relaxed);
  while ((seen & kOpen) != 0) {
    if (atomic_compare_exchange_weak(&slot->state.value, &seen, seen + 1)) {
      return true;
    }
  }
  return false;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the C library's own.
extern char __dso_handle __attribute__((visibility("hidden")));
HEDDLE_WEAK int __cxa_thread_atexit_impl(void (*)(void*), void*, void*);
// NOLINTEND(bugprone-reserved-identifier)

static void DoNothing(void* unused) { (void)unused; }

// Workers never end, so `dlclose` must leave their code. glibc keeps a library
// while a thread has a destructor in it; this needs no -ldl.
static void StayLoaded(void) {
  if (__cxa_thread_atexit_impl != NULL) {
    __cxa_thread_atexit_impl(DoNothing, NULL, &__dso_handle);
  }
}

static void* Serve(void* unused) {
  StayLoaded();
  while (true) {
    Await(&pool.offered, false);
    // The lowest slot tends to hold the outermost loop, with the most work.
    const int index = __builtin_ffsll((long long)pool.offered.value) - 1;
    if (index >= 0 && Join(&pool.slots[index])) {
      Work(index);
      if (--pool.slots[index].state.value == 0) {
        Notify(&pool.slots[index].state, 1);
      }
    }
  }
  return unused;
}

// A forked child has no workers, so it starts afresh.
static void Reset(void) { pool = (Pool)IDLE_POOL; }
static void ResetAfterFork(void) { pthread_atfork(NULL, NULL, Reset); }

static void StartWorkers(int64_t count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, ResetAfterFork);
  StayLoaded();  // Until the workers are under way.

  // Workers inherit this mask, which leaves signals to the program's threads.
  static const int kOwnSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
  sigset_t blocked;
  sigset_t original;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof kOwnSignals / sizeof kOwnSignals[0]; ++i) {
    sigdelset(&blocked, kOwnSignals[i]);
  }
  pthread_sigmask(SIG_SETMASK, &blocked, &original);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  for (int64_t i = 0; i < count; ++i) {
    pthread_t thread;
    if (pthread_create(&thread, &attributes, Serve, NULL) != 0) {
      break;  // Fewer workers only make loops slower.
    }
  }
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &original, NULL);
}

// Returns -1 if every slot is taken.
static int TakeSlot(void) {
  uint64_t seen = atomic_load_explicit(&pool.taken, memory_order_relaxed);
  while (~seen != 0) {
    const int index = __builtin_ctzll(~seen);
    if (atomic_compare_exchange_weak(&pool.taken, &seen,
                                     seen | (uint64_t)1 << index)) {
      return index;
    }
  }
  return -1;
}

static void RunOnOwnPool(Loop* loop) {
  const int64_t threads = heddle_thread_count();
  const int index = threads == 1 ? -1 : TakeSlot();
  if (index < 0) {
    RunRange(loop, 0, loop->count);
    return;
  }
  if (!atomic_load_explicit(&pool.started, memory_order_relaxed) &&
      !atomic_exchange(&pool.started, true)) {
    StartWorkers(threads - 1);
  }
  const uint64_t bit = (uint64_t)1 << index;
  Slot* slot = &pool.slots[index];
  slot->loop = *loop;
  slot->threads = threads;
  atomic_store_explicit(&slot->claimed, 0, memory_order_relaxed);
  atomic_store_explicit(&slot->state.value, kOpen, memory_order_release);
  pool.offered.value |= bit;
  Notify(&pool.offered, loop->count - 1);

  Work(index);
  slot->state.value -= kOpen;
  while (slot->state.value != 0) {
    Await(&slot->state, true);
  }
  pool.taken &= ~bit;
}

HEDDLE_WEAK int32_t heddle_parallel_for(HeddleCall* call, HeddleTask task,
                                        const void* closure, int64_t begin,
                                        int64_t end) {
  if (begin < end && !HasFailed(call)) {
    Loop loop = {call, task, closure, begin, 0};
    if (__builtin_sub_overflow(end, begin, &loop.count) || loop.count == 1) {
      task(call, closure, begin, end);
    } else if (foreign.run != NULL) {
      foreign.run(foreign.context, loop.count, RunRange, &loop);
    } else {
      RunOnOwnPool(&loop);
    }
  }
  return HasFailed(call) ? 1 : 0;
}

HEDDLE_WEAK void heddle_set_thread_pool(HeddleThreadPool run, void* context) {
  foreign.run = run;
  foreign.context = context;
}
