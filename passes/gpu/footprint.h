// What statements do to the memory that threads have in common.

#ifndef HEDDLE_PASSES_GPU_FOOTPRINT_H_
#define HEDDLE_PASSES_GPU_FOOTPRINT_H_

#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/gpu/walks.h"

namespace heddle::gpu {

// A set of ways to use an element: reading it, writing it, or combining into it
// atomically with some operation.
using Ways = uint64_t;

// Whether it matters in which order two threads use an element so.
bool Conflict(Ways a, Ways b);

// By pointer. Iterate over it only to see whether something is in it.
using Footprint = ExprMap<Ways>;

void Merge(const Footprint& from, Footprint& into);
// Takes different pointers to be apart.
bool Conflict(const Footprint& a, const Footprint& b);

class Footprints {
 public:
  // What `body` allocates is private to a thread, unless it is kShared.
  Footprints(const Block& body, bool strict);

  void AddPrivate(Expr pointer) { private_.insert(pointer); }
  bool IsPrivate(Expr pointer) const { return private_.contains(pointer); }

  Footprint Of(Statements statements) const;
  // Without the statements inside it.
  Footprint OfOwn(const Stmt& stmt) const;

 private:
  void Add(const Access& access, Footprint& footprint) const;

  absl::flat_hash_set<Expr> private_;
  bool strict_;
};

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_FOOTPRINT_H_
