#include "heddle/frontend/expression_parser.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/limits.h"
#include "heddle/frontend/literal.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/syntax.h"

namespace heddle::frontend {
namespace {

using syntax::Expression;
using Kind = Expression::Kind;
using heddle::syntax::FindInfix;
using heddle::syntax::Infix;
using heddle::syntax::Precedence;
using enum Precedence;

// The stem of `or$l` is a name.
std::optional<Infix> PeekInfix(const TokenReader& in) {
  const Token& token = in.Peek();
  return token.kind == Token::Kind::kName ? std::nullopt
                                          : FindInfix(token.text);
}

// Makes `e` the first operand of a new node in its place.
void Wrap(Expression& e, Kind kind) {
  std::vector<Expression> operands;
  operands.push_back(std::move(e));
  e = {.kind = kind, .operands = std::move(operands)};
}

std::string Unquote(std::string_view quoted) {
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '\\' || quoted[i + 1] == '"')) {
      ++i;
    }
    text += quoted[i];
  }
  return text;
}

absl::Status ParseNamed(TokenReader& in, Expression& out) {
  out.kind = Kind::kName;
  HEDDLE_RETURN_IF_ERROR(ParseIdentifier(in, "a name", out.name));
  if (in.Peek().Is(".") && in.Adjacent() && out.name.splices.empty() &&
      (in.Peek(1).kind == Token::Kind::kName ||
       in.Peek(1).kind == Token::Kind::kNumber)) {
    in.Take();
    out.kind = Kind::kMember;
    absl::StrAppend(&out.name.stem, ".", in.Take().text);
    return absl::OkStatus();
  }
  if (!in.Peek().Is("(")) {
    return absl::OkStatus();
  }
  if (!in.Take().holds_loop_head) {
    out.kind = Kind::kCall;
    return ParseExpressions(in, ")", out.operands);
  }
  out.kind = Kind::kReduction;
  HEDDLE_RETURN_IF_ERROR(ParseLoopHead(in, out.head));
  HEDDLE_RETURN_IF_ERROR(in.Expect(":", "before the reduction's operand"));
  HEDDLE_RETURN_IF_ERROR(ParseExpression(in, out.operands.emplace_back()));
  return in.Expect(")", "after the reduction's operand");
}

absl::Status ParseParenthesized(TokenReader& in, Expression& out) {
  HEDDLE_RETURN_IF_ERROR(ParseExpression(in, out));
  if (!in.Accept(",")) {
    return in.Expect(")", "or an operator");
  }
  Wrap(out, Kind::kTuple);
  return ParseExpressions(in, ")", out.operands);
}

absl::Status ParseAtom(TokenReader& in, Expression& out) {
  const Token& token = in.Peek();
  if (token.kind == Token::Kind::kName) {
    return ParseNamed(in, out);
  }
  if (in.Accept("(")) {
    return ParseParenthesized(in, out);
  }
  if (in.Accept("[")) {
    out.kind = Kind::kList;
    return ParseExpressions(in, "]", out.operands);
  }
  if (token.kind == Token::Kind::kNumber) {
    HEDDLE_ASSIGN_OR_RETURN(out.literal,
                            ParseNumber(token.text, in.Where(token)));
  } else if (token.Is("true") || token.Is("false")) {
    out.literal = Literal::Bool(token.Is("true"));
  } else if (token.kind == Token::Kind::kString) {
    out.kind = Kind::kString;
    out.name = {.stem = Unquote(token.text), .location = in.Where(token)};
  } else {
    Diagnostic error = in.Expected("an expression");
    if (token.Is(":")) {
      error.Help("there are no slices: name an index, as in `a[i]`");
    }
    return error.status();
  }
  in.Take();
  return absl::OkStatus();
}

absl::Status ParseFrom(TokenReader& in, int least, Expression& out);

absl::Status ParseOperand(TokenReader& in, int least, Expression& out) {
  const Token& first = in.Peek();
  if (in.Accept("+")) {
    return ParseFrom(in, kSign, out);
  }
  const bool negates = least <= kNot && first.Is("not");
  if (negates || first.Is("-") || first.Is("~")) {
    in.Take();
    const Op sign = first.Is("-") ? Op::kNeg : Op::kBitNot;
    out.kind = Kind::kPrefix;
    out.operators.push_back({negates ? Op::kNot : sign});
    HEDDLE_RETURN_IF_ERROR(
        ParseFrom(in, negates ? kNot : kSign, out.operands.emplace_back()));
  } else {
    HEDDLE_RETURN_IF_ERROR(ParseAtom(in, out));
    out.location = in.Since(first.begin);
    if (in.Accept("[")) {
      Wrap(out, Kind::kIndex);
      HEDDLE_RETURN_IF_ERROR(ParseExpressions(in, "]", out.operands));
    }
    if (in.Peek().Is("[")) {
      return Diagnostic(in.Where(in.Peek()), "an element cannot be indexed")
          .Help("all indices go in one pair of brackets, as in `a[i, j]`")
          .status();
    }
  }
  out.location = in.Since(first.begin);
  return absl::OkStatus();
}

