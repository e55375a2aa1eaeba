// Finds the conditions under which a run of statements takes its usual path in
// all of its inner iterations, and writes the copy that takes only that path.

#ifndef HEDDLE_PASSES_LOOP_INTERIOR_H_
#define HEDDLE_PASSES_LOOP_INTERIOR_H_

#include <cstdint>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/analysis/solve.h"
#include "heddle/passes/loop/sample_point.h"

namespace heddle {

// The most iterations that each loop can have, where that is a small constant.
using ShortLoops = absl::flat_hash_map<const For*, int64_t>;

struct Interior {
  // Where `body` means what the statements do.
  Iterations iterations;
  Block body;
  // Whether some of those conditions do use the variable, as in a fused loop,
  // so that each iteration has to test them.
  bool is_scattered = false;
  // Whether a vector loop has lost its tail.
  bool fills_vectors = false;
  // Whether anything but the tail of a thread loop has gone.
  bool frees_work = false;
  // Whether a vector meets a border in every run of a serial loop inside. That
  // loop is then the one to split.
  bool has_inner_border = false;
};

// `var` is that of the loop whose body the statements are, if any. `simplifier`
// and `sample` stand just before them.
Interior FindInterior(std::span<const Stmt> statements, Expr var,
                      const ShortLoops& short_loops, Simplifier& simplifier,
                      SamplePoint& sample);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_INTERIOR_H_
