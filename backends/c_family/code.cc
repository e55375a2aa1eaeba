#include "heddle/backends/c_family/code.h"

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace heddle::c_family {
namespace {

using enum Precedence;

Precedence PrecedenceOf(std::string_view op) {
  static constexpr std::pair<std::string_view, Precedence> kOperators[] = {
      {"+", kSum},       {"*", kProduct},   {"-", kSum},      {"<", kRelation},
      {"<=", kRelation}, {"&&", kAnd},      {"||", kOr},      {"/", kProduct},
      {"%", kProduct},   {"<<", kShift},    {">>", kShift},   {"&", kBitAnd},
      {"|", kBitOr},     {"^", kBitXor},    {">", kRelation}, {">=", kRelation},
      {"==", kEquality}, {"!=", kEquality},
  };
  const auto* found = std::ranges::find_if(
      kOperators, [&](const auto& entry) { return entry.first == op; });
  ABSL_CHECK(found != std::end(kOperators)) << op;
  return found->second;
}

bool Compares(Precedence p) { return p == kEquality || p == kRelation; }
bool IsBitwise(Precedence p) { return kBitOr <= p && p <= kBitAnd; }

// Whether people, and so compilers' warnings, want parentheses that C does not.
bool IsConfusing(Precedence outer, const Code& operand) {
  const Precedence inner = operand.precedence;
  if (Compares(outer)) {
    return Compares(inner) || operand.text.starts_with('!');
  }
  if (IsBitwise(outer) || outer == kShift) {
    return inner != outer && inner < kUnary;
  }
  return outer == kOr && inner == kAnd;
}

std::string Text(const Code& code, bool parenthesize) {
  return parenthesize ? absl::StrCat("(", code.text, ")") : code.text;
}

}  // namespace

Code Call(std::string_view function, std::span<const Code> arguments,
          Type type) {
  std::string text = absl::StrCat(function, "(");
  for (const Code& argument : arguments) {
    absl::StrAppend(&text, &argument == arguments.data() ? "" : ", ",
                    argument.text);
  }
  text += ')';
  return {std::move(text), type};
}

Code Prefix(std::string_view op, const Code& a, Type type) {
  const bool decrements = op == "-" && a.text.starts_with('-');
  return {absl::StrCat(op, Text(a, a.precedence < kUnary || decrements)), type,
          kUnary};
}

Code Infix(const Code& a, std::string_view op, const Code& b, Type type) {
  const Precedence own = PrecedenceOf(op);
  const bool associates = own <= kBitAnd;
  const bool right_is_loose =
      b.precedence < own || (b.precedence == own && !associates);
  return {absl::StrCat(Text(a, a.precedence < own || IsConfusing(own, a)), " ",
                       op, " ", Text(b, right_is_loose || IsConfusing(own, b))),
          type, own};
}

Code Conditional(const Code& condition, const Code& a, const Code& b,
                 Type type) {
  const bool is_confusing =
      condition.precedence == kConditional || IsBitwise(condition.precedence);
  return {absl::StrCat(Text(condition, is_confusing), " ? ",
                       Text(a, a.precedence == kConditional), " : ", b.text),
          type, kConditional};
}

Code Subscript(const Code& pointer, const Code& index, Type type) {
  return {absl::StrCat(Text(pointer, pointer.precedence < kPrimary), "[",
                       index.text, "]"),
          type};
}

std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    if (!absl::ascii_isprint(c)) {
      // Three octal digits end an escape, where no number of hex digits does.
      absl::StrAppend(&quoted, "\\", c >> 6, c >> 3 & 7, c & 7);
      continue;
    }
    // Two question marks may start a trigraph.
    if (c == '"' || c == '\\' || (c == '?' && quoted.back() == '?')) {
      quoted += '\\';
    }
    quoted += static_cast<char>(c);
  }
  return quoted + '"';
}

std::string Comment(std::string_view text) {
  std::string comment = "// ";
  for (const char c : text) {
    // A backslash, or the trigraph for one, would join the next line to this.
    const bool is_safe = absl::ascii_isprint(c) && c != '\\' && c != '?';
    comment += is_safe ? c : '_';
  }
  return comment;
}

}  // namespace heddle::c_family
