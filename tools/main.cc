// The `heddle` command: finds the subcommand, and runs it.

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/large_stack.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/options.h"
#include "heddle/tools/cli/typography.h"

namespace heddle::cli {
namespace {

using Words = std::span<const std::string_view>;

std::string Overview(std::span<const Command> commands) {
  std::string text = "usage: heddle COMMAND [ARGUMENT]...\n\ncommands:\n";
  for (const Command& command : commands) {
    absl::StrAppendFormat(&text, "  %-9s%s\n", command.name, command.summary);
  }
  return text + "\n`heddle COMMAND --help` says more.";
}

absl::Status Execute(const Command& command, Words words) {
  const absl::StatusOr<Options> options = ParseOptions(command, words);
  if (!options.ok()) {
    return WrongUsage(absl::InvalidArgumentError(
        absl::StrCat(options.status().message(), "\nhelp: see `heddle ",
                     command.name, " --help`")));
  }
  return options->help ? Print(Help(command)) : command.run(*options);
}

absl::Status Dispatch(Words words) {
  const std::array commands = {
      RunCommand(),    CheckCommand(),   ShowCommand(),   CompileCommand(),
      OptCommand(),    BenchCommand(),   TuneCommand(),   FmtCommand(),
      LayoutCommand(), TargetsCommand(), ConformCommand()};
  if (words.empty()) {
    return WrongUsage(ErrorAt({}, "no command given\n" + Overview(commands)));
  }
  const bool wants_help =
      words[0] == "help" || words[0] == "--help" || words[0] == "-h";
  if (wants_help && words.size() == 1) {
    return Print(Overview(commands) + "\n");
  }
  const std::string_view name = words[wants_help ? 1 : 0];
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) {
      return wants_help ? Print(Help(command))
                        : Execute(command, words.subspan(1));
    }
    names.emplace_back(command.name);
  }
  if (const absl::Status plain = CheckPlainStart(name); !plain.ok()) {
    return WrongUsage(plain);
  }
  Diagnostic error({}, absl::StrCat("unknown command `", name, "`"));
  if (name.ends_with(".hd") || name.ends_with(".ir") || name.ends_with(".pb")) {
    error.Help(absl::StrCat("did you mean `heddle run ", name, "`?"));
  }
  return WrongUsage(
      error.Suggest(name, names).Help("see `heddle --help`").status());
}

}  // namespace
}  // namespace heddle::cli

int main(int argc, char** argv) {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  int code = 0;
  heddle::RunOnLargeStack([&] {
    heddle::cli::HandleFatalErrors();
    code = heddle::cli::Report(heddle::cli::Dispatch(words));
  });
  return code;
}
