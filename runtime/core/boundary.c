// The checks between a caller and a kernel, for compiled libraries and the JIT
// alike. Tensors in the usual order take one pass, with no division. A library
// skips even that for small ones that it can tell would pass.

#include <inttypes.h>
#include <string.h>

#include "heddle/runtime/core/internal.h"

static const uint64_t kMaxElements = (uint64_t)1 << 56;

// The bytes from a tensor's lowest element to its highest; {0, 0} if none.
typedef struct Span {
  uintptr_t begin;
  uintptr_t end;
} Span;

// Fails the call with "`name` " and the formatted rest. Its value is false.
#define REFUSE(code, format, ...)                                        \
  (heddle_begin_failure(call, code, parameter->location) &&              \
   (heddle_append(call, "`%s` " format, parameter->name, ##__VA_ARGS__), \
    false))

__attribute__((always_inline)) static inline bool CheckKind(
    HeddleCall* call, const HeddleParameter* parameter,
    const DLTensor* tensor) {
  if (HEDDLE_RARELY(tensor == NULL)) {
    return REFUSE(HEDDLE_ERROR_NULL, "is a null tensor");
  }
  if (HEDDLE_RARELY(
          memcmp(&tensor->dtype, &parameter->dtype, sizeof(DLDataType)) != 0)) {
    return REFUSE(HEDDLE_ERROR_TYPE,
                  "must have elements of type %s, but has %s",
                  heddle_type_name(parameter->dtype).text,
                  heddle_type_name(tensor->dtype).text);
  }
  if (HEDDLE_RARELY(tensor->ndim != parameter->rank)) {
    return REFUSE(HEDDLE_ERROR_RANK, "must have rank %d, but has rank %d",
                  parameter->rank, tensor->ndim);
  }
  if (HEDDLE_RARELY(tensor->shape == NULL && tensor->ndim > 0)) {
    return REFUSE(HEDDLE_ERROR_NULL, "has a null shape");
  }
  return true;
}

static inline bool Measure(HeddleCall* call, const HeddleParameter* parameter,
                           const DLTensor* tensor, Span* span) {
  uint64_t length = 1;  // In elements, of the dimensions so far.
  uint64_t below = 0;   // The part of it before the origin.
  bool is_empty = false;
  bool is_huge = false;
  bool is_nested = true;  // Each stride steps over all the later dimensions.
  for (int d = tensor->ndim - 1; d >= 0; --d) {
    const int64_t extent = tensor->shape[d];
    if (extent <= 1) {
      if (HEDDLE_RARELY(extent < 0)) {
        return REFUSE(HEDDLE_ERROR_SHAPE,
                      "has the negative extent %" PRId64 " in dimension %d",
                      extent, d);
      }
      is_empty |= extent == 0;
      continue;
    }
    const int64_t stride =
        tensor->strides != NULL ? tensor->strides[d] : (int64_t)length;
    const uint64_t step = stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
    uint64_t reach;
    is_nested &= step >= length;
    is_huge |= __builtin_mul_overflow(step, (uint64_t)extent - 1, &reach);
    length += reach;
    is_huge |= (reach | length) >= kMaxElements;
    below += stride < 0 ? reach : 0;
  }
  if (HEDDLE_RARELY(is_empty)) {
    return true;
  }
  if (HEDDLE_RARELY(tensor->data == NULL)) {
    return REFUSE(HEDDLE_ERROR_NULL, "has null data");
  }
  if (HEDDLE_RARELY(is_huge)) {
    return REFUSE(HEDDLE_ERROR_SHAPE, "is larger than any memory");
  }
  if (HEDDLE_RARELY(!is_nested) && parameter->kind >= HEDDLE_INOUT &&
      heddle_overlaps_itself(tensor)) {
    return REFUSE(HEDDLE_ERROR_OVERLAP,
                  "is written, but its strides make it overlap itself");
  }
  const uintptr_t bytes = tensor->dtype.bits / 8U;
  span->begin = OriginOf(tensor) - below * bytes;
  span->end = span->begin + length * bytes;
  return true;
}

static inline bool CheckOnHost(HeddleCall* call,
                               const HeddleParameter* parameter,
                               const DLTensor* tensor) {
  const DLDeviceType type = tensor->device.device_type;
  if (HEDDLE_RARELY(type != kDLCPU) && !heddle_is_on_host(type)) {
    return REFUSE(
        HEDDLE_ERROR_DEVICE,
        "must be in host memory, but is on a device of DLPack type %d",
        (int)type);
  }
  return true;
}

static inline bool CheckDisjoint(HeddleCall* call,
                                 const HeddleParameter* parameters,
                                 int64_t count, const Span* spans) {
  for (int64_t i = count - 1; i >= 0; --i) {
    const HeddleParameter* parameter = &parameters[i];
    for (int64_t j = 0; parameter->kind >= HEDDLE_INOUT && j < count; ++j) {
      if (HEDDLE_RARELY((spans[i].begin < spans[j].end) &
                        (spans[j].begin < spans[i].end) & (i != j))) {
        return REFUSE(HEDDLE_ERROR_OVERLAP, "is written, but overlaps `%s`",
                      parameters[j].name);
      }
    }
  }
  return true;
}

// With `needs_packing`, which it sets or leaves, the tensors are for the host.
__attribute__((always_inline)) static inline bool Check(
    HeddleCall* call, const HeddleParameter* parameters, int64_t count,
    const uint64_t* arguments, bool* needs_packing) {
  Span spans[count + 1];
  for (int64_t i = 0; i < count; ++i) {
    const HeddleParameter* parameter = &parameters[i];
    spans[i] = (Span){0, 0};
    if (parameter->kind == HEDDLE_SCALAR) {
      continue;
    }
    const DLTensor* tensor = TensorIn(&arguments[i]);
    if (!CheckKind(call, parameter, tensor) ||
        (needs_packing != NULL && !CheckOnHost(call, parameter, tensor)) ||
        !Measure(call, parameter, tensor, &spans[i])) {
      return false;
    }
    if (needs_packing != NULL) {
      *needs_packing |= NeedsPacking(tensor);
    }
  }
  return CheckDisjoint(call, parameters, count, spans);
}

__attribute__((always_inline)) static inline int32_t Call(
    HeddleCall* call, const HeddleParameter* parameters, int64_t count,
    const uint64_t* arguments, HeddleKernel kernel) {
  bool needs_packing = false;
  if (Check(call, parameters, count, arguments, &needs_packing)) {
    if (HEDDLE_RARELY(needs_packing)) {
      heddle_call_packed(call, parameters, count, arguments, kernel);
    } else {
      kernel(call, arguments);
    }
  }
  return call->failed;
}

HEDDLE_WEAK int32_t heddle_check(HeddleCall* call,
                                 const HeddleParameter* parameters,
                                 int64_t count, const uint64_t* arguments) {
  Check(call, parameters, count, arguments, NULL);
  return call->failed;
}

HEDDLE_WEAK int32_t heddle_call(HeddleCall* call,
                                const HeddleParameter* parameters,
                                int64_t count, const uint64_t* arguments,
                                HeddleKernel kernel) {
  return Call(call, parameters, count, arguments, kernel);
}

HEDDLE_WEAK int32_t heddle_enter(const HeddleParameter* parameters,
                                 int64_t count, const uint64_t* arguments,
                                 HeddleKernel kernel) {
  HeddleCall call;
  call.failed = HEDDLE_OK;
  if (HEDDLE_RARELY(Call(&call, parameters, count, arguments, kernel))) {
    heddle_keep_error(&call);
  }
  return call.failed;
}
