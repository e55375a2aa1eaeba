// The schedule being written. Each addition is applied at once, by the same
// code as a user's, so that what the dependence test refuses is left out.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_DRAFT_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_DRAFT_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "heddle/ir/schedule.h"
#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/schedule/build.h"

namespace heddle::autoschedule {

// Directives for one stage, with the loops that they leave.
class Chain {
 public:
  using Names = std::vector<std::string>;

  struct Argument : Term {
    Argument(std::string name) : Term{.text = std::move(name)} {}      // NOLINT
    Argument(const char* name) : Term{.text = name} {}                 // NOLINT
    Argument(int64_t n) : Term{.kind = Kind::kInteger, .value = n} {}  // NOLINT
    Argument(int n) : Argument(int64_t{n}) {}                          // NOLINT
  };
  static Argument Text(std::string text);

  explicit Chain(std::string stage, Names loops = {})
      : stage_(std::move(stage)), loops_(std::move(loops)) {}
  explicit Chain(const Step& step);

  // For a directive that changes no loop's name or place.
  Chain& Add(DirectiveKind kind,
             std::initializer_list<Argument> arguments = {});
  Chain& AddNames(DirectiveKind kind, const Names& names);
  // The last directive makes this stage.
  Chain& Makes(std::string result);

  struct Halves {
    std::string outer;
    std::string inner;
  };
  Halves Split(const std::string& loop, int64_t factor, Tail tail = {});
  // Both return the innermost block loop.
  std::string GpuTile(const std::string& x, int64_t width);
  std::string GpuTile(const std::string& y, const std::string& x,
                      int64_t height, int64_t width);
  // Adds nothing if they are in that order already.
  Chain& Reorder(const Names& loops);
  // Neighbours, outermost first. One alone is left as it is.
  std::string Fuse(const Names& loops, const std::string& name);

  // `name`, or one like it that no loop has.
  std::string Fresh(const std::string& name) const;
  void Avoid(std::string name) { avoided_.push_back(std::move(name)); }

  const std::string& stage() const { return stage_; }
  const std::vector<Directive>& directives() const { return directives_; }

 private:
  Halves Cut(const std::string& loop);

  std::string stage_;
  Names loops_;
  Names avoided_;
  Names inners_;  // That splits have made.
  std::vector<Directive> directives_;
};

class Draft {
 public:
  // New directives get `location`.
  Draft(sched::Subject subject, std::vector<Directive> given,
        Location location);

  // Fails if the given directives are refused.
  absl::Status Start();

  // Adds them all, or none.
  bool Try(const std::vector<Chain>& chains);
  bool Try(const Chain& chain) { return Try(std::vector{chain}); }

  // The tree as it is now, which later directives leave alone.
  std::shared_ptr<sched::LoopTree> Snapshot();

  // `name`, or one like it that no stage has.
  std::string NewStage(const std::string& name);

  const std::vector<Directive>& directives() const { return directives_; }

 private:
  sched::Subject subject_;
  std::vector<Directive> directives_;
  Location location_;
  std::shared_ptr<sched::LoopTree> tree_;      // Null if it must be replayed.
  std::shared_ptr<sched::LoopTree> snapshot_;  // Null if it is out of date.
  std::set<std::string> names_;
};

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_DRAFT_H_
