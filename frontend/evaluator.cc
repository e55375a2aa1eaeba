#include "heddle/frontend/evaluator.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/borders.h"
#include "heddle/frontend/builtins.h"
#include "heddle/frontend/lexer.h"
#include "heddle/frontend/limits.h"
#include "heddle/frontend/name_errors.h"
#include "heddle/frontend/operators.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using syntax::Expression;
using Kind = Expression::Kind;

// How many of each cost about as much as one term.
constexpr int64_t kBytesPerTerm = 16;
constexpr int64_t kElementsPerTerm = 4;
constexpr int kArmsPerTerm = 8;

absl::Status TooDeep(const Location& location) {
  return ErrorAt(location,
                 absl::StrCat("with its defs expanded, this is nested deeper "
                              "than the limit of ",
                              kMaxExpandedNesting, " levels"));
}

// For the forms that only tables, domains and directives have.
absl::Status OutOfPlace(const Expression& e) {
  if (e.kind == Kind::kList) {
    return Diagnostic(e.location, "a list can only be the value of a table")
        .Help("declare one as in `const TAPS: f32[3] = [0.25, 0.5, 0.25]`")
        .status();
  }
  return ErrorAt(e.location, e.kind == Kind::kString
                                 ? "a string is not a value"
                                 : "a name has no members; an array's sizes go "
                                   "by the names in its type");
}

absl::StatusOr<Value> Infix(Context& context, syntax::Operator infix,
                            const Value& left, const Value& right,
                            const Location& location) {
  return Apply(context, infix.op,
               {infix.swapped ? right : left, infix.swapped ? left : right},
               location);
}

}  // namespace

absl::Status Evaluator::Spend(const Location& location, int64_t terms) {
  budget_ -= terms;
  if (budget_ >= 0) {
    return absl::OkStatus();
  }
  return Diagnostic(location,
                    absl::StrCat("this file expands past the limit of ",
                                 kMaxExpansion, " terms"))
      .Help("a `func` or a `for` is not copied")
      .status();
}

absl::Status Evaluator::SpendOnText(const Location& location, int64_t bytes) {
  return Spend(location, bytes / kBytesPerTerm);
}

absl::StatusOr<Name> Evaluator::Spell(const syntax::Identifier& identifier,
                                      const Scope& scope) {
  Name name = {identifier.stem, identifier.location};
  for (const Expression& splice : identifier.splices) {
    if (splice.kind == Kind::kString && splice.location.source == nullptr) {
      name.text += splice.name.stem;
      continue;
    }
    HEDDLE_ASSIGN_OR_RETURN(const int64_t number,
                            ToInteger(splice, scope, "what follows `$`"));
    if (number < 0) {
      return ErrorAt(
          splice.location,
          absl::StrCat("a name cannot hold the negative number ", number));
    }
    absl::StrAppend(&name.text, number);
  }
  // A string comes this way too, and may be of any length.
  if (!identifier.splices.empty()) {
    HEDDLE_RETURN_IF_ERROR(CheckNameLength(name.text.size(), name.location));
  } else if (name.text.size() > kMaxNameLength) {
    HEDDLE_RETURN_IF_ERROR(SpendOnText(name.location, std::ssize(name.text)));
  }
  return name;
}

absl::StatusOr<Value> Evaluator::ToValue(const Expression& e,
                                         const Scope& scope) {
  Meaning meaning;
  HEDDLE_RETURN_IF_ERROR(Evaluate(e, scope, meaning));
  if (auto* value = std::get_if<Value>(&meaning)) {
    // An operation on a choice between literals works on each of them.
    HEDDLE_RETURN_IF_ERROR(Spend(e.location, value->arms() / kArmsPerTerm));
    return std::move(*value);
  }
  return NotAValue(meaning, e.location);
}

absl::StatusOr<std::vector<Value>> Evaluator::ToValues(
    std::span<const Expression> list, const Scope& scope) {
  std::vector<Value> values;
  for (const Expression& e : list) {
    HEDDLE_ASSIGN_OR_RETURN(values.emplace_back(), ToValue(e, scope));
  }
  return values;
}

