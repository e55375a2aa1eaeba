// The host's steps of a device program, as the bytecode that the runtime
// carries out. With this, a device backend's Emit is:
//
//   HEDDLE_ASSIGN_OR_RETURN(auto program, gpu::Lower(function, limits));
//   ...  // Spell program.kernels in the device's language.
//   HEDDLE_ASSIGN_OR_RETURN(*artifact.mutable_code(),
//                           plan::Compile(program, code, symbols));
//
// and its Device loads that on a plan::Queue, of heddle/runtime/plan/queue.h.

#ifndef HEDDLE_BACKENDS_PLAN_COMPILE_H_
#define HEDDLE_BACKENDS_PLAN_COMPILE_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::plan {

// Gives an artifact's code. `code` and `symbols`, one for each of the program's
// kernels, are for the Driver, which finds them in the Plan.
absl::StatusOr<std::string> Compile(const gpu::Program& program,
                                    std::string code,
                                    std::span<const std::string> symbols);

// What such a backend's EmitLibrary gives: kUnimplemented, with the way to load
// an artifact. `backend` names its folder in backends/ and its page in docs/.
absl::Status RefuseLibrary(std::string_view target, std::string_view backend);

}  // namespace heddle::plan

#endif  // HEDDLE_BACKENDS_PLAN_COMPILE_H_
