#include "heddle/ir/syntax.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace heddle::syntax {

const Operator* FindOperator(Op op) {
  const Operator* found = std::ranges::find(kOperators, op, &Operator::op);
  return found == std::end(kOperators) ? nullptr : found;
}

std::optional<Infix> FindInfix(std::string_view text) {
  if (text == ">" || text == ">=") {
    return Infix{text == ">" ? Op::kLt : Op::kLe, kComparison, true};
  }
  for (const Operator& op : kOperators) {
    if (op.text == text && !op.is_prefix()) {
      return Infix{op.op, op.precedence};
    }
  }
  return std::nullopt;
}

bool IsReserved(std::string_view word) {
  constexpr std::string_view kWords[] = {"and", "false", "if", "in",   "inf",
                                         "nan", "not",   "or", "same", "true"};
  return std::ranges::binary_search(kWords, word);
}

size_t WordLength(std::string_view text) {
  const auto is_letter = [&](size_t i) {
    return i < text.size() && (absl::ascii_isalnum(text[i]) || text[i] == '_');
  };
  if (!is_letter(0) || absl::ascii_isdigit(text[0])) {
    return 0;
  }
  size_t length = 1;
  while (is_letter(length) || (is_letter(length + 1) && text[length] == '.')) {
    ++length;
  }
  return length;
}

std::string_view WithoutSuffix(std::string_view word) {
  const size_t dot = word.find_last_not_of("0123456789");
  return dot != std::string_view::npos && word[dot] == '.' ? word.substr(0, dot)
                                                           : word;
}

std::string SpellName(std::string_view label) {
  if (!label.empty() && WordLength(label) == label.size() &&
      WithoutSuffix(label) == label && !IsReserved(label)) {
    return std::string(label);
  }
  return absl::StrCat(
      "`", absl::StrReplaceAll(absl::CEscape(label), {{"`", "\\140"}}), "`");
}

Peers PeersOf(Op op, size_t operand_count) {
  if (Op::kEq <= op && op <= Op::kLe) {
    return {0, operand_count, false};
  }
  if ((Op::kAdd <= op && op <= Op::kBitNot) ||
      (Op::kFloorDiv <= op && op <= Op::kFma) ||
      (Op::kRamp <= op && op <= Op::kFoldLanes)) {
    return {
        0,
        op == Op::kShuffle ? std::min<size_t>(operand_count, 1) : operand_count,
        true};
  }
  return op == Op::kSelect && operand_count > 1 ? Peers{1, operand_count, true}
                                                : Peers{};
}

ValueRange LoopRange(Expr begin, Expr end) {
  const Int128 first = begin.range().min;
  return {first, std::max(first, end.range().max - 1)};
}

}  // namespace heddle::syntax
