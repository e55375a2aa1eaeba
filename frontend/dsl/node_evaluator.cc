#include "heddle/frontend/dsl/node_evaluator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/borders.h"
#include "heddle/frontend/builtins.h"
#include "heddle/frontend/limits.h"
#include "heddle/frontend/name_errors.h"
#include "heddle/frontend/operators.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using Kind = Node::Kind;

// Whether it opens loops for its user, and so gives no value.
bool IsLoopPart(const Node& node) {
  return node.kind == Kind::kRange || node.kind == Kind::kHead;
}

absl::StatusOr<Value> Operate(Context& context, const Node& node,
                              std::vector<Value> operands,
                              const Location& location) {
  HEDDLE_RETURN_IF_ERROR(node.CheckNotChained());
  if (node.backwards) {
    std::swap(operands[0], operands[1]);
  }
  return Apply(context, node.op, std::move(operands), location);
}

}  // namespace

NodeEvaluator::NodeEvaluator(const Recording& recording, KernelBuilder& builder)
    : recording_(recording),
      builder_(builder),
      domains_(builder.context()),
      scopes_(1) {}

void NodeEvaluator::Restore(const Mark& mark) {
  while (scopes_.size() > mark.scopes) {
    scopes_.pop_back();
  }
  for (; order_.size() > mark.bindings; order_.pop_back()) {
    bound_[order_.back()].pop_back();
  }
  domains_.Close(mark.domain_loops);
}

void NodeEvaluator::Bind(const Node& node, Expr target) {
  bound_[&node].push_back({target, scope().now()});
  order_.push_back(&node);
}

absl::Status NodeEvaluator::Define(const Node& node, Expr target) {
  HEDDLE_ASSIGN_OR_RETURN(const Name name, NameOf(node));
  Bind(node, target);
  return scope().Define(name, target);
}

absl::Status NodeEvaluator::DefineTable(const Node& node, Table table) {
  HEDDLE_ASSIGN_OR_RETURN(const Name name, NameOf(node));
  tables_[&node].first = std::move(table);
  Bind(node, Expr());
  return scope().Define(name, Table());
}

absl::StatusOr<Expr> NodeEvaluator::BindIndex(const dsl::Operand& var,
                                              Scope& siblings) {
  HEDDLE_ASSIGN_OR_RETURN(const Node* node, recording_.Check(var));
  HEDDLE_ASSIGN_OR_RETURN(const Name name, NameOf(*node));
  const Expr index = builder_.NewIndex(name.text);
  HEDDLE_RETURN_IF_ERROR(
      siblings.Define({name.text, Locate(var.place)}, index));
  Bind(*node, index);
  return index;
}

const NodeEvaluator::Bound* NodeEvaluator::Find(const Node& node) const {
  const auto found = bound_.find(&node);
  return found == bound_.end() || found->second.empty() ? nullptr
                                                        : &found->second.back();
}

const DomainIndex* NodeEvaluator::FindDomainIndex(const Node& var) const {
  const Binding* named = var.kind == Kind::kVar
                             ? scopes_.back().Find(var.name, NameUse::kValue)
                             : nullptr;
  const Bound* bound = Find(var);
  return named == nullptr || (bound != nullptr && bound->time > named->time)
             ? nullptr
             : std::get_if<DomainIndex>(&named->target);
}

bool NodeEvaluator::IsBound(const Node& node) const {
  return Find(node) != nullptr || FindDomainIndex(node) != nullptr;
}

// Variables are made as they are bound, and bindings nest. So while the newest
// that a node uses stays the same, so do the rest.
NodeEvaluator::Key NodeEvaluator::KeyOf(const Node& node) const {
  uint32_t newest = 0;
  for (const Node* var : node.free) {
    Expr meaning;
    if (const DomainIndex* index = FindDomainIndex(*var)) {
      meaning = index->variable();
    } else if (const Bound* bound = Find(*var)) {
      meaning = bound->target;
    }
    newest = std::max(newest, meaning ? meaning.id() + 1 : 0);
  }
  return {&node, newest, node.opens_domain ? domains_.epoch() : 0};
}

absl::StatusOr<Value> NodeEvaluator::ToValue(const dsl::Operand& use) {
  HEDDLE_ASSIGN_OR_RETURN(const Meaning meaning, Evaluate(use));
  if (const auto* value = std::get_if<Value>(&meaning)) {
    return *value;
  }
  return NotAValue(meaning, Locate(use.place));
}

