#include "heddle/frontend/name_errors.h"

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/frontend/borders.h"
#include "heddle/frontend/builtins.h"
#include "heddle/ir/diagnostic.h"

namespace heddle::frontend {
namespace {

// What other languages call our built-ins.
constexpr std::pair<std::string_view, std::string_view> kForeignFunctions[] = {
    {"clip", "clamp"}, {"maximum", "max"},   {"minimum", "min"},
    {"power", "pow"},  {"float", "f32"},     {"int", "i32"},
    {"double", "f64"}, {"reflect", "mirror"}};

}  // namespace

absl::Status UnknownName(const Name& name, const Scope& scope,
                         std::span<const Name> defining) {
  const std::string quoted = absl::StrCat("`", name.text, "`");
  if (std::ranges::count(defining, name.text, &Name::text) != 0) {
    return Diagnostic(name.location, quoted + " is used in its own definition")
        .Help("define it with a starting value, then update it in a `for`")
        .status();
  }
  if (scope.Find(name.text, NameUse::kCall) != nullptr ||
      IsBuiltin(name.text) || FindBorder(name.text)) {
    return Diagnostic(name.location, quoted + " is a function, not a value")
        .Help(absl::StrCat("call it: `", name.text, "(...)`"))
        .status();
  }
  std::vector<std::string> names = scope.Names(NameUse::kValue);
  names.insert(names.end(), {"true", "false", "inf", "nan"});
  Diagnostic error(name.location, "unknown name " + quoted);
  error.Suggest(name.text, names);
  if (name.text.size() == 1 && 'a' <= name.text[0] && name.text[0] <= 'z') {
    error.Help(
        absl::StrCat("an index gets its range by standing alone on the "
                     "left, from a `for`, or from a reduction such as "
                     "`sum(",
                     name.text, " in 0..N: ...)`"));
  }
  return error.status();
}

absl::Status UnknownFunction(const Name& name, const Scope& scope) {
  const std::string quoted = absl::StrCat("`", name.text, "`");
  if (const Binding* binding = scope.Find(name.text, NameUse::kValue)) {
    return Diagnostic(name.location, quoted + " is not a function")
        .Note(binding->name.location, "it is defined here")
        .Help(absl::StrCat("arrays and funcs take brackets: `", name.text,
                           "[...]`"))
        .status();
  }
  if (FindReducer(name.text)) {
    return Diagnostic(name.location, quoted + " needs an index to run over")
        .Help(absl::StrCat("write `", name.text, "(i in 0..N: a[i])`"))
        .status();
  }
  Diagnostic error(name.location, "unknown function " + quoted);
  for (const auto& [foreign, ours] : kForeignFunctions) {
    if (name.text == foreign) {
      return error.Help(absl::StrCat("did you mean `", ours, "`?")).status();
    }
  }
  std::vector<std::string> names = scope.Names(NameUse::kCall);
  for (const auto& more : {BuiltinNames(), BorderNames(), ReducerNames()}) {
    names.insert(names.end(), more.begin(), more.end());
  }
  return error.Suggest(name.text, names).status();
}

absl::Status UnknownReducer(const Name& name) {
  const std::vector<std::string> names = ReducerNames();
  return Diagnostic(name.location,
                    absl::StrCat("unknown reduction `", name.text, "`"))
      .Suggest(name.text, names)
      .Help("the reductions are " + absl::StrJoin(names, " "))
      .status();
}

absl::Status NotAValue(const Meaning& meaning, const Location& location) {
  const auto* view = std::get_if<View>(&meaning);
  if (view == nullptr) {
    return ErrorAt(location, "expected one value, but this is a tuple");
  }
  const std::string& name = view->symbol.name();
  return Diagnostic(location,
                    absl::StrCat("`", name, "` needs indices to be a value"))
      .Help(absl::StrCat("write `", name, "[i]`, or `", name, "[]` for rank 0"))
      .status();
}

absl::Status NotIndexable(const Meaning& meaning, const Location& location) {
  const auto* value = std::get_if<Value>(&meaning);
  return ErrorAt(location,
                 "expected an array or a func, but this is " +
                     (value != nullptr ? value->Describe() : "a tuple"));
}

absl::Status Unique(const char* what, const Name& name,
                    std::map<std::string, Location>& seen) {
  const auto [first, is_new] = seen.emplace(name.text, name.location);
  if (is_new) {
    return absl::OkStatus();
  }
  return Diagnostic(name.location,
                    absl::StrCat(what, " `", name.text, "` is defined twice"))
      .Note(first->second, "it is also defined here")
      .status();
}

absl::Status WithNote(const absl::Status& error, const Location& location,
                      std::string_view note) {
  std::string text(error.message());
  text.insert(std::min(text.find("\nhelp: "), text.size()),
              absl::StrCat("\n", location.ToString(), ": note: ", note));
  return {error.code(), text};
}

}  // namespace heddle::frontend
