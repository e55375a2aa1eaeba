// Without AVX-512, LLVM 19 may turn a masked load into a whole one, which reads
// inactive lanes and can fault, where the mask of one register is a constant.
// So a mask that may have such a part goes through memory, where LLVM cannot
// see it.

#ifndef HEDDLE_BACKENDS_CPU_CONSTANT_MASKS_H_
#define HEDDLE_BACKENDS_CPU_CONSTANT_MASKS_H_

namespace llvm {
class Module;
}  // namespace llvm

namespace heddle::cpu {

// Comes after the optimizer, which makes masks constant.
void HideConstantMasks(llvm::Module& module);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_CONSTANT_MASKS_H_
