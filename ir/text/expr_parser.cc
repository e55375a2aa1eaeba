#include "heddle/ir/text/expr_parser.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/function.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/syntax.h"

namespace heddle::text {
namespace {

using Kind = Token::Kind;
using Functions = std::map<std::string, Operation, std::less<>>;

// The operations that are written as calls, but for casts and broadcasts.
const Functions& NamedOperations() {
  static const absl::NoDestructor<Functions> kFunctions([] {
    Functions all;
    for (auto op = Op::kAdd; op <= Op::kFma;
         op = static_cast<Op>(static_cast<int>(op) + 1)) {
      if (syntax::FindOperator(op) == nullptr) {
        all[OpName(op)] = {op};
      }
    }
    for (const Op op : {Op::kRamp, Op::kShuffle}) {
      all[OpName(op)] = {op};
    }
    for (const Op op :
         {Op::kAdd, Op::kMul, Op::kMin, Op::kMax, Op::kAnd, Op::kOr}) {
      all[absl::StrCat("fold_", OpName(op))] = {
          .op = Op::kFoldLanes, .attribute = static_cast<int64_t>(op)};
    }
    for (int64_t i = 0; i < std::ssize(syntax::kTensorFields); ++i) {
      all[std::string(syntax::kTensorFields[i])] = {.op = Op::kTensorField,
                                                    .attribute = i};
    }
    return all;
  }());
  return *kFunctions;
}

absl::StatusOr<Operation> FindOperation(std::string_view name,
                                        const Location& location) {
  if (const auto found = NamedOperations().find(name);
      found != NamedOperations().end()) {
    return found->second;
  }
  if (int64_t lanes = 0;
      name.starts_with('x') && absl::SimpleAtoi(name.substr(1), &lanes)) {
    return Operation{Op::kBroadcast, lanes};
  }
  std::vector<std::string> known;
  for (const auto& [other, operation] : NamedOperations()) {
    known.push_back(other);
  }
  return Diagnostic(location, absl::StrCat("unknown function `", name, "`"))
      .Suggest(name, known)
      .status();
}

const syntax::Operator* FindPrefix(std::string_view text) {
  for (const syntax::Operator& op : syntax::kOperators) {
    if (op.text == text && op.is_prefix()) {
      return &op;
    }
  }
  return nullptr;
}

bool IsNumber(const Token& token) {
  return token.kind == Kind::kInteger || token.kind == Kind::kFloat ||
         token.text == "inf" || token.text == "nan";
}

}  // namespace

absl::StatusOr<Expr> ExprParser::Read(std::optional<Scalar> scalar) {
  HEDDLE_ASSIGN_OR_RETURN(const Term term, ReadTerm(syntax::kLoosest));
  return term.Close(context_, scalar);
}

absl::StatusOr<Expr> ExprParser::ReadScalar(Scalar scalar) {
  const size_t start = tokens_.position();
  HEDDLE_ASSIGN_OR_RETURN(const Expr e, Read(scalar));
  if (e.type() != scalar) {
    return ErrorAt(tokens_.Since(start),
                   absl::StrCat("this must be ", Type(scalar).ToString(),
                                ", but it is ", e.type().ToString()));
  }
  return e;
}

absl::StatusOr<std::vector<Expr>> ExprParser::ReadScalars(
    Scalar scalar, std::string_view closer) {
  std::vector<Expr> scalars;
  HEDDLE_RETURN_IF_ERROR(tokens_.ReadList(closer, [&]() -> absl::Status {
    HEDDLE_ASSIGN_OR_RETURN(scalars.emplace_back(), ReadScalar(scalar));
    return absl::OkStatus();
  }));
  return scalars;
}

absl::StatusOr<Access> ExprParser::ReadAccess() {
  const size_t start = tokens_.position();
  HEDDLE_ASSIGN_OR_RETURN(const Term symbol, ReadAtom());
  return ReadIndices(symbol, start);
}

absl::Status ExprParser::ReadDefinition() {
  const std::string_view name = tokens_.Next().text;
  HEDDLE_RETURN_IF_ERROR(tokens_.Expect("="));
  HEDDLE_ASSIGN_OR_RETURN(shared_[name], Read());
  return absl::OkStatus();
}

absl::StatusOr<Term> ExprParser::ReadTerm(int precedence) {
  if (nesting_ == kMaxNesting) {
    return Diagnostic(tokens_.Here(), absl::StrCat("this is nested more than ",
                                                   kMaxNesting, " deep"))
        .Help("name a part of it on a line before, as in `$1 = a + b`")
        .status();
  }
  ++nesting_;
  absl::StatusOr<Term> term = ReadOperators(precedence);
  --nesting_;
  return term;
}

absl::StatusOr<Term> ExprParser::ReadOperators(int precedence) {
  const size_t start = tokens_.position();
  HEDDLE_ASSIGN_OR_RETURN(Term left, ReadOperand(precedence));
  for (bool compared = false;;) {
    const std::optional<syntax::Infix> op =
        syntax::FindInfix(tokens_.Peek().text);
    if (!op || op->precedence < precedence) {
      return left;
    }
    if (std::exchange(compared, op->precedence == syntax::kComparison) &&
        compared) {
      return ErrorAt(tokens_.Here(),
                     "comparisons do not chain here: join them with `and`");
    }
    tokens_.Next();
    HEDDLE_ASSIGN_OR_RETURN(Term right, ReadTerm(op->precedence + 1));
    std::vector<Term> operands;
    operands.push_back(std::move(left));
    operands.insert(op->swapped ? operands.begin() : operands.end(),
                    std::move(right));
    HEDDLE_ASSIGN_OR_RETURN(left,
                            Term::Apply(context_, {op->op}, std::move(operands),
                                        tokens_.Since(start)));
  }
}

absl::StatusOr<Term> ExprParser::ReadOperand(int precedence) {
  const size_t start = tokens_.position();
  if (IsNumber(tokens_.Peek(tokens_.Is("-") ? 1 : 0))) {
    return ReadNumber();
  }
  if (const syntax::Operator* op = FindPrefix(tokens_.Peek().text);
      op != nullptr && op->precedence >= precedence) {
    tokens_.Next();
    HEDDLE_ASSIGN_OR_RETURN(Term operand, ReadTerm(op->precedence));
    std::vector<Term> operands;  // A list in braces would copy the whole tree.
    operands.push_back(std::move(operand));
    return Term::Apply(context_, {op->op}, std::move(operands),
                       tokens_.Since(start));
  }
  HEDDLE_ASSIGN_OR_RETURN(Term atom, ReadAtom());
  if (!tokens_.Is("[")) {
    return atom;
  }
  HEDDLE_ASSIGN_OR_RETURN(Access access, ReadIndices(atom, start));
  access.indices.insert(access.indices.begin(), {access.symbol, access.mask});
  HEDDLE_ASSIGN_OR_RETURN(
      const Expr load,
      NodeAt(tokens_.Since(start), context_, Op::kLoad,
             Type(access.element, access.mask.type().lanes()), access.indices));
  return Term(load);
}

absl::StatusOr<Term> ExprParser::ReadAtom() {
  const Token& token = tokens_.Peek();
  if (tokens_.Accept("(")) {
    HEDDLE_ASSIGN_OR_RETURN(Term term, ReadTerm(syntax::kLoosest));
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect(")"));
    return term;
  }
  if (tokens_.Accept("true") || tokens_.Accept("false")) {
    return Term(context_.Bool(token.text == "true"));
  }
  if (token.kind == Kind::kShared) {
    const auto found = shared_.find(token.text);
    if (found == shared_.end()) {
      return ErrorAt(tokens_.Here(),
                     absl::StrCat("`", token.text, "` is not defined"));
    }
    tokens_.Next();
    return Term(found->second);
  }
  if (token.kind != Kind::kQuotedName &&
      (token.kind != Kind::kWord || syntax::IsReserved(token.text))) {
    return tokens_.Unexpected("an expression");
  }
  if (token.kind == Kind::kWord && tokens_.Is("(", 1)) {
    const std::optional<TypeName> type = TypeName::Parse(token.text);
    return type ? ReadConversion(*type) : ReadCall();
  }
  HEDDLE_ASSIGN_OR_RETURN(const VariableName name, tokens_.ReadName());
  HEDDLE_ASSIGN_OR_RETURN(const Expr var, scope_.Find(name));
  return Term(var);
}

