// Whether two pieces of IR are the same program, in whichever Contexts.
//
// They are if one becomes the other when its variables are replaced, one for
// one, by variables of the same type and range. Nothing is simplified: `a + b`
// is not `b + a`, lists keep their order, and floats are compared by their
// bits, so a NaN equals itself and 0.0 is not -0.0.
//
// Locations and site numbers never count. A name counts if a schedule or a
// caller can see it:
//
//   Kernel    all names and labels, but those of lets
//   Schedule  all names
//   Function  its own, its parameters' and its sizes', and those of allocated
//             buffers, which a call that is out of memory reports
//
// Each function takes time linear in the graphs, however much they share.

#ifndef HEDDLE_IR_EQUALITY_H_
#define HEDDLE_IR_EQUALITY_H_

#include <cstdint>
#include <string>

#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/schedule.h"

namespace heddle {

bool StructurallyEqual(const Kernel& a, const Kernel& b);
bool StructurallyEqual(const Schedule& a, const Schedule& b);
bool StructurallyEqual(const Function& a, const Function& b);

// Empty if they are equal. Otherwise where they part, and how:
//
//   body[0].body[0].values[0]: `a[i] + 1` against `a[i] + 2`
//     first at the i32 `1` against the i32 `2`
std::string FirstDifference(const Kernel& a, const Kernel& b);
std::string FirstDifference(const Schedule& a, const Schedule& b);
std::string FirstDifference(const Function& a, const Function& b);

// Equal IR has equal hashes, in every run and on every machine, for one release
// of Heddle. It is not cryptographic.
uint64_t StructuralHash(const Kernel& kernel);
uint64_t StructuralHash(const Schedule& schedule);
uint64_t StructuralHash(const Function& function);

}  // namespace heddle

#endif  // HEDDLE_IR_EQUALITY_H_
