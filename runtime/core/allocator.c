// Heap buffers. Freed blocks are kept for reuse, so that a repeated call finds
// its pages mapped. Small blocks stay with their thread, which needs no lock;
// large ones, whose use dwarfs a lock, are shared.

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heddle/runtime/core/internal.h"

enum { kAlignment = 64, kMiB = 1 << 20, kThreadCacheLimit = 16 * kMiB };
static const int64_t kMaxBytes = (int64_t)1 << 48;

// The header in front of the data. It is on a list of live blocks or in a
// cache.
typedef struct HeddleBlock {
  _Alignas(kAlignment) struct HeddleBlock* older;
  struct HeddleBlock* newer;
  size_t size_class;
  // What the program's allocator gave, if the block is from there.
  void* foreign;
  size_t foreign_bytes;
} Block;

// Sizes go 256, 320, 384, 448, 512, 640, ...: at most a quarter is wasted.
static size_t ClassBytes(size_t size_class) {
  return (4 + size_class % 4) << (size_class / 4 + 6);
}

static size_t ClassOf(size_t bytes) {
  if (bytes <= ClassBytes(0)) {
    return 0;
  }
  const size_t shift = 61 - __builtin_clzll(bytes - 1);
  return 4 * (shift - 6) + ((bytes - 1) >> shift) - 3;
}

// Up to 2^20 bytes, and up to kMaxBytes.
enum { kSmallClasses = 4 * (20 - 8) + 1, kClasses = 4 * (48 - 8) + 1 };

typedef struct Cache {
  Block* newest[kClasses];
  size_t bytes;
} Cache;

static Block* Take(Cache* cache, size_t size_class) {
  Block* block = cache->newest[size_class];
  if (block != NULL) {
    cache->newest[size_class] = block->older;
    cache->bytes -= ClassBytes(size_class);
  }
  return block;
}

static void Clear(Cache* cache) {
  for (size_t size_class = 0; size_class < kClasses; ++size_class) {
    while (cache->newest[size_class] != NULL) {
      free(Take(cache, size_class));
    }
  }
}

// A full cache starts over, so sizes that are no longer used do not stay.
static void Put(Cache* cache, Block* block, size_t limit) {
  const size_t bytes = ClassBytes(block->size_class);
  if (bytes > limit) {
    free(block);
    return;
  }
  if (cache->bytes + bytes > limit) {
    Clear(cache);
  }
  block->older = cache->newest[block->size_class];
  cache->newest[block->size_class] = block;
  cache->bytes += bytes;
}

static _Thread_local Cache thread_cache;
static _Thread_local bool thread_is_set_up = false;
static pthread_key_t at_thread_exit;
static _Atomic bool has_key = false;

static Cache shared_cache;
static pthread_mutex_t shared_mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t shared_limit = 0;

static struct {
  HeddleAllocate allocate;
  HeddleRelease release;
  void* context;
} foreign;

static void LockShared(void) { pthread_mutex_lock(&shared_mutex); }
static void UnlockShared(void) { pthread_mutex_unlock(&shared_mutex); }

static void TearDownThread(void* cache) {
  Clear(cache);
  thread_is_set_up = false;
}

static void SetUpProcess(void) {
  has_key = pthread_key_create(&at_thread_exit, TearDownThread) == 0;
  pthread_atfork(LockShared, UnlockShared, UnlockShared);
  const int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  shared_limit = Min(memory / 8, (int64_t)2048 * kMiB);
}

// A thread must not end in the code of a library that has been unloaded.
__attribute__((destructor)) static void TearDownProcess(void) {
  if (has_key) {
    has_key = false;
    pthread_key_delete(at_thread_exit);
    heddle_release_memory();
  }
}

static void SetUpThread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, SetUpProcess);
  if (has_key) {
    pthread_setspecific(at_thread_exit, &thread_cache);
  }
  thread_is_set_up = true;
}

