// The layout algebra as a whole: see docs/layouts.md. It follows CuTe's, at run
// time, and each operation keeps the law in its header or is refused.

#ifndef HEDDLE_IR_LAYOUT_LAYOUT_H_
#define HEDDLE_IR_LAYOUT_LAYOUT_H_

// IWYU pragma: begin_exports
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/layout/banks.h"
#include "heddle/ir/layout/collision.h"
#include "heddle/ir/layout/composition.h"
#include "heddle/ir/layout/core.h"
#include "heddle/ir/layout/expression.h"
#include "heddle/ir/layout/notation.h"
#include "heddle/ir/layout/swizzle.h"
#include "heddle/ir/layout/tiled_copy.h"
#include "heddle/ir/layout/tiled_mma.h"
#include "heddle/ir/layout/tiling.h"
// IWYU pragma: end_exports

#endif  // HEDDLE_IR_LAYOUT_LAYOUT_H_