absl::StatusOr<std::vector<Value>> NodeEvaluator::ToValues(
    std::span<const dsl::Operand> uses) {
  std::vector<Value> values;
  for (const dsl::Operand& use : uses) {
    HEDDLE_ASSIGN_OR_RETURN(values.emplace_back(), ToValue(use));
  }
  return values;
}

absl::StatusOr<Expr> NodeEvaluator::ToSymbol(const dsl::Operand& use) {
  HEDDLE_ASSIGN_OR_RETURN(const Meaning meaning, Evaluate(use));
  const auto* view = std::get_if<View>(&meaning);
  if (view == nullptr || view->border != Border::kNone) {
    return ErrorAt(Locate(use.place), "a border can be read, but not assigned");
  }
  return view->symbol;
}

absl::StatusOr<Domain::Loops> NodeEvaluator::OpenHead(
    const dsl::Operand& head) {
  HEDDLE_RETURN_IF_ERROR(Evaluate(head).status());
  return std::move(heads_.back().loops);
}

absl::StatusOr<Meaning> NodeEvaluator::Evaluate(const dsl::Operand& root) {
  frames_.clear();
  results_.clear();
  heads_.clear();
  memo_.clear();
  HEDDLE_RETURN_IF_ERROR(Start(root));
  for (int64_t terms = 0; !frames_.empty();) {
    Frame& frame = frames_.back();
    const Node& node = *frame.use->node.get();
    if (frame.next < node.operands.size()) {
      // The parts of a `for`'s head end up in different statements.
      if (frames_.size() <= 2 && IsLoopPart(node) &&
          IsLoopPart(*root.node.get())) {
        memo_.clear();
      }
      HEDDLE_RETURN_IF_ERROR(Start(node.operands[frame.next++]));
      continue;
    }
    if (++terms > kMaxExpansion) {
      return ErrorAt(
          Locate(root.place),
          absl::StrCat("this expression has more terms than the limit of ",
                       kMaxExpansion));
    }
    HEDDLE_ASSIGN_OR_RETURN(
        Meaning result,
        Combine(node, std::span(results_).subspan(frame.first)));
    if (!IsLoopPart(node)) {
      Restore(frame.mark);
      memo_.emplace(frame.key, result);
    }
    if (auto* value = std::get_if<Value>(&result)) {
      *value = value->At(Locate(frame.use->place));
    }
    results_.resize(frame.first);
    results_.push_back(std::move(result));
    frames_.pop_back();
  }
  return std::move(results_.back());
}

// Gives a result at once, or else a frame.
absl::Status NodeEvaluator::Start(const dsl::Operand& use) {
  HEDDLE_ASSIGN_OR_RETURN(const Node* node, recording_.Check(use));
  if (node->kind <= Kind::kVar || node->is_symbol()) {
    HEDDLE_ASSIGN_OR_RETURN(Meaning leaf, Leaf(*node, Locate(use.place)));
    results_.push_back(std::move(leaf));
    return absl::OkStatus();
  }
  if (node->kind == Kind::kTuple) {
    return Diagnostic(Locate(use.place),
                      "a tuple can be assigned, but not read")
        .Help("read its funcs one by one")
        .status();
  }
  const Key key = KeyOf(*node);
  if (const auto known = memo_.find(key); known != memo_.end()) {
    if (auto* value =
            std::get_if<Value>(&results_.emplace_back(known->second))) {
      *value = value->At(Locate(use.place));
    }
    return absl::OkStatus();
  }
  if (node->kind == Kind::kHead) {
    heads_.emplace_back().loops.where = builder_.context().Bool(true);
  }
  frames_.push_back({&use, key, mark(), node->kind == Kind::kRange ? 1U : 0U,
                     results_.size()});
  return absl::OkStatus();
}

absl::StatusOr<Meaning> NodeEvaluator::Leaf(const Node& node,
                                            const Location& location) {
  if (node.kind == Kind::kLiteral) {
    return Value(node.literal, location);
  }
  if (const DomainIndex* index = FindDomainIndex(node)) {
    HEDDLE_ASSIGN_OR_RETURN(const Expr variable,
                            domains_.Variable(*index, location));
    return Value(variable, location);
  }
  const Bound* bound = Find(node);
  if (bound == nullptr) {
    return Unbound(node, location);
  }
  if (!bound->target) {
    auto& [table, symbol] = tables_[&node];
    if (!symbol) {
      symbol = builder_.AddTable({node.name, Locate(node.place)}, table);
    }
    return View{symbol};
  }
  return bound->target.type().is_value()
             ? Meaning(Value(bound->target, location))
             : View{bound->target};
}

