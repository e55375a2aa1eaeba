// Reads `.hd` source.

#ifndef HEDDLE_FRONTEND_PARSE_H_
#define HEDDLE_FRONTEND_PARSE_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "heddle/ir/location.h"
#include "heddle/ir/module.h"  // IWYU pragma: export

namespace heddle {

struct ParseOptions {
  // Overrides of `const` numbers: the text of a literal, by name.
  std::map<std::string, std::string> defines;
};

// Checks the kernels in full, and the form of the schedules.
absl::StatusOr<Module> Parse(Source source, const ParseOptions& options = {});

}  // namespace heddle

#endif  // HEDDLE_FRONTEND_PARSE_H_
