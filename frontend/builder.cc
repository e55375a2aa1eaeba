#include "heddle/frontend/builder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "heddle/frontend/func_lifetimes.h"
#include "heddle/frontend/limits.h"
#include "heddle/frontend/operators.h"
#include "heddle/frontend/slice.h"
#include "heddle/frontend/statement_walk.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

constexpr size_t kNoFunc = ~size_t{0};
constexpr int kNotOfParameters = Expr::kTouchesMemory | Expr::kHasReduce;

std::string Quoted(Expr var) { return absl::StrCat("`", var.name(), "`"); }

absl::Status CheckValueCount(size_t names, std::span<const Value> values,
                             const Location& location) {
  if (names == values.size()) {
    return absl::OkStatus();
  }
  return ErrorAt(
      location,
      absl::StrCat("the left side has ", names, names == 1 ? " name" : " names",
                   ", but the right side has ", values.size(),
                   values.size() == 1 ? " value" : " values"));
}

// What is stored in `target`, or combined with it.
absl::StatusOr<Expr> StoredValue(Expr target, const Value& value,
                                 const Assignment& assignment) {
  Context& context = target.context();
  const Scalar type = target.type().scalar();
  if (assignment.combine && type == Scalar::kBool) {
    return Diagnostic(assignment.access,
                      Quoted(AccessSymbol(target)) +
                          " is bool, which has no arithmetic of its own")
        .Help("assign with `=`, using `and` or `or`")
        .status();
  }
  absl::StatusOr<Expr> stored =
      Convert(context, value, type, Quoted(AccessSymbol(target)));
  if (stored.ok() || target.op() != Op::kCall) {
    return stored;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      stored.status().message(),
      "\nhelp: a func has the type of its definition; state another as in "
      "`func ",
      AccessSymbol(target).name(), "[...]: ", value.type().ToString(),
      " = ...`"));
}

}  // namespace

absl::Status CheckRankLimit(size_t rank, const Name& name) {
  if (rank <= kMaxRank) {
    return absl::OkStatus();
  }
  return ErrorAt(name.location,
                 absl::StrCat("`", name.text, "` has ", rank,
                              " dimensions; the limit is ", kMaxRank));
}

absl::Status CheckExtent(int64_t extent, const Location& location) {
  if (0 <= extent && extent < kSizeLimit) {
    return absl::OkStatus();
  }
  return ErrorAt(location,
                 absl::StrCat("a size must be at least 0 and below 2^48, but "
                              "this is ",
                              extent));
}

KernelBuilder::KernelBuilder(const Name& name)
    : kernel_{.context = std::make_shared<Context>(),
              .name = name.text,
              .location = name.location} {}

Expr KernelBuilder::NewSize(std::string name) {
  const Expr size =
      context().NewVar(std::move(name), kIndexType, {0, kSizeLimit - 1});
  kernel_.sizes.push_back(size);
  parameters_.insert(size);
  return size;
}

Expr KernelBuilder::NewScalar(std::string name, Scalar type) {
  return *parameters_.insert(context().NewVar(std::move(name), type)).first;
}

Expr KernelBuilder::NewIndex(std::string name) const {
  return context().NewVar(std::move(name), kIndexType);
}

void KernelBuilder::AddScalar(Expr scalar, const Location& location) {
  kernel_.parameters.push_back({scalar, location});
}

absl::StatusOr<Expr> KernelBuilder::AddArray(const Name& name, Array::Role role,
                                             Scalar element,
                                             std::span<const Value> shape) {
  HEDDLE_RETURN_IF_ERROR(CheckRankLimit(shape.size(), name));
  Array array = {.role = role, .element = element, .location = name.location};
  for (const Value& extent : shape) {
    HEDDLE_ASSIGN_OR_RETURN(array.shape.emplace_back(), Extent(extent));
  }
  array.symbol = context().NewVar(name.text, Scalar::kBuffer);
  const Expr symbol = NewArray(std::move(array));
  if (role == Array::Role::kTemp) {
    HEDDLE_RETURN_IF_ERROR(CountStatement(name.location));
    HEDDLE_RETURN_IF_ERROR(Append(kernel::Temp{symbol}));
  } else {
    kernel_.parameters.push_back({symbol, name.location});
  }
  return symbol;
}

Expr KernelBuilder::AddTable(const Name& name, const Table& table) {
  Array array = {.role = Array::Role::kTable,
                 .element = table.element,
                 .location = name.location};
  for (const int64_t extent : table.shape) {
    array.shape.push_back(context().Index(extent));
  }
  for (const Literal& value : table.values) {
    array.values.push_back(value.CastTo(context(), table.element));
  }
  array.symbol = context().NewVar(name.text, Scalar::kBuffer);
  return NewArray(std::move(array));
}

