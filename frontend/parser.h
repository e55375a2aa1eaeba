// The grammar of files, kernels, schedules and their statements.

#ifndef HEDDLE_FRONTEND_PARSER_H_
#define HEDDLE_FRONTEND_PARSER_H_

#include "absl/status/statusor.h"
#include "heddle/frontend/syntax.h"
#include "heddle/ir/location.h"

namespace heddle::frontend {

absl::StatusOr<syntax::File> ParseFile(Source source);

// A text that is one expression.
absl::StatusOr<syntax::Expression> ParseLoneExpression(Source source);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_PARSER_H_
