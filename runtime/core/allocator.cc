// Heap buffers. Freed blocks are kept for reuse, so that a repeated call finds
// its pages mapped. Small blocks stay with their thread, which needs no lock;
// large ones, whose use dwarfs a lock, are shared.

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "heddle/runtime/core/core.h"
#include "heddle/runtime/core/failure_writer.h"

// The header in front of the data. It is on a list of live blocks or in a
// cache.
struct alignas(64) HeddleBlock {
  HeddleBlock* older;
  HeddleBlock* newer;
  size_t size_class;
};

namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr int64_t kMaxBytes = int64_t{1} << 48;

// Sizes go 256, 320, 384, 448, 512, 640, ...: at most a quarter is wasted.
constexpr size_t ClassBytes(size_t size_class) {
  return (4 + size_class % 4) << (size_class / 4 + 6);
}

constexpr size_t ClassOf(size_t bytes) {
  if (bytes <= ClassBytes(0)) {
    return 0;
  }
  const size_t shift = static_cast<size_t>(std::bit_width(bytes - 1)) - 3;
  return 4 * (shift - 6) + ((bytes - 1) >> shift) - 3;
}

constexpr size_t kSmallClasses = ClassOf(kMiB) + 1;
constexpr size_t kClasses = ClassOf(kMaxBytes) + 1;
constexpr size_t kThreadCacheLimit = 16 * kMiB;

template <size_t Classes>
class Cache {
 public:
  HeddleBlock* Take(size_t size_class) {
    HeddleBlock* block = newest_[size_class];
    if (block != nullptr) {
      newest_[size_class] = block->older;
      bytes_ -= ClassBytes(size_class);
    }
    return block;
  }

  // A full cache starts over, so sizes that are no longer used do not stay.
  void Put(HeddleBlock* block, size_t limit) {
    const size_t bytes = ClassBytes(block->size_class);
    if (bytes > limit) {
      std::free(block);
      return;
    }
    if (bytes_ + bytes > limit) {
      Clear();
    }
    block->older = newest_[block->size_class];
    newest_[block->size_class] = block;
    bytes_ += bytes;
  }

  void Clear() {
    for (size_t size_class = 0; size_class < Classes; ++size_class) {
      while (HeddleBlock* block = Take(size_class)) {
        std::free(block);
      }
    }
  }

 private:
  HeddleBlock* newest_[Classes] = {};
  size_t bytes_ = 0;
};

constinit thread_local Cache<kSmallClasses> thread_cache;
constinit thread_local bool thread_is_set_up = false;

constinit Cache<kClasses> shared_cache;
pthread_mutex_t shared_mutex = PTHREAD_MUTEX_INITIALIZER;
size_t shared_limit = 0;

void LockShared() { pthread_mutex_lock(&shared_mutex); }
void UnlockShared() { pthread_mutex_unlock(&shared_mutex); }

void SetUpThread() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static pthread_key_t at_exit;
  pthread_once(&once, [] {
    pthread_key_create(&at_exit, [](void*) {
      thread_cache.Clear();
      thread_is_set_up = false;
    });
    pthread_atfork(LockShared, UnlockShared, UnlockShared);
    const auto memory =
        static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    shared_limit = std::min(memory / 8, 2048 * kMiB);
  });
  pthread_setspecific(at_exit, &thread_cache);
  thread_is_set_up = true;
}

HeddleBlock* NewBlock(size_t size_class) {
  const size_t bytes = ClassBytes(size_class);
  void* memory = nullptr;
  if (posix_memalign(&memory, alignof(HeddleBlock),
                     sizeof(HeddleBlock) + bytes) != 0) {
    return nullptr;
  }
  if (bytes >= 4 * kMiB) {
    // Huge pages mean fewer faults and TLB misses. It is only advice.
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t skip = page - reinterpret_cast<uintptr_t>(memory) % page;
    madvise(static_cast<char*>(memory) + skip, bytes - page, MADV_HUGEPAGE);
  }
  auto* block = static_cast<HeddleBlock*>(memory);
  block->size_class = size_class;
  return block;
}

HeddleBlock* GetBlock(size_t size_class) {
  if (!thread_is_set_up) {
    SetUpThread();
  }
  HeddleBlock* block = nullptr;
  if (size_class < kSmallClasses) {
    block = thread_cache.Take(size_class);
  } else {
    LockShared();
    block = shared_cache.Take(size_class);
    UnlockShared();
  }
  if (block == nullptr) {
    block = NewBlock(size_class);
  }
  if (block == nullptr) {
    heddle_release_memory();
    block = NewBlock(size_class);
  }
  return block;
}

// The product, or -1 if it is more than could ever be had.
int64_t Product(const int64_t* factors, int64_t count) {
  int64_t product = 1;
  bool too_large = false;
  for (int64_t i = 0; i < count; ++i) {
    if (factors[i] == 0) {
      return 0;
    }
    too_large |= __builtin_mul_overflow(product, factors[i], &product);
    too_large |= product < 0 || product > kMaxBytes;
  }
  return too_large ? -1 : product;
}

}  // namespace

[[gnu::weak]] void* heddle_allocate(HeddleCall* call, HeddleAllocations* live,
                                    const char* name, const int64_t* factors,
                                    int64_t count) {
  const int64_t bytes = Product(factors, count);
  HeddleBlock* block =
      bytes < 0 ? nullptr : GetBlock(ClassOf(static_cast<size_t>(bytes)));
  if (block == nullptr) {
    heddle::core::FailureWriter writer(call, "");
    writer.Text("not enough memory for `").Text(name).Text("`, which needs ");
    for (int64_t i = 0; i < count; ++i) {
      writer.Text(i == 0 ? "" : " x ").Number(factors[i]);
    }
    writer.Text(" bytes");
    return nullptr;
  }
  block->older = live->newest;
  block->newer = nullptr;
  if (block->older != nullptr) {
    block->older->newer = block;
  }
  live->newest = block;
  return block + 1;
}

[[gnu::weak]] void heddle_free(HeddleAllocations* live, void* data) {
  HeddleBlock* block = static_cast<HeddleBlock*>(data) - 1;
  (block->newer != nullptr ? block->newer->older : live->newest) = block->older;
  if (block->older != nullptr) {
    block->older->newer = block->newer;
  }
  if (block->size_class < kSmallClasses) {
    thread_cache.Put(block, kThreadCacheLimit);
  } else {
    LockShared();
    shared_cache.Put(block, shared_limit);
    UnlockShared();
  }
}

[[gnu::weak]] void heddle_free_all(HeddleAllocations* live) {
  while (live->newest != nullptr) {
    heddle_free(live, live->newest + 1);
  }
}

[[gnu::weak]] void heddle_release_memory() {
  thread_cache.Clear();
  LockShared();
  shared_cache.Clear();
  UnlockShared();
}
