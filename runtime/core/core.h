// What compiled CPU code calls. This is C, and needs only libc and pthreads.

#ifndef HEDDLE_RUNTIME_CORE_CORE_H_
#define HEDDLE_RUNTIME_CORE_CORE_H_

#include <stddef.h>
#include <stdint.h>

#include "dlpack/dlpack.h"

#ifdef __cplusplus
extern "C" {
#endif

// The state of one call of a kernel, which all its threads share. Set `failed`
// to 0 beforehand. If the call fails, `message` says why.
typedef struct HeddleCall {
  int32_t failed;
  char message[2044];
} HeddleCall;

// A kernel. Each argument has a slot, which starts with a DLTensor* or with a
// scalar as it is laid out in memory. Returns 0, or 1 after heddle_fail.
typedef int32_t (*HeddleKernel)(HeddleCall* call, const uint64_t* arguments);

// Runs the iterations [begin, end). Returns 0, or 1 after heddle_fail.
typedef int32_t (*HeddleTask)(HeddleCall* call, const void* closure,
                              int64_t begin, int64_t end);

// Records "location: error: message", unless the call has failed already. Each
// "{}" in `message` stands for the next of `values`. `location` may be empty.
void heddle_fail(HeddleCall* call, const char* location, const char* message,
                 const int64_t* values, int64_t count);

// The threads that share a parallel loop, the caller included: HEDDLE_THREADS,
// or else the CPUs that this process may use.
int32_t heddle_thread_count(void);

// Runs `task` on disjoint ranges that cover [begin, end), and waits for them.
// Once the call has failed, no more ranges start and the result is 1. Tasks and
// other threads may call it too.
int32_t heddle_parallel_for(HeddleCall* call, HeddleTask task,
                            const void* closure, int64_t begin, int64_t end);

// The live allocations of one function, so that a failure can free them all.
// Starts as {NULL}, and belongs to one thread.
typedef struct HeddleAllocations {
  struct HeddleBlock* newest;
} HeddleAllocations;

// Space for as many bytes as the product of `factors`, aligned to 64. If that
// overflows or cannot be had, fails the call, naming `name`, and returns NULL.
void* heddle_allocate(HeddleCall* call, HeddleAllocations* live,
                      const char* name, const int64_t* factors, int64_t count);
void heddle_free(HeddleAllocations* live, void* data);
void heddle_free_all(HeddleAllocations* live);

// Returns to the system what the allocator keeps for reuse by this thread, and
// for reuse by all.
void heddle_release_memory(void);

// In elements; row-major if the tensor has no strides.
int64_t heddle_tensor_stride(const DLTensor* tensor, int64_t dimension);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // HEDDLE_RUNTIME_CORE_CORE_H_
