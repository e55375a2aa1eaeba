// Bounds on an index that goes through floats, as a resize's does.
//
// Rounding never reverses an order. So a float that is scaled, shifted, rounded
// and clamped by fixed amounts is monotonic in each integer that it is made
// from, and its extremes are at the corners.

#ifndef HEDDLE_PASSES_LOWER_FLOAT_BOUNDS_H_
#define HEDDLE_PASSES_LOWER_FLOAT_BOUNDS_H_

#include "heddle/passes/analysis/bounds.h"
#include "heddle/passes/lower/scopes.h"

namespace heddle::lower {

// `cast` turns a float into an integer. No bounds if it is fixed in `scope`, or
// not known to be monotonic. They hold only if no multiply and add are
// contracted.
Interval BoundTruncation(Scopes& scopes, Scope& scope, Expr cast);

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_FLOAT_BOUNDS_H_
