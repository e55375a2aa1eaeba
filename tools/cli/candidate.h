// One schedule of a search: written, compiled, checked and timed in a process
// of its own.

#ifndef HEDDLE_TOOLS_CLI_CANDIDATE_H_
#define HEDDLE_TOOLS_CLI_CANDIDATE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "heddle/tools/cli/isolated.h"
#include "heddle/tools/cli/job.h"
#include "heddle/tools/cli/search.h"

namespace heddle::cli {

struct Candidate {
  Schedule schedule;  // With `auto()`, which `taken` steers, or without.
  Search::Decisions taken;
};

struct Verdict {
  enum class Kind : uint8_t {
    kLost,  // It hung or crashed.
    kFailed,
    kBug,  // It failed through a fault of ours.
    kKnown,
    kWrong,
    kSlower,
    kFaster,
  };

  Kind kind = Kind::kLost;
  std::string text;  // The schedule; for kFailed and kBug, the error.
  Search::Decisions offered;
  double seconds = 0;
  double rival_seconds = 0;  // Beside it, if it came close.
};

class Referee {
 public:
  // `job` has its arguments, and has compiled nothing.
  explicit Referee(Job& job) : job_(job) {}

  // The first sets the answer that all others must give. A later one that comes
  // close to the fastest is timed in turns with it.
  Verdict Judge(const Candidate& candidate, Deadline deadline,
                absl::FunctionRef<bool()> goes_on);

 private:
  struct Built {
    std::string text;
    Search::Decisions offered;
    Schedule schedule;
  };

  absl::StatusOr<Built> Write(const Candidate& candidate) const;
  absl::StatusOr<double> Time(std::shared_ptr<Executable> executable) const;
  // These two run in the child. The first one's results go to `answer`.
  absl::StatusOr<Verdict> Measure(const Candidate& candidate,
                                  std::string& answer) const;
  absl::Status Duel(const Candidate& rival,
                    const std::shared_ptr<Executable>& challenger,
                    Verdict& verdict) const;
  bool GivesAnswer() const;

  Job& job_;
  std::optional<Candidate> fastest_;
  double fastest_seconds_ = 0;
  std::string answer_;  // The bytes of each result in turn.
  std::set<std::string> known_;
};

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_CANDIDATE_H_
