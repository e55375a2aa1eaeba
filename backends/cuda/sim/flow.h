// Orders a routine's code so that diverged threads meet again.
//
// A warp always runs its threads that are earliest in the code. They reconverge
// as soon as they can if every branch goes forward, but for one at the very end
// of each loop. Compilers do not lay code out so, and this does.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_FLOW_H_
#define HEDDLE_BACKENDS_CUDA_SIM_FLOW_H_

#include <vector>

#include "heddle/backends/cuda/sim/syntax.h"

namespace heddle::cuda::sim {

class Flow {
 public:
  // A basic block.
  struct Node {
    int begin = 0;  // Statements.
    int end = 0;
    int next = -1;  // Where threads go after `end`, if any get there.
    int loop_depth = 0;
    bool is_latch = false;  // Added at the end of a loop, and empty.
  };

  explicit Flow(const Routine& routine);

  const std::vector<Node>& nodes() const { return nodes_; }
  // All the nodes, from the routine's first.
  const std::vector<int>& order() const { return order_; }
  // Where a branch in that node to that statement goes.
  int Target(int from, int statement) const;

 private:
  std::vector<Node> nodes_;
  std::vector<int> order_;
  std::vector<int> node_at_;  // By statement, for those that begin one.
  std::vector<int> rank_;     // By node: its place in reverse postorder.
  std::vector<int> latch_;    // By node, for the heads of loops.
};

// The statements that a `bra` or a `brx` may go to.
std::vector<int> TargetsOf(const Routine& routine, const Statement& statement);

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_FLOW_H_
