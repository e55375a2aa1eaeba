// The limits that docs/language.md states. They bound the frontend's time and
// memory, and the stack of everything that later recurses over a kernel.

#ifndef HEDDLE_FRONTEND_LIMITS_H_
#define HEDDLE_FRONTEND_LIMITS_H_

#include <cstddef>
#include <cstdint>

namespace heddle::frontend {

inline constexpr size_t kMaxSourceBytes = size_t{1} << 23;
// Brackets, blocks and prefix operators inside one another.
inline constexpr int kMaxNesting = 256;
// The same, once defs are expanded.
inline constexpr int kMaxExpandedNesting = 768;
// The longest path through an expression, as along a sum.
inline constexpr int kMaxExpressionDepth = 6000;
// The dimensions of an array or func, and the indices of one loop head.
inline constexpr size_t kMaxRank = 32;
// Loops and `if`s around one statement.
inline constexpr size_t kMaxBlockDepth = 320;
// The copies that one `repeat` makes.
inline constexpr int64_t kMaxRepeatCount = 100000;
// The terms and statements that `def` and `repeat` may add to a file.
inline constexpr int64_t kMaxExpansion = 2000000;
// The terms of one argument of a directive.
inline constexpr int kMaxDirectiveTerms = 1000;

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_LIMITS_H_
