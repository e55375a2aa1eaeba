// Early returns for absl::Status and absl::StatusOr.

#ifndef HEDDLE_IR_STATUS_MACROS_H_
#define HEDDLE_IR_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

#define HEDDLE_RETURN_IF_ERROR(expression)                                  \
  do {                                                                      \
    if (::absl::Status heddle_status = (expression); !heddle_status.ok()) { \
      return heddle_status;                                                 \
    }                                                                       \
  } while (false)

// HEDDLE_ASSIGN_OR_RETURN(Kernel kernel, Parse(text));
#define HEDDLE_ASSIGN_OR_RETURN(target, expression)                   \
  HEDDLE_ASSIGN_OR_RETURN_VIA(HEDDLE_JOIN(result_, __LINE__), target, \
                              expression)

#define HEDDLE_JOIN_NOW(a, b) a##b
#define HEDDLE_JOIN(a, b) HEDDLE_JOIN_NOW(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define HEDDLE_ASSIGN_OR_RETURN_VIA(result, target, expression) \
  auto result = (expression);                                   \
  if (!result.ok()) {                                           \
    return std::move(result).status();                          \
  }                                                             \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // HEDDLE_IR_STATUS_MACROS_H_