absl::StatusOr<std::vector<Value>> Evaluator::ToTuple(const Expression& e,
                                                      const Scope& scope) {
  Meaning meaning;
  HEDDLE_RETURN_IF_ERROR(Evaluate(e, scope, meaning));
  if (auto* tuple = std::get_if<std::vector<Value>>(&meaning)) {
    return std::move(*tuple);
  }
  if (const auto* value = std::get_if<Value>(&meaning)) {
    return std::vector<Value>{*value};
  }
  return NotAValue(meaning, e.location);
}

absl::StatusOr<View> Evaluator::ToView(const Expression& e,
                                       const Scope& scope) {
  Meaning meaning;
  HEDDLE_RETURN_IF_ERROR(Evaluate(e, scope, meaning));
  if (auto* view = std::get_if<View>(&meaning)) {
    return std::move(*view);
  }
  return NotIndexable(meaning, e.location);
}

absl::StatusOr<Expr> Evaluator::ToSymbol(const Name& name, const Scope& scope) {
  Meaning meaning;
  HEDDLE_RETURN_IF_ERROR(Lookup(name, scope, meaning));
  if (const auto* view = std::get_if<View>(&meaning)) {
    return view->symbol;
  }
  return NotIndexable(meaning, name.location);
}

absl::StatusOr<Literal> Evaluator::ToLiteral(const Expression& e,
                                             const Scope& scope,
                                             std::string_view what) {
  HEDDLE_ASSIGN_OR_RETURN(const Value value, ToValue(e, scope));
  if (const std::optional<Literal> literal = value.constant()) {
    return *literal;
  }
  return Diagnostic(e.location,
                    absl::StrCat(what, " must be known at compile time"))
      .Help("use only literals, `const` numbers and indices of `repeat`")
      .status();
}

absl::StatusOr<int64_t> Evaluator::ToInteger(const Expression& e,
                                             const Scope& scope,
                                             std::string_view what) {
  HEDDLE_ASSIGN_OR_RETURN(const Literal literal, ToLiteral(e, scope, what));
  if (!literal.is_integer() || !literal.Fits(kIndexType)) {
    return ErrorAt(e.location,
                   absl::StrCat(what, " must be an integer",
                                literal.is_integer() ? " that fits i64" : "",
                                ", but this is ", literal.ToString()));
  }
  return static_cast<int64_t>(literal.integer);
}

absl::Status Evaluator::Evaluate(const Expression& e, const Scope& scope,
                                 Meaning& out) {
  HEDDLE_RETURN_IF_ERROR(Spend(e.location));
  if (nesting_ >= kMaxExpandedNesting) {
    return TooDeep(e.location);
  }
  ++nesting_;
  absl::Status status = Dispatch(e, scope, out);
  --nesting_;
  return status;
}

absl::Status Evaluator::Dispatch(const Expression& e, const Scope& scope,
                                 Meaning& out) {
  switch (e.kind) {
    case Kind::kLiteral:
      out = Value(e.literal, e.location);
      return absl::OkStatus();
    case Kind::kName: {
      HEDDLE_ASSIGN_OR_RETURN(const Name name, Spell(e.name, scope));
      return Lookup(name, scope, out);
    }
    case Kind::kPrefix:
    case Kind::kChain:
    case Kind::kComparison:
      return Operators(e, scope, out);
    case Kind::kCall:
      return Call(e, scope, out);
    case Kind::kIndex:
      return Index(e, scope, out);
    case Kind::kReduction:
      return Reduce(e, scope, out);
    case Kind::kTuple: {
      HEDDLE_ASSIGN_OR_RETURN(out, ToValues(e.operands, scope));
      return absl::OkStatus();
    }
    default:
      return OutOfPlace(e);
  }
}

