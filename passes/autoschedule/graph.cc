#include "heddle/passes/autoschedule/graph.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <numeric>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "heddle/passes/autoschedule/inlining.h"
#include "heddle/passes/autoschedule/roles.h"
#include "heddle/passes/autoschedule/stride.h"
#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::autoschedule {
namespace {

using sched::Producer;
using sched::Stage;

// A dimension this short is channels or taps, and no use to vectors.
constexpr double kShortExtent = 7;

bool IsAssignment(const Stage* stage) {
  return stage->kind == Stage::Kind::kAssign;
}

bool IsConstant(const Stage& stage, const sched::Index& index, double trips) {
  const ValueRange& range = index.var.range();
  const bool is_box =
      stage.producer != nullptr && index.begin.is_var() &&
      std::ranges::count(stage.producer->boxes[stage.layer], index.begin,
                         &Producer::Extent::begin) > 0;
  return is_box ? static_cast<double>(range.max - range.min + 1) == trips
                : index.begin.is_const() && index.end.is_const() &&
                      index.step.is_const();
}

}  // namespace

double Step::points() const {
  double product = 1;
  for (const Axis& axis : axes) {
    product *= axis.trips;
  }
  return product;
}

bool Step::carries() const {
  return !std::all_of(axes.begin() + first, axes.end(),
                      std::mem_fn(&Axis::is_free));
}

double Step::terms() const {
  double product = 1;
  for (int a = first; a < rank(); ++a) {
    product *= axes[a].is_free() ? 1 : axes[a].trips;
  }
  return product;
}

int Step::AxisOf(Expr index) const {
  const auto found = std::ranges::find(axes, index, &Axis::var);
  return found == axes.end() ? -1 : static_cast<int>(found - axes.begin());
}

bool Step::Bounds(int axis) const {
  return std::ranges::any_of(axes, [&](const Axis& other) {
    return Uses(other.begin, axes[axis].var) || Uses(other.end, axes[axis].var);
  });
}

Graph::Graph(std::shared_ptr<sched::LoopTree> tree, const Model& model,
             const Notes& notes, const std::map<std::string, int64_t>& hints)
    : tree_(std::move(tree)),
      model_(model),
      notes_(notes),
      estimator_(*tree_, hints),
      node_of_(tree_->producers.size()) {
  const std::vector<Stage*> statements = sched::Statements(*tree_);
  nodes_.resize(std::ranges::count_if(statements, IsAssignment));
  const size_t first_func = nodes_.size();
  const std::vector<Producer*> funcs =
      sched::FuncGraph(*tree_).Upstream(statements);
  for (const Producer* producer : std::views::reverse(funcs)) {
    Node& node = nodes_.emplace_back();
    node.producer = producer;
    node.name = producer->name();
    const auto named = sched::FindFunc(*tree_, {node.name});
    node.is_ours = !notes.users_funcs.contains(producer->id) && named.ok() &&
                   *named == producer;
    node.stays_out = notes.anchors.contains(node.name);
    node_of_[producer->id] = &node;
  }
  for (size_t i = 0; i < nodes_.size(); ++i) {
    nodes_[i].id = static_cast<int>(i);
  }
  PinFuncsOfLets();
  LeaveEnclosedFuncs();
  for (Stage* stage : statements | std::views::filter(IsAssignment)) {
    AddStatement(stage);
  }
  for (size_t i = first_func; i < nodes_.size(); ++i) {
    AddFunc(nodes_[i]);
  }
}

// A let is evaluated where it stands, which may be outside its users' loops.
void Graph::PinFuncsOfLets() {
  for (const auto& [var, let] : tree_->lets) {
    const auto& siblings = let->parent->children;
    if (!let->parent->is_root() &&
        std::ranges::count_if(siblings,
                              [](const sched::Node* node) {
                                return node->is_loop ||
                                       IsAssignment(node->AsStage());
                              }) == 1 &&
        !siblings.back()->is_loop) {
      continue;
    }
    for (Expr symbol : sched::SymbolsRead(*let)) {
      if (const Producer* producer = tree_->FindProducer(symbol);
          producer != nullptr && node_of_[producer->id] != nullptr) {
        node_of_[producer->id]->stays_out = true;
      }
    }
  }
}

