// A kernel as flat lists of accesses, each with the condition that it runs.

#ifndef HEDDLE_PASSES_ANALYSIS_ACCESSES_H_
#define HEDDLE_PASSES_ANALYSIS_ACCESSES_H_

#include <cstddef>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/index_values.h"

namespace heddle {

// Expressions here are resolved, as by IndexValues.
class Accesses {
 public:
  struct Scope {
    // Holds exactly where the scope is entered. It includes the ranges of the
    // loops and reductions, so their variables are existential.
    Expr guard;
    std::vector<Expr> loops;  // The enclosing `for`s' indices, outermost first.
  };

  struct Access {
    Expr node;  // The kRead or kCall, as it is in the kernel.
    std::vector<Expr> indices;
    Scope scope;
    int statement = 0;  // Counts up in written order.
    // A target is read too if the statement needs its old value.
    bool reads = true;
    bool writes = false;

    Expr symbol() const { return AccessSymbol(node); }
    bool is_call() const { return node.op() == Op::kCall; }
  };

  // The kernel's body, or a func's definition, or one of its updates.
  struct Stage {
    const Func* func = nullptr;
    // A variable for each of the func's dimensions that is pure here.
    std::vector<Expr> indices;
    std::vector<Access> accesses;

    // Whether it writes some element without reading it.
    bool Overwrites() const;
  };

  struct Loop {
    Range range;
    std::vector<Expr> constraints;  // The conjuncts that it adds to guards.
  };

  // Keeps a reference to `kernel`, which comes from WithRanges.
  explicit Accesses(const Kernel& kernel);

  // Consumers first: the body, then the funcs backwards, each from its last
  // update to its definition.
  const std::vector<Stage>& stages() const { return stages_; }
  // Whether `stage` is an update, so that the next has the values that it
  // starts from.
  bool IsUpdate(size_t stage) const;

  // The stage whose values `call`, made in the stage `from`, may demand.
  size_t Callee(size_t from, const Access& call) const;

  // The loop or reduction that binds `var`, or null.
  const Loop* LoopOf(Expr var) const;
  // Where a temp is declared; for any other array, the kernel's own scope.
  const Scope& ScopeOf(Expr array) const;
  // Whether a conjunct of a guard is either true or false all through a call.
  bool IsUniform(Expr conjunct);

  IndexValues& values() { return values_; }

 private:
  void Collect(const kernel::Body& body, const Scope& scope);
  void Collect(const kernel::Assign& assign, const Scope& scope);
  void Collect(const std::vector<Expr>& roots, const Scope& scope);
  Access Describe(Expr node, Scope scope);
  Expr Enter(const Range& range, Expr guard);

  IndexValues values_;
  const Scope root_;
  std::vector<Stage> stages_;
  ExprMap<size_t> last_stage_of_;  // By func symbol.
  ExprMap<Loop> loops_;
  ExprMap<Scope> temps_;
  std::vector<Expr> outermost_conditions_;
  int statement_ = 0;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_ACCESSES_H_
