#include "heddle/ir/text/statement_parser.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/node_check.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/syntax.h"

namespace heddle::text {
namespace {

using Kind = Token::Kind;

constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

// An empty statement of the kind that `word` starts.
std::optional<Stmt> StatementFor(std::string_view word) {
  if (word == "let") {
    return Let{};
  }
  if (std::ranges::count(syntax::kLoopKinds, word) > 0) {
    return For{};
  }
  if (word == "if") {
    return If{};
  }
  if (word == "allocate") {
    return Allocate{};
  }
  if (word == "free") {
    return Free{};
  }
  if (word == "assert") {
    return Assert{};
  }
  if (word == "prefetch") {
    return Prefetch{};
  }
  // A pointer need have no name: "data(a)[f32: 0] = 1".
  return word == "atomic" || word == "data" ? std::optional<Stmt>(Store{})
                                            : std::nullopt;
}

absl::Status UnknownStatement(std::string_view word, const Location& location) {
  Diagnostic error(location,
                   absl::StrCat("no statement starts with `", word, "`"));
  if (word == "size" || word == "const" ||
      std::ranges::count(syntax::kAccesses, word) > 0) {
    return error.Help("declarations come before the first statement").status();
  }
  std::vector<std::string> known = {"let",    "if",       "allocate", "free",
                                    "assert", "prefetch", "atomic"};
  known.insert(known.end(), std::begin(syntax::kLoopKinds),
               std::end(syntax::kLoopKinds));
  return error.Suggest(word, known).status();
}

}  // namespace

absl::StatusOr<Block> StatementParser::ReadBody() {
  Block body;
  open_ = {{&body, scope_.size()}};
  while (true) {
    tokens_.SkipLineEnds();
    if (tokens_.Accept("}")) {
      if (open_.size() == 1) {
        return body;
      }
      HEDDLE_RETURN_IF_ERROR(Close());
    } else if (tokens_.Peek().kind == Kind::kShared) {
      HEDDLE_RETURN_IF_ERROR(exprs_.ReadDefinition());
      HEDDLE_RETURN_IF_ERROR(ExpectLineEnd());
    } else {
      HEDDLE_RETURN_IF_ERROR(ReadStatement(*open_.back().block));
    }
  }
}

absl::Status StatementParser::ReadStatement(Block& block) {
  const Token& first = tokens_.Peek();
  if (first.kind != Kind::kWord && first.kind != Kind::kQuotedName) {
    return tokens_.Unexpected("a statement or `}`");
  }
  // Most keywords are names too, so a bracket decides.
  std::optional<Stmt> blank =
      tokens_.Is("[", 1) ? Store{} : StatementFor(first.text);
  if (!blank) {
    return UnknownStatement(first.text, tokens_.Here());
  }
  const size_t start = tokens_.position();
  const size_t depth = open_.size();
  HEDDLE_RETURN_IF_ERROR(std::visit([&](auto& stmt) { return Read(stmt); },
                                    block.emplace_back(*std::move(blank))));
  locations_.push_back(tokens_.Since(start));
  return open_.size() > depth ? absl::OkStatus() : ExpectLineEnd();
}

absl::Status StatementParser::ExpectLineEnd() {
  return tokens_.Peek().kind == Kind::kLineEnd || tokens_.Is("}")
             ? absl::OkStatus()
             : tokens_.Unexpected("the end of the statement");
}

absl::Status StatementParser::Open(const OpenBlock& block) {
  if (open_.size() > kMaxLoweredBlockDepth) {
    return ErrorAt(tokens_.Here(),
                   absl::StrCat("blocks are nested more than ",
                                kMaxLoweredBlockDepth, " deep"));
  }
  open_.push_back(block);
  tokens_.SkipLineEnds();
  return block.has_brace ? tokens_.Expect("{") : absl::OkStatus();
}

absl::Status StatementParser::Close() {
  const OpenBlock closed = open_.back();
  open_.pop_back();
  scope_.Leave(closed.outer_scope);
  tokens_.SkipLineEnds();
  if (closed.branch != nullptr && !tokens_.Is("[", 1) &&
      tokens_.Accept("else")) {
    return Open({.block = &closed.branch->else_body,
                 .outer_scope = scope_.size(),
                 .has_brace = !tokens_.Is("if")});
  }
  while (!open_.back().has_brace) {
    open_.pop_back();
  }
  return absl::OkStatus();
}

absl::StatusOr<StatementParser::Binder> StatementParser::ReadBinder() {
  Binder binder = {.is_same = tokens_.Accept("same")};
  HEDDLE_ASSIGN_OR_RETURN(binder.name, tokens_.ReadName());
  return binder;
}

absl::StatusOr<Expr> StatementParser::Bind(const Binder& binder, Type type,
                                           ValueRange inferred) {
  Expr var = scope_.TakeAwaited(binder.name);
  if (binder.is_same) {
    HEDDLE_ASSIGN_OR_RETURN(var, scope_.AddAgain(binder.name));
  }
  if (!var) {
    return NewVariable(binder.name, type, inferred);
  }
  if (var.type() != type) {
    return ErrorAt(
        binder.name.location,
        absl::StrCat("`", binder.name.spelling, "` has the type ",
                     var.type().ToString(), ", not ", type.ToString()));
  }
  return var;
}

absl::StatusOr<Expr> StatementParser::NewVariable(const VariableName& name,
                                                  Type type,
                                                  ValueRange inferred) {
  const size_t start = tokens_.position();
  ValueRange range = inferred;
  if (tokens_.Accept("within")) {
    HEDDLE_ASSIGN_OR_RETURN(range.min, ReadBound());
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect(".."));
    HEDDLE_ASSIGN_OR_RETURN(const Int128 end, ReadBound());
    range.max = end - 1;
  }
  const absl::StatusOr<Expr> var =
      CheckedVar(context_, name.label, type, range);
  if (!var.ok()) {
    return ErrorAt(tokens_.Since(start), var.status().message());
  }
  HEDDLE_RETURN_IF_ERROR(scope_.Add(name, *var));
  return *var;
}

