// Atomic combining stores for every type and operation, from the few that a
// language has and its compare-and-exchange.

#ifndef HEDDLE_BACKENDS_C_FAMILY_ATOMICS_H_
#define HEDDLE_BACKENDS_C_FAMILY_ATOMICS_H_

#include <string>
#include <string_view>

#include "heddle/backends/c_family/unit.h"
#include "heddle/ir/expr.h"

namespace heddle::c_family {

// A function of an address and a scalar, that combines the two by `op`.
// `qualifiers` are those of the pointer, as in "__global ".
std::string AtomicFunction(Unit& unit, Context& context, Op op, Scalar element,
                           std::string_view qualifiers);

// An element that is narrower than the dialect's atomics shares its word with
// others. While those may be updated, it too must be read and written through
// the word: these are functions of its address, and of a value as it is stored.
std::string WordwiseRead(Unit& unit, Scalar element,
                         std::string_view qualifiers);
std::string WordwiseWrite(Unit& unit, Scalar element,
                          std::string_view qualifiers);

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_ATOMICS_H_
