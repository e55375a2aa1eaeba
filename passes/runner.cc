#include "heddle/passes/runner.h"

#include <algorithm>
#include <chrono>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/verifier.h"

namespace heddle {
namespace {

absl::Status VerifyAt(std::string_view when, const Function& function) {
  const absl::Status status = Verify(function);
  return status.ok()
             ? absl::OkStatus()
             : absl::InternalError(absl::StrCat(when, ": ", status.message()));
}

}  // namespace

absl::Status RunPasses(std::span<const Pass> passes, Function& function,
                       const RunPassesOptions& options) {
  if (!options.stop_after.empty()) {
    const auto last =
        std::ranges::find(passes, options.stop_after, &Pass::name);
    if (last == passes.end()) {
      return absl::NotFoundError(absl::StrCat(
          "there is no pass `", options.stop_after, "`; the passes are ",
          absl::StrJoin(passes, ", ", [](std::string* out, const Pass& pass) {
            out->append(pass.name);
          })));
    }
    passes = {passes.begin(), last + 1};
  }
  HEDDLE_RETURN_IF_ERROR(VerifyAt("before the first pass", function));
  for (const Pass& pass : passes) {
    const std::string obstacle = pass.obstacle ? pass.obstacle(function) : "";
    if (!obstacle.empty()) {
      if (pass.is_optional && options.skips_optional) {
        continue;
      }
      return absl::FailedPreconditionError(
          absl::StrCat("error: the pass `", pass.name, "` cannot take `",
                       function.name, "`, because ", obstacle));
    }
    const auto start = std::chrono::steady_clock::now();
    pass.function(function);
    if (options.observer) {
      options.observer(pass, function,
                       std::chrono::steady_clock::now() - start);
    }
    HEDDLE_RETURN_IF_ERROR(
        VerifyAt(absl::StrCat("after pass `", pass.name, "`"), function));
  }
  return absl::OkStatus();
}

}  // namespace heddle
