// Reads a nest with an MMA atom back into the matrix product that it computes.
// The hint proves nothing, so all that an instruction relies on is checked.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_PRODUCT_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_PRODUCT_H_

#include <array>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/layout/atoms.h"

namespace heddle::cuda {

// sum[m, n] += A[m, k] * B[n, k], where the guards of m, n and k hold.
struct Product {
  bool is_whole() const {
    return guards[0].Is(1) && guards[1].Is(1) && guards[2].Is(1);
  }

  const layout::MmaAtom* atom = nullptr;
  // These stand for m, n and k. Nothing binds them.
  std::array<Expr, 3> axes;
  std::array<Expr, 3> guards;  // Each is in its own axis.
  // If false, there is nothing to do, and nothing may be loaded.
  Expr is_active;
  // A and B, in the atom's type. They do not use the thread's own index.
  std::array<Expr, 2> factors;

  // Where this thread keeps the sum numbered `value`, and whether it has one.
  Expr value;
  Expr pointer;
  Expr index;
  Expr mask;
};

// `lane` is the thread's number in the atom. `expand` writes out the Lets that
// depend on it. If the nest is no such product, the message says why not.
absl::StatusOr<Product> ReadProduct(const For& nest,
                                    const layout::MmaAtom& atom, Expr lane,
                                    absl::FunctionRef<Expr(Expr)> expand);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_PRODUCT_H_
