#include "heddle/backends/cpu/lane_loop.h"

namespace heddle::cpu {
namespace {

constexpr uint64_t kAlignment = 16;

// Moves the active lanes between memory and `stored`, and returns that.
Value* MoveLanes(Frame& frame, Expr pointer, Type type, const Address& address,
                 Value* mask, Value* stored, bool is_load) {
  Builder& b = frame.builder();
  auto spill = [&](Value* vector) {
    llvm::AllocaInst* slot = frame.NewLocal(vector->getType(), kAlignment);
    b.CreateLifetimeStart(slot);
    b.CreateAlignedStore(vector, slot, llvm::Align(kAlignment));
    return slot;
  };
  Value* values = spill(stored);
  const bool is_gather = address.offsets != nullptr && address.step == nullptr;
  Value* offsets = is_gather ? spill(address.offsets) : nullptr;
  llvm::Type* bits = b.getIntNTy(type.lanes());
  Value* active = mask != nullptr ? b.CreateFreeze(b.CreateBitCast(mask, bits))
                                  : llvm::Constant::getAllOnesValue(bits);

  llvm::BasicBlock* before = b.GetInsertBlock();
  llvm::BasicBlock* body = b.NewBlock("lane");
  llvm::BasicBlock* after = b.NewBlock("moved");
  b.CreateCondBr(b.CreateIsNotNull(active), body, after);
  b.SetInsertPoint(body);
  llvm::PHINode* left = b.CreatePHI(bits, 2);
  Value* lane = b.CreateZExtOrTrunc(
      b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, b.getTrue()),
      b.getInt64Ty());
  Value* offset = nullptr;
  if (is_gather) {
    llvm::Type* index = address.offsets->getType()->getScalarType();
    offset = b.CreateLoad(index, b.CreateGEP(index, offsets, lane));
  } else {
    offset =
        b.CreateMul(lane, address.step != nullptr ? address.step
                                                  : b.getInt64(address.stride));
  }
  llvm::Type* element = b.MemoryType(type.element());
  Value* near = b.CreateGEP(element, values, lane);
  Value* far = b.CreateGEP(element, address.base, offset);
  llvm::Instruction* load = b.CreateLoad(element, is_load ? far : near);
  llvm::Instruction* store = b.CreateStore(load, is_load ? near : far);
  frame.Tag(is_load ? load : store, pointer);
  Value* rest = b.CreateAnd(left, b.CreateSub(left, b.Int(1, left)));
  left->addIncoming(active, before);
  left->addIncoming(rest, body);
  b.CreateCondBr(b.CreateIsNotNull(rest), body, after);

  b.SetInsertPoint(after);
  if (is_load) {
    stored =
        b.CreateAlignedLoad(stored->getType(), values, llvm::Align(kAlignment));
  }
  b.CreateLifetimeEnd(values);
  if (is_gather) {
    b.CreateLifetimeEnd(offsets);
  }
  return stored;
}

}  // namespace

Value* LoadInLoop(Frame& frame, Expr pointer, Type type, const Address& address,
                  Value* mask) {
  Value* zeros = llvm::Constant::getNullValue(frame.builder().MemoryType(type));
  return MoveLanes(frame, pointer, type, address, mask, zeros,
                   /*is_load=*/true);
}

void StoreInLoop(Frame& frame, Expr pointer, Type type, const Address& address,
                 Value* mask, Value* stored) {
  MoveLanes(frame, pointer, type, address, mask, stored, /*is_load=*/false);
}

}  // namespace heddle::cpu
