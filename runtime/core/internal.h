// What the files of the core share with each other only.

#ifndef HEDDLE_RUNTIME_CORE_INTERNAL_H_
#define HEDDLE_RUNTIME_CORE_INTERNAL_H_

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "heddle/runtime/core/core.h"

// Marks each function that is not static. Every kernel's library brings a copy,
// and the linker keeps the first; so all state is reached through these.
#define HEDDLE_WEAK __attribute__((weak))

#define HEDDLE_RARELY(condition) __builtin_expect(!!(condition), 0)

// Fails the call and starts its message, unless it has failed already. Only
// the caller that gets true may then use heddle_append.
bool heddle_begin_failure(HeddleCall* call, int32_t code, const char* location);

// Adds what fits to the call's message.
__attribute__((format(printf, 2, 3))) void heddle_append(HeddleCall* call,
                                                         const char* format,
                                                         ...);

// Keeps the failed call's message for heddle_last_error. A library's function
// calls it too.
void heddle_keep_error(const HeddleCall* call);

// Whether two elements may share a place. The tensor has strides and elements,
// and spans no more than 2^56 of them.
bool heddle_overlaps_itself(const DLTensor* tensor);

// Runs `kernel` with a dense copy in place of each tensor that needs one.
void heddle_call_packed(HeddleCall* call, const HeddleParameter* parameters,
                        int64_t count, const uint64_t* arguments,
                        HeddleKernel kernel);

static inline const DLTensor* TensorIn(const uint64_t* slot) {
  const DLTensor* tensor;
  memcpy((void*)&tensor, slot, sizeof *slot);
  return tensor;
}

static inline uintptr_t OriginOf(const DLTensor* tensor) {
  return (uintptr_t)tensor->data + tensor->byte_offset;
}

static inline bool NeedsPacking(const DLTensor* tensor) {
  const int last = tensor->ndim - 1;
  return (OriginOf(tensor) & (tensor->dtype.bits / 8U - 1)) != 0 ||
         (tensor->strides != NULL && last >= 0 && tensor->strides[last] != 1 &&
          tensor->shape[last] > 1);
}

static inline int64_t Min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t Max(int64_t a, int64_t b) { return a > b ? a : b; }

#endif  // HEDDLE_RUNTIME_CORE_INTERNAL_H_
