// Sets of integer points that depend on a call's sizes and scalars.

#ifndef HEDDLE_IR_SETS_POINT_SET_H_
#define HEDDLE_IR_SETS_POINT_SET_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "heddle/ir/expr.h"

namespace heddle {

// A set of rank 0 is a condition on the parameters. All the sets of one origin
// share a budget; past it an operation gives a failed set, and so does any
// operation on that.
class PointSet {
 public:
  // The only point of rank 0, at all values of the parameters. Sets can be
  // combined if they derive from the same one. A variable, or a node that is
  // not quasi-affine, is a parameter if `is_fixed` says so.
  static PointSet Origin(Context& context, std::function<bool(Expr)> is_fixed);

  PointSet() = default;  // A failed set.
  bool ok() const;
  // How many convex pieces it has.
  int pieces() const;
  // Those that it may depend on.
  std::vector<Expr> Parameters() const;

  // Adds to the budget, in isl's operations, which take up to a microsecond. A
  // grant for each piece of work keeps the total linear, and lets easy work go
  // on after hard work has failed.
  void Grant(int operations) const;

  // The values of `outputs` where `condition` holds and `inputs` is a point of
  // this set, for some values of the other unknowns. No expression, in either
  // list, stands for any integer.
  PointSet Image(std::span<const Expr> inputs, Expr condition,
                 std::span<const Expr> outputs) const;

  PointSet Union(const PointSet& other) const;
  PointSet Intersect(const PointSet& other) const;
  PointSet Subtract(const PointSet& other) const;
  // The same set, in as few pieces as isl can find.
  PointSet Coalesce() const;
  // A superset in one piece, and a subset in at most `count`.
  PointSet Hull() const;
  PointSet FirstPieces(int count) const;
  // Lets the dimensions whose bits are set take any value.
  PointSet Forget(uint64_t dimensions) const;
  // The projection onto the last `rank` dimensions.
  PointSet Last(size_t rank) const;
  // Rank 0: the parameters for which there is a point.
  PointSet WhereInhabited() const { return Last(0).Coalesce(); }

  // False means "not proved".
  bool IsEmpty() const { return ProvesEmptiness(true); }
  bool IsInhabited() const { return ProvesEmptiness(false); }
  bool IsSubsetOf(const PointSet& other) const;

  // The rest give no expression on failure, and arithmetic that is right for
  // all values of the parameters.

  // For rank 0: a bool that agrees with this set wherever `given` holds.
  Expr ToCondition(const PointSet& given) const;
  // For rank 1: the least point, where there is one, wrapped into an i64.
  Expr Least() const;
  // For rank 1: whether there is never more than one point.
  bool HasAtMostOnePoint() const;

 private:
  struct Arena;
  struct State;

  explicit PointSet(std::shared_ptr<const State> state)
      : state_(std::move(state)) {}
  bool ProvesEmptiness(bool empty) const;
  template <typename Operation>
  PointSet Apply(const PointSet& other, Operation operation) const;

  std::shared_ptr<const State> state_;
};

}  // namespace heddle

#endif  // HEDDLE_IR_SETS_POINT_SET_H_
