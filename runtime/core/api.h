// What a program may ask of Heddle's runtime. Every kernel's library brings a
// copy of the runtime, and a program uses one copy for them all. This text is
// part of each generated header.

#ifndef HEDDLE_RUNTIME_CORE_API_H_
#define HEDDLE_RUNTIME_CORE_API_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// What a kernel returns. After the last two, its outputs are unspecified; after
// any other error, nothing has been written.
enum {  // NOLINT(performance-enum-size): this is C too.
  HEDDLE_OK = 0,
  HEDDLE_ERROR_NULL = 1,       // A null tensor, shape or data pointer.
  HEDDLE_ERROR_TYPE = 2,       // The wrong element type.
  HEDDLE_ERROR_RANK = 3,       // The wrong number of dimensions.
  HEDDLE_ERROR_SHAPE = 4,      // A wrong, negative or impossible extent.
  HEDDLE_ERROR_DEVICE = 5,     // A tensor that the kernel cannot reach.
  HEDDLE_ERROR_OVERLAP = 6,    // A written tensor overlaps itself or another.
  HEDDLE_ERROR_CONDITION = 7,  // Sizes or scalars that the kernel cannot take.
  HEDDLE_ERROR_PROCESSOR = 8,  // The code needs features that this one lacks.
  HEDDLE_ERROR_BOUNDS = 9,     // An index fell outside its array.
  HEDDLE_ERROR_MEMORY = 10     // A temporary array could not be allocated.
};

// The message of this thread's latest failed call, or "" if there was none. It
// is good until this thread's next failure.
const char* heddle_last_error(void);

// Runs the iterations [begin, end) of a parallel loop.
typedef void (*HeddleWork)(void* loop, int64_t begin, int64_t end);

// Calls `work` on disjoint ranges that cover [0, count), on any threads, and
// returns when all are done. Loops nest, so `work` may call it again.
typedef void (*HeddleThreadPool)(void* context, int64_t count, HeddleWork work,
                                 void* loop);

// Replaces the thread pool; NULL brings back Heddle's own. No kernel may be
// running meanwhile.
void heddle_set_thread_pool(HeddleThreadPool pool, void* context);

// The size of Heddle's own pool, the caller included: HEDDLE_THREADS, or else
// the CPUs that this process may use.
int32_t heddle_thread_count(void);

// As malloc and free, with any alignment. Any thread may call them.
typedef void* (*HeddleAllocate)(void* context, size_t bytes);
typedef void (*HeddleRelease)(void* context, void* memory, size_t bytes);

// Replaces the allocator of temporary arrays; a NULL `allocate` brings back
// Heddle's own. `release` may be NULL, as for an arena. No kernel may be
// running meanwhile.
void heddle_set_allocator(HeddleAllocate allocate, HeddleRelease release,
                          void* context);

// Returns to the system what Heddle's own allocator keeps for reuse by this
// thread, and for reuse by all.
void heddle_release_memory(void);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // HEDDLE_RUNTIME_CORE_API_H_
