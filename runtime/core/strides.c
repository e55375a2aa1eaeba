// Tensors with unusual strides: whether they overlap themselves, and their
// dense copies.

#include <stdlib.h>
#include <string.h>

#include "heddle/runtime/core/internal.h"

// More dimensions that move have more elements than any span has places.
enum { kMaxAxes = 56 };
// The search gives up after this many steps, and finds an overlap.
enum { kMaxSteps = 1 << 24 };

typedef struct Axis {
  int64_t step;   // The size of its stride.
  int64_t last;   // Its last index.
  int64_t inner;  // How far the axes with smaller steps reach together.
} Axis;

// Whether moves along the first `count` axes, forward or back, can add up to
// `distance`.
static bool CanMove(const Axis* axes, int count, int64_t distance,
                    int64_t* budget) {
  if (distance == 0 || --*budget < 0) {
    return true;
  }
  if (count == 0) {
    return false;
  }
  const Axis* axis = &axes[count - 1];
  const int64_t most = Min(axis->last, (distance + axis->inner) / axis->step);
  for (int64_t i = Max(-axis->last, (distance - axis->inner) / axis->step);
       i <= most; ++i) {
    if (CanMove(axes, count - 1, llabs(distance - i * axis->step), budget)) {
      return true;
    }
  }
  return false;
}

HEDDLE_WEAK bool heddle_overlaps_itself(const DLTensor* tensor) {
  Axis axes[kMaxAxes];
  int count = 0;
  for (int d = 0; d < tensor->ndim; ++d) {
    if (tensor->shape[d] == 1) {
      continue;
    }
    const int64_t step = llabs(tensor->strides[d]);
    if (step == 0 || count == kMaxAxes) {
      return true;
    }
    int place = count++;
    for (; place > 0 && axes[place - 1].step > step; --place) {
      axes[place] = axes[place - 1];
    }
    axes[place] = (Axis){step, tensor->shape[d] - 1, 0};
  }
  // Two elements meet if the smaller axes can undo a move along a larger one.
  int64_t budget = kMaxSteps;
  for (int a = 1; a < count; ++a) {
    Axis* axis = &axes[a];
    axis->inner = axes[a - 1].inner + axes[a - 1].step * axes[a - 1].last;
    for (int64_t i = 1; i <= axis->last && i * axis->step <= axis->inner; ++i) {
      if (CanMove(axes, a, i * axis->step, &budget)) {
        return true;
      }
    }
  }
  return false;
}

HEDDLE_WEAK int64_t heddle_tensor_stride(const DLTensor* tensor,
                                         int64_t dimension) {
  if (tensor->strides != NULL) {
    return tensor->strides[dimension];
  }
  // Unsigned, since the extents of an empty array may multiply to anything.
  uint64_t stride = 1;
#pragma GCC unroll 1
  for (int64_t inner = dimension + 1; inner < tensor->ndim; ++inner) {
    stride *= (uint64_t)tensor->shape[inner];
  }
  return (int64_t)stride;
}

// A place in a tensor.
typedef struct Cursor {
  const DLTensor* tensor;
  char* address;
} Cursor;

// In bytes. The stride of a dimension with one element may be anything.
static int64_t StepOf(const DLTensor* tensor, int d) {
  return tensor->shape[d] == 1
             ? 0
             : heddle_tensor_stride(tensor, d) * (tensor->dtype.bits / 8);
}

// With a constant for `bytes`, each copy is one move.
__attribute__((always_inline)) static inline void CopyRow(
    char* to, int64_t to_step, const char* from, int64_t from_step,
    int64_t count, size_t bytes) {
  for (int64_t i = 0; i < count; ++i) {
    memcpy(to + i * to_step, from + i * from_step, bytes);
  }
}

static void CopyFrom(int d, Cursor to, Cursor from) {
  const int bytes = to.tensor->dtype.bits / 8;
  if (d == to.tensor->ndim) {
    memcpy(to.address, from.address, bytes);
    return;
  }
  const int64_t count = to.tensor->shape[d];
  const int64_t to_step = StepOf(to.tensor, d);
  const int64_t from_step = StepOf(from.tensor, d);
  if (d + 1 < to.tensor->ndim) {
    for (int64_t i = 0; i < count; ++i) {
      CopyFrom(d + 1, (Cursor){to.tensor, to.address + i * to_step},
               (Cursor){from.tensor, from.address + i * from_step});
    }
  } else if (bytes == 1) {
    CopyRow(to.address, to_step, from.address, from_step, count, 1);
  } else if (bytes == 2) {
    CopyRow(to.address, to_step, from.address, from_step, count, 2);
  } else if (bytes == 4) {
    CopyRow(to.address, to_step, from.address, from_step, count, 4);
  } else {
    CopyRow(to.address, to_step, from.address, from_step, count, 8);
  }
}

// Both have the same shape and type.
static void Copy(const DLTensor* to, const DLTensor* from) {
  for (int d = 0; d < to->ndim; ++d) {
    if (to->shape[d] == 0) {
      return;
    }
  }
  CopyFrom(0, (Cursor){to, (char*)to->data + to->byte_offset},
           (Cursor){from, (char*)from->data + from->byte_offset});
}

// Returns false, having failed the call, if there is no room.
static bool Pack(HeddleCall* call, HeddleAllocations* live,
                 const HeddleParameter* parameter, const DLTensor* original,
                 DLTensor* dense) {
  int64_t factors[original->ndim + 1];
  for (int d = 0; d < original->ndim; ++d) {
    factors[d] = original->shape[d];
  }
  factors[original->ndim] = original->dtype.bits / 8;
  *dense = *original;
  dense->strides = NULL;
  dense->byte_offset = 0;
  dense->data =
      heddle_allocate(call, live, parameter->name, factors, original->ndim + 1);
  if (dense->data != NULL && parameter->kind != HEDDLE_OUTPUT) {
    Copy(dense, original);
  }
  return dense->data != NULL;
}

HEDDLE_WEAK void heddle_call_packed(HeddleCall* call,
                                    const HeddleParameter* parameters,
                                    int64_t count, const uint64_t* arguments,
                                    HeddleKernel kernel) {
  DLTensor dense[count];
  uint64_t slots[count];
  memcpy(slots, arguments, sizeof slots);
  HeddleAllocations live = {NULL};
  bool is_ready = true;
  for (int64_t i = 0; i < count && is_ready; ++i) {
    if (parameters[i].kind != HEDDLE_SCALAR &&
        NeedsPacking(TensorIn(&arguments[i]))) {
      is_ready =
          Pack(call, &live, &parameters[i], TensorIn(&arguments[i]), &dense[i]);
      slots[i] = (uintptr_t)&dense[i];
    }
  }
  if (is_ready && kernel(call, slots) == 0) {
    for (int64_t i = 0; i < count; ++i) {
      if (parameters[i].kind >= HEDDLE_INOUT && slots[i] != arguments[i]) {
        Copy(TensorIn(&arguments[i]), &dense[i]);
      }
    }
  }
  heddle_free_all(&live);
}
