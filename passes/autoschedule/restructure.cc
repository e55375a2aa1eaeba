#include "heddle/passes/autoschedule/restructure.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "heddle/passes/autoschedule/inlining.h"
#include "heddle/passes/autoschedule/roles.h"
#include "heddle/passes/autoschedule/shape.h"
#include "heddle/passes/autoschedule/stride.h"
#include "heddle/passes/autoschedule/tile.h"
#include "heddle/passes/schedule/func_graph.h"

namespace heddle::autoschedule {
namespace {

using enum DirectiveKind;

// The terms that a `+=` product gathers in registers between two stores.
constexpr int64_t kTermsInBlock = 1024;
// To part a loop's statements takes time as the cube of their number.
constexpr size_t kMostToSeparate = 48;

// Whether `e` needs an array that changes in the loops around the stage.
bool ReadsChanging(const sched::LoopTree& tree, sched::Stage& stage, Expr e) {
  sched::FuncGraph funcs(tree);
  const sched::Node* nest = stage.Under(tree.root);
  auto changes = [&](Expr array) {
    return std::ranges::any_of(
        tree.FindArray(array)->writers,
        [&](sched::Stage* writer) { return writer->Under(tree.root) == nest; });
  };
  return std::ranges::any_of(FreeVars(e), [&](Expr var) {
    if (const sched::Producer* producer = tree.FindProducer(var)) {
      return producer == stage.producer ||
             std::ranges::any_of(funcs.WritableInputs(*producer), changes);
    }
    return tree.FindArray(var) != nullptr ? changes(var)
                                          : tree.lets.contains(var);
  });
}

bool HoistReductions(const Graph& graph, const Step& step, Draft& draft) {
  sched::Stage& stage = *step.stage;
  if (stage.condition || !stage.points.guards.empty() ||
      !stage.terms.guards.empty()) {
    return false;
  }
  const std::vector<Expr> roots = stage.RightSide();
  // One that is not always evaluated might be long just where it is skipped.
  auto find = [&](bool past_choices) {
    std::vector<Expr> found;
    for (Expr root : roots) {
      Walk(root, [&](Expr e) {
        if (e.op() == Op::kReduce) {
          found.push_back(e);
          return false;
        }
        const bool chooses =
            e.op() == Op::kSelect || e.op() == Op::kAnd || e.op() == Op::kOr;
        return e.Has(Expr::kHasReduce) && (past_choices || !chooses);
      });
    }
    return found;
  };
  const std::vector<Expr> certain = find(false);
  std::set<std::string> passed;  // The directive takes the first of a name.
  bool changed = false;
  for (Expr reduce : find(true)) {
    const std::string index = Reduction::Of(reduce).ranges[0].index.name();
    if (!passed.contains(index) && std::ranges::count(certain, reduce) > 0 &&
        !ReadsChanging(graph.tree(), stage, reduce) &&
        draft.Try(Chain(step)
                      .Add(kCacheWrite, {index})
                      .Makes(draft.NewStage(step.name + "_over_" + index)))) {
      changed = true;
    } else {
      passed.insert(index);
    }
  }
  return changed;
}

// The outermost shared loop that the step would do better to have alone.
std::optional<int> AxisToTake(const Graph& graph, const Step& step) {
  if (step.first == 0 ||
      step.axes[step.first - 1].loop->children.size() > kMostToSeparate) {
    return std::nullopt;
  }
  Step alone = step;
  while (alone.first > 0 && step.axes[alone.first - 1].is_free()) {
    --alone.first;
  }
  if (const auto product = FindProduct(graph, alone, alone.first)) {
    return std::min(product->row, product->column);
  }
  if (graph.model().machine.has_grid) {
    return step.first < step.rank() ? std::optional(alone.first) : std::nullopt;
  }
  // The other statements may be all that keeps vectors from its last loop.
  const Axis& last = step.axes.back();
  if (step.first == step.rank() &&
      StrideOf(graph, step.target, last.var) == Stride::kUnit &&
      !Allows(graph.tree(), *last.loop, LoopKind::kVector)) {
    return step.rank() - 1;
  }
  const Shape shape = ChooseShape(graph, alone, alone.first);
  const bool gains =
      shape.vector >= 0 &&
      1.5 * shape.cost < ChooseShape(graph, step, step.first).cost;
  // An innermost loop can be vectorized for all its statements together.
  const auto& siblings = step.stage->parent->children;
  return gains && (shape.vector + 1 < step.rank() ||
                   std::ranges::any_of(siblings, &sched::Node::is_loop))
             ? std::optional(shape.vector)
             : std::nullopt;
}

bool TakeLoops(const Graph& graph, const Step& step, const Notes& notes,
               Draft& draft) {
  const std::optional<int> axis = AxisToTake(graph, step);
  if (!axis || *axis >= step.first) {
    return false;
  }
  // A temp that left the loop would grow by a dimension.
  const bool is_free = std::ranges::none_of(
      sched::StagesIn(step.axes[*axis].loop), [&](const sched::Stage* stage) {
        return stage->kind == sched::Stage::Kind::kDeclare ||
               notes.users_stages.contains(stage->id);
      });
  return is_free &&
         draft.Try(Chain(step).Add(kFission, {step.axes[*axis].name}));
}

// The first of its own axes that reduces, if none of them is serial; or -1.
int FirstReduction(const Step& step) {
  int found = -1;
  for (int a = step.rank() - 1; a >= step.first; --a) {
    if (step.axes[a].role == Axis::Role::kSerial) {
      return -1;
    }
    found = step.axes[a].is_free() ? found : a;
  }
  return found;
}

bool CacheProduct(const Step& step, const Product& product, Draft& draft,
                  Notes& notes) {
  const std::string name = draft.NewStage(step.name + "_acc");
  Chain chain(step);
  if (step.stage->reducer) {
    chain.Add(kCacheWrite);
  } else if (const int axis = FirstReduction(step); axis >= 0) {
    const std::string block =
        chain.Split(step.axes[axis].name, kTermsInBlock).outer;
    chain.Add(kRfactor, {block, chain.Fresh("block")});
    notes.factored.insert(name);
  } else {
    return false;
  }
  notes.kept.insert(step.node->name);
  notes.products[name] = {step.axes[product.row].name,
                          step.axes[product.column].name};
  return draft.Try(chain.Makes(name));
}

bool Factor(const Graph& graph, const Step& step, Draft& draft, Notes& notes) {
  const Model& model = graph.model();
  const bool has_grid = model.machine.has_grid;
  const int axis = FirstReduction(step);
  const Shape shape = ChooseShape(graph, step, step.first);
  const double total = OwnCost(step, shape);
  if (axis < 0 || total < 8 * model.task() || (has_grid && Scatters(step))) {
    return false;
  }
  double results = 1;
  for (const int a : OuterAxes(graph, step, shape)) {
    results *= step.axes[a].trips;
  }
  const bool along_results =
      shape.vector >= 0 && step.axes[shape.vector].is_free();
  const double tasks =
      std::ceil(results / (along_results ? (has_grid ? 256 : 512) : 1));
  // Each task's part is started and merged, which its terms must outweigh.
  const double part =
      Scatters(step) ? Volume(graph.BoxOf(AccessSymbol(step.target))) : results;
  const double trips = step.axes[axis].trips;
  const double least =
      std::max(32 * part * shape.cost, model.task() / 4) * trips / total;
  const int64_t chunk =
      model.Scale(step.name, "chunk",
                  PowerOfTwo(2 * std::max(least, has_grid ? 1 : trips / 256)));
  if (!(2 * static_cast<double>(chunk) <= trips) ||
      !model.Decide(step.name, "factor", tasks < 2 * model.machine.cores)) {
    return false;
  }
  Chain chain(step);
  const std::string band = chain.Split(step.axes[axis].name, chunk).outer;
  const std::string name = draft.NewStage(step.name + "_parts");
  notes.kept.insert({step.node->name, name});
  notes.anchors.insert(name);
  notes.factored.insert(name);
  return draft.Try(
      chain.Add(kRfactor, {band, chain.Fresh("part")}).Makes(name));
}

}  // namespace

bool ExposeLoops(const Graph& graph, Draft& draft, const Notes& notes) {
  bool changed = false;
  for (const Step& step : graph.steps()) {
    if (!step.name.empty()) {
      changed |= HoistReductions(graph, step, draft) ||
                 TakeLoops(graph, step, notes, draft);
    }
  }
  return changed;
}

bool SplitReductions(const Graph& graph, Draft& draft, Notes& notes) {
  bool changed = false;
  for (const Step& step : graph.steps()) {
    if (step.name.empty() || step.node->home != Node::Home::kMemory ||
        !step.carries()) {
      continue;
    }
    const std::optional<Product> product = FindProduct(graph, step, step.first);
    changed |= product ? CacheProduct(step, *product, draft, notes)
                       : step.first == 0 && Factor(graph, step, draft, notes);
  }
  return changed;
}

bool Deinterleave(const Graph& graph, Draft& draft, Notes& notes) {
  constexpr double kLeastLoads = 3;  // Of each element.
  if (graph.model().machine.has_grid || graph.model().lanes() == 1) {
    return false;
  }
  bool changed = false;
  for (const Step& step : graph.steps()) {
    const int leading = LeadingAxis(graph, step);
    if (step.name.empty() || step.node->home != Node::Home::kMemory ||
        leading < 0) {
      continue;
    }
    std::map<Expr, double, ById> loads;
    for (const Access& access : step.work.accesses) {
      const int channels = ChannelsOf(graph, access.symbol());
      if (channels > 0 &&
          !graph.tree().FindArray(access.symbol())->is_writable() &&
          StrideOf(graph, access.at, step.axes[leading].var) ==
              Stride::kShort) {
        loads[access.symbol()] +=
            access.repeats * step.terms() /
            (access.indices().back().is_const() ? channels : 1);
      }
    }
    for (const auto& [array, count] : loads) {
      if (count >= kLeastLoads) {
        const std::string name = draft.NewStage(array.name() + "_planes");
        notes.kept.insert(name);
        changed |=
            draft.Try(Chain(array.name()).Add(kIn, {step.name}).Makes(name));
      }
    }
  }
  return changed;
}

bool RevisitRoots(const Graph& graph, std::span<const Group> groups,
                  Draft& draft, Notes& notes) {
  const Model& model = graph.model();
  bool changed = false;
  for (const Group& group : groups) {
    const Node& node = *group.anchor;
    if (!node.is_func() || !node.is_ours || notes.kept.contains(node.name) ||
        model.Traffic(node.bytes()) == 0 || notes.far.contains(node.name)) {
      continue;
    }
    // Inlining it would only send a larger func to memory in its place.
    if (std::ranges::any_of(group.members, [&](const Member& member) {
          return member.node->bytes() > 0.9 * node.bytes();
        })) {
      continue;
    }
    notes.far.insert(node.name);
    if (!node.has_updates()) {
      changed |= IsCheaperInlined(graph, node);
      continue;
    }
    double slices = 1;
    for (int d = 0; d < node.producer->rank(); ++d) {
      slices *= node.producer->IsPure(d) ? node.box[d].extent() : 1;
    }
    if (slices >= 256 && !model.machine.has_grid &&
        node.producer->source.symbols.size() == 1 &&
        model.Decide(node.name, "copy",
                     node.bytes() > 4 * model.near_bytes())) {
      const std::string name = draft.NewStage(node.name + "_tiles");
      notes.kept.insert(name);
      notes.anchors.insert(name);
      changed |= draft.Try(Chain(node.name).Add(kIn).Makes(name));
    }
  }
  return changed;
}

}  // namespace heddle::autoschedule