absl::StatusOr<Term> ExprParser::ReadNumber() {
  const size_t start = tokens_.position();
  Number number = {.negative = tokens_.Accept("-")};
  if (tokens_.Peek().kind == Kind::kInteger) {
    HEDDLE_ASSIGN_OR_RETURN(number.bits, tokens_.ReadUnsigned());
    return Term(number, tokens_.Since(start));
  }
  number.decimal = tokens_.Next().text;
  number.bits = syntax::kQuietNan;
  if (number.decimal == "nan" && tokens_.Accept("(")) {
    HEDDLE_ASSIGN_OR_RETURN(number.bits,
                            tokens_.ReadInteger(1, 2 * syntax::kQuietNan - 1));
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect(")"));
  }
  return Term(number, tokens_.Since(start));
}

absl::StatusOr<Term> ExprParser::ReadCall() {
  const size_t start = tokens_.position();
  HEDDLE_ASSIGN_OR_RETURN(Operation operation,
                          FindOperation(tokens_.Peek().text, tokens_.Here()));
  tokens_.Seek(start + 2);
  std::vector<Term> operands;
  HEDDLE_RETURN_IF_ERROR(tokens_.ReadList(")", [&]() -> absl::Status {
    if (operation.op == Op::kRamp && operands.size() == 2 &&
        operation.lanes == 0) {
      HEDDLE_ASSIGN_OR_RETURN(operation.lanes,
                              tokens_.ReadInteger(2, kMaxTypeLanes));
      return absl::OkStatus();
    }
    HEDDLE_ASSIGN_OR_RETURN(Term operand, ReadTerm(syntax::kLoosest));
    operands.push_back(std::move(operand));
    return absl::OkStatus();
  }));
  if (operation.op == Op::kRamp && operation.lanes == 0) {
    return ErrorAt(tokens_.Since(start),
                   "`ramp` takes a base, a stride and a number of lanes");
  }
  if (operands.empty()) {
    return ErrorAt(tokens_.Since(start), "this call has no operands");
  }
  if (operation.op == Op::kTensorField && operands.size() == 1 &&
      static_cast<TensorField>(operation.attribute) < TensorField::kExtent) {
    operands.emplace_back(context_.Index(0));
  }
  return Term::Apply(context_, operation, std::move(operands),
                     tokens_.Since(start));
}

