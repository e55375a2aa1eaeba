// LLVM's code generator takes a vector apart, lane by lane, if it passes from
// one block to another and its length is no power of two.

#ifndef HEDDLE_BACKENDS_CPU_ODD_VECTORS_H_
#define HEDDLE_BACKENDS_CPU_ODD_VECTORS_H_

namespace llvm {
class Function;
}  // namespace llvm

namespace heddle::cpu {

// Has such vectors pass with unused lanes added. Optimizing would undo it.
void PadOddVectors(llvm::Function& function);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_ODD_VECTORS_H_
