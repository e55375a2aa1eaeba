#include "heddle/backends/opencl/reshape.h"

#include <utility>
#include <variant>

#include "heddle/ir/function.h"

namespace heddle::opencl {
namespace {

// PoCL may run a statement twice in a block that is one thread wide. So the
// first axis with more becomes x, which keeps the threads in their order.
void WidenAlongX(gpu::Kernel& kernel, const gpu::Limits& limits) {
  const int axis = kernel.threads[1] > 1 ? 1 : 2;
  if (kernel.threads[0] == 1 && kernel.threads[axis] > 1 &&
      kernel.threads[axis] <= limits.threads_along[0]) {
    std::swap(kernel.threads[0], kernel.threads[axis]);
    std::swap(kernel.thread_index[0], kernel.thread_index[axis]);
  }
}

// After the last barrier in an arm of a branch, PoCL may take the first
// thread's outcome of a condition for all threads. So such an arm ends with a
// barrier. Returns whether the block holds one.
bool CloseArms(Block& block) {
  bool holds = false;
  for (Stmt& stmt : block) {
    if (auto* loop = std::get_if<For>(&stmt)) {
      holds |= CloseArms(loop->body);
    } else if (auto* branch = std::get_if<If>(&stmt)) {
      for (Block* arm : {&branch->then_body, &branch->else_body}) {
        if (!CloseArms(*arm)) {
          continue;
        }
        holds = true;
        if (!branch->condition.Is(1) &&
            !std::holds_alternative<Barrier>(arm->back())) {
          arm->emplace_back(Barrier{});
        }
      }
    } else {
      holds |= std::holds_alternative<Barrier>(stmt);
    }
  }
  return holds;
}

}  // namespace

void Reshape(gpu::Kernel& kernel, const gpu::Limits& limits) {
  WidenAlongX(kernel, limits);
  CloseArms(kernel.body);
}

}  // namespace heddle::opencl