absl::StatusOr<Int128> StatementParser::ReadBound() {
  const bool negative = tokens_.Accept("-");
  Int128 value = 0;
  if (tokens_.Is("2") && tokens_.Is("**", 1)) {
    tokens_.Seek(tokens_.position() + 2);
    HEDDLE_ASSIGN_OR_RETURN(const int64_t power, tokens_.ReadInteger(0, 64));
    value = Int128{1} << power;
  } else {
    HEDDLE_ASSIGN_OR_RETURN(value, tokens_.ReadUnsigned());
  }
  value = negative ? -value : value;
  if (tokens_.Accept("+") || tokens_.Is("-")) {
    HEDDLE_ASSIGN_OR_RETURN(const int64_t rest,
                            tokens_.ReadInteger(-kLargest, kLargest));
    value += rest;
  }
  return value;
}

absl::StatusOr<Location> StatementParser::ReadOrigin() {
  constexpr int kLast = std::numeric_limits<int>::max();
  if (!tokens_.Accept("at")) {
    return Location();
  }
  HEDDLE_ASSIGN_OR_RETURN(std::string path, tokens_.ReadString());
  HEDDLE_RETURN_IF_ERROR(tokens_.Expect(":"));
  HEDDLE_ASSIGN_OR_RETURN(const int64_t line, tokens_.ReadInteger(1, kLast));
  int64_t column = 0;
  if (tokens_.Accept(":")) {
    HEDDLE_ASSIGN_OR_RETURN(column, tokens_.ReadInteger(1, kLast));
  }
  return Location::At(std::move(path), static_cast<int>(line),
                      static_cast<int>(column));
}

