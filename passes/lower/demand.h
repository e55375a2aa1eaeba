// What part of a func or array one stage needs, over one pass of a scope.

#ifndef HEDDLE_PASSES_LOWER_DEMAND_H_
#define HEDDLE_PASSES_LOWER_DEMAND_H_

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "heddle/passes/analysis/bounds.h"
#include "heddle/passes/lower/buffers.h"
#include "heddle/passes/lower/scopes.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::lower {

class Demand {
 public:
  struct Style {
    // An index that scales by a float has bounds, however wide a wild scale
    // makes them.
    bool follows_floats = false;
    // A stage that slides counts as computing its whole window. For a func that
    // slides too, that costs nothing, and keeps its box simple.
    bool whole_windows = false;
  };

  struct Query {
    std::span<const Expr> symbols;
    // Only where the access is chosen. It costs more, and what relies on it
    // must mask its loads.
    bool conditional = false;
    // Also the element that the stage writes, and its reads of that.
    bool with_target = false;
    Style style;
  };

  // `scope` encloses `stage`, or stands before its nest.
  Demand(Scopes& scopes, sched::Stage& stage, Scope& scope, Style style);

  // Widens `box` to hold the accesses. It stays absent if there are none.
  void AddTo(std::optional<Box>& box, const Query& query);

 private:
  struct Use {
    Expr access;
    Expr condition;
    bool is_target = false;
  };
  using Uses = ExprMap<std::vector<Use>>;

  Uses Collect(bool conditional);
  Expr RangeOf(const sched::Index& index);
  // `e` in real variables, and in varying ones for what the scope cannot see.
  Expr Analyze(Expr e);
  Expr AnalyzeLeaf(Expr e, const sched::Stage& reader);
  Expr Analyze(Expr e, const sched::Stage& reader);

  Scopes& scopes_;
  sched::Stage& stage_;
  Scope& scope_;
  Style style_;
  ExprMap<Expr> vars_;
  absl::flat_hash_map<const sched::Stage*, std::unique_ptr<ExprMap<Expr>>>
      memos_;
  std::optional<Uses> uses_[2];
  int expansions_[2] = {};  // Floats must not use up the integers' share.
};

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_DEMAND_H_