absl::StatusOr<Term> ExprParser::ReadConversion(const TypeName& type) {
  const size_t start = tokens_.position();
  tokens_.Seek(start + 2);
  HEDDLE_ASSIGN_OR_RETURN(const Term operand, ReadTerm(syntax::kLoosest));
  HEDDLE_RETURN_IF_ERROR(tokens_.Expect(")"));
  HEDDLE_ASSIGN_OR_RETURN(Expr e, operand.Close(context_, type.scalar));
  const int lanes = e.type().lanes();
  if (type.lanes != 0 && type.lanes != lanes) {
    return ErrorAt(tokens_.Since(start),
                   absl::StrCat("a cast keeps the lanes, and its operand is ",
                                e.type().ToString()));
  }
  if (!operand.is_open()) {
    HEDDLE_ASSIGN_OR_RETURN(e, NodeAt(tokens_.Since(start), context_, Op::kCast,
                                      Type(type.scalar, lanes), {e}));
  }
  return Term(e);
}

absl::StatusOr<Access> ExprParser::ReadIndices(const Term& symbol,
                                               size_t start) {
  const Location location = tokens_.Since(start);
  Access access;
  HEDDLE_ASSIGN_OR_RETURN(access.symbol, symbol.Close(context_));
  const Type type = access.symbol.type();
  if (type != Scalar::kBuffer && type != Scalar::kPointer) {
    Diagnostic error(
        location, "only a buffer or a pointer can be accessed, and this is " +
                      (type == Scalar::kHandle ? "a handle" : type.ToString()));
    if (type == Scalar::kHandle) {
      error.Help("access the buffer that `in`, `inout` or `out` ties to it");
    }
    return error.status();
  }
  HEDDLE_RETURN_IF_ERROR(tokens_.Expect("["));
  std::optional<Scalar> element = scope_.ElementOf(access.symbol);
  if (const auto written = ParseScalar(tokens_.Peek().text);
      written && tokens_.Is(":", 1)) {
    element = written;
    tokens_.Seek(tokens_.position() + 2);
  }
  if (!element) {
    return Diagnostic(location, "nothing says what this points to")
        .Help("name the type in the access, as in `p[f32: i]`")
        .status();
  }
  access.element = *element;
  for (bool more = !tokens_.Is("]") && !tokens_.Is("if"); more;
       more = tokens_.Accept(",")) {
    HEDDLE_ASSIGN_OR_RETURN(access.indices.emplace_back(), Read(Scalar::kI64));
  }
  access.mask = Broadcast(context_.Bool(true), syntax::LanesOf(access.indices));
  if (tokens_.Accept("if")) {
    HEDDLE_ASSIGN_OR_RETURN(access.mask, Read());
  }
  HEDDLE_RETURN_IF_ERROR(tokens_.Expect("]"));
  return access;
}

}  // namespace heddle::text
