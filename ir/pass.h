// A named rewrite of the loop IR. It lives here so that a backend can offer
// passes of its own without depending on the compiler's.

#ifndef HEDDLE_IR_PASS_H_
#define HEDDLE_IR_PASS_H_

#include <chrono>
#include <functional>
#include <string>

#include "heddle/ir/function.h"

namespace heddle {

struct Pass {
  std::string name;  // Users ask for passes by name.
  // Takes a verified function with no obstacle, keeps its meaning, and cannot
  // fail.
  std::function<void(Function&)> function;
  std::string summary;  // One line, for lists.
  // Why the pass cannot take a function, as in "it still has buffers: run
  // `flatten` first", or "" if it can. Unset if it takes any.
  std::function<std::string(const Function&)> obstacle;
  // Whether a backend can do without it.
  bool is_optional = false;
};

// Sees what a pass made, before that is verified, and how long it took.
using PassObserver =
    std::function<void(const Pass& pass, const Function& result,
                       std::chrono::duration<double> elapsed)>;

}  // namespace heddle

#endif  // HEDDLE_IR_PASS_H_
