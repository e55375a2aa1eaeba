// Lays out `.hd` source in one style. Only white space changes, and lines break
// where they did, so every comment stays where it was.

#ifndef HEDDLE_FRONTEND_FORMAT_H_
#define HEDDLE_FRONTEND_FORMAT_H_

#include <string>

#include "absl/status/statusor.h"
#include "heddle/ir/location.h"

namespace heddle {

// Fails on a syntax error, but not on a wrong name or type.
absl::StatusOr<std::string> Format(Source source);

}  // namespace heddle

#endif  // HEDDLE_FRONTEND_FORMAT_H_
