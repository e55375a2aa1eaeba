// The errors for a name that means nothing, or the wrong thing, where it
// stands.

#ifndef HEDDLE_FRONTEND_NAME_ERRORS_H_
#define HEDDLE_FRONTEND_NAME_ERRORS_H_

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "heddle/frontend/scope.h"
#include "heddle/ir/location.h"

namespace heddle::frontend {

// `defining` are the funcs in whose definition `name` stands.
absl::Status UnknownName(const Name& name, const Scope& scope,
                         std::span<const Name> defining);
absl::Status UnknownFunction(const Name& name, const Scope& scope);
absl::Status UnknownReducer(const Name& name);

// `meaning` is an array, func or tuple where a value is needed.
absl::Status NotAValue(const Meaning& meaning, const Location& location);
// `meaning` is a value or tuple where an array or func is needed.
absl::Status NotIndexable(const Meaning& meaning, const Location& location);

// Adds `name` to `seen`, unless it is there. `what` says what it names.
absl::Status Unique(const char* what, const Name& name,
                    std::map<std::string, Location>& seen);

// `error` with one more note, on how the compiler came to the place.
absl::Status WithNote(const absl::Status& error, const Location& location,
                      std::string_view note);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_NAME_ERRORS_H_
