// Kernels with their schedules.

#ifndef HEDDLE_IR_MODULE_H_
#define HEDDLE_IR_MODULE_H_

#include <vector>

#include "heddle/ir/kernel.h"
#include "heddle/ir/schedule.h"

namespace heddle {

// What one file holds, in written order.
struct Module {
  std::vector<Kernel> kernels;
  std::vector<Schedule> schedules;  // Each is for one of the kernels.
};

}  // namespace heddle

#endif  // HEDDLE_IR_MODULE_H_
