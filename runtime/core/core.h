// What compiled CPU code calls, and what calls it. This is C, and needs only
// libc and pthreads. The CPU backend emits these structures field by field.

#ifndef HEDDLE_RUNTIME_CORE_CORE_H_
#define HEDDLE_RUNTIME_CORE_CORE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "dlpack/dlpack.h"
#include "heddle/runtime/core/api.h"

#ifdef __cplusplus
extern "C" {
#endif

// The state of one call of a kernel, which all its threads share. Set `failed`
// to 0 beforehand. If the call fails, that is a HEDDLE_ERROR_*, and `message`
// says why.
typedef struct HeddleCall {
  int32_t failed;
  char message[2044];
} HeddleCall;

// A kernel. Each argument has a slot, which starts with a DLTensor* or with a
// scalar as it is laid out in memory. Returns 0, or 1 if the call has failed.
typedef int32_t (*HeddleKernel)(HeddleCall* call, const uint64_t* arguments);

// Runs the iterations [begin, end). Returns 0, or 1 if the call has failed.
typedef int32_t (*HeddleTask)(HeddleCall* call, const void* closure,
                              int64_t begin, int64_t end);

// Records `code` and "location: error: message", unless the call has failed
// already. Each "{}" in `message` stands for the next of `values`. `location`
// may be empty.
void heddle_fail_with(HeddleCall* call, int32_t code, const char* location,
                      const char* message, const int64_t* values,
                      int64_t count);
// With HEDDLE_ERROR_BOUNDS.
void heddle_fail(HeddleCall* call, const char* location, const char* message,
                 const int64_t* values, int64_t count);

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

// Whether the host can address such memory: pinned and managed memory too.
static inline bool heddle_is_on_host(DLDeviceType type) {
  return type == kDLCPU || type == kDLCUDAHost || type == kDLCUDAManaged ||
         type == kDLROCMHost;
}

// In elements; row-major if the tensor has no strides.
int64_t heddle_tensor_stride(const DLTensor* tensor, int64_t dimension);

// "f32" and the like.
typedef struct HeddleTypeName {
  char text[48];
} HeddleTypeName;
HeddleTypeName heddle_type_name(DLDataType dtype);

// As in Artifact::Parameter::Kind.
// NOLINTNEXTLINE(performance-enum-size): this is C too.
enum { HEDDLE_SCALAR, HEDDLE_INPUT, HEDDLE_INOUT, HEDDLE_OUTPUT };

typedef struct HeddleParameter {
  const char* name;
  const char* location;  // May be empty.
  int32_t kind;
  int32_t rank;
  DLDataType dtype;
} HeddleParameter;

// The checks of tensors that every device makes: null pointers, types, ranks,
// and that no written one overlaps itself or another. Sizes are the kernel's to
// check. Returns `call->failed`.
int32_t heddle_check(HeddleCall* call, const HeddleParameter* parameters,
                     int64_t count, const uint64_t* arguments);

// The boundary of every kernel on the host. Makes those checks, and runs
// `kernel` on tensors in host memory that are aligned for their elements and
// dense in their last dimension: others go through a packed copy. Returns
// `call->failed`.
int32_t heddle_call(HeddleCall* call, const HeddleParameter* parameters,
                    int64_t count, const uint64_t* arguments,
                    HeddleKernel kernel);

// The same for a library's function: a failure goes to heddle_last_error.
int32_t heddle_enter(const HeddleParameter* parameters, int64_t count,
                     const uint64_t* arguments, HeddleKernel kernel);

// A kernel's code for processors that have some features.
typedef struct HeddleVersion {
  HeddleKernel kernel;
  uint64_t features;
} HeddleVersion;

// The bit for a feature of x86-64, by LLVM's name; 0 for one that every
// processor has, or that the code of a kernel never uses.
uint64_t heddle_feature(const char* name);

// Runs the first of the versions that this processor can, or fails the call.
int32_t heddle_dispatch(HeddleCall* call, const uint64_t* arguments,
                        const HeddleVersion* versions, int64_t count);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // HEDDLE_RUNTIME_CORE_CORE_H_