absl::Status NodeEvaluator::Unbound(const Node& node,
                                    const Location& location) const {
  HEDDLE_ASSIGN_OR_RETURN(const Name name, NameOf(node));
  const std::string quoted = absl::StrCat("`", name.text, "`");
  if (node.kind == Kind::kFunc) {
    return Diagnostic(location, quoted + " is used before it is defined")
        .Note(name.location, "it is declared here")
        .Help(absl::StrCat("the first assignment, `", name.text,
                           "(...) = ...`, defines it"))
        .status();
  }
  if (node.kind != Kind::kVar) {
    return Diagnostic(location, quoted + " is used where it does not exist")
        .Note(name.location, "it lasts from here to the end of its block")
        .status();
  }
  Diagnostic error(location, quoted + " has no range or value here");
  if (const Binding* other = scopes_.back().Find(name.text, NameUse::kValue)) {
    error.Note(other->name.location,
               "this has the same name, but is not that Var");
  }
  return error
      .Help(
          "a Var is an index where it stands alone on the left, or in the head "
          "of a `For` or a reduction; it is a size if it stands alone in an "
          "input's shape")
      .status();
}

absl::StatusOr<Meaning> NodeEvaluator::Combine(
    const Node& node, std::span<const Meaning> operands) {
  Context& context = builder_.context();
  const Location location = Locate(node.place);
  const bool has_view =
      node.kind == Kind::kAccess || node.kind == Kind::kBorder;
  const View* view = has_view ? std::get_if<View>(&operands[0]) : nullptr;
  if (has_view && view == nullptr) {
    return NotIndexable(operands[0], location);
  }
  std::vector<Value> values;
  for (const Meaning& operand : operands.subspan(has_view ? 1 : 0)) {
    if (!std::holds_alternative<Value>(operand)) {
      return NotAValue(operand, location);
    }
    values.push_back(std::get<Value>(operand));
  }
  switch (node.kind) {
    case Kind::kOperation:
      return Operate(context, node, std::move(values), location);
    case Kind::kBuiltin:
      if (!IsBuiltin(node.name)) {
        return UnknownFunction({node.name, location}, Scope());
      }
      return CallBuiltin(context, node.name, values, location);
    case Kind::kBorder:
      return builder_.WithBorder(
          *view, FindBorder(node.name).value_or(Border::kNone),
          values.empty() ? Value() : values[0], location);
    case Kind::kAccess:
      return builder_.Access(*view, values, location);
    case Kind::kRange:
      HEDDLE_RETURN_IF_ERROR(AddRange(node, values));
      return Value();
    case Kind::kHead:
      HEDDLE_RETURN_IF_ERROR(AddConditions(node, values));
      return Value();
    default: {
      Domain::Loops loops = std::move(heads_.back().loops);
      heads_.pop_back();
      return Reduce(FindReducer(node.name).value_or(Reducer::kSum),
                    std::move(loops.ranges), loops.where, values[1], location);
    }
  }
}

absl::Status NodeEvaluator::AddRange(const Node& range,
                                     std::span<const Value> bounds) {
  auto& [loops, names] = heads_.back();
  const dsl::Operand& var = range.operands[0];
  if (bounds.size() == 1) {
    return ErrorAt(bounds[0].location(),
                   "a step needs a range, as in `i.In(low, high).Step(2)`");
  }
  if (bounds.empty()) {
    HEDDLE_ASSIGN_OR_RETURN(const Node* node, recording_.Check(var));
    const Name name = {node->name, Locate(var.place)};
    HEDDLE_RETURN_IF_ERROR(names.Define(name, Expr()));
    return domains_.OpenInHead(FindDomainIndex(*node), name, range.backwards,
                               loops);
  }
  HEDDLE_ASSIGN_OR_RETURN(const Expr index, BindIndex(var, names));
  HEDDLE_ASSIGN_OR_RETURN(loops.ranges.emplace_back(),
                          MakeRange(index, bounds, range.backwards));
  return absl::OkStatus();
}

absl::Status NodeEvaluator::AddConditions(const Node& head,
                                          std::span<const Value> parts) {
  Domain::Loops& loops = heads_.back().loops;
  if (loops.ranges.empty() || loops.ranges.size() > kMaxRank) {
    return ErrorAt(Locate(head.place),
                   absl::StrCat("a loop or a reduction takes from 1 to ",
                                kMaxRank, " indices"));
  }
  for (const Value& condition : parts.subspan(loops.ranges.size())) {
    HEDDLE_ASSIGN_OR_RETURN(const Expr test,
                            ToCondition(builder_.context(), condition));
    loops.where = And(loops.where, test);
  }
  return WithinDepth(loops.where, Locate(head.place)).status();
}

}  // namespace heddle::frontend
