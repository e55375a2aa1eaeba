// Feeds a recording's parameters and statements to the builder.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/builder.h"
#include "heddle/frontend/dsl/node_evaluator.h"
#include "heddle/frontend/dsl/replay.h"
#include "heddle/frontend/lexer.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using dsl::Operand;
using Kind = Node::Kind;

bool Is(const Operand& use, Kind kind) {
  return use.node.get() != nullptr && use.node.get()->kind == kind;
}

// A declaration with no usable type has left an error among the steps.
Scalar TypeOf(const Node& symbol) { return symbol.type.value_or(Scalar::kF32); }

class Replayer {
 public:
  explicit Replayer(const Recording& recording)
      : recording_(recording),
        builder_(recording.name),
        values_(recording, builder_) {}

  absl::StatusOr<Kernel> Run() {
    HEDDLE_RETURN_IF_ERROR(CheckSpelling(recording_.name));
    HEDDLE_RETURN_IF_ERROR(Variables());
    HEDDLE_RETURN_IF_ERROR(Parameters());
    for (const Step& step : recording_.steps) {
      HEDDLE_RETURN_IF_ERROR(Add(step));
    }
    return builder_.Finish();
  }

 private:
  // What to go back to when a statement ends.
  struct Outside {
    size_t blocks = 0;
    NodeEvaluator::Mark mark;
    NodeEvaluator::Mark branch;  // For `else`.
  };

