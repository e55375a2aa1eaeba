// The arithmetic of `mma` and `wgmma`, and where a warp keeps their matrices.
//
// Matrices are row-major arrays of doubles here, which hold every product of
// the narrower types exactly.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_MATRIX_PRODUCT_H_
#define HEDDLE_BACKENDS_CUDA_SIM_MATRIX_PRODUCT_H_

#include <span>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/program.h"
#include "heddle/backends/cuda/sim/type.h"

namespace heddle::cuda::sim {

// D (m by n) += A (m by k) times B (k by n).
struct Product {
  // Takes the shape, the types of D, A and B, and `.satfinite`. Checks that the
  // types go together, but leaves the shape to the caller.
  static Product Take(Decoder& d);

  // The type of the registers that hold such elements, and how many of them
  // each lane needs for a matrix.
  static Type RegisterFor(Type element);
  static int Registers(Type element, int rows, int columns);

  // These are for one warp, where m is 8 or 16.
  void ReadA(const Warp& warp, std::span<const Operand> from, double* to) const;
  void ReadB(const Warp& warp, std::span<const Operand> from, double* to) const;
  void ReadD(const Warp& warp, std::span<const Operand> from, double* to) const;
  void WriteD(Warp& warp, const double* from,
              std::span<const Operand> to) const;
  void Accumulate(const double* a, const double* b, double* d) const;

  int m = 0;
  int n = 0;
  int k = 0;
  Type d_type;
  Type a_type;
  Type b_type;
  bool saturates = false;
};

// The values of the elements in that many bytes.
void Unpack(const void* from, int bytes, Type type, double* to);

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_MATRIX_PRODUCT_H_
