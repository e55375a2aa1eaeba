#include "heddle/tools/cli/options.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/cli/typography.h"

namespace heddle::cli {
namespace {

// Nothing unless the word starts with a name and `=`.
std::optional<Assignment> SplitAssignment(std::string_view word) {
  const size_t equals = word.find('=');
  const std::string_view name = word.substr(0, equals);
  const auto is_letter = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '_';
  };
  if (equals == std::string_view::npos || name.empty() ||
      !std::ranges::all_of(name, is_letter)) {
    return std::nullopt;
  }
  return Assignment{std::string(name), std::string(word.substr(equals + 1))};
}

// For `PATH` or `NAME=PATH`.
absl::Status CheckPath(std::string_view word) {
  const std::optional<Assignment> assignment = SplitAssignment(word);
  return assignment ? CheckPlainStart(assignment->value)
                    : CheckPlainStart(word);
}

// Each setter returns whether the value has the right form.
template <auto kField>
bool SetText(Options& options, std::string_view value) {
  options.*kField = value;
  return true;
}

template <auto kField>
bool SetTrue(Options& options, std::string_view /*value*/) {
  options.*kField = true;
  return true;
}

bool SetSeed(Options& options, std::string_view value) {
  return absl::SimpleAtoi(value, &options.seed);
}

bool SetRuns(Options& options, std::string_view value) {
  return absl::SimpleAtoi(value, &options.runs) && options.runs > 0;
}

bool SetSeconds(Options& options, std::string_view value) {
  return absl::SimpleAtod(value, &options.seconds) && options.seconds > 0 &&
         options.seconds < 1e9;
}

bool SetHangSeconds(Options& options, std::string_view value) {
  return absl::SimpleAtoi(value, &options.hang_seconds) &&
         options.hang_seconds > 0 && options.hang_seconds <= 1000000;
}

bool AddDefine(Options& options, std::string_view value) {
  const std::optional<Assignment> define = SplitAssignment(value);
  if (!define || define->value.empty()) {
    return false;
  }
  options.defines[define->name] = define->value;
  return true;
}

bool AddSizes(Options& options, std::string_view value) {
  for (const std::string_view part : absl::StrSplit(value, ',')) {
    const std::optional<Assignment> size = SplitAssignment(part);
    int64_t extent = 0;
    if (!size || !absl::SimpleAtoi(size->value, &extent) || extent < 0) {
      return false;
    }
    options.sizes[size->name] = extent;
  }
  return true;
}

bool AddOutput(Options& options, std::string_view value) {
  options.outputs.push_back(
      SplitAssignment(value).value_or(Assignment{"", std::string(value)}));
  return !options.outputs.back().value.empty();
}

// Takes names with commas between them.
template <auto kField>
bool AddNames(Options& options, std::string_view value) {
  auto& names = options.*kField;
  for (const std::string_view part : absl::StrSplit(value, ',')) {
    const std::string name(absl::StripAsciiWhitespace(part));
    if (name.empty()) {
      return false;
    }
    names.insert(names.end(), name);
  }
  return true;
}

struct Flag {
  bool takes_path() const {
    return value.ends_with("FILE") || value == "PATH" || value == "OUT";
  }

