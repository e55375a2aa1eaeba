// Folding a vector's lanes costs several times as much as the arithmetic that
// made it. When a loop folds into one place again and again, this pass keeps a
// vector of partial results instead, and folds once.
//
//   for k in 0..n {                     t[r] = x8(0)
//     s[i] += fold_add(f(k))      =>    for k in 0..n { t[r] = t[r] + f(k) }
//   }                                   s[i if it ran] += fold_add(t[r])

#ifndef HEDDLE_PASSES_LOOP_ACCUMULATE_H_
#define HEDDLE_PASSES_LOOP_ACCUMULATE_H_

#include "heddle/ir/function.h"

namespace heddle {

// Takes a vectorized function. A strict one keeps the order of its floats.
void AccumulateInLanes(Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_ACCUMULATE_H_
