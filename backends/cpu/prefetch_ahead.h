// Fetches what a long loop will want of a large array some iterations
// later. A processor's own prefetcher starts anew at every page, and does not
// follow a walk down a column.
//
//   for x in 0..n {                    for x in 0..n {
//     b[...] = a[ramp(16 * x, 1, 16)]    prefetch a[16 * (x + 128)]
//   }                             =>     b[...] = a[ramp(16 * x, 1, 16)]
//                                      }

#ifndef HEDDLE_BACKENDS_CPU_PREFETCH_AHEAD_H_
#define HEDDLE_BACKENDS_CPU_PREFETCH_AHEAD_H_

#include "heddle/ir/pass.h"

namespace heddle::cpu {

// A loop that has a prefetch already is left alone.
Pass PrefetchAhead();

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_PREFETCH_AHEAD_H_