static Block* NewBlock(size_t size_class) {
  const size_t bytes = ClassBytes(size_class);
  void* memory = NULL;
  if (posix_memalign(&memory, kAlignment, sizeof(Block) + bytes) != 0) {
    return NULL;
  }
  if (bytes >= (size_t)4 * kMiB) {
    // Huge pages mean fewer faults and TLB misses. It is only advice.
    const size_t page = sysconf(_SC_PAGESIZE);
    const size_t skip = page - (uintptr_t)memory % page;
    madvise((char*)memory + skip, bytes - page, MADV_HUGEPAGE);
  }
  Block* block = memory;
  *block = (Block){.size_class = size_class};
  return block;
}

static Block* OwnBlock(size_t size_class) {
  if (!thread_is_set_up) {
    SetUpThread();
  }
  Block* block = NULL;
  if (size_class < kSmallClasses) {
    block = Take(&thread_cache, size_class);
  } else {
    LockShared();
    block = Take(&shared_cache, size_class);
    UnlockShared();
  }
  if (block == NULL) {
    block = NewBlock(size_class);
  }
  if (block == NULL) {
    heddle_release_memory();
    block = NewBlock(size_class);
  }
  return block;
}

static Block* ForeignBlock(size_t bytes) {
  bytes += sizeof(Block) + kAlignment - 1;
  char* memory = foreign.allocate(foreign.context, bytes);
  if (memory == NULL) {
    return NULL;
  }
  void* aligned = memory + -(uintptr_t)memory % kAlignment;
  Block* block = aligned;
  *block = (Block){.foreign = memory, .foreign_bytes = bytes};
  return block;
}

// The product, or -1 if it is more than could ever be had.
static int64_t Product(const int64_t* factors, int64_t count) {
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

HEDDLE_WEAK void* heddle_allocate(HeddleCall* call, HeddleAllocations* live,
                                  const char* name, const int64_t* factors,
                                  int64_t count) {
  const int64_t bytes = Product(factors, count);
  Block* block = bytes < 0                  ? NULL
                 : foreign.allocate != NULL ? ForeignBlock(bytes)
                                            : OwnBlock(ClassOf(bytes));
  if (block == NULL) {
    if (heddle_begin_failure(call, HEDDLE_ERROR_MEMORY, "")) {
      heddle_append(call, "not enough memory for `%s`, which needs ", name);
      for (int64_t i = 0; i < count; ++i) {
        heddle_append(call, "%s%" PRId64, i == 0 ? "" : " x ", factors[i]);
      }
      heddle_append(call, " bytes");
    }
    return NULL;
  }
  block->older = live->newest;
  block->newer = NULL;
  if (block->older != NULL) {
    block->older->newer = block;
  }
  live->newest = block;
  return block + 1;
}

HEDDLE_WEAK void heddle_free(HeddleAllocations* live, void* data) {
  Block* block = (Block*)data - 1;
  *(block->newer != NULL ? &block->newer->older : &live->newest) = block->older;
  if (block->older != NULL) {
    block->older->newer = block->newer;
  }
  if (block->foreign != NULL) {
    if (foreign.release != NULL) {
      foreign.release(foreign.context, block->foreign, block->foreign_bytes);
    }
  } else if (block->size_class < kSmallClasses) {
    Put(&thread_cache, block, kThreadCacheLimit);
  } else {
    LockShared();
    Put(&shared_cache, block, shared_limit);
    UnlockShared();
  }
}

HEDDLE_WEAK void heddle_free_all(HeddleAllocations* live) {
  while (live->newest != NULL) {
    heddle_free(live, live->newest + 1);
  }
}

HEDDLE_WEAK void heddle_release_memory(void) {
  Clear(&thread_cache);
  LockShared();
  Clear(&shared_cache);
  UnlockShared();
}

HEDDLE_WEAK void heddle_set_allocator(HeddleAllocate allocate,
                                      HeddleRelease release, void* context) {
  foreign.allocate = allocate;
  foreign.release = release;
  foreign.context = context;
}