  absl::Status Variables() {
    for (const Operand& parameter : recording_.parameters) {
      if (const Node& node = *parameter.node.get(); node.kind == Kind::kValue) {
        HEDDLE_RETURN_IF_ERROR(
            values_.Define(node, builder_.NewScalar(node.name, TypeOf(node))));
      }
    }
    for (const Operand& parameter : recording_.parameters) {
      const Node& array = *parameter.node.get();
      for (const Operand& extent : array.operands) {
        const Node* size = extent.node.get();
        if (array.role != Array::Role::kOutput && Is(extent, Kind::kVar) &&
            !values_.IsBound(*size)) {
          HEDDLE_RETURN_IF_ERROR(
              values_.Define(*size, builder_.NewSize(size->name)));
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status Parameters() {
    const Node* output = nullptr;
    for (const Operand& parameter : recording_.parameters) {
      const Node& node = *parameter.node.get();
      if (node.role == Array::Role::kOutput) {
        output = &node;
      } else if (output != nullptr) {
        return Diagnostic(Locate(node.place),
                          "parameters are declared in the order of a call, "
                          "with the outputs last")
            .Note(Locate(output->place),
                  absl::StrCat("the output `", output->name,
                               "` is declared here"))
            .status();
      }
      if (node.kind == Kind::kArray) {
        HEDDLE_RETURN_IF_ERROR(DeclareArray(node));
        continue;
      }
      HEDDLE_ASSIGN_OR_RETURN(const Value scalar, values_.ToValue(parameter));
      builder_.AddScalar(scalar.expr(), scalar.location());
    }
    return absl::OkStatus();
  }

  absl::Status DeclareArray(const Node& array) {
    HEDDLE_ASSIGN_OR_RETURN(const Name name, NameOf(array));
    HEDDLE_ASSIGN_OR_RETURN(const std::vector<Value> shape,
                            values_.ToValues(array.operands));
    HEDDLE_ASSIGN_OR_RETURN(
        const Expr symbol,
        builder_.AddArray(name, array.role, TypeOf(array), shape));
    return values_.Define(array, symbol);
  }

  absl::Status DeclareTable(const Node& array,
                            std::span<const Operand> values) {
    HEDDLE_ASSIGN_OR_RETURN(const Name name, NameOf(array));
    HEDDLE_RETURN_IF_ERROR(CheckRankLimit(array.operands.size(), name));
    Table table = {.element = TypeOf(array)};
    Int128 count = 1;
    for (const Operand& size : array.operands) {
      HEDDLE_ASSIGN_OR_RETURN(
          const Literal literal,
          Constant(size, Scalar::kI64, "a size of " + name.text));
      const auto extent = static_cast<int64_t>(literal.integer);
      HEDDLE_RETURN_IF_ERROR(CheckExtent(extent, Locate(size.place)));
      table.shape.push_back(extent);
      count = std::min<Int128>(count * extent, kSizeLimit);
    }
    if (count != std::ssize(values)) {
      return ErrorAt(
          name.location,
          absl::StrCat("`", name.text, "` has ", static_cast<int64_t>(count),
                       " elements, but is given ", values.size()));
    }
    for (const Operand& value : values) {
      HEDDLE_ASSIGN_OR_RETURN(table.values.emplace_back(),
                              Constant(value, table.element, name.text));
    }
    return values_.DefineTable(array, std::move(table));
  }

  absl::StatusOr<Literal> Constant(const Operand& use, Scalar type,
                                   const std::string& name) {
    HEDDLE_ASSIGN_OR_RETURN(const Value value, values_.ToValue(use));
    return ToConstant(builder_.context(), value, type, name);
  }

  absl::Status Add(const Step& step) {
    const Operand& subject = step.subject;
    switch (step.kind) {
      case Step::Kind::kError:
        return ErrorAt(Locate(subject.place), step.text);
      case Step::Kind::kAssign:
        return Assign(step);
      case Step::Kind::kTemp:
        return DeclareArray(*subject.node.get());
      case Step::Kind::kTable:
        return DeclareTable(*subject.node.get(), step.values);
      case Step::Kind::kLet:
        return Let(*subject.node.get(), step.values[0]);
      case Step::Kind::kDomain:
        return values_.domains().Declare({step.text, Locate(subject.place)},
                                         values_.scope());
      case Step::Kind::kAssume: {
        HEDDLE_ASSIGN_OR_RETURN(const Value condition,
                                values_.ToValue(subject));
        return builder_.Assume(condition);
      }
      case Step::Kind::kFor:
        return For(subject);
      case Step::Kind::kIf:
        return If(subject);
      case Step::Kind::kElse:
        values_.Restore(open_.back().branch);
        values_.OpenScope();
        builder_.BeginElse();
        return absl::OkStatus();
      case Step::Kind::kEnd:
        break;
    }
    return End();
  }

  absl::Status Let(const Node& let, const Operand& use) {
    HEDDLE_ASSIGN_OR_RETURN(const Name name, NameOf(let));
    HEDDLE_ASSIGN_OR_RETURN(const Value value, values_.ToValue(use));
    HEDDLE_ASSIGN_OR_RETURN(const Expr var,
                            builder_.Let(name, let.type, value));
    return values_.Define(let, var);
  }

  // Begins a statement, with loops over the indices of domains that it uses.
  absl::Status Begin(const Location& location,
                     absl::FunctionRef<absl::Status()> evaluate) {
    const NodeEvaluator::Mark mark = values_.mark();
    open_.push_back({builder_.depth(), mark});
    return values_.domains().BeginUsed(builder_, location, [&] {
      absl::Status status = evaluate();
      values_.Restore(mark);
      return status;
    });
  }

  absl::Status End() {
    const Outside outside = open_.back();
    open_.pop_back();
    values_.Restore(outside.mark);
    return builder_.EndBlocks(outside.blocks);
  }

  absl::Status For(const Operand& head) {
    const Location location = Locate(head.place);
    HEDDLE_RETURN_IF_ERROR(
        Begin(location, [&] { return values_.OpenHead(head).status(); }));
    HEDDLE_ASSIGN_OR_RETURN(const Domain::Loops loops, values_.OpenHead(head));
    values_.OpenScope();
    for (size_t i = 0; i < loops.ranges.size(); ++i) {
      // A domain inside may use the index by its name.
      const Node& range = *head.node.get()->operands[i].node.get();
      if (range.operands.size() > 1) {
        HEDDLE_RETURN_IF_ERROR(values_.Define(*range.operands[0].node.get(),
                                              loops.ranges[i].index));
      }
    }
    values_.OpenScope();
    return builder_.BeginLoops(loops.ranges, loops.where, location);
  }

  absl::Status If(const Operand& use) {
    const Location location = Locate(use.place);
    HEDDLE_RETURN_IF_ERROR(
        Begin(location, [&] { return values_.ToValue(use).status(); }));
    HEDDLE_ASSIGN_OR_RETURN(const Value condition, values_.ToValue(use));
    open_.back().branch = values_.mark();
    values_.OpenScope();
    return builder_.BeginIf(condition, location);
  }

  absl::Status Assign(const Step& step) {
    const Location location = Locate(step.subject.place);
    const std::span<const Operand> left = step.subject.node.get()->operands;
    const std::span<const Operand> indices = left.subspan(1);
    const std::span<const Operand> targets = Is(left[0], Kind::kTuple)
                                                 ? left[0].node.get()->operands
                                                 : left.first(1);
    if (targets.empty()) {
      return ErrorAt(location, "a tuple needs at least one func");
    }
    Name label;
    if (step.label) {
      HEDDLE_ASSIGN_OR_RETURN(const Node* node, recording_.Check(*step.label));
      HEDDLE_ASSIGN_OR_RETURN(label, NameOf(*node));
      label.location = location;
    }
    if (!step.combine && Is(targets[0], Kind::kFunc) &&
        !values_.IsBound(*targets[0].node.get())) {
      return Define({.label = label, .location = location}, targets, indices,
                    step.values);
    }
    auto evaluate = [&] {
      return Evaluate({.label = label,
                       .access = location,
                       .combine = step.combine,
                       .location = location},
                      targets, indices, step.values);
    };
    HEDDLE_RETURN_IF_ERROR(
        Begin(location, [&] { return evaluate().status(); }));
    HEDDLE_ASSIGN_OR_RETURN(const Assignment assignment, evaluate());
    HEDDLE_RETURN_IF_ERROR(builder_.Assign(assignment));
    return End();
  }

  absl::StatusOr<Assignment> Evaluate(Assignment out,
                                      std::span<const Operand> targets,
                                      std::span<const Operand> indices,
                                      std::span<const Operand> values) {
    for (const Operand& target : targets) {
      HEDDLE_ASSIGN_OR_RETURN(const Expr symbol, values_.ToSymbol(target));
      HEDDLE_RETURN_IF_ERROR(
          builder_.CheckRank(symbol, indices.size(), out.access));
      out.symbols.push_back(symbol);
    }
    Scope siblings;
    for (const Operand& index : indices) {
      Expr& var = out.ranging.emplace_back();
      if (Is(index, Kind::kVar) && !values_.IsBound(*index.node.get())) {
        HEDDLE_RETURN_IF_ERROR(CheckNoNamesake(index));
        HEDDLE_ASSIGN_OR_RETURN(var, values_.BindIndex(index, siblings));
      }
    }
    HEDDLE_ASSIGN_OR_RETURN(out.indices, values_.ToValues(indices));
    HEDDLE_ASSIGN_OR_RETURN(out.values, values_.ToValues(values));
    return out;
  }

  // In text the name would mean the other variable, and here a new loop.
  absl::Status CheckNoNamesake(const Operand& index) {
    const std::string& name = index.node.get()->name;
    const Binding* other = values_.scope().Find(name, NameUse::kValue);
    const Expr* var =
        other == nullptr ? nullptr : std::get_if<Expr>(&other->target);
    if (var == nullptr || !var->type().is_value()) {
      return absl::OkStatus();
    }
    return Diagnostic(Locate(index.place),
                      absl::StrCat("this Var is not the `", name,
                                   "` that is in scope"))
        .Note(other->name.location, "that one is made here")
        .Help("use that one, or give this one a name of its own")
        .status();
  }

  absl::Status Define(FuncDefinition definition, std::span<const Operand> funcs,
                      std::span<const Operand> indices,
                      std::span<const Operand> values) {
    bool is_typed = false;
    for (const Operand& func : funcs) {
      HEDDLE_ASSIGN_OR_RETURN(const Node* node, recording_.Check(func));
      HEDDLE_ASSIGN_OR_RETURN(definition.names.emplace_back(), NameOf(*node));
      definition.names.back().location = definition.location;
      is_typed = is_typed || node->type;
    }
    const NodeEvaluator::Mark outside = values_.mark();
    Scope siblings;
    for (const Operand& index : indices) {
      if (index.node.get() != nullptr && !Is(index, Kind::kVar)) {
        return Diagnostic(
                   Locate(index.place),
                   absl::StrCat("this defines `", definition.names[0].text,
                                "`, so each index must be a Var"))
            .Help("define it everywhere first, and then update it")
            .status();
      }
      HEDDLE_ASSIGN_OR_RETURN(definition.indices.emplace_back(),
                              values_.BindIndex(index, siblings));
    }
    HEDDLE_ASSIGN_OR_RETURN(definition.values, values_.ToValues(values));
    values_.Restore(outside);
    for (size_t i = 0; is_typed && i < std::min(funcs.size(), values.size());
         ++i) {
      definition.types.push_back(funcs[i].node.get()->type.value_or(
          definition.values[i].type().scalar()));
    }
    HEDDLE_ASSIGN_OR_RETURN(const std::vector<Expr> symbols,
                            builder_.Define(definition));
    for (size_t i = 0; i < symbols.size(); ++i) {
      HEDDLE_RETURN_IF_ERROR(values_.Define(*funcs[i].node.get(), symbols[i]));
    }
    return absl::OkStatus();
  }

  const Recording& recording_;
  KernelBuilder builder_;
  NodeEvaluator values_;
  std::vector<Outside> open_;
};

}  // namespace

absl::StatusOr<Kernel> ReplayKernel(const Recording& recording) {
  return Replayer(recording).Run();
}

}  // namespace heddle::frontend
