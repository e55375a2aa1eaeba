// The layout algebra's atoms, in the terms of the IR.

#ifndef HEDDLE_PASSES_ANALYSIS_THREAD_VALUES_H_
#define HEDDLE_PASSES_ANALYSIS_THREAD_VALUES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/layout/core.h"

namespace heddle {

// The coordinates of the element that `layout` gives a thread as one of its
// values, in a column-major tile of `shape`. Both numbers are i64s that are
// within their modes.
std::vector<Expr> ElementOf(const layout::Layout& layout,
                            std::span<const int64_t> shape, Expr thread,
                            Expr value);

// The type in which the language holds an operand. For tf32 that is f32.
Scalar ScalarOf(const layout::MmaAtom& atom, layout::Operand operand);

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_THREAD_VALUES_H_
