// Turns a schedule's chains of calls into directives.

#ifndef HEDDLE_FRONTEND_SCHEDULE_ELABORATOR_H_
#define HEDDLE_FRONTEND_SCHEDULE_ELABORATOR_H_

#include "absl/status/statusor.h"
#include "heddle/frontend/evaluator.h"
#include "heddle/frontend/expander.h"
#include "heddle/frontend/scope.h"
#include "heddle/frontend/syntax.h"
#include "heddle/ir/schedule.h"

namespace heddle::frontend {

// `evaluator` and `scope` are those of its kernel, whose consts it sees.
absl::StatusOr<Schedule> ElaborateSchedule(const syntax::Schedule& schedule,
                                           Expander& expander,
                                           Evaluator& evaluator,
                                           const Scope& scope);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_SCHEDULE_ELABORATOR_H_
