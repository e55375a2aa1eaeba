#include "heddle/passes/analysis/safety.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/sets/point_set.h"
#include "heddle/ir/sets/solver.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/accesses.h"
#include "heddle/passes/analysis/corners.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/analysis/size_facts.h"
#include "heddle/passes/analysis/used_boxes.h"
#include "heddle/passes/analysis/used_points.h"

namespace heddle {
namespace {

using Access = Accesses::Access;

// How many of the latest conditions a new one is compared with.
constexpr size_t kMergeWindow = 8;
constexpr int kMaxFactPieces = 4;
constexpr int kOperationsPerIndex = 10'000;

// The condition as it was written, on one line, and with no value slot.
std::string Quote(const Assumption& assumption) {
  const Location& at = assumption.location;
  const std::string text =
      at.source != nullptr && at.begin < at.end
          ? at.source->text.substr(at.begin, at.end - at.begin)
          : ToString(assumption.condition);
  return absl::StrReplaceAll(
      absl::StrJoin(
          absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()),
          " "),
      {{"{}", "{ }"}});
}

Expr Outside(Expr index, Expr extent) {
  const Expr below = Lt(index, 0);
  return Or(below, Le(extent, index));
}

// What sets say about one index of an access. The sets of rank 0 are sizes.
struct Finding {
  size_t dimension = 0;
  PointSet indices;         // Those out of bounds that it may have.
  PointSet may_fail;        // Where there is one.
  PointSet must_fail;       // Where there is one whatever the data.
  bool is_known = false;    // Whether the index's value is.
  bool is_decided = false;  // Whether it must fail wherever it may.
};

class Settler {
 public:
  Settler(const Kernel& kernel, Simplifier& simplifier, Safety& safety,
          const SizeFacts& facts)
      : context_(*kernel.context),
        simplifier_(simplifier),
        safety_(safety),
        facts_(facts),
        accesses_(kernel),
        boxes_(context_, accesses_, simplifier),
        points_(context_, accesses_),
        corners_(context_, accesses_, simplifier) {
    for (const Array& array : kernel.arrays) {
      arrays_[array.symbol] = &array;
    }
  }

