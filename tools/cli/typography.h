// The dashes, quotes and spaces that come with text pasted from a document.

#ifndef HEDDLE_TOOLS_CLI_TYPOGRAPHY_H_
#define HEDDLE_TOOLS_CLI_TYPOGRAPHY_H_

#include <string_view>

#include "absl/status/status.h"

namespace heddle::cli {

// Fails, with the cause and the fix, if `text` has such a character.
absl::Status CheckPlain(std::string_view text);

// The same for a word that may be a path. Files' names do have them, so only
// the first character counts, and only if there is no such file.
absl::Status CheckPlainStart(std::string_view path);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_TYPOGRAPHY_H_
