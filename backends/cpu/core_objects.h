// runtime/core, compiled for each architecture. The build supplies the bytes.

#ifndef HEDDLE_BACKENDS_CPU_CORE_OBJECTS_H_
#define HEDDLE_BACKENDS_CPU_CORE_OBJECTS_H_

#include <string_view>

namespace heddle::cpu {

extern const std::string_view kCoreForX86;
extern const std::string_view kCoreForArm;

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_CORE_OBJECTS_H_
