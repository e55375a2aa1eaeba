#include "heddle/tools/cli/typography.h"

#include <unistd.h>

#include <array>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"

namespace heddle::cli {
namespace {

struct Lookalike {
  std::string_view character;
  std::string_view kind;
  std::string_view plain;
};

constexpr auto kLookalikes = std::to_array<Lookalike>({
    {"\u2018", "quote", "`'`"},
    {"\u2019", "quote", "`'`"},
    {"\u201C", "quote", "`\"`"},
    {"\u201D", "quote", "`\"`"},
    {"\u201E", "quote", "`\"`"},
    {"\u2010", "hyphen", "`-`"},
    {"\u2011", "hyphen", "`-`"},
    {"\u2012", "dash", "`-`"},
    {"\u2013", "dash", "`-` or `--`"},
    {"\u2014", "dash", "`-` or `--`"},
    {"\u2212", "minus", "`-`"},
    {"\u00A0", "space", "space"},
});

absl::Status Refuse(std::string_view text, const Lookalike& found) {
  return Diagnostic({}, absl::StrCat("`", text, "` has the typographic ",
                                     found.kind, " `", found.character, "`"))
      .Help(absl::StrCat("type a plain ", found.plain, " in its place"))
      .status();
}

}  // namespace

absl::Status CheckPlain(std::string_view text) {
  for (const Lookalike& lookalike : kLookalikes) {
    if (absl::StrContains(text, lookalike.character)) {
      return Refuse(text, lookalike);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckPlainStart(std::string_view path) {
  for (const Lookalike& lookalike : kLookalikes) {
    if (path.starts_with(lookalike.character) &&
        access(std::string(path).c_str(), F_OK) != 0) {
      return Refuse(path, lookalike);
    }
  }
  return absl::OkStatus();
}

}  // namespace heddle::cli
