#include "heddle/ir/layout/layout.h"

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/layout/functions.h"
#include "heddle/ir/status_macros.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/layout_picture.h"

namespace heddle::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// `text` is line `line` of what `origin` names.
absl::StatusOr<layout::Value> Evaluate(std::string_view origin, int64_t line,
                                       const std::string& text) {
  layout::Fault fault;
  absl::StatusOr<layout::Value> value = layout::Evaluate(text, &fault);
  if (value.ok()) {
    return value;
  }
  const std::string above(line - 1, '\n');
  const Location location = {
      std::make_shared<const Source>(std::string(origin), above + text),
      static_cast<int>(above.size() + fault.begin),
      static_cast<int>(above.size() + fault.end)};
  Diagnostic error(location, value.status().message());
  if (!fault.known_names.empty()) {
    error
        .Suggest(text.substr(fault.begin, fault.end - fault.begin),
                 fault.known_names)
        .Help("`heddle layout --list` names the functions and the atoms");
  }
  return error.status();
}

absl::Status Show(const layout::Value& value, const Options& options,
                  const std::optional<layout::Tuple>& tile) {
  std::vector<Grid> grids;
  if (options.table || !options.svg.empty()) {
    absl::StatusOr<std::vector<Grid>> made = GridsOf(value, tile);
    if (!made.ok()) {
      return ErrorAt({}, made.status().message());
    }
    grids = *std::move(made);
  }
  if (!options.svg.empty()) {
    HEDDLE_ASSIGN_OR_RETURN(arrays::Destination destination,
                            arrays::PrepareToWrite(options.svg));
    const bool takes_stdout = destination.descriptor == STDOUT_FILENO;
    const arrays::FileContents file = {std::move(destination),
                                       FormatSvg(grids)};
    HEDDLE_RETURN_IF_ERROR(arrays::WriteFiles({&file, 1}));
    if (takes_stdout) {
      return absl::OkStatus();
    }
  }
  return Print(options.table ? FormatTables(grids)
                             : layout::ToString(value) + "\n");
}

// Drops a comment, and keeps just enough of a line to tell that it is too long.
bool ReadLine(std::string& line) {
  line.clear();
  int c = std::getchar();
  const bool found = c != EOF;
  bool is_comment = false;
  for (; c != EOF && c != '\n' && c != '\r'; c = std::getchar()) {
    is_comment |= c == '#';
    if (!is_comment && line.size() <= layout::kMostTextBytes) {
      line += static_cast<char>(c);
    }
  }
  if (const int next = c == '\r' ? std::getchar() : '\n'; next != '\n') {
    std::ungetc(next, stdin);
  }
  return found;
}

// A refusal gets a line of output too, so that the answers stay in step.
absl::Status ShowEachLine(const Options& options,
                          const std::optional<layout::Tuple>& tile) {
  int64_t number = 0;
  int64_t tried = 0;
  int64_t refused = 0;
  for (std::string line; ReadLine(line);) {
    if (++number == 1) {
      line = std::string(absl::StripPrefix(line, kByteOrderMark));
    }
    const std::string_view text = absl::StripLeadingAsciiWhitespace(line);
    if (text.empty() && line.size() <= layout::kMostTextBytes) {
      continue;
    }
    ++tried;
    const absl::StatusOr<layout::Value> value =
        Evaluate("<stdin>", number, line);
    const absl::Status status =
        value.ok() ? Show(*value, options, tile) : value.status();
    if (!status.ok()) {
      ++refused;
      Report(status);
      HEDDLE_RETURN_IF_ERROR(Print("refused\n"));
    }
  }
  if (std::ferror(stdin) != 0) {
    return ErrorAt({}, "cannot read stdin");
  }
  return refused == 0 ? absl::OkStatus()
                      : ErrorAt({}, absl::StrCat("refused ", refused, " of ",
                                                 tried, " expressions"));
}

absl::Status List() {
  std::string text = absl::StrCat(
      "functions:\n  ", absl::StrJoin(layout::FunctionForms(), "\n  "),
      "\n\natoms:\n");
  auto add = [&](const layout::Instruction& atom) {
    absl::StrAppendFormat(&text, "  %-28s%-9s%s\n", atom.name,
                          atom.architecture,
                          atom.ptx.empty() ? "a load and a store" : atom.ptx);
  };
  for (const layout::MmaAtom& atom : layout::MmaAtoms()) {
    add(atom);
  }
  for (const layout::CopyAtom& atom : layout::CopyAtoms()) {
    add(atom);
  }
  return Print(text);
}

absl::Status RunLayout(const Options& options) {
  auto wrong = [](std::string_view message) {
    return WrongUsage(
        Diagnostic({}, message).Help("see `heddle layout --help`").status());
  };
  if (options.list) {
    return options.expression ? wrong("`--list` takes no EXPRESSION") : List();
  }
  if (!options.expression) {
    return wrong("`heddle layout` needs an EXPRESSION, or `-`");
  }
  std::optional<layout::Tuple> tile;
  if (!options.tile.empty()) {
    if (!options.table && options.svg.empty()) {
      return wrong("`--tile` goes with `--table` or `--svg`");
    }
    const absl::StatusOr<layout::Value> shape = layout::Evaluate(options.tile);
    tile = shape.ok() ? layout::AsTuple(*shape) : std::nullopt;
    if (!tile) {
      return wrong("`--tile` needs a shape, such as `(16,8)`");
    }
  }
  if (*options.expression == "-") {
    return options.svg.empty() ? ShowEachLine(options, tile)
                               : wrong("`--svg` draws one expression, not `-`");
  }
  HEDDLE_ASSIGN_OR_RETURN(const layout::Value value,
                          Evaluate("<expression>", 1, *options.expression));
  return Show(value, options, tile);
}

}  // namespace

Command LayoutCommand() {
  return {
      .name = "layout",
      .summary = "evaluates and draws layouts, in CuTe's notation",
      .details =
          R"(Evaluates an expression of the layout algebra, or refuses it with the reason.
With `-`, it reads one from each line of stdin, and answers with a line each.

  heddle layout 'left_inverse((128,160):(65536,1))'
  heddle layout 'zipped_divide((8,12):(12,1), <4:1,3:4>)'
  heddle layout 'Sw<3,0,3> o (8,8):(8,1)' --table
  heddle layout mma.m16n8k16.f16.f32 --svg mma.svg
  heddle layout 'bank_conflicts((16,64):(64,1),
      make_tiled_copy_A(ldmatrix.x4, make_tiled_mma(mma.m16n8k16.f16.f32)))'

A table or a drawing has at most 65536 cells.
)",
      .takes = Command::kExpression,
      .run = RunLayout,
  };
}

}  // namespace heddle::cli
