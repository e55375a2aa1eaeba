// Joins the steps of an unrolled sum of integer products, so that the emitter
// sees the terms that one dot-product instruction can take.
//
//   s[i] = s[i] + a * b     =>   s[i] = s[i] + a * b + c * d
//   s[i] = s[i] + c * d

#ifndef HEDDLE_BACKENDS_CPU_MERGE_UPDATES_H_
#define HEDDLE_BACKENDS_CPU_MERGE_UPDATES_H_

#include "heddle/ir/pass.h"

namespace heddle::cpu {

Pass MergeUpdates();

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_MERGE_UPDATES_H_