// What reads a func that the user has put in a loop must stay in that loop.
void Graph::LeaveEnclosedFuncs() {
  if (notes_.users_funcs.empty()) {
    return;
  }
  sched::FuncGraph funcs(*tree_);
  std::set<const Node*> enclosed;
  for (Node& node : std::views::reverse(nodes_)) {
    if (!node.is_func()) {
      continue;
    }
    const auto& place = node.producer->compute;
    const bool inherits =
        node.is_ours &&
        std::ranges::any_of(funcs.Inputs(*node.producer), [&](Expr symbol) {
          return enclosed.contains(FindNode(symbol));
        });
    if (inherits || (place && place->stage_and_loop)) {
      enclosed.insert(&node);
      node.is_ours = false;
    }
  }
}

void Graph::AddStatement(Stage* stage) {
  Node& node = nodes_[steps_.size()];
  Step& step = AddStep(node, stage);
  node.name = step.name;
  node.element_bytes = step.target.type().bytes();
  node.box = BoxOf(AccessSymbol(step.target));
  Measure(step);
  FindRoles(*this, step);
  for (const Access& access : step.work.accesses) {
    Record(step, access);
  }
}

void Graph::AddFunc(Node& node) {
  const Producer& producer = *node.producer;
  for (Expr value : producer.source.values) {
    node.element_bytes += value.type().bytes();
  }
  for (const Use& use : node.uses) {
    Cover(use.access, Bind(*use.step, use.step->node->box), node.box);
  }
  node.box.resize(producer.rank());
  for (Stage* stage : producer.Stages()) {
    if (IsAssignment(stage)) {
      Measure(AddStep(node, stage));
    }
  }
  if (node.has_updates()) {
    CoverUpdates(node, node.box);
    for (Step* step : node.steps) {
      Measure(*step);
    }
  }
  ChooseOrder(node);
  for (Step* step : node.steps) {
    FindRoles(*this, *step);
  }
  node.home = ChooseHome(*this, node);
  if (node.home != Node::Home::kMemory) {
    Inline(node);
    return;
  }
  for (Step* step : node.steps) {
    for (const Access& access : step->work.accesses) {
      Record(*step, access);
    }
  }
}

Step& Graph::AddStep(Node& node, Stage* stage) {
  Step& step = steps_.emplace_back();
  step.id = static_cast<int>(steps_.size()) - 1;
  step.node = &node;
  step.stage = stage;
  step.target = Canonical(WithoutLets(stage->targets[0]));
  node.steps.push_back(&step);

  const std::vector<sched::Loop*> loops = stage->Loops();
  bool is_plain = node.is_ours && !notes_.users_stages.contains(stage->id) &&
                  loops.size() == stage->indices.size();
  for (const sched::Index& index : stage->indices) {
    Axis& axis = step.axes.emplace_back(Axis{.var = index.var,
                                             .begin = WithoutLets(index.begin),
                                             .end = WithoutLets(index.end),
                                             .step = WithoutLets(index.step),
                                             .index = &index});
    const auto loop = std::ranges::find(loops, index.time, &sched::Loop::var);
    is_plain = is_plain && loop != loops.end();
    if (is_plain) {
      axis.loop = *loop;
      axis.name = stage->NameOf(*loop);
      is_plain = axis.loop->is_plain() &&
                 sched::LookUpLoop(*stage, axis.name) == axis.loop;
    }
  }
  if (is_plain) {
    // After `rfactor`, its indices are not in the order of its loops.
    std::ranges::sort(step.axes, {},
                      [](const Axis& axis) { return axis.loop->Depth(); });
    step.name = sched::NameFor(*tree_, *stage);
  }
  return step;
}

