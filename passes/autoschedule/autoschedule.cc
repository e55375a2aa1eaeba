#include "heddle/passes/autoschedule/autoschedule.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/analysis/ranges.h"
#include "heddle/passes/analysis/safety.h"
#include "heddle/passes/autoschedule/draft.h"
#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/autoschedule/groups.h"
#include "heddle/passes/autoschedule/restructure.h"
#include "heddle/passes/autoschedule/write.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::autoschedule {
namespace {

// Restructuring can reveal more to do, but soon stops paying.
constexpr int kRounds = 3;

bool HasAuto(std::span<const Directive> directives) {
  return std::ranges::any_of(directives, [](const Directive& directive) {
    return directive.kind == DirectiveKind::kAuto || HasAuto(directive.body);
  });
}

Notes NoteUsers(const sched::LoopTree& tree) {
  Notes notes;
  auto note = [&](const sched::Stage& stage) {
    notes.users_stages.insert(stage.id);
    if (stage.producer != nullptr) {
      notes.users_funcs.insert(stage.producer->id);
    }
  };
  for (const sched::Stage& stage : tree.stage_arena) {
    if (stage.rescheduled_at) {
      note(stage);
    }
  }
  for (const sched::Producer& producer : tree.producers) {
    if (producer.compute || producer.store || producer.inlined_at ||
        producer.scheduled_at) {
      notes.users_funcs.insert(producer.id);
    }
    // A loop that holds a func must keep its name and its place.
    for (const auto& place : {producer.compute, producer.store}) {
      if (place && place->stage_and_loop) {
        if (const auto host = FindStage(tree, place->stage_and_loop->first);
            host.ok()) {
          note(**host);
        }
      }
    }
  }
  return notes;
}

class Planner {
 public:
  Planner(const Options& options, bool strict, Ambition ambition, Draft& draft)
      : options_(options),
        ambition_(ambition),
        model_{options.machine, strict, ambition != Ambition::kFull,
               options.choices},
        draft_(draft),
        notes_(NoteUsers(*draft.Snapshot())) {
    // A schedule may be kept, and run on a machine with more.
    model_.machine.cores = std::max(model_.machine.cores, 2);
  }

  void Run() {
    Analyse();
    if (ambition_ == Ambition::kFull) {
      for (int i = 0; i < kRounds && ExposeLoops(*graph_, draft_, notes_);
           ++i) {
        Analyse();
      }
      if (Deinterleave(*graph_, draft_, notes_)) {
        Analyse();
      }
      if (SplitReductions(*graph_, draft_, notes_)) {
        Analyse();
      }
    }
    FormGroups();
    for (int i = 0; i < kRounds && ambition_ == Ambition::kFull &&
                    RevisitRoots(*graph_, groups_, draft_, notes_);
         ++i) {
      Analyse();
      FormGroups();
    }
    if (ambition_ == Ambition::kPlain) {
      WritePlacements(*graph_, draft_);
    } else {
      WriteGroups(*graph_, shapes_, groups_, draft_);
    }
  }

 private:
  void Analyse() {
    graph_ = std::make_unique<Graph>(draft_.Snapshot(), model_, notes_,
                                     options_.sizes);
  }

  void FormGroups() {
    shapes_.clear();
    for (const Step& step : graph_->steps()) {
      shapes_.push_back(step.node->home == Node::Home::kMemory
                            ? ChooseShape(*graph_, step, step.first)
                            : Shape());
    }
    groups_ = FindGroups(*graph_, shapes_);
  }

  const Options& options_;
  Ambition ambition_;
  Model model_;
  Draft& draft_;
  Notes notes_;
  std::unique_ptr<Graph> graph_;
  std::vector<Shape> shapes_;
  std::vector<Group> groups_;
};

struct Completion {
  // `before` are the directives that hold where `directives` do.
  absl::Status Complete(std::vector<Directive> before,
                        std::vector<Directive>& directives) const {
    for (size_t i = 0; i < directives.size(); ++i) {
      Directive& directive = directives[i];
      if (directive.kind == DirectiveKind::kSpecialize) {
        HEDDLE_RETURN_IF_ERROR(Complete(before, directive.body));
      } else if (directive.kind != DirectiveKind::kAuto) {
        before.push_back(directive);
      } else if (i + 1 < directives.size()) {
        return Diagnostic(directive.location,
                          "`auto()` must be the last directive")
            .Note(directives[i + 1].location, "this one follows it")
            .status();
      } else {
        const auto given = std::ssize(before);
        Draft draft(subject, std::move(before), directive.location);
        HEDDLE_RETURN_IF_ERROR(draft.Start());
        if (ambition != Ambition::kNone) {
          Planner(options, subject.strict, ambition, draft).Run();
        }
        directives.pop_back();
        directives.insert(directives.end(), draft.directives().begin() + given,
                          draft.directives().end());
        break;
      }
    }
    return absl::OkStatus();
  }

  sched::Subject subject;
  const Options& options;
  Ambition ambition;
};

}  // namespace

bool HasAuto(const Schedule& schedule) { return HasAuto(schedule.directives); }

absl::StatusOr<Schedule> Propose(const Kernel& kernel, const Schedule& schedule,
                                 const Options& options, bool strict,
                                 Ambition ambition) {
  const Kernel copy = WithRanges(kernel);
  HEDDLE_ASSIGN_OR_RETURN(const Safety safety, SettleSafety(copy));
  const Completion completion = {sched::SubjectOf(copy, safety.checked, strict),
                                 options, ambition};
  Schedule proposal = schedule;
  HEDDLE_RETURN_IF_ERROR(completion.Complete({}, proposal.directives));
  return proposal;
}

}  // namespace heddle::autoschedule
