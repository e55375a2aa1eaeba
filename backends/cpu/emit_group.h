// The accesses of an AccessGroup, as wide ones and shuffles.

#ifndef HEDDLE_BACKENDS_CPU_EMIT_GROUP_H_
#define HEDDLE_BACKENDS_CPU_EMIT_GROUP_H_

#include "heddle/backends/cpu/access_groups.h"
#include "heddle/backends/cpu/frame.h"

namespace heddle::cpu {

// The first of its group loads for all.
Value* EmitGroupLoad(Frame& frame, Expr load, GroupMember member);
// The last of its group stores for all.
void EmitGroupStore(Frame& frame, const Store& store, GroupMember member);

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_EMIT_GROUP_H_
