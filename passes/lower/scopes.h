// The variables of the loop IR that a placed loop tree becomes.
//
// A tree's loop variables, lets and boxes are stand-ins, with ranges that are
// only assumed. Here each gets a real variable when it is first needed, newer
// than those that bound it and with a range that is true. A scope knows which
// of them it can see, and bounds an expression in those alone.

#ifndef HEDDLE_PASSES_LOWER_SCOPES_H_
#define HEDDLE_PASSES_LOWER_SCOPES_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "heddle/ir/function.h"
#include "heddle/ir/sets/solver.h"
#include "heddle/passes/analysis/bounds.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/schedule/loop_tree.h"
#include "heddle/passes/schedule/scan.h"

namespace heddle::lower {

// The inside of a loop, or what follows a let stage.
struct Scope {
  bool Encloses(const Scope& other) const {
    return enter <= other.enter && other.enter < leave;
  }

  int enter = 0;  // Scopes are numbered in the written order.
  int leave = 0;
  sched::Loop* loop = nullptr;  // The innermost one round it, in any nest.
  Block symbols;                // Lets to put at its start.

  std::unique_ptr<Simplifier> simplifier;
  std::unique_ptr<Bounds> bounds;
  absl::flat_hash_set<Expr> known;  // The symbols that `simplifier` has met.
};

struct RealLoop {
  Expr var;
  Expr begin;
  Expr end;
  bool uniform = true;  // Whether these are the bounds of all its stages.
};

class Scopes {
 public:
  // `find_box` is called when a func's box is needed, and must Resolve it.
  Scopes(const sched::LoopTree& tree,
         std::function<void(const sched::Producer&)> find_box);

  const sched::LoopTree& tree() const { return tree_; }
  Context& context() const { return tree_.context(); }

  // Where `node` stands, and the scope that a loop or let stage opens.
  Scope& At(const sched::Node* node) const { return *at_.at(node); }
  Scope& OpenedBy(const sched::Node* node) const { return *opened_.at(node); }

  // `e` with real variables for the stand-ins.
  Expr Real(Expr e);
  void Resolve(Expr stand_in, Expr value) { real_[stand_in] = value; }
  // Notes that the box dimension which starts at the stand-in `begin` is the
  // new part of `window`.
  void NoteWindow(Expr begin, const Interval& window) {
    windows_[begin] = window;
  }
  std::optional<Interval> WindowOf(Expr begin) const;
  const RealLoop& LoopOf(sched::Loop* loop);
  const sched::StageScan& ScanOf(const sched::Stage& stage);

  // A variable for the i64 `value` from the start of `scope`, unless it is
  // short.
  Expr Define(Scope& scope, const std::string& name, Expr value);
  // A variable for `value`, which is read from memory there, and lies in
  // `range`.
  Expr Read(Scope& scope, const std::string& name, Expr value,
            ValueRange range);
  // A variable that no scope sees, for an analysis to eliminate.
  Expr Varying(const std::string& name, const Interval& interval);

  bool IsFixed(Expr e, const Scope& scope) const;
  // Of the innermost scope that `e` changes with, the `enter`.
  int Level(Expr e) const;
  // `e` with the symbols of `scope` written out.
  Expr Expand(Expr e, const Scope& scope) const;

  Expr Simplify(Expr e, Scope& scope);
  // A constant bound that is not just the limit on sizes.
  std::optional<int64_t> UpperBound(Expr e, Scope& scope);
  Bounds& BoundsAt(Scope& scope);

 private:
  struct Binding {
    const Scope* scope = nullptr;
    Interval interval;
    Expr definition;
    int level = 0;
  };

  void Open(sched::Loop* loop, Scope* scope);
  Scope* NewScope(sched::Loop* loop);
  Expr Bind(const std::string& name, Type type, ValueRange range,
            Binding binding);
  Expr Instantiate(Expr var);
  Simplifier& SimplifierAt(Scope& scope);
  void Learn(Expr e, Scope& scope, int depth);
  // The constraints of the loops round `scope`, outermost first.
  std::vector<Expr> LoopFacts(const Scope& scope);
  // Asks isl, which sees through any nest of minima and maxima.
  std::optional<int64_t> ExactUpperBound(Expr e, const Scope& scope);

  const sched::LoopTree& tree_;
  std::function<void(const sched::Producer&)> find_box_;
  Solver solver_;
  std::deque<Scope> scopes_;
  absl::flat_hash_map<const sched::Node*, Scope*> at_;
  absl::flat_hash_map<const sched::Node*, Scope*> opened_;
  ExprMap<sched::Loop*> loop_of_;
  ExprMap<const sched::Producer*> box_of_;
  ExprMap<Expr> real_;
  ExprMap<Interval> windows_;
  ExprMap<Binding> bindings_;
  absl::flat_hash_map<const sched::Loop*, std::unique_ptr<RealLoop>> loops_;
  absl::flat_hash_map<const sched::Stage*, std::unique_ptr<sched::StageScan>>
      scans_;
};

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_SCOPES_H_
