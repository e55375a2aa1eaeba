// Brings the operands of a warp's matrix instruction into its registers: by
// `ldmatrix` where their layout in shared memory allows, and otherwise an
// element at a time, with zeros past the edge.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_FRAGMENTS_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_FRAGMENTS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "heddle/backends/cuda/source/kernel_text.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/layout/atoms.h"

namespace heddle::cuda {

// A or B of one instruction.
struct Matrix {
  layout::Operand operand;
  Expr element;  // At `first + row` and `k`, where `mask` holds.
  Expr mask;
  Expr row;
  Expr k;
  Expr first;
};

// Use one only while memory stays as it is, and within one scope.
class Fragments {
 public:
  // `lane` is the thread's number in its warp.
  Fragments(KernelText& text, Expr lane) : text_(text), lane_(lane) {}

  // The name of an array of registers, which this loads unless it has already.
  std::string Of(const layout::MmaAtom& atom, const Matrix& matrix);

 private:
  std::string LoadTogether(const layout::MmaAtom& atom, const Matrix& matrix,
                           bool is_transposed);
  std::string Gather(const layout::MmaAtom& atom, const Matrix& matrix);
  void GatherInLoop(const layout::MmaAtom& atom, const Matrix& matrix,
                    const std::string& name);
  Expr At(const layout::MmaAtom& atom, const Matrix& matrix, Expr e,
          const layout::Layout& owners, Expr lane, Expr value);

  KernelText& text_;
  Expr lane_;
  std::map<std::vector<uint32_t>, std::string> loaded_;  // By what they hold.
};

// Declares a copy of an index that fits 32 bits. NVRTC moves nothing that uses
// it out of a loop.
Expr Opaque(KernelText& text, Expr small);

// How many registers a thread's part of an operand takes.
int RegistersOf(const layout::MmaAtom& atom, layout::Operand operand);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_FRAGMENTS_H_
