// What each pass needs of a function. The standard pipeline meets every need,
// but users may ask for passes in any order, on IR that they wrote.
//
// Each function is a Pass::obstacle: it says what is in the way, or "".

#ifndef HEDDLE_PASSES_LOOP_OBSTACLES_H_
#define HEDDLE_PASSES_LOOP_OBSTACLES_H_

#include <string>

#include "heddle/ir/function.h"

namespace heddle {

std::string ObstacleToPartitioning(const Function& function);
std::string ObstacleToUnpacking(const Function& function);
std::string ObstacleToFlattening(const Function& function);
std::string ObstacleToVectorizing(const Function& function);
// For the passes that tidy up after `vectorize`.
std::string ObstacleToVectorTuning(const Function& function);
std::string ObstacleToBackend(const Function& function);

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_OBSTACLES_H_