void Graph::Measure(Step& step) {
  const Stage& stage = *step.stage;
  std::vector<double> trips;
  const Bindings bindings = Bind(step, step.node->box, {}, &trips);
  std::vector<Expr> roots = stage.values;
  for (int a = 0; a < step.rank(); ++a) {
    Axis& axis = step.axes[a];
    axis.trips = trips[a];
    axis.span = estimator_.Of(axis.var, bindings);
    axis.is_constant = IsConstant(stage, *axis.index, axis.trips);
    for (Expr bound : {axis.begin, axis.end, axis.step}) {
      if (bound.Has(Expr::kTouchesMemory)) {
        roots.push_back(bound);
      }
    }
  }
  for (Expr index : AccessIndices(step.target)) {
    if (index.Has(Expr::kTouchesMemory)) {
      roots.push_back(index);
    }
  }
  roots.insert(roots.end(), {stage.term, stage.condition});
  for (const sched::Points* points : {&stage.points, &stage.terms}) {
    roots.insert(roots.end(), points->guards.begin(), points->guards.end());
  }
  std::erase(roots, Expr());
  for (Expr& root : roots) {
    root = WithoutLets(root);
  }
  step.work = {.operations = stage.reducer || stage.combine ? 1.0 : 0.0};
  Count(roots, bindings, estimator_, step.work);
  std::vector<Access> accesses = step.work.accesses;
  accesses.push_back({step.target});
  for (const Access& access : accesses) {
    if (ChannelsOf(*this, access.symbol()) > 0 && !model_.machine.has_grid) {
      if (const int a = step.AxisOf(access.indices().back()); a >= 0) {
        step.axes[a].is_channel = true;
      }
    }
  }
}

// Vectors run along the last dimension that is long, and that no update scans.
void Graph::ChooseOrder(Node& node) const {
  node.order.resize(node.box.size());
  std::iota(node.order.begin(), node.order.end(), 0);
  if (!node.is_ours || node.order.size() < 2) {
    return;
  }
  const bool is_factored = notes_.factored.contains(node.name);
  if (is_factored) {
    std::ranges::rotate(node.order, node.order.end() - 1);
    return;
  }
  auto is_scanned = [&](int d) {
    return std::ranges::any_of(node.steps, [&](const Step* step) {
      return std::ranges::any_of(step->work.accesses, [&](const Access& read) {
        return FindNode(read.symbol()) == &node &&
               read.indices()[d] != AccessIndices(step->target)[d];
      });
    });
  };
  for (auto d = node.order.end(); d-- != node.order.begin();) {
    if (node.box[*d].extent() > kShortExtent && !is_scanned(*d)) {
      std::rotate(d, d + 1, node.order.end());
      return;
    }
  }
}

// Its work becomes its users'.
void Graph::Inline(const Node& node) {
  const Step& body = *node.steps[0];
  for (int a = node.producer->rank(); a < body.rank(); ++a) {
    estimator_.Fix(body.axes[a].var, body.axes[a].span);
  }
  const bool in_registers = node.home == Node::Home::kRegisters;
  const double terms = body.points() / Volume(node.box);
  for (const Use& use : node.uses) {
    Step& user = *use.step;
    const double repeats =
        use.access.repeats * (body.stage->reducer && terms > 1 ? terms : 1);
    user.work.operations +=
        body.work.operations * repeats * ShareOfPoints(*this, use);
    user.work.size += body.work.size;
    user.work.widest_bytes =
        std::max(user.work.widest_bytes, body.work.widest_bytes);
    std::erase_if(user.work.accesses, [&](const Access& access) {
      return access.at == use.access.at;
    });
    if (const auto tile = in_registers ? HostTile(*this, node) : std::nullopt) {
      user.tile = *tile;
      user.accumulators.push_back(&node);
    }
    ExprMap<Expr> arguments;
    for (int d = 0; d < node.producer->rank(); ++d) {
      arguments[body.axes[d].var] = use.access.indices()[d];
    }
    for (const Access& inner : body.work.accesses) {
      const Access access = {Canonical(Substitute(inner.at, arguments)),
                             inner.repeats * repeats,
                             in_registers ? &node : use.access.accumulator};
      if (user.work.Add(access)) {
        Record(user, access);
      }
    }
  }
}

