#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_join.h"
#include "heddle/frontend/format.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/program.h"

namespace heddle::cli {
namespace {

absl::Status FormatFiles(const Options& options) {
  if (options.files.empty() || (options.writes && options.checks)) {
    return WrongUsage(ErrorAt(
        {}, options.files.empty() ? "`heddle fmt` needs a FILE"
                                  : "give only one of --write and --check"));
  }
  std::string all;
  std::vector<std::string> untidy;
  std::vector<arrays::FileContents> changed;
  for (const std::string& file : options.files) {
    HEDDLE_ASSIGN_OR_RETURN(const std::string text,
                            ReadProgramFile(file == "-" ? "/dev/stdin" : file));
    HEDDLE_ASSIGN_OR_RETURN(std::string tidy, Format({file, text}));
    if (!options.checks && (!options.writes || file == "-")) {
      all += tidy;
    } else if (tidy != text && options.checks) {
      untidy.push_back(file);
    } else if (tidy != text) {
      HEDDLE_ASSIGN_OR_RETURN(auto destination, arrays::PrepareToWrite(file));
      changed.push_back({std::move(destination), std::move(tidy)});
    }
  }
  if (!untidy.empty()) {
    return ErrorAt({}, "not formatted: " + absl::StrJoin(untidy, ", "));
  }
  HEDDLE_RETURN_IF_ERROR(arrays::WriteFiles(changed));
  return Print(all);
}

}  // namespace

Command FmtCommand() {
  return {
      .name = "fmt",
      .summary = "lays out source files in one style",
      .details =
          R"(Prints each file with its indents and spaces set right; `-` is stdin. Comments
and line breaks stay. If any file has a syntax error, none is changed.

  heddle fmt --write examples/*.hd
)",
      .takes = Command::kFiles,
      .run = FormatFiles,
  };
}

}  // namespace heddle::cli
