// in and clone_in. Both rewrite the consumers at once, and leave no note on the
// original, so they can be applied any number of times and to each other.
//
//   g reads f   =>   g reads w, and w[i] = f[i]      w = f.in(g)
//               =>   g reads c, a copy of f's text   c = f.clone_in(g)

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/build.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::sched {
namespace {

// Each takes time in proportion to those before it.
constexpr size_t kMaxNewFuncs = 2000;

// From the symbols of arrays or funcs to those of the funcs that replace them.
using Redirects = ExprMap<Expr>;

Expr Redirect(Expr root, const Redirects& redirects, ExprMap<Expr>& memo) {
  return Rewrite(
      root,
      [&](Expr e) {
        if (e.op() != Op::kRead && e.op() != Op::kCall) {
          return e.Has(Expr::kTouchesMemory) ? Expr() : e;
        }
        const auto found = redirects.find(AccessSymbol(e));
        if (found == redirects.end()) {
          return Expr();
        }
        // The site stays, and with it any check of the indices.
        const Expr inner = MapOperands(
            e, [&](Expr part) { return Redirect(part, redirects, memo); });
        return Call(found->second, e.type().scalar(), AccessIndices(inner),
                    AccessSite(e));
      },
      memo);
}

void Redirect(std::span<Stage* const> stages, const Redirects& redirects) {
  ExprMap<Expr> memo;
  auto redirect = [&](Expr e) { return Redirect(e, redirects, memo); };
  absl::flat_hash_set<Producer*> seen;
  for (Stage* stage : stages) {
    const std::vector<Expr> targets = std::exchange(stage->targets, {});
    stage->ForEachValue([&](Expr& e) { e = redirect(e); });
    for (Expr target : targets) {
      stage->targets.push_back(MapOperands(target, redirect));
    }
    if (stage->producer != nullptr && seen.insert(stage->producer).second) {
      ForEachExpr(stage->producer->source, [&](Expr& e) { e = redirect(e); });
    }
  }
}

Expr FreshVar(Expr var, ExprMap<Expr>& renamed) {
  return renamed[var] =
             var.context().NewVar(var.name(), var.type(), var.range());
}

void RenameBinders(kernel::Body& body, ExprMap<Expr>& renamed) {
  for (kernel::Statement& statement : body) {
    if (auto* assign = std::get_if<kernel::Assign>(&statement)) {
      assign->label.clear();
    } else if (auto* loop = std::get_if<kernel::For>(&statement)) {
      loop->range.index = FreshVar(loop->range.index, renamed);
      RenameBinders(loop->body, renamed);
    } else if (auto* branch = std::get_if<kernel::If>(&statement)) {
      RenameBinders(branch->then_body, renamed);
      RenameBinders(branch->else_body, renamed);
    } else if (auto* let = std::get_if<kernel::Let>(&statement)) {
      let->var = FreshVar(let->var, renamed);
    }
  }
}

// Adds the symbols of a new func that stands in for `old`.
std::vector<Expr> NewSymbols(std::span<const Expr> old, const std::string& name,
                             Redirects& redirects) {
  std::vector<Expr> symbols;
  for (Expr symbol : old) {
    symbols.push_back(symbol.context().NewVar(
        symbols.empty() ? name : name + "." + symbol.name(), Scalar::kBuffer));
    redirects[symbol] = symbols.back();
  }
  return symbols;
}

Producer& Clone(LoopTree& tree, const Producer& original,
                const std::string& name, Redirects& redirects) {
  Func func = original.source;
  func.label.clear();
  func.symbols = NewSymbols(func.symbols, name, redirects);
  ExprMap<Expr> renamed;
  for (Expr& index : func.indices) {
    index = FreshVar(index, renamed);
  }
  for (Update& update : func.updates) {
    for (Expr& index : update.pure) {
      index = index ? FreshVar(index, renamed) : index;
    }
    RenameBinders(update.body, renamed);
  }
  ExprMap<Expr> memo;
  ForEachExpr(func, [&](Expr& e) {
    e = Redirect(Substitute(e, renamed), redirects, memo);
  });
  Producer& clone = AddProducer(tree, std::move(func));
  clone.derived = original.derived;
  clone.is_copy = original.is_copy;
  clone.clone_of = &original;
  return clone;
}

Producer& Wrap(Editor& editor, Expr symbol, Redirects& redirects) {
  LoopTree& tree = editor.tree();
  Context& context = editor.context();
  const Producer* producer = tree.FindProducer(symbol);
  const ArrayInfo* info = tree.FindArray(symbol);
  Func func = {.location = editor.directive().location};
  const std::vector<Expr> old =
      producer != nullptr ? producer->source.symbols : std::vector{symbol};
  func.symbols = NewSymbols(old, editor.directive().result.text, redirects);
  const size_t rank = producer != nullptr ? producer->source.indices.size()
                                          : info->array->shape.size();
  for (size_t d = 0; d < rank; ++d) {
    func.indices.push_back(
        context.NewVar(producer != nullptr ? producer->source.indices[d].name()
                                           : absl::StrCat("d", d),
                       kIndexType));
  }
  for (size_t i = 0; i < old.size(); ++i) {
    const int site = context.NewSite(func.location);
    func.values.push_back(
        producer != nullptr
            ? Call(old[i], producer->source.values[i].type().scalar(),
                   func.indices, site)
            : Read(symbol, info->array->element, func.indices, site));
  }
  Producer& wrapper = AddProducer(tree, std::move(func));
  wrapper.derived = true;
  wrapper.is_copy = true;
  return wrapper;
}

// Every stage that can read something: the kernel's, and those of all funcs.
std::vector<Stage*> AllStages(const LoopTree& tree) {
  std::vector<Stage*> stages = Statements(tree);
  for (const Producer& producer : tree.producers) {
    std::ranges::copy(producer.Stages(), std::back_inserter(stages));
  }
  return stages;
}

// Redirects some consumers' reads of one array or func.
class Rerouter {
 public:
  Rerouter(Editor& editor, Expr symbol)
      : editor_(editor),
        tree_(editor.tree()),
        graph_(tree_),
        symbol_(symbol),
        producer_(tree_.FindProducer(symbol)) {}

  // With `prefer_direct`, a consumer that reads the symbol itself keeps its
  // other ways to it.
  absl::Status FindConsumers(bool prefer_direct) {
    if (editor_.directive().arguments.empty()) {
      direct_ = AllStages(tree_);
      std::erase_if(direct_, [&](Stage* stage) {
        return IsOwn(stage) || !ReadsDirectly(stage);
      });
    }
    for (const Term& name : editor_.directive().arguments) {
      HEDDLE_ASSIGN_OR_RETURN(std::vector<Stage*> stages,
                              FindStages(tree_, NameOf(name)));
      if (std::ranges::any_of(stages,
                              [&](Stage* stage) { return IsOwn(stage); })) {
        return ErrorAt(name.location, Quote(name.text) + " is " +
                                          Quote(symbol_.name()) +
                                          " itself, not a consumer");
      }
      AddLets(stages);
      const bool direct =
          prefer_direct && std::ranges::any_of(stages, [&](Stage* stage) {
            return ReadsDirectly(stage);
          });
      if (!direct && !FindPaths(stages)) {
        const bool updates = std::ranges::any_of(stages, [&](Stage* stage) {
          return stage->combine && AccessSymbol(stage->targets[0]) == symbol_;
        });
        return ErrorAt(name.location,
                       Quote(name.text) +
                           (updates ? " only updates " : " never reads ") +
                           Quote(symbol_.name()) +
                           (updates ? ", which it cannot do in a copy" : ""));
      }
      std::ranges::copy(stages,
                        std::back_inserter(direct ? direct_ : indirect_));
    }
    return absl::OkStatus();
  }

  // A func on the way is changed in place if only the consumers use it, and
  // cloned otherwise.
  void Reroute(Redirects redirects) {
    Redirect(direct_, redirects);
    if (!on_the_way_.empty()) {
      absl::flat_hash_set<const Stage*> changed(indirect_.begin(),
                                                indirect_.end());
      const auto readers = Readers();
      std::vector<Producer*> to_clone;
      for (auto it = on_the_way_.rbegin(); it != on_the_way_.rend(); ++it) {
        const std::vector<Stage*> stages = (*it)->Stages();
        auto is_changed = [&](const Stage* stage) {
          return changed.contains(stage);
        };
        const auto used = readers.find(*it);
        if (std::ranges::all_of(stages, is_changed)) {
          continue;
        }
        if (used != readers.end() &&
            !std::ranges::all_of(used->second, is_changed)) {
          to_clone.push_back(*it);
          continue;
        }
        changed.insert(stages.begin(), stages.end());
        indirect_.insert(indirect_.end(), stages.begin(), stages.end());
      }
      for (auto it = to_clone.rbegin(); it != to_clone.rend(); ++it) {
        Clone(tree_, **it,
              (*it)->name() + "." + editor_.directive().result.text, redirects);
      }
    }
    // A func that was cloned keeps reading itself.
    for (Stage* stage : indirect_) {
      Redirects others = redirects;
      for (Expr own : stage->producer != nullptr
                          ? stage->producer->source.symbols
                          : std::vector<Expr>()) {
        others.erase(own);
      }
      Redirect({&stage, 1}, others);
    }
  }

 private:
  bool IsOwn(const Stage* stage) const {
    return producer_ != nullptr && stage->producer == producer_;
  }

  bool IsTarget(Expr symbol) const {
    return symbol == symbol_ ||
           (producer_ != nullptr && tree_.FindProducer(symbol) == producer_);
  }

  bool ReadsDirectly(Stage* stage) const {
    return std::ranges::any_of(SymbolsRead(*stage),
                               [&](Expr symbol) { return IsTarget(symbol); });
  }

  // A stage's bounds, conditions and lets read for it.
  void AddLets(std::vector<Stage*>& stages) const {
    for (size_t i = 0; i < stages.size(); ++i) {
      stages[i]->ForEachExpr([&](Expr& e) {
        for (Expr var : FreeVars(e)) {
          const auto let = tree_.lets.find(var);
          if (let != tree_.lets.end() &&
              let->second->producer == stages[0]->producer &&
              std::ranges::count(stages, let->second) == 0) {
            stages.push_back(let->second);
          }
        }
      });
    }
  }

  // Notes the funcs between `stages` and the symbol. False if there is no way.
  bool FindPaths(std::span<Stage* const> stages) {
    auto leads_there = [&](Expr symbol) {
      return IsTarget(symbol) || leading_.contains(tree_.FindProducer(symbol));
    };
    for (Producer* producer : graph_.Upstream(stages)) {
      if (std::ranges::any_of(graph_.Inputs(*producer), leads_there) &&
          leading_.insert(producer).second) {
        on_the_way_.push_back(producer);
      }
    }
    return std::ranges::any_of(stages, [&](Stage* stage) {
      return std::ranges::any_of(SymbolsRead(*stage), leads_there);
    });
  }

  // The stages that run and that read each func, other than its own.
  absl::flat_hash_map<const Producer*, std::vector<Stage*>> Readers() const {
    std::vector<Stage*> live = Statements(tree_);
    for (const Producer* producer : FuncGraph(tree_).Upstream(live)) {
      std::ranges::copy(producer->Stages(), std::back_inserter(live));
    }
    absl::flat_hash_map<const Producer*, std::vector<Stage*>> readers;
    for (Stage* stage : live) {
      for (Expr symbol : SymbolsRead(*stage)) {
        if (const Producer* producer = tree_.FindProducer(symbol);
            producer != stage->producer) {
          readers[producer].push_back(stage);
        }
      }
    }
    return readers;
  }

  Editor& editor_;
  LoopTree& tree_;
  FuncGraph graph_;
  Expr symbol_;
  const Producer* producer_;
  std::vector<Stage*> direct_;
  std::vector<Stage*> indirect_;
  std::vector<Producer*> on_the_way_;  // Each before its consumers.
  absl::flat_hash_set<const Producer*> leading_;
};

}  // namespace

absl::Status NameResult(Editor& editor, Producer& producer) {
  LoopTree& tree = editor.tree();
  const Name& name = editor.directive().result;
  if (tree.producers.size() > tree.kernel->funcs.size() + kMaxNewFuncs) {
    return editor.Refuse(absl::StrCat("the schedule would pass the limit of ",
                                      kMaxNewFuncs, " new funcs"));
  }
  if (tree.labels.contains(name.text) ||
      !tree.symbols.try_emplace(name.text, producer.source.symbols[0]).second) {
    return ErrorAt(
        name.location.source ? name.location : editor.directive().location,
        Quote(name.text) + " names an array, func or stage already");
  }
  return absl::OkStatus();
}

absl::Status ApplyIn(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(const Expr symbol,
                          FindSymbol(editor.tree(), editor.directive().stage));
  editor.Attempt("copy " + Quote(symbol.name()));
  if (const ArrayInfo* info = editor.tree().FindArray(symbol);
      info != nullptr && !info->expanded_over.empty()) {
    return editor.Refuse("it has been moved out of the loop that declares it");
  }
  Rerouter rerouter(editor, symbol);
  HEDDLE_RETURN_IF_ERROR(rerouter.FindConsumers(true));
  Redirects redirects;
  Producer& wrapper = Wrap(editor, symbol, redirects);
  rerouter.Reroute(std::move(redirects));
  return NameResult(editor, wrapper);
}

absl::Status ApplyCloneIn(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(const Producer* original,
                          FindFunc(editor.tree(), editor.directive().stage));
  // Consumers that have a clone already get a new one in its place.
  const Producer* replaced = original;
  std::optional<Rerouter> rerouter(std::in_place, editor,
                                   original->source.symbols[0]);
  const absl::Status found = rerouter->FindConsumers(false);
  for (const Producer& earlier : editor.tree().producers) {
    if (!found.ok() && replaced == original && earlier.clone_of == original &&
        rerouter.emplace(editor, earlier.source.symbols[0])
            .FindConsumers(false)
            .ok()) {
      replaced = &earlier;
    }
  }
  if (replaced == original) {
    HEDDLE_RETURN_IF_ERROR(found);
  }
  Redirects redirects;
  Producer& clone = Clone(editor.tree(), *original,
                          editor.directive().result.text, redirects);
  redirects.clear();
  for (size_t i = 0; i < clone.source.symbols.size(); ++i) {
    redirects[replaced->source.symbols[i]] = clone.source.symbols[i];
  }
  rerouter->Reroute(std::move(redirects));
  return NameResult(editor, clone);
}

}  // namespace heddle::sched
