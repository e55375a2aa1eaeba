// Turns a schedule's chains of calls into directives.

#ifndef HEDDLE_FRONTEND_SCHEDULE_ELABORATOR_H_
#define HEDDLE_FRONTEND_SCHEDULE_ELABORATOR_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/evaluator.h"
#include "heddle/frontend/expander.h"
#include "heddle/frontend/scope.h"
#include "heddle/frontend/syntax.h"
#include "heddle/ir/schedule.h"

namespace heddle::frontend {

// Names the stages that one schedule makes and leaves unnamed.
class StageNamer {
 public:
  // No name that it gives occurs in `taken`, which it has to search.
  explicit StageNamer(std::string_view taken);

  std::string Next(const std::string& stage, DirectiveKind kind);

 private:
  std::string separator_ = "__";
  int count_ = 0;
};

// Fails if one argument may not have that many terms.
absl::Status CheckTermCount(int terms, const Location& location);

// `seen` has the names of the kernel's other schedules.
absl::Status AddScheduleName(const Name& name,
                             std::map<std::string, Location>& seen);

// `evaluator` and `scope` are those of its kernel, whose consts it sees.
absl::StatusOr<Schedule> ElaborateSchedule(const syntax::Schedule& schedule,
                                           Expander& expander,
                                           Evaluator& evaluator,
                                           const Scope& scope,
                                           StageNamer namer);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_SCHEDULE_ELABORATOR_H_
