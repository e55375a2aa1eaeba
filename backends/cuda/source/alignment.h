// Which of a kernel's addresses are multiples of 4, 8 or 16 bytes.
//
// That often depends on the caller. So an address may be aligned only on
// assumptions, all of one form: that a parameter is a multiple of a power of
// two. The kernel tests them once.
//
//   a[y * a.stride0 + 4 * x], of f32, to 16 bytes
//     if a is a multiple of 16, and a.stride0 of 4

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_ALIGNMENT_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_ALIGNMENT_H_

#include <cstdint>
#include <map>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/backends/cuda/source/definitions.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::cuda {

// The bytes that one aligned load, store or cp.async can move.
inline constexpr int64_t kWidestWord = 16;
inline constexpr int64_t kNarrowestWord = 4;

enum class Aligned : uint8_t { kNo, kIfAssumed, kAlways };

class Alignment {
 public:
  // What each parameter is a multiple of; a pointer, in bytes.
  using Assumptions = std::map<Expr, int64_t, ById>;

  Alignment(const gpu::Program& program, const gpu::Kernel& kernel);

  // Whether an access at `index` starts at a multiple of `bytes`, which is a
  // power of two up to 16. A vector must be dense, and as long as a multiple of
  // `bytes` too. Only global and shared memory are ever aligned.
  Aligned Check(Expr pointer, Scalar element, Expr index, int64_t bytes);
  // The same, and what it takes joins the assumptions.
  Aligned RelyOn(Expr pointer, Scalar element, Expr index, int64_t bytes);

  const Assumptions& assumptions() const { return assumptions_; }

 private:
  void NoteHostSteps(const gpu::Steps& steps);
  Aligned Find(Expr pointer, Scalar element, Expr index, int64_t bytes,
               Assumptions& needs);
  // With no `needs`, they assume nothing.
  bool IsMultiple(Expr e, int64_t factor, Assumptions* needs);
  bool IsAtomMultiple(Expr atom, int64_t factor, Assumptions* needs);
  LinearForm FormOf(Expr e);

  const gpu::Kernel& kernel_;
  Definitions definitions_;
  Definitions host_definitions_;
  // What the host's loops and reads give, which no caller could keep aligned.
  absl::flat_hash_set<Expr> unsteady_;
  ExprMap<LinearForm> forms_;
  int fuel_ = 0;  // For one question.
  Assumptions assumptions_;
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_ALIGNMENT_H_
