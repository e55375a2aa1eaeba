#include "heddle/passes/schedule/names.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::sched {
namespace {

absl::Status Unknown(const LoopTree& tree, const Name& name,
                     const std::string& what) {
  std::vector<std::string> known;
  for (const auto& [label, stage] : tree.labels) {
    known.push_back(label);
  }
  for (const auto& [text, symbol] : tree.symbols) {
    known.push_back(text);
  }
  std::ranges::sort(known);
  return Diagnostic(name.location,
                    absl::StrCat("kernel ", Quote(tree.kernel->name),
                                 " has no ", what, " ", Quote(name.text)))
      .Suggest(name.text, known)
      .status();
}

// Null unless `name` is an ordinal that nothing hides.
Stage* FindOrdinal(const LoopTree& tree, const std::string& name) {
  const auto found = tree.ordinals.find(name);
  return found == tree.ordinals.end() || tree.labels.contains(name) ||
                 tree.symbols.contains(name)
             ? nullptr
             : found->second;
}

absl::StatusOr<Expr> EvaluateName(const Kernel& kernel, const Term& term,
                                  const Stage* stage,
                                  std::span<Loop* const> loops) {
  std::vector<std::string> known;
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    if (known.emplace_back(stage->NameOf(*loop)) == term.text) {
      return (*loop)->value;
    }
  }
  std::vector<Expr> vars = kernel.sizes;
  for (const Parameter& parameter : kernel.parameters) {
    if (!parameter.is_array()) {
      vars.push_back(parameter.symbol);
    }
  }
  for (Expr var : vars) {
    if (known.emplace_back(var.name()) != term.text) {
      continue;
    }
    if (var.type().is_float()) {
      return ErrorAt(
          term.location,
          Quote(term.text) +
              " is a float, but a schedule can use only integers and bools");
    }
    return var.type().is_bool() ? var : Cast(Scalar::kI64, var);
  }
  return Diagnostic(
             term.location,
             absl::StrCat(Quote(term.text), " is no size",
                          stage == nullptr ? " or scalar"
                                           : ", scalar or enclosing loop"))
      .Suggest(term.text, known)
      .status();
}

// Whether a reduction inside the stage's right side has an index `name`.
bool HidesReductionOver(const Stage& stage, const std::string& name) {
  bool found = false;
  for (Expr root : stage.RightSide()) {
    Walk(root, [&](Expr e) {
      found = found || (e.op() == Op::kRange && e.operand(0).name() == name);
      return !found;
    });
  }
  return found;
}

}  // namespace

std::string Quote(const std::string& name) { return "`" + name + "`"; }

absl::StatusOr<std::vector<Stage*>> FindStages(const LoopTree& tree,
                                               const Name& name) {
  if (const auto label = tree.labels.find(name.text);
      label != tree.labels.end()) {
    Stage* stage = label->second;
    if (stage->producer != nullptr && stage->producer->source.updates.empty()) {
      return stage->producer->Stages();
    }
    return std::vector{stage};
  }
  const auto symbol = tree.symbols.find(name.text);
  if (symbol == tree.symbols.end()) {
    if (Stage* stage = FindOrdinal(tree, name.text)) {
      return std::vector{stage};
    }
    return Unknown(tree, name, "stage");
  }
  if (const Producer* producer = tree.FindProducer(symbol->second)) {
    return producer->Stages();
  }
  // Temps in different blocks may have one name.
  std::vector<Stage*> writers = tree.FindArray(symbol->second)->writers;
  if (tree.FindArray(symbol->second)->array->role == Array::Role::kTemp) {
    for (const Array& array : tree.kernel->arrays) {
      if (array.symbol != symbol->second && array.symbol.name() == name.text) {
        const std::vector<Stage*>& more = tree.FindArray(array.symbol)->writers;
        writers.insert(writers.end(), more.begin(), more.end());
      }
    }
  }
  if (writers.empty()) {
    return ErrorAt(name.location, "nothing writes " + Quote(name.text) +
                                      ", so it is no stage");
  }
  return writers;
}

absl::StatusOr<Stage*> FindStage(const LoopTree& tree, const Name& name) {
  if (const auto label = tree.labels.find(name.text);
      label != tree.labels.end()) {
    return label->second;
  }
  if (const auto symbol = tree.symbols.find(name.text);
      symbol != tree.symbols.end()) {
    if (const Producer* producer = tree.FindProducer(symbol->second)) {
      return producer->definition;
    }
  }
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<Stage*> writers,
                          FindStages(tree, name));
  if (writers.size() == 1) {
    return writers[0];
  }
  return Diagnostic(
             name.location,
             absl::StrCat(writers.size(), " statements write ",
                          Quote(name.text), ", so it names none of them"))
      .Note(writers[0]->location, "one is here")
      .Note(writers[1]->location, "another is here")
      .Help("give the one that you mean a label, as in `first: " + name.text +
            "[...] = ...`, and use that")
      .status();
}

