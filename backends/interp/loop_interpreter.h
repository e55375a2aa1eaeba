// Runs the loop IR, at any stage of lowering, and holds it to its promises. It
// tells whether a pass kept a function's meaning.

#ifndef HEDDLE_BACKENDS_INTERP_LOOP_INTERPRETER_H_
#define HEDDLE_BACKENDS_INTERP_LOOP_INTERPRETER_H_

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "heddle/ir/function.h"
#include "heddle/runtime/argument.h"

namespace heddle::interp {

// Two iterations of a parallel loop race if they touch one element, unless both
// load it or both are atomic. Barriers do not part them.
enum class Races : uint8_t { kIgnore, kReport };

// A failed Assert or a wrong argument is kInvalidArgument. A broken promise is
// kInternal:
//   - an unmasked access outside its buffer, its allocation or its lifetime, or
//     between the elements of a strided argument; a store to an input;
//   - a variable that is not bound, or is bound outside its range;
//   - a loop longer than its `max_extent`; a negative factor of an allocation;
//   - with kReport, a race.
// A fresh allocation holds garbage, and vector and parallel loops run
// backwards, so that relying on zeros or on their order gives a wrong answer.
//
// Floats behave as under --strict. As in compiled code, outputs are not cleared
// first, and once `unpack` has run, last dimensions must be dense.
absl::Status RunLoops(const Function& function,
                      std::span<const Argument> arguments,
                      Races races = Races::kIgnore);

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_LOOP_INTERPRETER_H_