absl::Status KernelBuilder::CountStatement(const Location& location) {
  if (++statements_ <= kMaxStatements) {
    return absl::OkStatus();
  }
  return ErrorAt(location,
                 absl::StrCat("the kernel has more stages and other statements "
                              "than the limit of ",
                              kMaxStatements));
}

Expr KernelBuilder::NewArray(Array array) {
  array_of_[array.symbol] = kernel_.arrays.size();
  return kernel_.arrays.emplace_back(std::move(array)).symbol;
}

const Array& KernelBuilder::array(Expr symbol) const {
  return kernel_.arrays[array_of_.at(symbol)];
}

size_t KernelBuilder::TupleSize(Expr symbol) const {
  return IsFunc(symbol) ? kernel_.funcs[func_of_.at(symbol)].symbols.size() : 1;
}

Scalar KernelBuilder::ElementType(Expr symbol) const {
  if (!IsFunc(symbol)) {
    return array(symbol).element;
  }
  const Func& func = kernel_.funcs[func_of_.at(symbol)];
  const auto place = std::ranges::find(func.symbols, symbol);
  return func.values[place - func.symbols.begin()].type().scalar();
}

absl::StatusOr<Expr> KernelBuilder::OfParameters(
    Expr e, std::string_view what, const Location& location) const {
  std::string culprit = "an element or a reduction";
  if (!e.Has(kNotOfParameters)) {
    e = Substitute(e, lets_);
    const std::vector<Expr> vars = FreeVars(e);
    const auto other = std::ranges::find_if(
        vars, [&](Expr var) { return !parameters_.contains(var); });
    if (other == vars.end()) {
      HEDDLE_RETURN_IF_ERROR(WithinDepth(e, location).status());
      return e;
    }
    culprit = Quoted(*other);
  }
  return ErrorAt(location,
                 absl::StrCat(what,
                              " may use only constants, sizes and scalar "
                              "parameters, but this depends on ",
                              culprit));
}

absl::StatusOr<Expr> KernelBuilder::Extent(const Value& value) const {
  const Location& location = value.location();
  HEDDLE_ASSIGN_OR_RETURN(Expr extent, ToIndex(context(), value, "a size"));
  HEDDLE_ASSIGN_OR_RETURN(extent, OfParameters(extent, "a size", location));
  bool has_float = false;
  Walk(extent, [&](Expr e) {
    has_float = has_float || e.type().is_float();
    return !has_float;
  });
  if (has_float) {
    return ErrorAt(location, "a size must be worked out in integers alone");
  }
  if (extent.is_const()) {
    HEDDLE_RETURN_IF_ERROR(CheckExtent(extent.int_value(), location));
  }
  return extent;
}

absl::Status KernelBuilder::CheckRank(Expr symbol, size_t indices,
                                      const Location& location) const {
  const Func* func =
      IsFunc(symbol) ? &kernel_.funcs[func_of_.at(symbol)] : nullptr;
  const size_t rank =
      func != nullptr ? func->indices.size() : array(symbol).shape.size();
  if (rank == indices) {
    return absl::OkStatus();
  }
  return Diagnostic(location,
                    absl::StrCat(Quoted(symbol), " has ", rank,
                                 rank == 1 ? " dimension" : " dimensions",
                                 ", but is given ", indices,
                                 indices == 1 ? " index" : " indices"))
      .Note(func != nullptr ? func->location : array(symbol).location,
            "it is declared here")
      .status();
}

absl::StatusOr<View> KernelBuilder::WithBorder(const View& view, Border border,
                                               Value padding,
                                               const Location& location) const {
  if (IsFunc(view.symbol)) {
    return Diagnostic(location, Quoted(view.symbol) +
                                    " is a func, which is defined everywhere "
                                    "and has no border")
        .Help("put the border on the array that it reads, or `clamp` the index")
        .status();
  }
  if (view.border != Border::kNone) {
    return ErrorAt(location, Quoted(view.symbol) + " has a border already");
  }
  // A mask that is padded with 0 or 1 stays a mask.
  if (ElementType(view.symbol) == Scalar::kBool && padding.is_literal() &&
      padding.literal().Fits(Scalar::kBool)) {
    padding = Value(Literal::Bool(padding.literal().integer != 0),
                    padding.location());
  }
  return View{view.symbol, border, std::move(padding)};
}

