#include "heddle/backends/cpu/emit_expr.h"

#include <cstddef>
#include <cstdint>

#include "dlpack/dlpack.h"
#include "heddle/backends/cpu/arithmetic.h"
#include "heddle/backends/cpu/conversion.h"
#include "heddle/backends/cpu/emit_access.h"
#include "heddle/backends/cpu/idioms.h"
#include "heddle/ir/function.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/ErrorHandling.h"

namespace heddle::cpu {
namespace {

// DLTensor's layout is the same on every 64-bit target.
static_assert(sizeof(void*) == 8);

Value* EmitTensorField(Frame& frame, Expr e) {
  Builder& b = frame.builder();
  Value* tensor = EmitExpr(frame, e.operand(0));
  const int64_t dimension = e.operand(1).int_value();
  auto read = [&](llvm::Type* type, Value* base, uint64_t offset) {
    llvm::LoadInst* load =
        b.CreateLoad(type, b.CreateConstGEP1_64(b.getInt8Ty(), base, offset));
    frame.Tag(load, e.operand(0));
    return load;
  };
  llvm::Type* i64 = b.getInt64Ty();
  switch (static_cast<TensorField>(e.attribute())) {
    case TensorField::kData: {
      Value* data = read(b.getPtrTy(), tensor, offsetof(DLTensor, data));
      return b.CreatePtrAdd(data,
                            read(i64, tensor, offsetof(DLTensor, byte_offset)));
    }
    case TensorField::kRank:
      return b.CreateSExt(
          read(b.getInt32Ty(), tensor, offsetof(DLTensor, ndim)), i64);
    case TensorField::kDtype:
      return b.CreateZExt(
          read(b.getInt32Ty(), tensor, offsetof(DLTensor, dtype)), i64);
    case TensorField::kExtent:
      return read(i64, read(b.getPtrTy(), tensor, offsetof(DLTensor, shape)),
                  dimension * sizeof(int64_t));
    case TensorField::kStride:
      break;
  }
  // With no strides, it is the product of the later extents.
  Value* strides = read(b.getPtrTy(), tensor, offsetof(DLTensor, strides));
  Value* is_dense = b.CreateIsNull(strides);
  Value* shape = read(b.getPtrTy(), tensor, offsetof(DLTensor, shape));
  Value* product = b.getInt64(1);
  for (int64_t d = frame.CountOf(e.operand(0)) - 1; d > dimension; --d) {
    product = b.CreateMul(product, read(i64, shape, d * sizeof(int64_t)));
  }
  return b.CreateSelect(is_dense, product,
                        read(i64, b.CreateSelect(is_dense, shape, strides),
                             dimension * sizeof(int64_t)));
}

Value* EmitShuffle(Frame& frame, Expr e) {
  Builder& b = frame.builder();
  Value* vector = EmitExpr(frame, e.operand(0));
  llvm::SmallVector<int> lanes;
  for (Expr lane : e.operands().subspan(1)) {
    lanes.push_back(static_cast<int>(lane.int_value()));
  }
  if (lanes.size() == 1 || b.Lanes(vector) == 1) {
    return b.Splat(b.Lane(vector, lanes[0]), e.type().lanes());
  }
  return b.CreateShuffleVector(vector, lanes);
}

// An operation that has a value for each operand.
Value* EmitOperation(Frame& frame, Expr e) {
  Builder& b = frame.builder();
  const Type from = e.operand(0).type();
  llvm::SmallVector<Input, 3> inputs;
  for (Expr operand : e.operands()) {
    inputs.push_back({EmitExpr(frame, operand), operand.range()});
  }
  if (frame.has_undefined_floats() && from.is_float() && !e.type().is_float()) {
    for (Input& input : inputs) {
      if (!llvm::isa<llvm::Constant>(input.value)) {
        input.value = b.CreateFreeze(input.value);
      }
    }
  }
  Value* first = inputs[0].value;
  const int lanes = e.type().lanes();
  switch (e.op()) {
    case Op::kCast: {
      // Signed conversions are the fast ones, and narrow ones the fastest.
      const bool is_small =
          from.is_integer() && from.bits() >= 32 && e.type().is_float() &&
          ValueRange::Of(Scalar::kI32).Contains(inputs[0].range);
      return is_small ? Convert(b, b.CreateTrunc(first, b.IntType(32, first)),
                                Scalar::kI32, e.type().scalar())
                      : Convert(b, first, from.scalar(), e.type().scalar());
    }
    case Op::kSelect:
      return b.CreateSelect(first, inputs[1].value, inputs[2].value);
    case Op::kRamp: {
      Value* steps = b.CreateMul(b.Iota(from.bits(), lanes),
                                 b.Splat(inputs[1].value, lanes));
      return b.CreateAdd(b.Splat(first, lanes), steps);
    }
    case Op::kBroadcast:
      return b.Splat(first, lanes);
    case Op::kFoldLanes:
      return Fold(b, static_cast<Op>(e.attribute()), from.scalar(), first);
    default:
      return Apply(b, e.op(), from.scalar(), inputs);
  }
}

Value* EmitNode(Frame& frame, Expr e) {
  switch (e.op()) {
    case Op::kLoad:
      return EmitLoad(frame, e);
    case Op::kTensorField:
      return EmitTensorField(frame, e);
    case Op::kShuffle:
      return EmitShuffle(frame, e);
    case Op::kRead:
    case Op::kCall:
    case Op::kRange:
    case Op::kReduce:
      llvm::report_fatal_error(llvm::Twine("not loop IR: ") + OpName(e.op()));
    default: {
      Value* idiom = EmitIdiom(frame, e);
      return idiom != nullptr ? idiom : EmitOperation(frame, e);
    }
  }
}

}  // namespace

Value* EmitExpr(Frame& frame, Expr e) {
  if (e.is_const()) {
    llvm::Type* type = frame.builder().RegisterType(e.type());
    return e.type().is_float() ? llvm::ConstantFP::get(type, e.float_value())
                               : llvm::ConstantInt::get(type, e.int_value(),
                                                        e.type().is_signed());
  }
  if (e.is_var()) {
    return frame.ValueOf(e);
  }
  Value* value = frame.Recall(e);
  if (value == nullptr) {
    value = EmitNode(frame, e);
    frame.Remember(e, value);
  }
  return value;
}

llvm::CallInst* CallRuntime(Builder& b, const char* name, llvm::Type* result,
                            llvm::ArrayRef<Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (Value* argument : arguments) {
    types.push_back(argument->getType());
  }
  llvm::CallInst* call =
      b.CreateCall(b.module().getOrInsertFunction(
                       name, llvm::FunctionType::get(result, types, false)),
                   arguments);
  call->setDoesNotThrow();
  return call;
}

}  // namespace heddle::cpu
