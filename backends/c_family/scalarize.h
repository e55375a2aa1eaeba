// Rewrites vector statements for a language with few vectors, or none. A
// statement becomes a loop over its lanes, so its text does not grow with them.
//
//   b[ramp(x, 1, 64)] = a[ramp(x, 1, 64)] * x64(s)
// =>
//   for lane in 0..64 { b[x + lane] = a[x + lane] * s }
//
// or, with vectors of 16, a loop of four of those. Where only a tail's mask is
// in their way, vectors run if all lanes are active, and a loop otherwise.

#ifndef HEDDLE_BACKENDS_C_FAMILY_SCALARIZE_H_
#define HEDDLE_BACKENDS_C_FAMILY_SCALARIZE_H_

#include <vector>

#include "heddle/backends/c_family/dialect.h"
#include "heddle/ir/function.h"

namespace heddle::c_family {

struct Scalarized {
  Block body;
  std::vector<ConstantBuffer> tables;  // That it reads, for shuffles.
};

// `body` is lowered, and `native` may be null. In the result,
//  - each vector node is one that `native` has, and none is a shuffle or fold;
//  - each vector access is at a ramp of stride 1; a load's mask is a broadcast,
//    and a store neither has a mask nor combines;
//  - the loops over few lanes are kUnrolled, and new arrays are on the stack.
// Only Lets and Stores are copied, or put inside other statements.
Scalarized Scalarize(const Block& body, const Vectors* native);

// The first half of that, for a writer that looks at vector accesses itself.
// Only Stores are left with vectors. Those have no vector variables, shuffles
// or folds, so each can be scalarized alone, and then needs no table.
Scalarized MakeLanewise(const Block& body);

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_SCALARIZE_H_
