// What to say about bytes and characters that source text may not hold.

#ifndef HEDDLE_FRONTEND_ENCODING_H_
#define HEDDLE_FRONTEND_ENCODING_H_

#include <memory>

#include "absl/status/status.h"
#include "heddle/ir/location.h"

namespace heddle::frontend {

// Fails unless the text is UTF-8 with no NUL.
absl::Status CheckEncoding(const std::shared_ptr<const Source>& source);

// The error for the character at `offset`, with which no token starts.
absl::Status StrayCharacter(const std::shared_ptr<const Source>& source,
                            int offset);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_ENCODING_H_
