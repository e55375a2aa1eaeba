#include "heddle/backends/cpu/odd_vectors.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

namespace heddle::cpu {
namespace {

unsigned LanesOf(const llvm::Value* value) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return type == nullptr ? 1 : type->getNumElements();
}

llvm::Value* Resize(llvm::Value* vector, unsigned lanes,
                    llvm::Instruction* before) {
  const unsigned kept = std::min(lanes, LanesOf(vector));
  return llvm::IRBuilder<>(before).CreateShuffleVector(
      vector, llvm::createSequentialMask(0, kept, lanes - kept));
}

void PadPhi(llvm::PHINode& phi) {
  const unsigned lanes = std::bit_ceil(LanesOf(&phi));
  llvm::PHINode* padded = llvm::IRBuilder<>(&phi).CreatePHI(
      llvm::FixedVectorType::get(phi.getType()->getScalarType(), lanes),
      phi.getNumIncomingValues());
  for (llvm::BasicBlock* from : phi.blocks()) {
    // A block that comes twice must give one value.
    padded->addIncoming(padded->getBasicBlockIndex(from) >= 0
                            ? padded->getIncomingValueForBlock(from)
                            : Resize(phi.getIncomingValueForBlock(from), lanes,
                                     from->getTerminator()),
                        from);
  }
  phi.replaceAllUsesWith(
      Resize(padded, LanesOf(&phi), phi.getParent()->getFirstNonPHI()));
  phi.eraseFromParent();
}

void PadUses(llvm::Instruction& vector) {
  llvm::Value* padded = nullptr;
  llvm::DenseMap<llvm::BasicBlock*, llvm::Value*> copies;
  for (llvm::Use& use : llvm::make_early_inc_range(vector.uses())) {
    llvm::BasicBlock* block =
        llvm::cast<llvm::Instruction>(use.getUser())->getParent();
    if (block == vector.getParent()) {
      continue;
    }
    if (padded == nullptr) {
      padded = Resize(&vector, std::bit_ceil(LanesOf(&vector)),
                      vector.getNextNode());
    }
    llvm::Value*& copy = copies[block];
    if (copy == nullptr) {
      copy = Resize(padded, LanesOf(&vector), block->getFirstNonPHI());
    }
    use.set(copy);
  }
}

std::vector<llvm::Instruction*> OddVectorsIn(llvm::Function& function) {
  std::vector<llvm::Instruction*> odd;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!std::has_single_bit(LanesOf(&instruction))) {
      odd.push_back(&instruction);
    }
  }
  return odd;
}

}  // namespace

void PadOddVectors(llvm::Function& function) {
  for (llvm::Instruction* instruction : OddVectorsIn(function)) {
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction)) {
      PadPhi(*phi);
    }
  }
  for (llvm::Instruction* instruction : OddVectorsIn(function)) {
    PadUses(*instruction);
  }
}

}  // namespace heddle::cpu
