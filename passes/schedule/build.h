// Builds the loop tree of a kernel as it was written.
//
// Whatever is evaluated once for several stages and touches memory (a `let`, a
// condition, a loop bound) becomes a let stage. So loops and guards are free of
// memory, and the dependence test sees every read as some stage's.

#ifndef HEDDLE_PASSES_SCHEDULE_BUILD_H_
#define HEDDLE_PASSES_SCHEDULE_BUILD_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

// What a loop tree is built from. The kernel must outlive the tree.
struct Subject {
  const Kernel* kernel = nullptr;     // From WithRanges.
  std::span<const uint64_t> checked;  // As in Safety.
  std::vector<Expr> facts;
  bool strict = false;
  // If not, the test is off from the first directive that it would refuse.
  bool tests_dependences = true;
};

// With the kernel's assumptions as its facts.
Subject SubjectOf(const Kernel& kernel, std::span<const uint64_t> checked,
                  bool strict);

std::unique_ptr<LoopTree> BuildLoopTree(const Subject& subject);

// Adds an unscheduled func, with a nest of its own, but does not name it.
Producer& AddProducer(LoopTree& tree, Func func);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_BUILD_H_