absl::Status StatementParser::Read(Let& let) {
  tokens_.Next();
  HEDDLE_ASSIGN_OR_RETURN(const Binder binder, ReadBinder());
  std::optional<Type> type;
  if (tokens_.Accept(":")) {
    HEDDLE_ASSIGN_OR_RETURN(type, tokens_.ReadType());
  }
  HEDDLE_RETURN_IF_ERROR(tokens_.Expect("="));
  const size_t start = tokens_.position();
  HEDDLE_ASSIGN_OR_RETURN(
      let.value,
      exprs_.Read(type ? std::optional(type->scalar()) : std::nullopt));
  if (type && *type != let.value.type()) {
    return ErrorAt(tokens_.Since(start),
                   absl::StrCat("this must be ", type->ToString(),
                                ", but it is ", let.value.type().ToString()));
  }
  HEDDLE_ASSIGN_OR_RETURN(let.var,
                          Bind(binder, let.value.type(), let.value.range()));
  return absl::OkStatus();
}

absl::Status StatementParser::Read(Store& store) {
  store.atomic = !tokens_.Is("[", 1) && tokens_.Accept("atomic");
  HEDDLE_ASSIGN_OR_RETURN(Access access, exprs_.ReadAccess());
  store.symbol = access.symbol;
  store.indices = std::move(access.indices);
  store.mask = access.mask;
  if (tokens_.Is("+=") || tokens_.Is("*=")) {
    store.combine = tokens_.Next().text == "+=" ? Op::kAdd : Op::kMul;
  } else {
    for (const Op op : {Op::kMin, Op::kMax, Op::kAnd, Op::kOr}) {
      if (!store.combine && tokens_.Accept(OpName(op))) {
        store.combine = op;
      }
    }
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect("="));
  }
  const size_t start = tokens_.position();
  HEDDLE_ASSIGN_OR_RETURN(store.value, exprs_.Read(access.element));
  const Type wanted(access.element, store.mask.type().lanes());
  if (store.value.type() != wanted) {
    return ErrorAt(
        tokens_.Since(start),
        absl::StrCat("the store takes ", wanted.ToString(), ", but this is ",
                     store.value.type().ToString()));
  }
  return absl::OkStatus();
}

absl::Status StatementParser::Read(For& loop) {
  const size_t start = tokens_.position();
  loop.kind = static_cast<LoopKind>(
      tokens_.AcceptOneOf(syntax::kLoopKinds).value_or(0));
  const bool has_limit = tokens_.Accept("(");
  if (has_limit) {
    HEDDLE_ASSIGN_OR_RETURN(loop.max_extent,
                            tokens_.ReadInteger(-kLargest, kLargest));
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect(")"));
  }
  HEDDLE_ASSIGN_OR_RETURN(const Binder binder, ReadBinder());
  HEDDLE_RETURN_IF_ERROR(tokens_.Expect("in"));
  HEDDLE_ASSIGN_OR_RETURN(loop.begin, exprs_.ReadScalar(Scalar::kI64));
  HEDDLE_RETURN_IF_ERROR(tokens_.Expect(".."));
  HEDDLE_ASSIGN_OR_RETURN(loop.end, exprs_.ReadScalar(Scalar::kI64));
  const ValueRange range = syntax::LoopRange(loop.begin, loop.end);
  if (!has_limit &&
      (loop.kind == LoopKind::kVector || loop.kind == LoopKind::kUnrolled)) {
    if (range.max - range.min >= kMaxLoopLanes) {
      return Diagnostic(tokens_.Since(start),
                        "this loop's bounds do not show that it is short")
          .Help("say how often it runs at most, as in `vector(8)`")
          .status();
    }
    loop.max_extent = static_cast<int64_t>(range.max - range.min + 1);
  }
  const size_t outer_scope = scope_.size();
  HEDDLE_ASSIGN_OR_RETURN(loop.var, Bind(binder, kIndexType, range));
  if (tokens_.Accept("on")) {
    const std::optional<int> axis = tokens_.AcceptOneOf(syntax::kGridAxes);
    if (!axis) {
      return tokens_.Unexpected("an axis, such as `block.x` or `thread.y`");
    }
    loop.axis = static_cast<GridAxis>(*axis + 1);
  }
  if (tokens_.Accept("atom")) {
    HEDDLE_ASSIGN_OR_RETURN(loop.atom, tokens_.ReadString());
  }
  if (tokens_.Accept("stages")) {
    HEDDLE_ASSIGN_OR_RETURN(loop.stages, tokens_.ReadInteger(0, kLargest));
  }
  HEDDLE_ASSIGN_OR_RETURN(loop.location, ReadOrigin());
  return Open({&loop.body, outer_scope});
}

