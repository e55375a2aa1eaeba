#include "heddle/ir/sets/domain_text.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"

namespace heddle::sets {
namespace {

using Tokens = std::span<const std::string_view>;

// isl's parser recurses, and its sets are dense.
constexpr size_t kMaxTokens = 4000;
constexpr size_t kMaxIndices = 64;
// Its budget counts operations, however long their numbers are.
constexpr size_t kMaxDigits = 40;

absl::Status Error(std::string_view message) {
  return absl::InvalidArgumentError(message);
}

absl::Status NotASet() {
  return Error(
      "a domain must be a set, such as \"{ [i, j] : 0 <= j < i < N }\"");
}

bool IsOneOf(std::string_view token,
             std::initializer_list<std::string_view> options) {
  return std::ranges::find(options, token) != options.end();
}

bool IsName(std::string_view token) {
  return !token.empty() && (absl::ascii_isalpha(token[0]) || token[0] == '_');
}

bool IsNumber(std::string_view token) {
  return !token.empty() && absl::ascii_isdigit(token[0]);
}

std::string_view At(Tokens tokens, size_t i) {
  return i < tokens.size() ? tokens[i] : "";
}

// How a token changes the depth of brackets.
int Nesting(std::string_view token) {
  if (IsOneOf(token, {"(", "["})) {
    return 1;
  }
  return IsOneOf(token, {")", "]"}) ? -1 : 0;
}

absl::StatusOr<std::vector<std::string_view>> Tokenize(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty()) {
    size_t length = 1;
    auto extend = [&](auto belongs) {
      while (length < text.size() && belongs(text[length])) {
        ++length;
      }
    };
    if (IsName(text)) {
      extend([](char c) {
        return absl::ascii_isalnum(c) || c == '_' || c == '\'';
      });
    } else if (IsNumber(text)) {
      extend(absl::ascii_isdigit);
      if (length > kMaxDigits) {
        return Error(absl::StrCat("a number in a domain can have at most ",
                                  kMaxDigits, " digits"));
      }
    } else if (IsOneOf(text.substr(0, 2), {"<=", ">=", "==", "!=", "->", "&&",
                                           "||", "//", "/\\", "\\/"})) {
      length = 2;
    } else if (!absl::StrContains("{}[](),:;<>=+-*/%&|!", text[0])) {
      return Error(
          absl::ascii_isgraph(text[0])
              ? absl::StrCat("a domain cannot hold `", text.substr(0, 1), "`")
              : "a domain can hold only printable ASCII");
    }
    tokens.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  if (tokens.size() > kMaxTokens) {
    return Error(absl::StrCat("a domain can have at most ", kMaxTokens,
                              " tokens, and this one has ", tokens.size()));
  }
  return tokens;
}

// Cuts at the separators outside brackets. An `exists` reaches to the end.
std::vector<Tokens> Split(Tokens tokens,
                          std::initializer_list<std::string_view> separators,
                          bool stop_at_exists = false) {
  std::vector<Tokens> parts;
  size_t begin = 0;
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    depth += Nesting(tokens[i]);
    if (stop_at_exists && depth == 0 && tokens[i] == "exists" &&
        At(tokens, i + 1) != "(") {
      break;
    }
    if (depth == 0 && IsOneOf(tokens[i], separators)) {
      parts.push_back(tokens.subspan(begin, i - begin));
      begin = i + 1;
    }
  }
  parts.push_back(tokens.subspan(begin));
  return parts;
}

// `name[tuple] : constraints`
struct Disjunct {
  std::vector<std::string_view> indices;
  Tokens tuple;  // With its brackets.
  Tokens constraints;
};

absl::StatusOr<Disjunct> ReadDisjunct(Tokens tokens) {
  const Tokens head = Split(tokens, {":"})[0];
  Disjunct disjunct = {
      .tuple = head.subspan(IsName(At(head, 0)) ? 1 : 0),
      .constraints = tokens.subspan(std::min(head.size() + 1, tokens.size()))};
  const Tokens tuple = disjunct.tuple;
  if (At(tuple, 0) != "[" || tuple.back() != "]" ||
      std::ranges::count(tuple, "->") > 0) {
    return NotASet();
  }
  for (Tokens entry : Split(tuple.subspan(1, tuple.size() - 2), {","})) {
    if (!IsName(At(entry, 0)) || !IsOneOf(At(entry, 1), {"", "="})) {
      return Error("each index of a domain must be a name");
    }
    if (std::ranges::count(disjunct.indices, entry[0]) > 0) {
      return Error(absl::StrCat("the domain has two indices `", entry[0], "`"));
    }
    disjunct.indices.push_back(entry[0]);
  }
  if (disjunct.indices.size() > kMaxIndices) {
    return Error(
        absl::StrCat("a domain can have at most ", kMaxIndices, " indices"));
  }
  return disjunct;
}

class Renamer {
 public:
  Renamer(absl::FunctionRef<Expr(std::string_view)> resolve,
          std::vector<Expr>& parameters)
      : resolve_(resolve), parameters_(parameters) {}