void Graph::Record(Step& step, const Access& access) {
  const Producer* producer = tree_->FindProducer(access.symbol());
  if (producer != nullptr && producer != step.node->producer) {
    node_of_[producer->id]->uses.push_back({&step, access});
  }
}

Expr Graph::WithoutLets(Expr e) {
  if (tree_->lets.empty()) {
    return e;
  }
  return Rewrite(
      e,
      [&](Expr part) {
        const auto let =
            part.is_var() ? tree_->lets.find(part) : tree_->lets.end();
        return let == tree_->lets.end() ? Expr()
                                        : WithoutLets(let->second->values[0]);
      },
      without_lets_);
}

const Node* Graph::FindNode(Expr symbol) const {
  const Producer* producer = tree_->FindProducer(symbol);
  return producer == nullptr ? nullptr : node_of_[producer->id];
}

Box Graph::BoxOf(Expr symbol) const {
  if (const Node* node = FindNode(symbol)) {
    return node->box;
  }
  Box box;
  for (Expr extent : tree_->FindArray(symbol)->array->shape) {
    box.push_back({0, estimator_.Of(extent).max - 1});
  }
  return box;
}

int Graph::DenseDimension(Expr symbol) const {
  const Node* node = FindNode(symbol);
  if (node == nullptr) {
    return static_cast<int>(tree_->FindArray(symbol)->array->shape.size()) - 1;
  }
  return node->order.empty() ? node->producer->rank() - 1 : node->order.back();
}

Bindings Graph::Bind(const Step& step, const Box& box, const Bindings& limits,
                     std::vector<double>* trips) const {
  Bindings bindings;
  if (const Producer* producer = step.node->producer) {
    for (int d = 0; d < producer->rank(); ++d) {
      const auto& [begin, end] = producer->boxes[step.stage->layer][d];
      bindings.emplace_back(begin, Span{box[d].min, box[d].min});
      bindings.emplace_back(end, Span{box[d].max + 1, box[d].max + 1});
    }
  }
  for (const Axis& axis : step.axes) {
    const auto limit =
        std::ranges::find(limits, axis.var, &Bindings::value_type::first);
    const Estimator::Loop loop =
        limit != limits.end()
            ? Estimator::Loop{limit->second, limit->second.extent()}
            : estimator_.OfLoop(axis.begin, axis.end, axis.step, bindings);
    bindings.emplace_back(axis.var, loop.span);
    if (trips != nullptr) {
      trips->push_back(loop.trips);
    }
  }
  return bindings;
}

void Graph::Cover(const Access& access, const Bindings& bindings,
                  Box& box) const {
  for (size_t d = 0; d < access.indices().size(); ++d) {
    const Span span = estimator_.Of(access.indices()[d], bindings);
    if (d < box.size()) {
      box[d] = Hull(box[d], span);
    } else {
      box.push_back(span);
    }
  }
}

void Graph::CoverUpdates(const Node& node, Box& box) const {
  for (size_t i = node.steps.size(); i-- > 1;) {
    const Step& step = *node.steps[i];
    const Bindings bindings = Bind(step, box);
    Cover({step.target}, bindings, box);
    for (const Access& access : step.work.accesses) {
      if (FindNode(access.symbol()) == &node) {
        Cover(access, bindings, box);
      }
    }
  }
}

}  // namespace heddle::autoschedule
