// The limits that docs/limits.md states. These bound the frontend's time and
// memory, and those of ir/limits.h the kernels that it makes.

#ifndef HEDDLE_FRONTEND_LIMITS_H_
#define HEDDLE_FRONTEND_LIMITS_H_

#include <cstddef>
#include <cstdint>

#include "heddle/ir/limits.h"  // IWYU pragma: export

namespace heddle::frontend {

inline constexpr size_t kMaxSourceBytes = size_t{1} << 23;
inline constexpr size_t kMaxTokens = size_t{1} << 21;
// The assignments, funcs, lets and temps of one kernel.
inline constexpr int kMaxStatements = 30000;
inline constexpr size_t kMaxParameters = 1024;
inline constexpr size_t kMaxAssumptions = 1024;
// The funcs that one `for` or `if` updates. Each gets a copy of it.
inline constexpr size_t kMaxFuncsInBlock = 256;
// What isl may spend on one kernel's domains, in the units of Domain::work.
inline constexpr int64_t kMaxDomainWork = 8000000;
// The characters of a name, which each copy of a statement copies.
inline constexpr size_t kMaxNameLength = 255;
// The funcs of a tuple, all of which each update spells out.
inline constexpr size_t kMaxTupleSize = 256;
// As kMaxNesting, once defs are expanded.
inline constexpr int kMaxExpandedNesting = 768;
// The copies that one `repeat` makes.
inline constexpr int64_t kMaxRepeatCount = 100000;
// The terms and statements that `def` and `repeat` may add to a file.
inline constexpr int64_t kMaxExpansion = 2000000;

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_LIMITS_H_
