#include "heddle/backends/cpu/constant_masks.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

namespace heddle::cpu {

void HideConstantMasks(llvm::Module& module) {
  constexpr unsigned kMask = 2;
  constexpr unsigned kRegisterBits = 256;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* load = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (load == nullptr ||
          load->getIntrinsicID() != llvm::Intrinsic::masked_load) {
        continue;
      }
      llvm::Value* mask = load->getArgOperand(kMask);
      if (!llvm::isa<llvm::Constant>(mask) &&
          load->getType()->getPrimitiveSizeInBits().getFixedValue() <=
              kRegisterBits) {
        continue;
      }
      llvm::IRBuilder<> b(&*function.getEntryBlock().begin());
      llvm::Type* type = llvm::VectorType::getInteger(
          llvm::cast<llvm::VectorType>(load->getType()));
      llvm::AllocaInst* slot = b.CreateAlloca(type);
      slot->setAlignment(llvm::Align(16));
      b.SetInsertPoint(load);
      b.CreateAlignedStore(b.CreateSExt(mask, type), slot, slot->getAlign(),
                           /*isVolatile=*/true);
      load->setArgOperand(
          kMask, b.CreateIsNeg(b.CreateAlignedLoad(type, slot, slot->getAlign(),
                                                   /*isVolatile=*/true)));
    }
  }
}

}  // namespace heddle::cpu