absl::Status StatementParser::Read(If& branch) {
  tokens_.Next();
  HEDDLE_ASSIGN_OR_RETURN(branch.condition, exprs_.ReadScalar(Scalar::kBool));
  return Open({&branch.then_body, scope_.size(), &branch});
}

absl::Status StatementParser::Read(Allocate& allocate) {
  const size_t start = tokens_.position();
  tokens_.Next();
  Buffer& buffer = allocate.buffer;
  HEDDLE_ASSIGN_OR_RETURN(const Binder binder, ReadBinder());
  HEDDLE_ASSIGN_OR_RETURN(const StorageType type, buffers_.ReadType());
  HEDDLE_ASSIGN_OR_RETURN(buffer.dimensions, buffers_.ReadShape(type));
  bool has_factors = false;
  if (tokens_.Accept("in")) {
    const std::optional<int> memory = tokens_.AcceptOneOf(syntax::kMemories);
    if (!memory) {
      return tokens_.Unexpected(
          "`heap`, `stack`, `register`, `shared` or `tmem`");
    }
    allocate.memory = static_cast<Memory>(*memory);
    has_factors = tokens_.Accept("(");
  }
  if (has_factors) {
    HEDDLE_ASSIGN_OR_RETURN(allocate.factors,
                            exprs_.ReadScalars(Scalar::kI64, ")"));
  }
  HEDDLE_ASSIGN_OR_RETURN(const bool has_strides,
                          buffers_.ReadStorageMap(buffer));
  if (!has_factors && (has_strides || buffer.swizzle.bits != 0 ||
                       type.symbol == Scalar::kPointer)) {
    return Diagnostic(tokens_.Since(start), "this allocation needs a size")
        .Help("give the factors of its size, as in `in heap(4, W)`")
        .status();
  }
  if (!has_strides) {
    HEDDLE_ASSIGN_OR_RETURN(const std::vector<Expr> factors,
                            buffers_.MakeRowMajor(buffer));
    allocate.factors = has_factors ? allocate.factors : factors;
  }
  HEDDLE_ASSIGN_OR_RETURN(allocate.location, ReadOrigin());
  buffer.element = type.element;
  HEDDLE_ASSIGN_OR_RETURN(
      buffer.symbol, Bind(binder, type.symbol, ValueRange::Of(type.symbol)));
  scope_.SetElement(buffer.symbol, buffer.element);
  return absl::OkStatus();
}

absl::Status StatementParser::Read(Free& free) {
  tokens_.Next();
  HEDDLE_ASSIGN_OR_RETURN(const VariableName name, tokens_.ReadName());
  HEDDLE_ASSIGN_OR_RETURN(free.symbol, scope_.Find(name));
  return absl::OkStatus();
}

absl::Status StatementParser::Read(Assert& check) {
  tokens_.Next();
  HEDDLE_ASSIGN_OR_RETURN(check.condition, exprs_.ReadScalar(Scalar::kBool));
  HEDDLE_RETURN_IF_ERROR(tokens_.Expect(","));
  HEDDLE_ASSIGN_OR_RETURN(check.message, tokens_.ReadString());
  while (tokens_.Accept(",")) {
    HEDDLE_ASSIGN_OR_RETURN(check.values.emplace_back(),
                            exprs_.ReadScalar(Scalar::kI64));
  }
  HEDDLE_ASSIGN_OR_RETURN(check.location, ReadOrigin());
  return absl::OkStatus();
}

absl::Status StatementParser::Read(Prefetch& prefetch) {
  const size_t start = tokens_.position();
  tokens_.Next();
  HEDDLE_ASSIGN_OR_RETURN(Access access, exprs_.ReadAccess());
  if (!access.mask.Is(1)) {
    return ErrorAt(tokens_.Since(start),
                   "a prefetch has scalar indices, and no mask");
  }
  prefetch = {access.symbol, access.element, std::move(access.indices)};
  return absl::OkStatus();
}

}  // namespace heddle::text
