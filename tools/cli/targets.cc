#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "heddle/backends/backend.h"
#include "heddle/heddle.h"
#include "heddle/runtime/device.h"
#include "heddle/runtime/inventory.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"

namespace heddle::cli {
namespace {

std::string Line(std::string_view target, std::string_view summary,
                 const absl::Status& probe) {
  return absl::StrFormat(
      "%-16s %s%s%s\n", target,
      probe.ok() ? "runs here"
                 : absl::StrCat("compiles only: ",
                                absl::StripPrefix(probe.message(), "error: ")),
      summary.empty() ? "" : ": ", summary);
}

absl::Status ListTargets(const Options& /*options*/) {
  std::string text;
  for (const BackendInfo& backend : RegisteredBackends()) {
    text += Line(backend.name, backend.summary, ProbeTarget(backend.name));
    for (const std::string& variant : backend.variants) {
      const std::string target = TargetName{backend.name, variant}.ToString();
      text += Line(target, "", ProbeTarget(target));
    }
    for (const auto& [variant, description] : ListHardware(backend.name)) {
      const std::string target = TargetName{backend.name, variant}.ToString();
      text += Line(target, description, ProbeTarget(target));
    }
  }
  return Print(text + Line(kInterpreterTarget,
                           "the reference, which ignores the schedule",
                           absl::OkStatus()));
}

}  // namespace

Command TargetsCommand() {
  return {
      .name = "targets",
      .summary = "lists the targets, and which of them run here",
      .details =
          "Lists what -t takes, and says why a target cannot run on "
          "this machine.\n",
      .run = ListTargets,
  };
}

}  // namespace heddle::cli
