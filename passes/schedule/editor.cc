#include "heddle/passes/schedule/editor.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/scan.h"

namespace heddle::sched {
namespace {

// The loops that directives may add to one stage.
constexpr size_t kMaxAddedLoops = 40;
// How much the terms of a stage's bounds may outnumber those that were written.
constexpr size_t kMaxAddedTerms = 1000;

size_t CountTerms(std::span<const Expr> roots) {
  absl::flat_hash_set<Expr> seen;
  for (Expr root : roots) {
    Walk(root, [&](Expr e) { return seen.insert(e).second; });
  }
  return seen.size();
}

// Which limit the directives so far have made the stage pass, if any. Each
// further one would take time in proportion.
std::string Excess(const Stage& stage) {
  if (stage.Loops().size() > stage.indices.size() + kMaxAddedLoops) {
    return absl::StrCat(Quote(stage.name), " would have more loops than the ",
                        "limit, of ", kMaxAddedLoops, " beyond those written");
  }
  std::vector<Expr> terms;
  for (const Index& index : stage.indices) {
    terms.insert(terms.end(), {index.var, index.begin, index.end, index.step});
  }
  const size_t written = CountTerms(terms) + 8 * stage.indices.size();
  for (const Points* points : {&stage.points, &stage.terms}) {
    terms.insert(terms.end(), points->bounds.begin(), points->bounds.end());
  }
  if (CountTerms(terms) > 2 * written + kMaxAddedTerms) {
    return absl::StrCat("the bounds of ", Quote(stage.name),
                        " would grow by more than the limit of ",
                        kMaxAddedTerms, " terms");
  }
  return "";
}

// Why the start and finish of a stage's reduction cannot stand outside its
// loops, if they cannot.
std::string Entanglement(const LoopTree& tree, const Stage& stage) {
  const Loop* first = stage.FirstReductionLoop();
  if (first == nullptr) {
    return "";
  }
  std::vector<Expr> needed = stage.points.bounds;
  needed.insert(needed.end(), stage.points.guards.begin(),
                stage.points.guards.end());
  needed.insert(needed.end(), stage.targets.begin(), stage.targets.end());
  for (const Index& index : stage.indices) {
    if (!index.reduces) {
      needed.push_back(index.value);
    }
  }
  while (!needed.empty()) {
    const Expr e = needed.back();
    needed.pop_back();
    for (Expr var : FreeVars(e)) {
      if (std::ranges::count(stage.reduction_loops, var) != 0) {
        return "it would mix a loop of the reduction in " + Quote(stage.name) +
               " into one that is not";
      }
      const auto let = tree.lets.find(var);
      if (let == tree.lets.end() || let->second->Under(first) == nullptr) {
        continue;
      }
      if (!let->second->stable || let->second->values[0].Has(Expr::kHasCall)) {
        return Quote(var.name()) +
               " would be computed inside the reduction of " +
               Quote(stage.name) + ", which needs it again to store its result";
      }
      needed.push_back(let->second->values[0]);
    }
  }
  return "";
}

}  // namespace

void Editor::Begin(const Directive& directive) {
  directive_ = &directive;
  action_ = absl::StrCat("apply `", DirectiveName(directive.kind), "` to ",
                         Quote(directive.stage.text));
}

absl::StatusOr<Stage*> Editor::StageToReschedule() {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, FindStage(tree_, directive_->stage));
  MarkRescheduled(*stage);
  return stage;
}

void Editor::MarkRescheduled(Stage& stage) {
  stage.rescheduled_at = directive_->location;
  if (stage.producer != nullptr && !stage.producer->scheduled_at) {
    stage.producer->scheduled_at = directive_->location;
  }
}

absl::StatusOr<int64_t> Editor::Number(int i, int64_t least,
                                       const std::string& what) const {
  const int64_t value = argument(i).value;
  if (value < least || value > kMaxFactor) {
    return ErrorAt(argument(i).location,
                   absl::StrCat(what, " must be from ", least, " to ",
                                kMaxFactor, ", not ", value));
  }
  return value;
}

absl::Status Editor::Refuse(const std::string& reason,
                            const std::string& help) const {
  Diagnostic diagnostic(directive_->location,
                        "cannot " + action_ + ": " + reason);
  if (!help.empty()) {
    diagnostic.Help(help);
  }
  return diagnostic.status();
}

absl::Status Editor::RefuseIf(const std::optional<Conflict>& conflict) {
  if (!conflict) {
    return absl::OkStatus();
  }
  conflicted_ = true;
  return Diagnostic(directive_->location, "cannot " + action_)
      .Note(conflict->location, conflict->description)
      .status();
}

absl::Status Editor::Validate(std::span<Stage* const> stages) const {
  for (const Stage* stage : stages) {
    if (stage->is_passenger()) {
      continue;
    }
    if (const std::string reason = Excess(*stage); !reason.empty()) {
      return Refuse(reason);
    }
    if (const std::string reason = Entanglement(tree_, *stage);
        !reason.empty()) {
      return Refuse(reason,
                    "write the reduction as a `for` loop of `+=`, whose loops "
                    "are all alike");
    }
    const StageScan scans = ScanStage(tree_, *stage, false);
    for (const Scan* scan : {&scans.points, &scans.terms}) {
      for (size_t i = 0; i < scan->loops.size(); ++i) {
        if (!scan->bounds[i].is_bounded() ||
            (scan->bounds[i].is_endless() &&
             scan->bounds[i].begin.range().max <= 0 &&
             !stage->fusions.empty())) {
          return Refuse("loop " + Quote(stage->NameOf(scan->loops[i])) +
                        " of " + Quote(stage->name) +
                        " would have no bounds: they depend on an inner loop, "
                        "through data or arithmetic that is not affine, or "
                        "they overflow");
        }
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace heddle::sched