  // Appends `tokens` to `part`, under their new names.
  absl::Status Append(Tokens tokens, Tokens indices, DomainText::Part& part) {
    // Existential variables, each with the depth at which it ends.
    std::vector<std::pair<std::string_view, int>> locals;
    int depth = 0;
    int declaring_at = -1;
    for (size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view token = tokens[i];
      const std::string_view before = i > 0 ? tokens[i - 1] : "";
      depth += Nesting(token);
      std::erase_if(locals, [&](auto local) { return local.second > depth; });
      if (token == "exists") {
        declaring_at = depth + Nesting(At(tokens, i + 1));
      } else if (token == ":") {
        declaring_at = -1;
      } else if (depth == declaring_at && IsName(token) &&
                 IsOneOf(before, {"exists", "(", ","})) {
        locals.emplace_back(token, depth);
      }

      std::string text(token == "==" ? "=" : token);
      const auto index = std::ranges::find(indices, token);
      if (!IsName(token) || IsKeyword(token, before, At(tokens, i + 1))) {
        // As it is.
      } else if (std::ranges::any_of(locals, [&](auto local) {
                   return local.first == token;
                 })) {
        text = absl::StrCat("e_", token);
      } else if (index != indices.end()) {
        part.indices.push_back(static_cast<int>(index - indices.begin()));
        text = absl::StrCat("i", part.indices.back());
      } else {
        HEDDLE_ASSIGN_OR_RETURN(text, Parameter(token));
        if (IsNumber(before) && !IsName(text)) {
          text.insert(0, "* ");
        }
      }
      absl::StrAppend(&part.text, " ", text);
    }
    return absl::OkStatus();
  }

 private:
  static bool IsKeyword(std::string_view token, std::string_view before,
                        std::string_view after) {
    if (IsOneOf(token, {"min", "max", "floor", "ceil", "floord", "ceild"})) {
      return after == "(";
    }
    if (token == "mod") {
      return (IsName(after) || IsNumber(after)) &&
             !IsOneOf(after, {"and", "or"}) && !before.empty();
    }
    return IsOneOf(token,
                   {"and", "or", "not", "implies", "exists", "true", "false"});
  }

  absl::StatusOr<std::string> Parameter(std::string_view name) {
    const Expr value = resolve_(name);
    if (!value) {
      return Error(absl::StrCat("`", name,
                                "` in the domain is not one of its indices, a "
                                "size, a constant or an integer"));
    }
    if (value.is_const()) {
      return absl::StrCat(value.int_value());
    }
    const auto number =
        std::ranges::find(parameters_, value) - parameters_.begin();
    if (std::cmp_equal(number, parameters_.size())) {
      parameters_.push_back(value);
    }
    return absl::StrCat("p", number);
  }

  absl::FunctionRef<Expr(std::string_view)> resolve_;
  std::vector<Expr>& parameters_;
};

// The disjuncts between the braces. Declared parameters are skipped.
absl::StatusOr<std::vector<Disjunct>> ReadDisjuncts(Tokens tokens) {
  const std::vector<Tokens> sides = Split(tokens, {"{"});
  if (sides.size() != 2 || sides[1].empty() || sides[1].back() != "}" ||
      std::ranges::count(tokens, "}") != 1 ||
      (!sides[0].empty() && (sides[0][0] != "[" || sides[0].back() != "->"))) {
    return NotASet();
  }
  std::vector<Disjunct> disjuncts;
  for (Tokens part : Split(sides[1].first(sides[1].size() - 1), {";"})) {
    if (part.empty() && !disjuncts.empty()) {
      continue;
    }
    HEDDLE_ASSIGN_OR_RETURN(disjuncts.emplace_back(), ReadDisjunct(part));
    if (disjuncts.back().indices.size() != disjuncts[0].indices.size()) {
      return Error("each part of a domain must have as many indices");
    }
  }
  return disjuncts;
}

}  // namespace

absl::StatusOr<DomainText> DomainText::Read(
    std::string_view text, absl::FunctionRef<Expr(std::string_view)> resolve) {
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<std::string_view> tokens,
                          Tokenize(text));
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Disjunct> disjuncts,
                          ReadDisjuncts(tokens));
  const Disjunct& first = disjuncts[0];
  DomainText result = {.names = {first.indices.begin(), first.indices.end()}};
  Renamer renamer(resolve, result.parameters);
  auto append = [&](const Disjunct& disjunct, Tokens constraints, Part& part) {
    Part tuple;
    HEDDLE_RETURN_IF_ERROR(
        renamer.Append(disjunct.tuple, disjunct.indices, tuple));
    absl::StrAppend(&part.text, part.text.empty() ? "" : ";", tuple.text, " :");
    return renamer.Append(constraints, disjunct.indices, part);
  };

  const bool is_conjunction =
      disjuncts.size() == 1 &&
      Split(first.constraints, {"or", "||", "|", "\\/", "implies"}).size() == 1;
  if (is_conjunction) {
    for (Tokens conjunct :
         Split(first.constraints, {"and", "&&", "&", "/\\"}, true)) {
      if (conjunct.empty() && !first.constraints.empty()) {
        return Error("the domain has an `and` with nothing on one side");
      }
      HEDDLE_RETURN_IF_ERROR(
          append(first, conjunct, result.parts.emplace_back()));
    }
  } else {
    Part& whole = result.parts.emplace_back();
    for (const Disjunct& disjunct : disjuncts) {
      HEDDLE_RETURN_IF_ERROR(append(disjunct, disjunct.constraints, whole));
    }
  }

  std::string declared;
  for (size_t i = 0; i < result.parameters.size(); ++i) {
    absl::StrAppend(&declared, i > 0 ? ", p" : "p", i);
  }
  for (Part& part : result.parts) {
    part.text = absl::StrCat("[", declared, "] -> {", part.text, " }");
  }
  return result;
}

}  // namespace heddle::sets
