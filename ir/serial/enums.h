// The schema's numbers for the IR's enums. Stored files depend on the former,
// so the latter are free to change. Each switch has no default: an enumerator
// without a case does not compile.

#ifndef HEDDLE_IR_SERIAL_ENUMS_H_
#define HEDDLE_IR_SERIAL_ENUMS_H_

#include <cstdint>
#include <optional>

#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/schedule.h"
#include "heddle/ir/serial/ir.pb.h"

namespace heddle::serial {

#define HEDDLE_MAP(ours, stored) \
  case ours:                     \
    return proto::stored

constexpr proto::Scalar Encoded(Scalar value) {
  using enum Scalar;
  switch (value) {
    HEDDLE_MAP(kBool, SCALAR_BOOL);
    HEDDLE_MAP(kI8, SCALAR_I8);
    HEDDLE_MAP(kI16, SCALAR_I16);
    HEDDLE_MAP(kI32, SCALAR_I32);
    HEDDLE_MAP(kI64, SCALAR_I64);
    HEDDLE_MAP(kU8, SCALAR_U8);
    HEDDLE_MAP(kU16, SCALAR_U16);
    HEDDLE_MAP(kU32, SCALAR_U32);
    HEDDLE_MAP(kU64, SCALAR_U64);
    HEDDLE_MAP(kF16, SCALAR_F16);
    HEDDLE_MAP(kBf16, SCALAR_BF16);
    HEDDLE_MAP(kF32, SCALAR_F32);
    HEDDLE_MAP(kF64, SCALAR_F64);
    HEDDLE_MAP(kBuffer, SCALAR_BUFFER);
    HEDDLE_MAP(kHandle, SCALAR_HANDLE);
    HEDDLE_MAP(kPointer, SCALAR_POINTER);
  }
  return proto::SCALAR_NONE;
}

constexpr proto::Op Encoded(Op value) {
  using enum Op;
  switch (value) {
    HEDDLE_MAP(kConst, OP_CONST);
    HEDDLE_MAP(kVar, OP_VAR);
    HEDDLE_MAP(kCast, OP_CAST);
    HEDDLE_MAP(kAdd, OP_ADD);
    HEDDLE_MAP(kSub, OP_SUB);
    HEDDLE_MAP(kMul, OP_MUL);
    HEDDLE_MAP(kDiv, OP_DIV);
    HEDDLE_MAP(kMod, OP_MOD);
    HEDDLE_MAP(kMin, OP_MIN);
    HEDDLE_MAP(kMax, OP_MAX);
    HEDDLE_MAP(kNeg, OP_NEG);
    HEDDLE_MAP(kAbs, OP_ABS);
    HEDDLE_MAP(kShl, OP_SHL);
    HEDDLE_MAP(kShr, OP_SHR);
    HEDDLE_MAP(kBitAnd, OP_BIT_AND);
    HEDDLE_MAP(kBitOr, OP_BIT_OR);
    HEDDLE_MAP(kBitXor, OP_BIT_XOR);
    HEDDLE_MAP(kBitNot, OP_BIT_NOT);
    HEDDLE_MAP(kEq, OP_EQ);
    HEDDLE_MAP(kNe, OP_NE);
    HEDDLE_MAP(kLt, OP_LT);
    HEDDLE_MAP(kLe, OP_LE);
    HEDDLE_MAP(kAnd, OP_AND);
    HEDDLE_MAP(kOr, OP_OR);
    HEDDLE_MAP(kNot, OP_NOT);
    HEDDLE_MAP(kSelect, OP_SELECT);
    HEDDLE_MAP(kFloorDiv, OP_FLOOR_DIV);
    HEDDLE_MAP(kFmin, OP_FMIN);
    HEDDLE_MAP(kFmax, OP_FMAX);
    HEDDLE_MAP(kFloor, OP_FLOOR);
    HEDDLE_MAP(kCeil, OP_CEIL);
    HEDDLE_MAP(kRound, OP_ROUND);
    HEDDLE_MAP(kSqrt, OP_SQRT);
    HEDDLE_MAP(kRsqrt, OP_RSQRT);
    HEDDLE_MAP(kExp, OP_EXP);
    HEDDLE_MAP(kLog, OP_LOG);
    HEDDLE_MAP(kPow, OP_POW);
    HEDDLE_MAP(kSin, OP_SIN);
    HEDDLE_MAP(kCos, OP_COS);
    HEDDLE_MAP(kTanh, OP_TANH);
    HEDDLE_MAP(kErf, OP_ERF);
    HEDDLE_MAP(kFma, OP_FMA);
    HEDDLE_MAP(kRead, OP_READ);
    HEDDLE_MAP(kCall, OP_CALL);
    HEDDLE_MAP(kRange, OP_RANGE);
    HEDDLE_MAP(kReduce, OP_REDUCE);
    HEDDLE_MAP(kLoad, OP_LOAD);
    HEDDLE_MAP(kRamp, OP_RAMP);
    HEDDLE_MAP(kBroadcast, OP_BROADCAST);
    HEDDLE_MAP(kShuffle, OP_SHUFFLE);
    HEDDLE_MAP(kFoldLanes, OP_FOLD_LANES);
    HEDDLE_MAP(kTensorField, OP_TENSOR_FIELD);
  }
  return proto::OP_NONE;
}

constexpr proto::Reducer Encoded(Reducer value) {
  using enum Reducer;
  switch (value) {
    HEDDLE_MAP(kSum, REDUCER_SUM);
    HEDDLE_MAP(kProd, REDUCER_PROD);
    HEDDLE_MAP(kMax, REDUCER_MAX);
    HEDDLE_MAP(kMin, REDUCER_MIN);
    HEDDLE_MAP(kAny, REDUCER_ANY);
    HEDDLE_MAP(kAll, REDUCER_ALL);
    HEDDLE_MAP(kArgmax, REDUCER_ARGMAX);
    HEDDLE_MAP(kArgmin, REDUCER_ARGMIN);
  }
  return proto::REDUCER_NONE;
}

constexpr proto::Role Encoded(Array::Role value) {
  using enum Array::Role;
  switch (value) {
    HEDDLE_MAP(kInput, ROLE_INPUT);
    HEDDLE_MAP(kInout, ROLE_INOUT);
    HEDDLE_MAP(kOutput, ROLE_OUTPUT);
    HEDDLE_MAP(kTemp, ROLE_TEMP);
    HEDDLE_MAP(kTable, ROLE_TABLE);
  }
  return proto::ROLE_NONE;
}

constexpr proto::DirectiveKind Encoded(DirectiveKind value) {
  using enum DirectiveKind;
  switch (value) {
    HEDDLE_MAP(kSplit, DIRECTIVE_SPLIT);
    HEDDLE_MAP(kTile, DIRECTIVE_TILE);
    HEDDLE_MAP(kFuse, DIRECTIVE_FUSE);
    HEDDLE_MAP(kReorder, DIRECTIVE_REORDER);
    HEDDLE_MAP(kSkew, DIRECTIVE_SKEW);
    HEDDLE_MAP(kShift, DIRECTIVE_SHIFT);
    HEDDLE_MAP(kSplitAt, DIRECTIVE_SPLIT_AT);
    HEDDLE_MAP(kVectorize, DIRECTIVE_VECTORIZE);
    HEDDLE_MAP(kUnroll, DIRECTIVE_UNROLL);
    HEDDLE_MAP(kParallel, DIRECTIVE_PARALLEL);
    HEDDLE_MAP(kBind, DIRECTIVE_BIND);
    HEDDLE_MAP(kCooperate, DIRECTIVE_COOPERATE);
    HEDDLE_MAP(kGpuTile, DIRECTIVE_GPU_TILE);
    HEDDLE_MAP(kComputeWith, DIRECTIVE_COMPUTE_WITH);
    HEDDLE_MAP(kFission, DIRECTIVE_FISSION);
    HEDDLE_MAP(kAtomic, DIRECTIVE_ATOMIC);
    HEDDLE_MAP(kPrefetch, DIRECTIVE_PREFETCH);
    HEDDLE_MAP(kPipeline, DIRECTIVE_PIPELINE);
    HEDDLE_MAP(kInline, DIRECTIVE_INLINE);
    HEDDLE_MAP(kComputeRoot, DIRECTIVE_COMPUTE_ROOT);
    HEDDLE_MAP(kComputeAt, DIRECTIVE_COMPUTE_AT);
    HEDDLE_MAP(kStoreRoot, DIRECTIVE_STORE_ROOT);
    HEDDLE_MAP(kStoreAt, DIRECTIVE_STORE_AT);
    HEDDLE_MAP(kFoldStorage, DIRECTIVE_FOLD_STORAGE);
    HEDDLE_MAP(kStoreIn, DIRECTIVE_STORE_IN);
    HEDDLE_MAP(kReorderStorage, DIRECTIVE_REORDER_STORAGE);
    HEDDLE_MAP(kSplitStorage, DIRECTIVE_SPLIT_STORAGE);
    HEDDLE_MAP(kAlignStorage, DIRECTIVE_ALIGN_STORAGE);
    HEDDLE_MAP(kPadStorage, DIRECTIVE_PAD_STORAGE);
    HEDDLE_MAP(kLayout, DIRECTIVE_LAYOUT);
    HEDDLE_MAP(kSwizzle, DIRECTIVE_SWIZZLE);
    HEDDLE_MAP(kIn, DIRECTIVE_IN);
    HEDDLE_MAP(kCloneIn, DIRECTIVE_CLONE_IN);
    HEDDLE_MAP(kCacheWrite, DIRECTIVE_CACHE_WRITE);
    HEDDLE_MAP(kRfactor, DIRECTIVE_RFACTOR);
    HEDDLE_MAP(kTensorize, DIRECTIVE_TENSORIZE);
    HEDDLE_MAP(kCopyWith, DIRECTIVE_COPY_WITH);
    HEDDLE_MAP(kSpecialize, DIRECTIVE_SPECIALIZE);
    HEDDLE_MAP(kAuto, DIRECTIVE_AUTO);
  }
  return proto::DIRECTIVE_NONE;
}

constexpr proto::Tail Encoded(Tail value) {
  using enum Tail;
  switch (value) {
    HEDDLE_MAP(kDefault, TAIL_DEFAULT);
    HEDDLE_MAP(kGuard, TAIL_GUARD);
    HEDDLE_MAP(kShift, TAIL_SHIFT);
    HEDDLE_MAP(kRound, TAIL_ROUND);
  }
  return proto::TAIL_NONE;
}

constexpr proto::TensorField Encoded(TensorField value) {
  using enum TensorField;
  switch (value) {
    HEDDLE_MAP(kData, FIELD_DATA);
    HEDDLE_MAP(kRank, FIELD_RANK);
    HEDDLE_MAP(kDtype, FIELD_DTYPE);
    HEDDLE_MAP(kExtent, FIELD_EXTENT);
    HEDDLE_MAP(kStride, FIELD_STRIDE);
  }
  return proto::FIELD_NONE;
}

constexpr proto::LoopKind Encoded(LoopKind value) {
  using enum LoopKind;
  switch (value) {
    HEDDLE_MAP(kSerial, LOOP_SERIAL);
    HEDDLE_MAP(kUnrolled, LOOP_UNROLLED);
    HEDDLE_MAP(kVector, LOOP_VECTOR);
    HEDDLE_MAP(kParallel, LOOP_PARALLEL);
  }
  return proto::LOOP_NONE;
}

constexpr proto::Memory Encoded(Memory value) {
  using enum Memory;
  switch (value) {
    HEDDLE_MAP(kHeap, MEMORY_HEAP);
    HEDDLE_MAP(kStack, MEMORY_STACK);
    HEDDLE_MAP(kRegister, MEMORY_REGISTER);
    HEDDLE_MAP(kShared, MEMORY_SHARED);
    HEDDLE_MAP(kTensor, MEMORY_TENSOR);
  }
  return proto::MEMORY_NONE;
}

constexpr proto::GridAxis Encoded(GridAxis value) {
  using enum GridAxis;
  switch (value) {
    HEDDLE_MAP(kNone, AXIS_NONE);
    HEDDLE_MAP(kBlockX, AXIS_BLOCK_X);
    HEDDLE_MAP(kBlockY, AXIS_BLOCK_Y);
    HEDDLE_MAP(kBlockZ, AXIS_BLOCK_Z);
    HEDDLE_MAP(kThreadX, AXIS_THREAD_X);
    HEDDLE_MAP(kThreadY, AXIS_THREAD_Y);
    HEDDLE_MAP(kThreadZ, AXIS_THREAD_Z);
    HEDDLE_MAP(kThreads, AXIS_THREADS);
  }
  return proto::AXIS_NONE;
}

constexpr proto::Access Encoded(BufferBinding::Access value) {
  using enum BufferBinding::Access;
  switch (value) {
    HEDDLE_MAP(kRead, ACCESS_READ);
    HEDDLE_MAP(kReadWrite, ACCESS_READ_WRITE);
    HEDDLE_MAP(kWrite, ACCESS_WRITE);
  }
  return proto::ACCESS_NONE;
}

#undef HEDDLE_MAP

// The inverse of Encoded. A stored 0 is no value.
template <typename Enum>
std::optional<Enum> Decoded(decltype(Encoded(Enum())) stored) {
  for (int i = 0; stored != 0 && i <= UINT8_MAX; ++i) {
    if (Encoded(static_cast<Enum>(i)) == stored) {
      return static_cast<Enum>(i);
    }
  }
  return std::nullopt;
}

}  // namespace heddle::serial

#endif  // HEDDLE_IR_SERIAL_ENUMS_H_