absl::StatusOr<Value> KernelBuilder::Access(const View& view,
                                            std::span<const Value> indices,
                                            const Location& location) {
  const Expr symbol = view.symbol;
  HEDDLE_RETURN_IF_ERROR(CheckRank(symbol, indices.size(), location));
  const bool is_func = IsFunc(symbol);
  std::vector<Expr> at(indices.size());
  Expr inside = context().Bool(true);
  for (size_t d = 0; d < at.size(); ++d) {
    if (is_func) {
      HEDDLE_ASSIGN_OR_RETURN(at[d],
                              ToIndex(context(), indices[d], "an index"));
      continue;
    }
    const Expr extent = array(symbol).shape[d];
    HEDDLE_ASSIGN_OR_RETURN(at[d],
                            BorderIndex(view.border, indices[d], extent));
    if (view.border == Border::kPad) {
      inside = And(inside, Inside(at[d], extent));
    }
  }
  const Expr access = (is_func ? Call : Read)(symbol, ElementType(symbol), at,
                                              context().NewSite(location));
  if (view.border != Border::kPad) {
    return WithinDepth(access, location);
  }
  return Choose(context(), {inside, location}, {access, location}, view.padding,
                location);
}

absl::StatusOr<std::vector<Expr>> KernelBuilder::Define(
    const FuncDefinition& definition) {
  const std::vector<Name>& names = definition.names;
  HEDDLE_RETURN_IF_ERROR(CountStatement(definition.location));
  if (!open_.empty()) {
    return Diagnostic(
               names[0].location,
               "a func is defined at kernel level, outside `for` and `if`")
        .Help("use `let` for a value or `temp` for an array")
        .status();
  }
  if (names.size() > kMaxTupleSize) {
    return ErrorAt(names[0].location,
                   absl::StrCat("this tuple has more funcs than the limit of ",
                                kMaxTupleSize));
  }
  HEDDLE_RETURN_IF_ERROR(CheckRankLimit(definition.indices.size(), names[0]));
  HEDDLE_RETURN_IF_ERROR(
      CheckValueCount(names.size(), definition.values, definition.location));
  HEDDLE_RETURN_IF_ERROR(stage_names_.AddDefinition(definition.label, names));
  Func func = {.label = definition.label.text,
               .indices = definition.indices,
               .location = definition.location};
  for (size_t i = 0; i < names.size(); ++i) {
    const Expr symbol = context().NewVar(names[i].text, Scalar::kBuffer);
    const Value& value = definition.values[i];
    HEDDLE_ASSIGN_OR_RETURN(
        const Expr typed,
        definition.types.empty()
            ? Settle(context(), value)
            : Convert(context(), value, definition.types[i], Quoted(symbol)));
    Seal(Accesses(Op::kCall, typed), kNoFunc);
    func_of_[symbol] = kernel_.funcs.size();
    func.symbols.push_back(symbol);
    func.values.push_back(typed);
  }
  func_positions_.push_back(kernel_.body.size());
  first_uses_.emplace_back();
  return kernel_.funcs.emplace_back(std::move(func)).symbols;
}

absl::Status KernelBuilder::CheckTargets(const Assignment& assignment) const {
  const std::vector<Expr>& symbols = assignment.symbols;
  const Expr first = symbols[0];
  for (const Expr symbol : symbols) {
    if (symbols.size() > 1 &&
        (!IsFunc(symbol) || func_of_.at(symbol) != func_of_.at(first))) {
      return ErrorAt(assignment.access,
                     "only funcs that are defined together, as in "
                     "`func (a, b)[i]`, can be assigned together");
    }
    if (std::ranges::count(symbols, symbol) > 1) {
      return ErrorAt(assignment.access, Quoted(symbol) + " is assigned twice");
    }
  }
  if (IsFunc(first)) {
    if (const Expr use = first_uses_[func_of_.at(first)]) {
      return Diagnostic(assignment.access,
                        Quoted(first) + " cannot be updated after it is used")
          .Note(AccessLocation(use), "it is used here")
          .Help(
              "a func's updates come before any other use; a `temp` has no "
              "such rule")
          .status();
    }
  } else if (const Array& target = array(first);
             target.role == Array::Role::kInput) {
    return Diagnostic(assignment.access, "cannot write to " + Quoted(first) +
                                             ", which is an input")
        .Note(target.location, "it is declared here")
        .Help(absl::StrCat("declare it as `inout ", first.name(),
                           ": ...` to update it in place"))
        .status();
  } else if (target.role == Array::Role::kTable) {
    return ErrorAt(assignment.access,
                   "cannot write to " + Quoted(first) + ", which is a const");
  }
  return CheckValueCount(symbols.size(), assignment.values,
                         assignment.location);
}