  // Producers first: they reach furthest, so their conditions imply the others.
  absl::Status Run() {
    for (size_t s = accesses_.stages().size(); s-- > 0;) {
      for (const Access& access : accesses_.stages()[s].accesses) {
        if (!access.is_call()) {
          HEDDLE_RETURN_IF_ERROR(Settle(s, access));
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  Expr Extent(const Access& access, size_t d) const {
    return arrays_.at(access.symbol())->shape[d];
  }

  const Location& LocationOf(const Access& access) const {
    return context_.site(AccessSite(access.node));
  }

  // Each step costs more than the one before, and sees more.
  absl::Status Settle(size_t stage, const Access& access) {
    std::vector<size_t> open;
    for (size_t d = 0; d < access.indices.size(); ++d) {
      if (!boxes_.Proves(stage, access, access.indices[d], Extent(access, d)) &&
          !SolverProves(stage, access, d)) {
        open.push_back(d);
      }
    }
    if (open.empty()) {
      return absl::OkStatus();
    }
    points_.origin().Grant(static_cast<int>(open.size()) * kOperationsPerIndex);
    const Expr guard = access.scope.guard;
    std::vector<Finding> findings(open.size());
    if (stage != 0) {
      const Points runs = points_.Image(stage, Outline(stage, {}), guard, {});
      Recall(access, runs);
      for (size_t i = 0; i < open.size(); ++i) {
        const Points outline = Outline(stage, access.indices[open[i]]);
        findings[i] = Examine(stage, outline, access, guard, open[i]);
      }
      if (std::ranges::all_of(findings, &Finding::is_decided) &&
          Valid(runs.may.set).IsSubsetOf(runs.must.set)) {
        return Conclude(stage, access, runs, findings);
      }
    }
    const Points& used = points_.Of(stage);
    points_.origin().Grant(static_cast<int>(open.size()) * kOperationsPerIndex);
    const Points runs = points_.Image(stage, used, guard, {});
    Recall(access, runs);
    for (size_t i = 0; i < open.size(); ++i) {
      Finding finding = Examine(stage, used, access, guard, open[i]);
      if (finding.is_decided || !findings[i].is_decided) {
        findings[i] = std::move(finding);
      }
    }
    if (!runs.is_exact && !runs.may.is_coarse) {
      HEDDLE_RETURN_IF_ERROR(RejectDespiteData(stage, access, runs, open));
    }
    return Conclude(stage, access, runs, findings);
  }

  bool SolverProves(size_t stage, const Access& access, size_t d) {
    const std::vector<Expr> fails = {
        boxes_.Encloses(stage), access.scope.guard,
        Outside(access.indices[d], Extent(access, d))};
    std::vector<Expr> conditions = facts_.About(fails);
    for (const std::vector<Expr>& more : {established_.About(fails), fails}) {
      conditions.insert(conditions.end(), more.begin(), more.end());
    }
    return solver_.Solve(conditions).kind == Solution::Kind::kNone;
  }

  // Sets `valid_` by the facts that bear on `access`.
  void Recall(const Access& access, const Points& runs) {
    std::vector<Expr> topics = runs.may.set.Parameters();
    for (size_t d = 0; d < access.indices.size(); ++d) {
      topics.insert(topics.end(), {access.indices[d], Extent(access, d)});
    }
    valid_ = points_.origin();
    for (Expr fact : facts_.About(topics)) {
      const PointSet both = valid_.Image({}, fact, {}).Coalesce();
      if (both.ok() && both.pieces() <= kMaxFactPieces) {
        valid_ = both;
      }
    }
  }

  // The stage's box, and its witnesses along a dimension that `index` uses.
  Points Outline(size_t stage, Expr index) {
    const std::vector<Expr>& vars = accesses_.stages()[stage].indices;
    const UsedBoxes::Witness& witness = boxes_.WitnessOf(stage);
    Expr surely = witness.when ? witness.when : context_.Bool(false);
    std::vector<Expr> known(vars.size());
    uint64_t vague = ~uint64_t{0};
    for (size_t d = 0; index && witness.when && d < vars.size(); ++d) {
      const auto [low, high] = witness.extremes[d];
      if (vars[d] && low && Uses(index, vars[d])) {
        const Expr is_low = Eq(vars[d], low);
        surely = And(surely, Or(is_low, Eq(vars[d], high)));
        known[d] = vars[d];
        vague ^= uint64_t{1} << d;
        break;
      }
    }
    const PointSet& origin = points_.origin();
    return {.may = {origin.Image({}, boxes_.Encloses(stage), vars), true},
            .must = {origin.Image({}, surely, known), vague}};
  }

  PointSet Valid(const PointSet& set) const {
    return set.WhereInhabited().Intersect(valid_);
  }

  Finding Examine(size_t stage, const Points& used, const Access& access,
                  Expr guard, size_t d) {
    const Expr index = access.indices[d];
    const Expr outside = Outside(index, Extent(access, d));
    const Points bad =
        points_.Image(stage, used, And(guard, outside), {&index, 1});
    Finding finding = {.dimension = d,
                       .indices = bad.may.set,
                       .may_fail = Valid(bad.may.set),
                       .is_known = bad.must.vague == 0};
    finding.must_fail =
        bad.is_exact ? finding.may_fail : bad.must.set.WhereInhabited();
    finding.is_decided = bad.is_exact
                             ? finding.may_fail.ok()
                             : finding.may_fail.IsSubsetOf(finding.must_fail);
    if (!finding.is_decided) {
      // An unknown index fails too where none of its values is in bounds, as
      // for a border of an empty array.
      const std::vector<Expr>& vars = accesses_.stages()[stage].indices;
      const PointSet may_pass =
          used.may.set.Image(vars, And(guard, Not(outside)), {});
      const PointSet runs = points_.Image(stage, used, guard, {}).must.set;
      finding.must_fail = finding.must_fail.Union(runs.Subtract(may_pass));
      finding.is_decided = finding.may_fail.IsSubsetOf(finding.must_fail);
    }
    return finding;
  }

  // Data may decide whether an access runs, but not whether it then fails.
  absl::Status RejectDespiteData(size_t stage, const Access& access,
                                 const Points& runs,
                                 const std::vector<size_t>& open) {
    const Points& used = points_.Of(stage);
    const std::vector<Expr>& vars = accesses_.stages()[stage].indices;
    const PointSet may_run = Valid(runs.may.set);
    // A uniform condition lets all the iterations run, or none.
    Expr unswitched = context_.Bool(true);
    bool has_switch = false;
    for (Expr conjunct : Flatten(Op::kAnd, access.scope.guard)) {
      if (!accesses_.values().IsFixed(conjunct) &&
          accesses_.IsUniform(conjunct)) {
        has_switch = true;
      } else {
        unswitched = And(unswitched, conjunct);
      }
    }
    for (size_t d : open) {
      const Expr outside = Outside(access.indices[d], Extent(access, d));
      const PointSet may_pass =
          used.may.set.Image(vars, And(access.scope.guard, Not(outside)), {});
      if (Valid(may_pass).IsEmpty() ||
          (has_switch &&
           may_run.IsSubsetOf(
               Examine(stage, used, access, unswitched, d).must_fail))) {
        return may_run.IsInhabited()
                   ? Reject(access,
                            Examine(stage, used, access, access.scope.guard, d))
                   : absl::OkStatus();
      }
    }
    return absl::OkStatus();
  }

  absl::Status Conclude(size_t stage, const Access& access, const Points& runs,
                        std::vector<Finding>& findings) {
    std::erase_if(findings,
                  [](const Finding& f) { return f.may_fail.IsEmpty(); });
    const PointSet may_run = Valid(runs.may.set);
    PointSet may_pass = may_run;
    for (const Finding& finding : findings) {
      may_pass = may_pass.Subtract(finding.must_fail);
      if (may_pass.IsEmpty() && may_run.IsInhabited()) {
        return Reject(access, finding);
      }
    }
    for (const Finding& finding : findings) {
      if (!(finding.is_decided && AddCondition(access, finding)) &&
          !AddCornerConditions(stage, access, finding.dimension)) {
        safety_.checked[AccessSite(access.node)] |= uint64_t{1}
                                                    << finding.dimension;
      }
    }
    return absl::OkStatus();
  }

  // An index that is out of bounds, wherever there is one; or no expression.
  Expr Culprit(const Finding& finding) {
    if (!finding.is_known && !finding.indices.HasAtMostOnePoint()) {
      return {};
    }
    const Expr least = finding.indices.Least();
    return least ? simplifier_.Simplify(least) : least;
  }

  static std::string Message(const Access& access, size_t d,
                             std::string_view index, std::string_view extent) {
    return absl::StrCat(index.empty() ? "an index" : "index ", index,
                        " is out of bounds in dimension ", d, " of `",
                        access.symbol().name(), "`, which has ", extent,
                        " elements");
  }

  absl::Status Reject(const Access& access, const Finding& finding) {
    const Expr index = Culprit(finding);
    const bool is_short = index && index.depth() <= 2;
    return Diagnostic(LocationOf(access),
                      Message(access, finding.dimension,
                              is_short ? ToString(index) : "",
                              ToString(Extent(access, finding.dimension))))
        .Help(
            "this happens at every size where the access runs; narrow the "
            "range, guard the access, or read through a border such as "
            "`repeat_edge`")
        .status();
  }

  // Returns false if the condition cannot be written down.
  bool AddCondition(const Access& access, const Finding& finding) {
    const size_t window = std::min(excluded_.size(), kMergeWindow);
    for (size_t i = excluded_.size() - window; i < excluded_.size(); ++i) {
      if (finding.may_fail.IsSubsetOf(excluded_[i])) {
        return true;
      }
    }
    const Expr fails = finding.may_fail.ToCondition(valid_);
    if (!fails || !failures_.insert(fails).second) {
      return static_cast<bool>(fails);
    }
    excluded_.push_back(finding.may_fail);
    established_.Add(Not(fails));
    const Expr index = Culprit(finding);
    Assert condition = {
        .condition = Not(fails),
        .message = Message(access, finding.dimension, index ? "{}" : "", "{}"),
        .location = LocationOf(access)};
    if (index) {
      condition.values.push_back(index);
    }
    condition.values.push_back(Extent(access, finding.dimension));
    safety_.conditions.push_back(std::move(condition));
    return true;
  }

  // For an index that sets cannot describe. Returns false if its extremes are
  // unknown too.
  bool AddCornerConditions(size_t stage, const Access& access, size_t d) {
    const std::optional<std::vector<Corners::Reach>> reaches =
        corners_.Of(stage, access, d);
    if (!reaches) {
      return false;
    }
    const Expr extent = Extent(access, d);
    for (const auto& [when, least, greatest] : *reaches) {
      const Expr below = simplifier_.Simplify(Lt(least, 0));
      const Expr fails =
          simplifier_.Simplify(And(when, Or(below, Le(extent, greatest))));
      if (!fails.Is(0) && failures_.insert(fails).second) {
        safety_.conditions.push_back(
            {.condition = Not(fails),
             .message = Message(access, d, "{}", "{}"),
             .values = {simplifier_.Simplify(Select(below, least, greatest)),
                        extent},
             .location = LocationOf(access)});
      }
    }
    return true;
  }

  Context& context_;
  Simplifier& simplifier_;
  Safety& safety_;
  const SizeFacts& facts_;
  SizeFacts established_;  // The size conditions so far.
  Accesses accesses_;
  UsedBoxes boxes_;
  UsedPoints points_;
  Corners corners_;
  Solver solver_;
  ExprMap<const Array*> arrays_;
  PointSet valid_;  // Where the facts about the access in hand hold.
  std::vector<PointSet> excluded_;  // The sizes that each condition refuses.
  absl::flat_hash_set<Expr> failures_;
};

}  // namespace

absl::StatusOr<Safety> SettleSafety(const Kernel& kernel) {
  Safety safety = {.checked =
                       std::vector<uint64_t>(kernel.context->site_count())};
  Simplifier simplifier(*kernel.context);
  // What holds once the calls that fail early are left out.
  SizeFacts facts;
  absl::flat_hash_set<Expr> seen;
  auto learn = [&](Expr fact) {
    if (!seen.insert(fact).second || simplifier.Prove(fact)) {
      return false;
    }
    facts.Add(fact);
    simplifier.Assume(fact);
    return true;
  };

  for (const Array& array : kernel.arrays) {
    for (Expr extent : array.shape) {
      if (array.role != Array::Role::kTemp) {
        learn(Le(0, extent));
      }
    }
  }
  for (const Assumption& assumption : kernel.assumptions) {
    if (learn(assumption.condition)) {
      safety.conditions.push_back(
          {.condition = assumption.condition,
           .message = absl::StrCat("the assumption `", Quote(assumption),
                                   "` does not hold"),
           .location = assumption.location});
    }
  }
  for (const Array& array : kernel.arrays) {
    for (size_t d = 0; d < array.shape.size(); ++d) {
      const Expr extent = array.shape[d];
      // The upper limit is no fact: its constant would only slow isl down.
      const Expr fits = Lt(extent, kSizeLimit);
      if (array.role != Array::Role::kTemp) {
        seen.insert(fits);
        continue;
      }
      const Expr is_natural = Le(0, extent);
      const bool may_be_negative = learn(is_natural);
      if ((seen.insert(fits).second && !simplifier.Prove(fits)) ||
          may_be_negative) {
        safety.conditions.push_back(
            {.condition = And(is_natural, fits),
             .message = absl::StrCat("dimension ", d, " of the temp `",
                                     array.symbol.name(),
                                     "` has size {}, which is not from 0 to "
                                     "2^48 - 1"),
             .values = {extent},
             .location = array.location});
      }
    }
  }
  HEDDLE_RETURN_IF_ERROR(Settler(kernel, simplifier, safety, facts).Run());
  return safety;
}

}  // namespace heddle