  int group;  // A Command::Takes, or 0 for every command.
  std::string_view brief;
  std::string_view name;
  std::string_view value;  // Empty if it takes none.
  std::string_view expects;
  std::string_view help;
  bool (*set)(Options&, std::string_view);
};

constexpr auto kFlags = std::to_array<Flag>({
    {Command::kProgram, "-k", "--kernel", "NAME", "a kernel's name",
     "the kernel, if the file has several", SetText<&Options::kernel>},
    {Command::kProgram, "-s", "--schedule", "NAME", "a schedule's name",
     "naive, auto, or a schedule in the file", SetText<&Options::schedule>},
    {Command::kProgram, "-t", "--target", "TARGET", "a target's name",
     "cpu (default), interp, ...: see `heddle targets`",
     SetText<&Options::target>},
    {Command::kProgram, "-D", "--define", "NAME=NUMBER", "NAME=NUMBER",
     "overrides a `const`; repeatable", AddDefine},
    {Command::kProgram, "", "--strict", "", "",
     "keeps every float rounding and the order of sums",
     SetTrue<&Options::strict>},
    {Command::kProgram, "-p", "--passes", "PASS,...", "names of passes",
     "runs these passes first; repeatable", AddNames<&Options::passes>},
    {Command::kOptimizing, "-o", "--output", "FILE", "a file's name",
     "writes the IR there: as binary if it ends in .pb",
     SetText<&Options::ir_output>},
    {Command::kOptimizing, "", "--dump-after", "PASS,...",
     "names of passes, or `all`", "prints the IR after these passes, or `all`",
     AddNames<&Options::dumps>},
    {Command::kOptimizing, "", "--time", "", "", "prints each pass's time",
     SetTrue<&Options::time_passes>},
    {Command::kOptimizing, "", "--list-passes", "", "",
     "lists the passes, and needs no FILE", SetTrue<&Options::list_passes>},
    {Command::kData, "-o", "--output", "NAME=FILE", "NAME=FILE",
     "writes a result as .npy, .png or .jpg; repeatable", AddOutput},
    {Command::kData, "", "--size", "NAME=N",
     "NAME=N with a whole number from 0 up",
     "a size of the made-up inputs; repeatable", AddSizes},
    {Command::kHints, "", "--size", "NAME=N",
     "NAME=N with a whole number from 0 up",
     "a likely size or integer scalar, for `auto`; repeatable", AddSizes},
    {Command::kTuning, "", "--seconds", "N", "a number above 0",
     "how long to search (default 60)", SetSeconds},
    {Command::kData, "", "--seed", "N", "a whole number from 0 up",
     "the seed of the made-up inputs (default 0)", SetSeed},
    {Command::kData, "", "--verify", "", "",
     "compares the results with the interpreter's", SetTrue<&Options::verify>},
    {Command::kProduct, "-o", "--output", "PATH", "a path",
     "the folder of a library, or else the file", SetText<&Options::product>},
    {Command::kProduct, "", "--emit", "KIND", "a kind of product",
     "library (default), ir, kernel or artifact", SetText<&Options::emit>},
    {Command::kProduct, "", "--name", "NAME", "a C identifier",
     "names the function and its files; the kernel's by default",
     SetText<&Options::function_name>},
    {Command::kStage, "", "--stage", "STAGE", "a stage's name",
     "schedule, loops (default), a pass, lowered, code or asm",
     SetText<&Options::stage>},
    {Command::kStage, "", "--html", "OUT", "a file's name",
     "writes a page with every stage, linked", SetText<&Options::html>},
    {Command::kFiles, "-w", "--write", "", "", "changes the files in place",
     SetTrue<&Options::writes>},
    {Command::kFiles, "", "--check", "", "", "fails if a file would change",
     SetTrue<&Options::checks>},
    {Command::kTiming, "", "--runs", "N", "a whole number from 1 up",
     "times exactly this many runs", SetRuns},
    {Command::kTiming, "", "--json", "", "", "prints the times as JSON",
     SetTrue<&Options::json>},
    {Command::kTiming, "", "--profile", "", "",
     "adds time and memory by stage, and the machine's limits",
     SetTrue<&Options::profile>},
    {Command::kExpression, "", "--table", "", "",
     "prints the offsets, or the threads and values", SetTrue<&Options::table>},
    {Command::kExpression, "", "--svg", "OUT", "a file's name",
     "draws the same in colour", SetText<&Options::svg>},
    {Command::kExpression, "", "--tile", "SHAPE", "a shape",
     "shows a layout as (thread, value) in this tile", SetText<&Options::tile>},
    {Command::kExpression, "", "--list", "", "",
     "lists the functions and the atoms", SetTrue<&Options::list>},
    {Command::kSuite, "-t", "--target", "TARGET", "a target's name",
     "cpu (default), ...: see `heddle targets`", SetText<&Options::target>},
    {Command::kSuite, "", "--filter", "PATTERN,...", "patterns of cases' names",
     "takes only these cases; repeatable", AddNames<&Options::filters>},
    {Command::kSuite, "", "--list", "", "", "lists the cases, and runs none",
     SetTrue<&Options::list>},
    {Command::kSuite, "", "--known-failures", "FILE", "a file's name",
     "reads lines of `PATTERN: REASON`", SetText<&Options::known_failures>},
    {Command::kSuite, "", "--junit", "FILE", "a file's name",
     "writes the results as JUnit XML", SetText<&Options::junit>},
    {Command::kSuite, "", "--fail-on-stderr", "", "",
     "fails a case that writes there, as race detectors do",
     SetTrue<&Options::fails_on_stderr>},
    {Command::kSuite, "", "--hang-seconds", "N",
     "a whole number from 1 to 1000000",
     "the processor time that counts as a hang (default 60)", SetHangSeconds},
    {0, "-h", "--help", "", "", "prints this text", SetTrue<&Options::help>},
});

bool Takes(const Command& command, int group) {
  return (command.takes & group) == group;
}

absl::StatusOr<const Flag*> FindFlag(const Command& command,
                                     std::string_view name,
                                     std::string_view word) {
  std::vector<std::string> known;
  bool is_anothers = false;
  for (const Flag& flag : kFlags) {
    const bool matches = name == flag.name || name == flag.brief;
    if (Takes(command, flag.group)) {
      if (matches) {
        return &flag;
      }
      known.emplace_back(flag.name);
    }
    is_anothers = is_anothers || matches;
  }
  if (is_anothers) {
    return ErrorAt({}, absl::StrCat("`heddle ", command.name,
                                    "` does not take `", name, "`"));
  }
  word = word.substr(0, word.find('='));
  HEDDLE_RETURN_IF_ERROR(CheckPlain(word));
  return Diagnostic({}, absl::StrCat("unknown flag `", word, "`"))
      .Suggest(word, known)
      .status();
}

// Takes `--flag value`, `--flag=value`, `-f value`, `-fvalue` or `-f=value`
// from the front of `words`.
absl::Status ParseFlag(const Command& command,
                       std::span<const std::string_view>& words,
                       Options& options) {
  const std::string_view word = words.front();
  words = words.subspan(1);
  // `-size` is a slip for `--size`, and not `-s ize`.
  const std::string_view spelled = word.substr(0, word.find('='));
  const bool is_long =
      word.starts_with("--") || std::ranges::any_of(kFlags, [&](const Flag& f) {
        return f.name.substr(1) == spelled;
      });
  const std::string_view name = is_long ? spelled : word.substr(0, 2);
  HEDDLE_ASSIGN_OR_RETURN(const Flag* flag, FindFlag(command, name, word));

  std::string_view value = word.substr(name.size());
  if (flag->value.empty() && !value.empty()) {
    return ErrorAt({}, absl::StrCat("`", name, "` takes no value"));
  }
  if (value.starts_with('=')) {
    value.remove_prefix(1);
  } else if (value.empty() && !flag->value.empty() && !words.empty() &&
             !words.front().starts_with("--")) {
    value = words.front();
    words = words.subspan(1);
  }
  if (value.empty() && !flag->value.empty()) {
    return ErrorAt({}, absl::StrCat("`", name, "` needs ", flag->expects));
  }
  HEDDLE_RETURN_IF_ERROR(flag->takes_path() ? CheckPath(value)
                                            : CheckPlain(value));
  if (!flag->set(options, value)) {
    return ErrorAt({}, absl::StrCat("`", name, "` needs ", flag->expects,
                                    ", not `", value, "`"));
  }
  return absl::OkStatus();
}

absl::Status ParseWord(const Command& command, std::string_view word,
                       Options& options) {
  HEDDLE_RETURN_IF_ERROR(Takes(command, Command::kExpression)
                             ? CheckPlain(word)
                             : CheckPath(word));
  const bool takes_data = Takes(command, Command::kData);
  if (const auto input = SplitAssignment(word); input && takes_data) {
    if (input->value.empty()) {
      return ErrorAt({}, absl::StrCat("`", word, "` needs a value after `=`"));
    }
    if (std::ranges::count(options.inputs, input->name, &Assignment::name)) {
      return ErrorAt({}, absl::StrCat("`", input->name, "` is given twice"));
    }
    options.inputs.push_back(*input);
    return absl::OkStatus();
  }
  if (Takes(command, Command::kProgram) && options.file.empty()) {
    options.file = word;
    return absl::OkStatus();
  }
  if (Takes(command, Command::kFiles)) {
    options.files.emplace_back(word);
    return absl::OkStatus();
  }
  if (Takes(command, Command::kExpression) && !options.expression) {
    options.expression = word;
    return absl::OkStatus();
  }
  Diagnostic error({}, absl::StrCat("unexpected argument `", word, "`"));
  if (takes_data) {
    error.Help(absl::StrCat("give an input by its name: `NAME=", word, "`"));
  }
  return error.status();
}

}  // namespace