absl::Status Evaluator::Lookup(const Name& name, const Scope& scope,
                               Meaning& out) {
  const Location& here = name.location;
  const Binding* binding = scope.Find(name.text, NameUse::kValue);
  if (binding == nullptr) {
    using Limits = std::numeric_limits<double>;
    if (name.text != "inf" && name.text != "nan") {
      return UnknownName(name, scope, defining_);
    }
    out = Value(Literal::Float(name.text == "inf" ? Limits::infinity()
                                                  : Limits::quiet_NaN()),
                here);
    return absl::OkStatus();
  }
  const Binding::Target& target = binding->target;
  if (const auto* var = std::get_if<Expr>(&target)) {
    out = var->type().is_value() ? Meaning(Value(*var, here)) : View{*var};
  } else if (const auto* constant = std::get_if<Constant>(&target)) {
    const Literal& literal = constant->literal;
    const std::optional<Scalar> type = constant->type;
    out = type ? Value(literal.CastTo(builder_.context(), *type), here)
               : Value(literal, here);
  } else if (const auto* table = std::get_if<Table>(&target)) {
    HEDDLE_ASSIGN_OR_RETURN(const Expr symbol,
                            TableSymbol(*binding, *table, here));
    out = View{symbol};
  } else if (const auto* index = std::get_if<DomainIndex>(&target)) {
    HEDDLE_ASSIGN_OR_RETURN(const Expr variable,
                            domains_.Variable(*index, here));
    out = Value(variable, here);
  } else {
    const auto& argument = std::get<Argument>(target);
    if (argument.meaning && argument.domain_epoch == domains_.epoch()) {
      out = *argument.meaning;
      return absl::OkStatus();
    }
    HEDDLE_RETURN_IF_ERROR(
        Evaluate(*argument.expression, *argument.scope, out));
    argument.meaning = out;
    argument.domain_epoch = domains_.epoch();
  }
  return absl::OkStatus();
}

absl::StatusOr<Expr> Evaluator::TableSymbol(const Binding& binding,
                                            const Table& table,
                                            const Location& use) {
  Expr& symbol = tables_[binding.time];
  if (!symbol) {
    HEDDLE_RETURN_IF_ERROR(
        Spend(use, std::ssize(table.values) / kElementsPerTerm));
    symbol = builder_.AddTable(binding.name, table);
  }
  return symbol;
}

absl::Status Evaluator::Operators(const Expression& e, const Scope& scope,
                                  Meaning& out) {
  Context& context = builder_.context();
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Value> operands,
                          ToValues(e.operands, scope));
  if (e.kind == Kind::kPrefix) {
    HEDDLE_ASSIGN_OR_RETURN(
        out, Apply(context, e.operators[0].op, operands, e.location));
    return absl::OkStatus();
  }
  Value& result = out.emplace<Value>(operands[0]);
  Location so_far = e.operands[0].location;
  for (size_t i = 1; i < operands.size(); ++i) {
    so_far.end = e.operands[i].location.end;
    HEDDLE_RETURN_IF_ERROR(Spend(so_far, result.arms() / kArmsPerTerm));
    const bool conjoins = e.kind == Kind::kComparison && i > 1;
    HEDDLE_ASSIGN_OR_RETURN(
        const Value next,
        Infix(context, e.operators[i - 1], conjoins ? operands[i - 1] : result,
              operands[i], so_far));
    HEDDLE_ASSIGN_OR_RETURN(
        result,
        conjoins ? Infix(context, {Op::kAnd}, result, next, so_far) : next);
  }
  return absl::OkStatus();
}

absl::Status Evaluator::Call(const Expression& e, const Scope& scope,
                             Meaning& out) {
  HEDDLE_ASSIGN_OR_RETURN(const Name name, Spell(e.name, scope));
  if (const Binding* callee = scope.Find(name.text, NameUse::kCall)) {
    return Expand(*callee, e, scope, out);
  }
  if (const std::optional<Border> border = FindBorder(name.text)) {
    return Bordered(name, *border, e, scope, out);
  }
  if (!IsBuiltin(name.text)) {
    return UnknownFunction(name, scope);
  }
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Value> arguments,
                          ToValues(e.operands, scope));
  HEDDLE_ASSIGN_OR_RETURN(
      out, CallBuiltin(builder_.context(), name.text, arguments, e.location));
  return absl::OkStatus();
}

absl::Status Evaluator::Expand(const Binding& callee, const Expression& call,
                               const Scope& scope, Meaning& out) {
  const auto& [def, home, horizon] = std::get<Definition>(callee.target);
  const absl::Status count =
      CheckArgumentCount(callee.name.text, def->parameters.size(),
                         call.operands.size(), call.location);
  if (!count.ok()) {
    return WithNote(count, callee.name.location, "it is defined here");
  }
  HEDDLE_RETURN_IF_ERROR(Spend(call.location, std::ssize(call.operands)));
  Scope inner(home, horizon);
  for (size_t i = 0; i < call.operands.size(); ++i) {
    HEDDLE_RETURN_IF_ERROR(
        inner.Define(def->parameters[i], Argument{&call.operands[i], &scope}));
  }
  ++expansions_;
  absl::Status status = Evaluate(def->body, inner, out);
  if (--expansions_ == 0 && !status.ok()) {
    return WithNote(status, call.location,
                    absl::StrCat("in this call of `", callee.name.text, "`"));
  }
  if (auto* value = std::get_if<Value>(&out)) {
    *value = value->At(call.location);
  }
  return status;
}

