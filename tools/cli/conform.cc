#include <unistd.h>

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/heddle.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/testing/conformance/suite.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"

namespace heddle::cli {
namespace {

constexpr size_t kMaxKnownFailuresBytes = size_t{1} << 20;

absl::StatusOr<conformance::SuiteOptions> SuiteOptionsOf(
    const Options& options) {
  conformance::SuiteOptions suite = {.target = options.target,
                                     .patterns = options.filters,
                                     .fails_on_stderr = options.fails_on_stderr,
                                     .hang_seconds = options.hang_seconds};
  if (!options.known_failures.empty()) {
    const absl::StatusOr<std::string> text =
        arrays::ReadFile(options.known_failures, kMaxKnownFailuresBytes);
    if (!text.ok()) {
      return ErrorAt({}, absl::StrCat("cannot read `", options.known_failures,
                                      "`: ", text.status().message()));
    }
    HEDDLE_ASSIGN_OR_RETURN(suite.known_failures,
                            conformance::ParseKnownFailures(*text));
  }
  if (isatty(STDERR_FILENO) != 0) {
    suite.progress = [](size_t done, size_t all) {
      Log(done == all ? "\r\033[K"
                      : absl::StrCat("\r", done, " of ", all, " cases"));
    };
  }
  return suite;
}

absl::Status Conform(const Options& options) {
  const auto names = conformance::ListCases(options.filters);
  if (!names.ok()) {
    return WrongUsage(names.status());
  }
  if (options.list) {
    return Print(absl::StrJoin(*names, "\n") + "\n");
  }
  if (options.target == kInterpreterTarget) {
    return WrongUsage(ErrorAt(
        {}, "`interp` is the reference, to which the suite holds the others"));
  }
  HEDDLE_ASSIGN_OR_RETURN(const auto suite, SuiteOptionsOf(options));
  std::vector<arrays::FileContents> files;
  if (!options.junit.empty()) {
    HEDDLE_ASSIGN_OR_RETURN(files.emplace_back().destination,
                            arrays::PrepareToWrite(options.junit));
  }

  const auto report = conformance::RunSuite(suite);
  if (!report.ok()) {
    return absl::IsNotFound(report.status()) ? WrongUsage(report.status())
                                             : report.status();
  }
  HEDDLE_RETURN_IF_ERROR(Print(report->ToText()));
  if (!files.empty()) {
    files[0].bytes = report->ToJUnitXml();
    HEDDLE_RETURN_IF_ERROR(arrays::WriteFiles(files));
  }
  return report->conforms()
             ? absl::OkStatus()
             : ErrorAt({}, absl::StrCat("`", options.target,
                                        "` has not passed the suite"));
}

}  // namespace

Command ConformCommand() {
  return {
      .name = "conform",
      .summary = "runs the conformance suite on a target",
      .details =
          R"(Holds a target to the reference interpreter, and prints a table by feature. It
fails if a case does, if a known failure passes, or if the device is missing.
A pattern is a shell's, and stands for each case whose name it matches, whole
or up to a `/`.

  heddle conform -t cpu --junit results.xml
  heddle conform --filter 'barriers,math/*/f16'
)",
      .takes = Command::kSuite,
      .run = Conform,
  };
}

}  // namespace heddle::cli