absl::StatusOr<Options> ParseOptions(const Command& command,
                                     std::span<const std::string_view> words) {
  Options options;
  bool flags_ended = false;
  while (!words.empty() && !options.help) {
    const std::string_view word = words.front();
    if (flags_ended || word.size() < 2 || !word.starts_with('-')) {
      HEDDLE_RETURN_IF_ERROR(ParseWord(command, word, options));
      words = words.subspan(1);
    } else if (word == "--") {
      flags_ended = true;
      words = words.subspan(1);
    } else {
      HEDDLE_RETURN_IF_ERROR(ParseFlag(command, words, options));
    }
  }
  if (Takes(command, Command::kProgram) && options.file.empty() &&
      !options.help && !options.list_passes) {
    return ErrorAt({},
                   absl::StrCat("`heddle ", command.name, "` needs a FILE"));
  }
  return options;
}

std::string Help(const Command& command) {
  std::string text =
      absl::StrCat("usage: heddle ", command.name,
                   Takes(command, Command::kProgram) ? " FILE" : "",
                   Takes(command, Command::kFiles) ? " FILE..." : "",
                   Takes(command, Command::kData) ? " [NAME=VALUE]..." : "",
                   Takes(command, Command::kExpression) ? " EXPRESSION" : "",
                   command.takes != 0 ? " [FLAG]..." : "", "\n\n",
                   command.details, "\nflags:\n");
  for (const Flag& flag : kFlags) {
    if (Takes(command, flag.group)) {
      absl::StrAppendFormat(
          &text, "  %-26s%s\n",
          absl::StrCat(flag.brief, flag.brief.empty() ? "    " : ", ",
                       flag.name, " ", flag.value),
          flag.help);
    }
  }
  return text;
}

}  // namespace heddle::cli
