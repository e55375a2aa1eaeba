// A named rewrite of the loop IR. It lives here so that a backend can offer
// passes of its own without depending on the compiler's.

#ifndef HEDDLE_IR_PASS_H_
#define HEDDLE_IR_PASS_H_

#include <functional>
#include <string>

#include "heddle/ir/function.h"

namespace heddle {

struct Pass {
  std::string name;  // Unique in its pipeline: users ask for passes by name.
  // Keeps the function's meaning, and cannot fail.
  std::function<void(Function&)> function;
};

}  // namespace heddle

#endif  // HEDDLE_IR_PASS_H_