absl::StatusOr<Expr> KernelBuilder::Target(Expr symbol,
                                           const Assignment& assignment) {
  HEDDLE_ASSIGN_OR_RETURN(
      const Value target,
      Access({symbol}, assignment.indices, assignment.access));
  return target.expr();
}

// Spells out an update of a tuple: all its funcs, in order, with plain values.
absl::Status KernelBuilder::CompleteTuple(kernel::Assign& assign,
                                          const Assignment& assignment) {
  const std::vector<Expr>& written = assignment.symbols;
  std::vector<Expr> targets;
  std::vector<Expr> values;
  for (const Expr symbol : kernel_.funcs[func_of_.at(written[0])].symbols) {
    const size_t i = std::ranges::find(written, symbol) - written.begin();
    if (i == written.size()) {
      HEDDLE_ASSIGN_OR_RETURN(targets.emplace_back(),
                              Target(symbol, assignment));
      HEDDLE_ASSIGN_OR_RETURN(values.emplace_back(),
                              Target(symbol, assignment));
      continue;
    }
    targets.push_back(assign.targets[i]);
    values.push_back(assign.values[i]);
    if (assignment.combine) {
      const Op op = *assignment.combine;
      HEDDLE_ASSIGN_OR_RETURN(const Expr old, Target(symbol, assignment));
      values.back() = Binary(op, old, values.back());
    }
  }
  assign = {assign.label, std::move(targets), std::move(values), std::nullopt,
            assign.location};
  return absl::OkStatus();
}

absl::Status KernelBuilder::Assign(const Assignment& assignment) {
  HEDDLE_RETURN_IF_ERROR(CountStatement(assignment.location));
  HEDDLE_RETURN_IF_ERROR(CheckTargets(assignment));
  kernel::Assign assign = {.label = assignment.label.text,
                           .combine = assignment.combine,
                           .location = assignment.location};
  for (size_t i = 0; i < assignment.symbols.size(); ++i) {
    HEDDLE_ASSIGN_OR_RETURN(const Expr target,
                            Target(assignment.symbols[i], assignment));
    assign.targets.push_back(target);
    HEDDLE_ASSIGN_OR_RETURN(
        assign.values.emplace_back(),
        StoredValue(target, assignment.values[i], assignment));
  }
  const Expr symbol = assignment.symbols[0];
  if (IsFunc(symbol)) {
    HEDDLE_RETURN_IF_ERROR(stage_names_.AddUpdate(assignment.label));
    if (TupleSize(symbol) > 1) {
      HEDDLE_RETURN_IF_ERROR(CompleteTuple(assign, assignment));
    }
    pure_[assign.targets[0]] = assignment.ranging;
    return Append(std::move(assign));
  }
  HEDDLE_RETURN_IF_ERROR(stage_names_.AddAssignment(
      assignment.label, {symbol.name(), assignment.access}));
  const size_t outside = depth();
  for (size_t d = 0; d < assignment.ranging.size(); ++d) {
    if (const Expr index = assignment.ranging[d]) {
      HEDDLE_RETURN_IF_ERROR(
          BeginFor({index, context().Index(0), array(symbol).shape[d],
                    context().Index(1)},
                   assignment.indices[d].location()));
    }
  }
  HEDDLE_RETURN_IF_ERROR(Append(std::move(assign)));
  return EndBlocks(outside);
}

absl::StatusOr<Expr> KernelBuilder::Let(const Name& name,
                                        std::optional<Scalar> type,
                                        const Value& value) {
  HEDDLE_RETURN_IF_ERROR(CountStatement(name.location));
  HEDDLE_ASSIGN_OR_RETURN(
      const Expr typed,
      type ? Convert(context(), value, *type, absl::StrCat("`", name.text, "`"))
           : Settle(context(), value));
  const Expr var = context().NewVar(name.text, typed.type());
  if (!typed.Has(kNotOfParameters)) {
    const Expr whole = Substitute(typed, lets_);
    if (whole.depth() <= kMaxExpressionDepth) {
      lets_[var] = whole;
    }
  }
  HEDDLE_RETURN_IF_ERROR(Append(kernel::Let{var, typed, name.location}));
  return var;
}

