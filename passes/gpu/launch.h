// Makes a loop nest into a kernel, and the host's steps that launch it.

#ifndef HEDDLE_PASSES_GPU_LAUNCH_H_
#define HEDDLE_PASSES_GPU_LAUNCH_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::gpu {

// Knows the variables that are bound outside a nest.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  // Appends to `out` what the host needs to evaluate `e`, which it returns in
  // the host's terms.
  virtual absl::StatusOr<Expr> OnHost(Expr e, Steps& out) = 0;
  // Binds, at the start of `body`, what it uses that the host does not have.
  virtual void Supply(Block& body) = 0;
};

// Whether the sizes of all that `nest` allocates can be known before it runs.
bool CanLaunch(Context& context, Block nest);

// Adds to the program's kernels, and to `out`. CanLaunch holds of `body`.
absl::Status AddLaunch(Block body, const Limits& limits,
                       Surroundings& surroundings, Program& program,
                       Steps& out);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_LAUNCH_H_
