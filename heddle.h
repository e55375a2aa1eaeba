// The compiler, from source text to something to call:
//
//   HEDDLE_ASSIGN_OR_RETURN(Module module, Parse({"blur.hd", text}));
//   HEDDLE_ASSIGN_OR_RETURN(auto blur, Compile(module, "blur", "strips"));
//   return (*blur)(image, result);
//
// docs/cpp.md shows kernels that are written in C++, and typed tensors.
//
// A fault of the user's is a status whose message is ready to show. A status
// with the code kInternal is a bug in Heddle.

#ifndef HEDDLE_HEDDLE_H_
#define HEDDLE_HEDDLE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/dsl.h"
#include "heddle/frontend/parse.h"
#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/pass.h"
#include "heddle/ir/schedule.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/query/bounds_query.h"
#include "heddle/passes/registry.h"
#include "heddle/runtime/executable.h"
#include "heddle/runtime/tensor.h"
#include "heddle/runtime/typed_tensor.h"

namespace heddle {

// The reference interpreter, which ignores the schedule. It runs a Function as
// loop IR.
inline constexpr std::string_view kInterpreterTarget = "interp";

struct CompileOptions {
  // A backend's "name[:variant]", or kInterpreterTarget.
  std::string target = "cpu";
  // Keeps the order of float reductions, and every rounding.
  bool strict = false;
  // These run first, in this order. Whatever the function then still needs of
  // the standard pipeline follows. FindPasses gives them by name.
  std::vector<Pass> passes;
  PassObserver observer;
  // Likely values of sizes and integer scalars, by name, for `auto`. The result
  // is right at every size.
  std::map<std::string, int64_t> sizes;
};

// `name` may be empty if the module has one kernel.
absl::StatusOr<const Kernel*> FindKernel(const Module& module,
                                         std::string_view name);

// "naive", "auto", and those written for the kernel.
std::vector<std::string> ScheduleNames(const Module& module,
                                       const Kernel& kernel);
absl::StatusOr<Schedule> FindSchedule(const Module& module,
                                      const Kernel& kernel,
                                      std::string_view name);

// `schedule`, with the autoscheduler's directives in place of `auto()`.
absl::StatusOr<Schedule> ResolveSchedule(const Kernel& kernel,
                                         const Schedule& schedule,
                                         const CompileOptions& options = {});

// The result does not refer to the arguments.
absl::StatusOr<std::unique_ptr<Executable>> Compile(
    const Kernel& kernel, const Schedule& schedule,
    const CompileOptions& options = {});
absl::StatusOr<std::unique_ptr<Executable>> Compile(
    const Module& module, std::string_view kernel = "",
    std::string_view schedule = "auto", const CompileOptions& options = {});
// With no name: the kernel's default schedule if it has one, or else "auto".
absl::StatusOr<std::unique_ptr<Executable>> Compile(
    const dsl::Kernel& kernel, std::string_view schedule = "",
    const CompileOptions& options = {});

// Compile's steps, for those who work on the loop IR. A Function may be at any
// stage. It is verified, and a fault in it is kInvalidArgument. Copies of one
// share a Context, so only one thread at a time may work on them.

// The loops that the schedule gives, before any pass.
absl::StatusOr<Function> LowerToLoops(const Kernel& kernel,
                                      const Schedule& schedule,
                                      const CompileOptions& options = {});
// Runs `options.passes`, and no others.
absl::StatusOr<Function> ApplyPasses(Function function,
                                     const CompileOptions& options);
// Runs those, and then what is still needed: the result is what the target's
// backend takes.
absl::StatusOr<Function> LowerForTarget(Function function,
                                        const CompileOptions& options = {});
absl::StatusOr<std::unique_ptr<Executable>> Compile(
    Function function, const CompileOptions& options = {});

// Finds every fault in the kernel and the schedule, and generates no code. That
// is the same on every target, the interpreter included.
absl::Status Check(const Kernel& kernel, const Schedule& schedule,
                   const CompileOptions& options = {});

// What Show takes, in the order of compilation: "loops", each pass's name,
// "lowered", "code" and "asm". Of a kernel, it also takes "schedule".
absl::StatusOr<std::vector<std::string>> StageNames(
    const CompileOptions& options = {});

// The program as text, at one stage of its compilation. A function that is past
// that stage is printed as it is.
absl::StatusOr<std::string> Show(Function function, std::string_view stage,
                                 const CompileOptions& options = {});
absl::StatusOr<std::string> Show(const Kernel& kernel, const Schedule& schedule,
                                 std::string_view stage,
                                 const CompileOptions& options = {});

}  // namespace heddle

#endif  // HEDDLE_HEDDLE_H_