absl::Status KernelBuilder::Assume(const Value& condition) {
  const Location& location = condition.location();
  if (!open_.empty()) {
    return ErrorAt(location,
                   "`assume` is checked once a call, so it stands at kernel "
                   "level, outside `for` and `if`");
  }
  if (kernel_.assumptions.size() == kMaxAssumptions) {
    return ErrorAt(
        location,
        absl::StrCat("the kernel has more assumptions than the limit of ",
                     kMaxAssumptions));
  }
  HEDDLE_ASSIGN_OR_RETURN(Expr test, ToCondition(context(), condition));
  HEDDLE_ASSIGN_OR_RETURN(test, OfParameters(test, "`assume`", location));
  if (test.Is(0)) {
    return ErrorAt(location, "this assumption is always false");
  }
  if (!test.Is(1)) {
    kernel_.assumptions.push_back({test, location});
  }
  return absl::OkStatus();
}

absl::Status KernelBuilder::Begin(kernel::Statement block,
                                  const Location& location) {
  if (open_.size() >= kMaxBlockDepth) {
    return ErrorAt(location,
                   absl::StrCat("loops and conditions are nested deeper than "
                                "the limit of ",
                                kMaxBlockDepth));
  }
  open_.push_back({std::move(block)});
  return absl::OkStatus();
}

absl::Status KernelBuilder::BeginFor(const Range& range,
                                     const Location& location) {
  return Begin(kernel::For{range, {}, location}, location);
}

absl::Status KernelBuilder::BeginLoops(std::span<const Range> ranges,
                                       Expr where, const Location& location) {
  for (const Range& range : ranges) {
    HEDDLE_RETURN_IF_ERROR(BeginFor(range, location));
  }
  return where.Is(1) ? absl::OkStatus() : BeginIf({where, location}, location);
}

absl::Status KernelBuilder::BeginIf(const Value& condition,
                                    const Location& location) {
  HEDDLE_ASSIGN_OR_RETURN(const Expr test, ToCondition(context(), condition));
  return Begin(kernel::If{test, {}, {}, location}, location);
}

void KernelBuilder::BeginElse() { open_.back().in_else = true; }

absl::Status KernelBuilder::EndBlocks(size_t depth) {
  while (open_.size() > depth) {
    kernel::Statement block = std::move(open_.back().statement);
    open_.pop_back();
    HEDDLE_RETURN_IF_ERROR(Append(std::move(block)));
  }
  return absl::OkStatus();
}

absl::Status KernelBuilder::Append(kernel::Statement statement) {
  if (open_.empty()) {
    return AppendAtTop(std::move(statement));
  }
  auto& [block, in_else] = open_.back();
  if (auto* branch = std::get_if<kernel::If>(&block)) {
    (in_else ? branch->else_body : branch->then_body)
        .push_back(std::move(statement));
  } else {
    std::get<kernel::For>(block).body.push_back(std::move(statement));
  }
  return absl::OkStatus();
}

absl::Status KernelBuilder::AppendAtTop(kernel::Statement statement) {
  HEDDLE_ASSIGN_OR_RETURN(Slices slices, Slice(std::move(statement), pure_));
  pure_.clear();
  for (auto& [symbol, update] : slices.updates) {
    const size_t func = func_of_.at(symbol);
    Seal(Accesses(Op::kCall, update.body[0]), func);
    kernel_.funcs[func].updates.push_back(std::move(update));
  }
  for (kernel::Statement& rest : slices.rest) {
    Seal(Accesses(Op::kCall, rest), kNoFunc);
    kernel_.body.push_back(std::move(rest));
  }
  return absl::OkStatus();
}

void KernelBuilder::Seal(std::span<const Expr> calls, size_t user) {
  for (const Expr call : calls) {
    const size_t func = func_of_.at(AccessSymbol(call));
    if (func != user && !first_uses_[func]) {
      first_uses_[func] = call;
    }
  }
}

absl::StatusOr<Kernel> KernelBuilder::Finish() const {
  ABSL_CHECK(open_.empty());
  if (std::ranges::none_of(kernel_.arrays, [](const Array& array) {
        return array.role == Array::Role::kOutput ||
               array.role == Array::Role::kInout;
      })) {
    return Diagnostic(kernel_.location,
                      absl::StrCat("kernel `", kernel_.name, "` has no result"))
        .Help("add `-> (out: f32[N])`, or mark an input `inout`")
        .status();
  }
  if (kernel_.parameters.size() > kMaxParameters) {
    return ErrorAt(
        kernel_.parameters[kMaxParameters].location,
        absl::StrCat("the kernel has more parameters than the limit of ",
                     kMaxParameters));
  }
  HEDDLE_RETURN_IF_ERROR(stage_names_.Check());
  Kernel kernel = kernel_;
  HEDDLE_RETURN_IF_ERROR(OrderAndCheckFuncs(kernel, func_positions_));
  return kernel;
}

}  // namespace heddle::frontend
