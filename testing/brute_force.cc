#include "heddle/testing/brute_force.h"

#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "heddle/backends/interp/loop_interpreter.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/lower/untested.h"
#include "heddle/testing/compare.h"

namespace heddle::test {

std::optional<bool> KeepsTheAnswer(const Kernel& kernel,
                                   const Schedule& schedule,
                                   const Trials& trials) {
  absl::StatusOr<Function> function =
      LowerWithoutDependenceTest(kernel, schedule, {.strict = trials.strict});
  if (!function.ok()) {
    return std::nullopt;
  }
  // A wrong order may compute a loop's bound, and make it run for ever.
  ForEachStmt(function->body, [](Stmt& stmt) {
    if (auto* loop = std::get_if<For>(&stmt)) {
      constexpr int64_t kRunaway = 1 << 20;
      loop->body.insert(
          loop->body.begin(),
          Assert{Le(loop->end - loop->begin, kRunaway), "runaway"});
    }
  });
  const Runner runner = [&](std::span<const Argument> arguments) {
    return interp::RunLoops(*function, arguments);
  };
  // The loop IR interpreter runs vector and parallel loops backwards.
  if (!CompareWithInterpreter(kernel, runner, trials).ok()) {
    return false;
  }
  ForEachStmt(function->body, [](Stmt& stmt) {
    if (auto* loop = std::get_if<For>(&stmt)) {
      loop->kind = LoopKind::kSerial;
    }
  });
  return CompareWithInterpreter(kernel, runner, trials).ok();
}

}  // namespace heddle::test
