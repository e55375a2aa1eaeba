// Gives the nest of a matrix instruction the form in which a backend can still
// recognize it. All lanes run all of its loops, and every guard is innermost:
//
//   parallel lane in 0..32 on thread.x {
//     for value in 0..2 atom "mma.m16n8k16.f16.f32" {
//       for element in 0..2 {
//         for k in 0..16 {
//           if ... { sum[lane, value, element] += f32(a[...]) * f32(b[...]) }

#ifndef HEDDLE_PASSES_LOWER_PRODUCTS_H_
#define HEDDLE_PASSES_LOWER_PRODUCTS_H_

#include "heddle/ir/function.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::lower {

// `lowered` is what has become of `lanes`, which has an atom.
For AsProduct(const sched::Loop& lanes, For lowered);

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_PRODUCTS_H_
