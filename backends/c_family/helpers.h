// The functions that give operations their meaning, where C's operators have
// another or none. A file gets only those that it calls.

#ifndef HEDDLE_BACKENDS_C_FAMILY_HELPERS_H_
#define HEDDLE_BACKENDS_C_FAMILY_HELPERS_H_

#include <string_view>

#include "heddle/ir/type.h"

namespace heddle::c_family {

// The definition of `name` for `type`, as a pattern that Unit::Define takes.
std::string_view HelperPattern(std::string_view name, Type type);

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_HELPERS_H_
