// The limits on IR, however it was made. They bound the time and the stack of
// everything that works on it. docs/limits.md states them.

#ifndef HEDDLE_IR_LIMITS_H_
#define HEDDLE_IR_LIMITS_H_

#include <cstddef>
#include <cstdint>

namespace heddle {

// Of kernels and schedules.

// Brackets, blocks and prefix operators inside one another.
inline constexpr int kMaxNesting = 256;
// The longest path through an expression, as along a sum.
inline constexpr int kMaxExpressionDepth = 6000;
// The dimensions of an array or func, and the indices of one loop head.
inline constexpr size_t kMaxRank = 32;
// Loops and `if`s around one statement.
inline constexpr size_t kMaxBlockDepth = 320;
// The terms of one argument of a directive.
inline constexpr int kMaxDirectiveTerms = 1000;

// Of the loop IR. Inlining and placement make it much deeper than its kernel.

inline constexpr int kMaxLoweredExpressionDepth = 100'000;
inline constexpr int kMaxLoweredBlockDepth = 10'000;
// The iterations of a vector loop.
inline constexpr int kMaxLoopLanes = 1024;
// The lanes of a type. A strided access loads several times its loop's.
inline constexpr int kMaxTypeLanes = 16 * kMaxLoopLanes;
// The statements and expression nodes that unrolling may add to a function.
inline constexpr int64_t kMaxUnrolledSize = int64_t{1} << 23;

}  // namespace heddle

#endif  // HEDDLE_IR_LIMITS_H_
