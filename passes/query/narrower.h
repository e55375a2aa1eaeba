// Works out intervals forwards, from variables to expressions, and backwards,
// from what is known of an expression to its operands. It makes no nodes, so it
// only reads the kernel.

#ifndef HEDDLE_PASSES_QUERY_NARROWER_H_
#define HEDDLE_PASSES_QUERY_NARROWER_H_

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/query/enclosure.h"

namespace heddle::query {

// What holds at some points of a kernel. It bounds whole expressions, not only
// variables, so `x + d < 0` is still known where `x + d` is next met.
class Known {
 public:
  Known() = default;
  // Copies start with no memo, since they are made to be narrowed.
  Known(const Known& other)
      : ranges_(other.ranges_), impossible_(other.impossible_) {}
  Known& operator=(const Known&) = default;

  // What holds at the points of either.
  static Known Either(const Known& a, const Known& b);

  // Whether there is surely no such point.
  bool impossible() const { return impossible_; }

 private:
  friend class Narrower;

  ExprMap<ValueRange> ranges_;
  ExprMap<Enclosure> memo_;
  bool impossible_ = false;
};

class Narrower {
 public:
  explicit Narrower(const Kernel& kernel);

  // These say what variables stand for. Any other may have any value.
  void Fix(Expr var, const Enclosure& value) { fixed_[var] = value; }
  void DefineLet(Expr var, Expr value) { lets_[var] = value; }
  void DefineLoop(const Range& range) { loops_[range.index] = range; }

  // Of an integer or a bool.
  ValueRange RangeOf(Expr e, Known& known);
  // Keeps the points where the integer or bool `e` is within `range`.
  void Restrict(Expr e, ValueRange range, Known& known);
  void Assume(Expr condition, bool truth, Known& known) {
    Restrict(condition, {truth, truth}, known);
  }
  // Keeps the points where the loop has an iteration.
  void Enter(const Range& range, Known& known);

 private:
  Enclosure Of(Expr e, Known& known);
  Enclosure Compute(Expr e, Known& known);
  Enclosure OfVariable(Expr var, Known& known);
  Enclosure OfSelect(Expr select, Known& known);
  Enclosure OfAccess(Expr access, Known& known);

  void Narrow(Expr e, ValueRange range, Known& known);
  void NarrowOperands(Expr e, ValueRange range, Known& known);
  void NarrowLogic(Expr e, bool truth, Known& known);
  // Keeps the points where `a + gap <= b`.
  void Order(Expr a, Int128 gap, Expr b, Known& known);

  ExprMap<Enclosure> fixed_;
  ExprMap<Expr> lets_;
  ExprMap<Range> loops_;
  ExprMap<const Array*> tables_;
  // The funcs with no update, and the value of each symbol.
  ExprMap<std::pair<const Func*, Expr>> funcs_;
  // By the id of the symbol, followed by the ends of each index.
  std::map<std::vector<Int128>, Enclosure> accesses_;
  // These bound the time and the stack of one question, at a cost in precision.
  int effort_ = 0;
  int depth_ = 0;
};

}  // namespace heddle::query

#endif  // HEDDLE_PASSES_QUERY_NARROWER_H_
