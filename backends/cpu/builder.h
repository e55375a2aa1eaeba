// LLVM's instruction builder, with what it must know of Heddle's types.
//
// No instruction made here may give poison, whatever its operands: a vector's
// inactive lanes hold anything, and may still flow into a mask.

#ifndef HEDDLE_BACKENDS_CPU_BUILDER_H_
#define HEDDLE_BACKENDS_CPU_BUILDER_H_

#include <cstdint>

#include "heddle/backends/cpu/machine.h"
#include "heddle/ir/type.h"
#include "llvm/IR/IRBuilder.h"

namespace heddle::cpu {

using llvm::Value;

inline bool IsHalf(Scalar scalar) {
  return scalar == Scalar::kF16 || scalar == Scalar::kBf16;
}

class Builder : public llvm::IRBuilder<> {
 public:
  Builder(llvm::BasicBlock* block, const Machine& machine, bool strict)
      : IRBuilder(block), machine_(machine), strict_(strict) {}

  const Machine& machine() const { return machine_; }
  bool strict() const { return strict_; }
  llvm::Module& module() const { return *GetInsertBlock()->getModule(); }

  // A bool is an i1, and an f16 or bf16 is the f32 of the same value.
  llvm::Type* RegisterType(Type type) {
    llvm::Type* element = type.is_bool()          ? getInt1Ty()
                          : IsHalf(type.scalar()) ? getFloatTy()
                                                  : MemoryType(type.element());
    return WithLanes(element, type.lanes());
  }

  // A bool is a byte, and an f16 or bf16 is its bits.
  llvm::Type* MemoryType(Type type) {
    llvm::Type* element = getIntNTy(type.bits());
    if (!type.is_value()) {
      element = getPtrTy();
    } else if (type.is_float() && !IsHalf(type.scalar())) {
      element = type.bits() == 32 ? getFloatTy() : getDoubleTy();
    }
    return WithLanes(element, type.lanes());
  }

  static int Lanes(Value* value) {
    auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    return vector == nullptr ? 1 : static_cast<int>(vector->getNumElements());
  }
  static llvm::Type* WithLanes(llvm::Type* element, int lanes) {
    return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
  }

  // Types with the lanes of `like`.
  llvm::Type* IntType(int bits, Value* like) {
    return WithLanes(getIntNTy(bits), Lanes(like));
  }
  llvm::Type* FloatType(int bits, Value* like) {
    return WithLanes(bits == 32 ? getFloatTy() : getDoubleTy(), Lanes(like));
  }

  // Constants with the type of `like`.
  static llvm::Constant* Int(int64_t value, Value* like) {
    return llvm::ConstantInt::getSigned(like->getType(), value);
  }
  static llvm::Constant* Float(double value, Value* like) {
    return llvm::ConstantFP::get(like->getType(), value);
  }

  // The lanes 0, 1, 2, ...
  llvm::Constant* Iota(int bits, int lanes) {
    llvm::SmallVector<llvm::Constant*> values;
    for (int lane = 0; lane < lanes; ++lane) {
      values.push_back(getIntN(bits, lane));
    }
    return lanes == 1 ? values[0] : llvm::ConstantVector::get(values);
  }

  // These two take a scalar for a vector of one lane.
  Value* Splat(Value* scalar, int lanes) {
    return lanes == 1 ? scalar : CreateVectorSplat(lanes, scalar);
  }
  Value* Lane(Value* vector, int lane) {
    return Lanes(vector) == 1 ? vector : CreateExtractElement(vector, lane);
  }

  // A float's bits as an integer, and the reverse.
  Value* Bits(Value* real) {
    const auto bits = static_cast<int>(real->getType()->getScalarSizeInBits());
    return CreateBitCast(real, IntType(bits, real));
  }
  Value* FromBits(Value* integer) {
    const auto bits =
        static_cast<int>(integer->getType()->getScalarSizeInBits());
    return CreateBitCast(integer, FloatType(bits, integer));
  }

  Value* IsNan(Value* real) { return CreateFCmpUNO(real, real); }
  Value* Fabs(Value* real) {
    return CreateUnaryIntrinsic(llvm::Intrinsic::fabs, real);
  }
  Value* Floor(Value* real) {
    return CreateUnaryIntrinsic(llvm::Intrinsic::floor, real);
  }

  // One-sided clamps, which keep a NaN.
  Value* AtLeast(Value* real, double least) {
    Value* bound = Float(least, real);
    return CreateSelect(CreateFCmpOLT(real, bound), bound, real);
  }
  Value* AtMost(Value* real, double most) {
    Value* bound = Float(most, real);
    return CreateSelect(CreateFCmpOGT(real, bound), bound, real);
  }

  llvm::BasicBlock* NewBlock(const char* name) {
    return llvm::BasicBlock::Create(getContext(), name,
                                    GetInsertBlock()->getParent());
  }

  // Runs `emit` in a block that is reached if `condition` is null or holds.
  void If(Value* condition, llvm::function_ref<void()> emit) {
    if (condition == nullptr) {
      emit();
      return;
    }
    llvm::BasicBlock* active = NewBlock("active");
    llvm::BasicBlock* done = NewBlock("done");
    CreateCondBr(condition, active, done);
    SetInsertPoint(active);
    emit();
    CreateBr(done);
    SetInsertPoint(done);
  }

  // Branches to `rare` if `condition` holds, which it hardly ever does.
  void BranchIfRare(Value* condition, llvm::BasicBlock* rare,
                    llvm::BasicBlock* usual) {
    llvm::Metadata* weights[] = {
        llvm::MDString::get(getContext(), "branch_weights"),
        llvm::ConstantAsMetadata::get(getInt32(1)),
        llvm::ConstantAsMetadata::get(getInt32(1 << 20))};
    CreateCondBr(condition, rare, usual,
                 llvm::MDNode::get(getContext(), weights));
  }

 private:
  const Machine& machine_;
  bool strict_;
};

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_BUILDER_H_
