// What a schedule's names refer to.

#ifndef HEDDLE_PASSES_SCHEDULE_NAMES_H_
#define HEDDLE_PASSES_SCHEDULE_NAMES_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/schedule.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::sched {

inline Name NameOf(const Term& term) { return {term.text, term.location}; }

// "`name`"
std::string Quote(const std::string& name);

// By its label, its ordinal, or what it writes. A func's name means its
// definition.
absl::StatusOr<Stage*> FindStage(const LoopTree& tree, const Name& name);

// What FindStage takes for `stage`; empty if nothing names it.
std::string NameFor(const LoopTree& tree, const Stage& stage);

// A labelled stage, or all the stages that write an array or make up a func.
absl::StatusOr<std::vector<Stage*>> FindStages(const LoopTree& tree,
                                               const Name& name);

// By one of its names, or by the label of one of its stages.
absl::StatusOr<Producer*> FindFunc(const LoopTree& tree, const Name& name);

// An array or a func.
absl::StatusOr<Expr> FindSymbol(const LoopTree& tree, const Name& name);

// The loops that a schedule can name, outermost first.
std::vector<std::string> LoopNames(const Stage& stage);

// The innermost loop of that name; null if there is none.
Loop* LookUpLoop(const Stage& stage, const std::string& name);
absl::StatusOr<Loop*> FindLoop(const Stage& stage, const Name& name);

// An i64 or bool in sizes, scalar parameters and the values of `stage`'s
// `loops`.
absl::StatusOr<Expr> Evaluate(const Kernel& kernel, const Term& term,
                              const Stage* stage = nullptr,
                              std::span<Loop* const> loops = {});

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_NAMES_H_
