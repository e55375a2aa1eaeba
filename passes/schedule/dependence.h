// The one legality test. It compares the order that was written with the order
// that the loop tree has now, whichever directives made it, and asks isl for
// two iterations that touch one element and have changed places.

#ifndef HEDDLE_PASSES_SCHEDULE_DEPENDENCE_H_
#define HEDDLE_PASSES_SCHEDULE_DEPENDENCE_H_

#include <limits>
#include <optional>
#include <span>
#include <string>

#include "heddle/ir/location.h"
#include "heddle/ir/sets/solver.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

struct Access;

struct Conflict {
  // Such as "iteration i = 2 reads total[1], which iteration i = 1 writes".
  std::string description;
  Location location;
};

// The depths of the loops whose order is in doubt; the loops outside them are
// known to be right. The order of stages within one iteration counts as a depth
// past the loops that they share.
struct Depths {
  int first = 0;
  int last = std::numeric_limits<int>::max();
};

class DependenceTest {
 public:
  explicit DependenceTest(const LoopTree& tree) : tree_(tree) {}

  // Among `stages`, which are of one nest.
  std::optional<Conflict> Find(std::span<Stage* const> stages, Depths depths);

  // Between one of `some` and one of `others`.
  std::optional<Conflict> FindBetween(std::span<Stage* const> some,
                                      std::span<Stage* const> others,
                                      Depths depths);
  std::optional<Conflict> FindBetween(std::span<const Access> some,
                                      std::span<const Access> others,
                                      Depths depths);

  // Whether `producer`, computed ahead of `users` in an iteration of `host`,
  // would miss a write by one of `writers` in that iteration.
  std::optional<Conflict> FindStaleRead(const Producer& producer,
                                        const Loop* host,
                                        std::span<Stage* const> users,
                                        std::span<Stage* const> writers);

 private:
  const LoopTree& tree_;
  Solver solver_;
};

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_DEPENDENCE_H_