std::string NameFor(const LoopTree& tree, const Stage& stage) {
  // An update that has no label goes by its func's name, which is not its own.
  if (const auto found = FindStage(tree, {stage.name});
      found.ok() && *found == &stage) {
    return stage.name;
  }
  for (const auto& [name, numbered] : tree.ordinals) {
    if (numbered == &stage && FindOrdinal(tree, name) != nullptr) {
      return name;
    }
  }
  return "";
}

absl::StatusOr<Producer*> FindFunc(const LoopTree& tree, const Name& name) {
  const auto label = tree.labels.find(name.text);
  const auto symbol = tree.symbols.find(name.text);
  if (label == tree.labels.end() && symbol == tree.symbols.end()) {
    return Unknown(tree, name, "func");
  }
  Producer* producer = label != tree.labels.end()
                           ? label->second->producer
                           : tree.FindProducer(symbol->second);
  if (producer == nullptr) {
    return Diagnostic(name.location,
                      Quote(name.text) +
                          " is not a func: arrays and their statements stay "
                          "where they are written")
        .Help("`in` and `cache_write` make funcs that can be placed and stored")
        .status();
  }
  return producer;
}

absl::StatusOr<Expr> FindSymbol(const LoopTree& tree, const Name& name) {
  if (const auto symbol = tree.symbols.find(name.text);
      symbol != tree.symbols.end()) {
    return symbol->second;
  }
  if (const auto label = tree.labels.find(name.text);
      label != tree.labels.end()) {
    return AccessSymbol(label->second->targets[0]);
  }
  return Unknown(tree, name, "array or func");
}

std::vector<std::string> LoopNames(const Stage& stage) {
  std::vector<std::string> names;
  for (const Loop* loop : stage.Loops()) {
    // The compiler's own names have a dot, which no schedule can spell.
    if (stage.NameOf(loop).find('.') == std::string::npos) {
      names.push_back(stage.NameOf(loop));
    }
  }
  return names;
}

Loop* LookUpLoop(const Stage& stage, const std::string& name) {
  for (Loop* loop = stage.parent; !loop->is_root(); loop = loop->parent) {
    if (stage.NameOf(loop) == name) {
      return loop;
    }
  }
  return nullptr;
}

absl::StatusOr<Loop*> FindLoop(const Stage& stage, const Name& name) {
  if (Loop* loop = LookUpLoop(stage, name.text)) {
    return loop;
  }
  const std::vector<std::string> known = LoopNames(stage);
  Diagnostic diagnostic(name.location,
                        Quote(stage.name) + " has no loop " + Quote(name.text));
  diagnostic.Note({}, known.empty() ? "it has no loops"
                                    : "its loops are `" +
                                          absl::StrJoin(known, "`, `") + "`");
  if (HidesReductionOver(stage, name.text)) {
    return diagnostic
        .Help(
            "a reduction has loops to schedule only as a whole right side: "
            "move it to a func, as `cache_write(" +
            name.text + ")` does")
        .status();
  }
  return diagnostic.Suggest(name.text, known).status();
}

absl::StatusOr<Expr> Evaluate(const Kernel& kernel, const Term& term,
                              const Stage* stage,
                              std::span<Loop* const> loops) {
  switch (term.kind) {
    case Term::Kind::kInteger:
      return kernel.context->Index(term.value);
    case Term::Kind::kName:
      return EvaluateName(kernel, term, stage, loops);
    case Term::Kind::kString:
      return ErrorAt(term.location,
                     "expected a number or a condition, not a string");
    case Term::Kind::kOperation:
      break;
  }
  const bool logical =
      term.op == Op::kAnd || term.op == Op::kOr || term.op == Op::kNot;
  std::vector<Expr> operands;
  for (const Term& operand : term.operands) {
    HEDDLE_ASSIGN_OR_RETURN(const Expr value,
                            Evaluate(kernel, operand, stage, loops));
    if (logical && !value.type().is_bool()) {
      return ErrorAt(operand.location, "expected a condition, not a number");
    }
    operands.push_back(logical ? value : Cast(Scalar::kI64, value));
  }
  return operands.size() == 1 ? Unary(term.op, operands[0])
                              : Binary(term.op, operands[0], operands[1]);
}

}  // namespace heddle::sched