// An expression whose operators bind at least as tightly as `least`.
absl::Status ParseFrom(TokenReader& in, int least, Expression& out) {
  return in.Nested([&]() -> absl::Status {
    const int begin = in.Peek().begin;
    HEDDLE_RETURN_IF_ERROR(ParseOperand(in, least, out));
    std::optional<Infix> infix = PeekInfix(in);
    while (infix && infix->precedence >= least) {
      const Precedence level = infix->precedence;
      Wrap(out, level == kComparison ? Kind::kComparison : Kind::kChain);
      while (infix && infix->precedence == level) {
        in.Take();
        out.operators.push_back({infix->op, infix->swapped});
        HEDDLE_RETURN_IF_ERROR(
            ParseFrom(in, level + 1, out.operands.emplace_back()));
        infix = PeekInfix(in);
      }
      out.location = in.Since(begin);
    }
    return absl::OkStatus();
  });
}

absl::Status ParseSplice(TokenReader& in, Expression& out) {
  const int begin = in.Peek().begin;
  if (in.Accept("(")) {
    HEDDLE_RETURN_IF_ERROR(ParseExpression(in, out));
    return in.Expect(")", "or an operator");
  }
  HEDDLE_ASSIGN_OR_RETURN(Name name, in.ExpectName("a name or `(` after `$`"));
  out.kind = Kind::kName;
  out.name = {.stem = std::move(name.text), .location = name.location};
  out.location = in.Since(begin);
  return absl::OkStatus();
}

}  // namespace

absl::Status ParseExpression(TokenReader& in, Expression& out) {
  return ParseFrom(in, kOr, out);
}

absl::Status ParseExpressions(TokenReader& in, std::string_view closer,
                              std::vector<Expression>& out) {
  return in.List(closer,
                 [&] { return ParseExpression(in, out.emplace_back()); });
}

absl::Status ParseIdentifier(TokenReader& in, std::string_view what,
                             syntax::Identifier& out) {
  HEDDLE_ASSIGN_OR_RETURN(Name stem, in.ExpectName(what));
  out.stem = std::move(stem.text);
  while (in.Adjacent() && in.Accept("$")) {
    HEDDLE_RETURN_IF_ERROR(ParseSplice(in, out.splices.emplace_back()));
    if (in.Adjacent() && in.Peek().kind == Token::Kind::kName) {
      Expression& text = out.splices.emplace_back();
      text.kind = Kind::kString;
      text.name.stem = in.Take().text;
    }
  }
  out.location = in.Since(stem.location.begin);
  return absl::OkStatus();
}

absl::Status ParseIndexRange(TokenReader& in, syntax::IndexRange& out) {
  HEDDLE_RETURN_IF_ERROR(ParseIdentifier(in, "an index name", out.index));
  if (in.Accept("in")) {
    HEDDLE_RETURN_IF_ERROR(ParseExpression(in, out.bounds.emplace_back()));
    HEDDLE_RETURN_IF_ERROR(in.Expect("..", "in a range such as `0..N`"));
    HEDDLE_RETURN_IF_ERROR(ParseExpression(in, out.bounds.emplace_back()));
  }
  out.reverse = in.Accept("reverse");
  if (!out.bounds.empty() && in.Accept("step")) {
    HEDDLE_RETURN_IF_ERROR(ParseExpression(in, out.bounds.emplace_back()));
    out.reverse = out.reverse || in.Accept("reverse");
  }
  out.location = in.Since(out.index.location.begin);
  return absl::OkStatus();
}

absl::Status ParseLoopHead(TokenReader& in, syntax::LoopHead& out) {
  do {
    if (out.ranges.size() == kMaxRank) {
      return ErrorAt(in.Where(in.Peek()),
                     absl::StrCat("more indices than the limit of ", kMaxRank));
    }
    HEDDLE_RETURN_IF_ERROR(ParseIndexRange(in, out.ranges.emplace_back()));
  } while (in.Accept(","));
  return in.Accept("where") ? ParseExpression(in, out.where.emplace_back())
                            : absl::OkStatus();
}

}  // namespace heddle::frontend