absl::Status Evaluator::Bordered(const Name& name, Border border,
                                 const Expression& call, const Scope& scope,
                                 Meaning& out) {
  const bool pads = border == Border::kPad;
  HEDDLE_RETURN_IF_ERROR(CheckArgumentCount(
      name.text, pads ? 2 : 1, call.operands.size(), call.location));
  HEDDLE_ASSIGN_OR_RETURN(const View array, ToView(call.operands[0], scope));
  Value padding;
  if (pads) {
    HEDDLE_ASSIGN_OR_RETURN(padding, ToValue(call.operands[1], scope));
  }
  HEDDLE_ASSIGN_OR_RETURN(
      out,
      builder_.WithBorder(array, border, std::move(padding), call.location));
  return absl::OkStatus();
}

absl::Status Evaluator::Index(const Expression& e, const Scope& scope,
                              Meaning& out) {
  HEDDLE_ASSIGN_OR_RETURN(const View view, ToView(e.operands[0], scope));
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Value> indices,
                          ToValues(std::span(e.operands).subspan(1), scope));
  HEDDLE_ASSIGN_OR_RETURN(out, builder_.Access(view, indices, e.location));
  return absl::OkStatus();
}

absl::Status Evaluator::Reduce(const Expression& e, const Scope& scope,
                               Meaning& out) {
  HEDDLE_ASSIGN_OR_RETURN(const Name name, Spell(e.name, scope));
  const std::optional<Reducer> reducer = FindReducer(name.text);
  if (!reducer) {
    return UnknownReducer(name);
  }
  Scope inner(&scope);
  const size_t outside = domains_.depth();
  HEDDLE_ASSIGN_OR_RETURN(Domain::Loops loops, OpenHead(e.head, inner));
  HEDDLE_ASSIGN_OR_RETURN(const Value operand, ToValue(e.operands[0], inner));
  domains_.Close(outside);
  HEDDLE_ASSIGN_OR_RETURN(
      out, frontend::Reduce(*reducer, std::move(loops.ranges), loops.where,
                            operand, e.location));
  return absl::OkStatus();
}

absl::StatusOr<Domain::Loops> Evaluator::OpenHead(const syntax::LoopHead& head,
                                                  Scope& inner) {
  Domain::Loops all = {.where = builder_.context().Bool(true)};
  for (const syntax::IndexRange& range : head.ranges) {
    HEDDLE_ASSIGN_OR_RETURN(const Name name, Spell(range.index, inner));
    if (range.bounds.empty()) {
      const Binding* binding = inner.Find(name.text, NameUse::kValue);
      const auto* index = binding == nullptr
                              ? nullptr
                              : std::get_if<DomainIndex>(&binding->target);
      HEDDLE_RETURN_IF_ERROR(
          domains_.OpenInHead(index, name, range.reverse, all));
      HEDDLE_RETURN_IF_ERROR(inner.Define(name, *index));
      continue;
    }
    HEDDLE_ASSIGN_OR_RETURN(const std::vector<Value> bounds,
                            ToValues(range.bounds, inner));
    const Expr index = builder_.NewIndex(name.text);
    HEDDLE_ASSIGN_OR_RETURN(all.ranges.emplace_back(),
                            MakeRange(index, bounds, range.reverse));
    HEDDLE_RETURN_IF_ERROR(inner.Define(name, index));
  }
  for (const Expression& where : head.where) {
    HEDDLE_ASSIGN_OR_RETURN(const Value value, ToValue(where, inner));
    HEDDLE_ASSIGN_OR_RETURN(const Expr test,
                            ToCondition(builder_.context(), value));
    all.where = And(all.where, test);
  }
  return all;
}

}  // namespace heddle::frontend
