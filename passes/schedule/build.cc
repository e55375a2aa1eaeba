#include "heddle/passes/schedule/build.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/reducers.h"

namespace heddle::sched {
namespace {

// The range assumed of a func's needed part until lowering finds it.
constexpr ValueRange kBoxRange = {-(Int128{1} << 50), Int128{1} << 50};

bool IsInert(Expr e) { return !e.Has(Expr::kTouchesMemory | Expr::kHasReduce); }

bool IsNarrow(Expr e) {
  return ValueRange{-kLoopLimit, kLoopLimit}.Contains(e.range());
}

// Reads `t = t + e` as `t += e`, so that it is known to commute.
void RecognizeCombine(Stage& stage) {
  const Expr value = stage.values[0];
  const Op op = value.op();
  if (stage.combine || stage.values.size() != 1 ||
      (op != Op::kAdd && op != Op::kSub && op != Op::kMul && op != Op::kMin &&
       op != Op::kMax)) {
    return;
  }
  for (int side = 0; side < (op == Op::kSub ? 1 : 2); ++side) {
    const Expr old = value.operand(side);
    if (old.op() == stage.targets[0].op() &&
        AccessSymbol(old) == AccessSymbol(stage.targets[0]) &&
        WithoutSites(old) == WithoutSites(stage.targets[0])) {
      stage.combine = op;
      stage.values[0] = value.operand(1 - side);
      return;
    }
  }
}

// Where the next stage goes, and what it inherits.
struct Cursor {
  Loop* loop = nullptr;
  Producer* producer = nullptr;
  int layer = 0;
  std::vector<Index> indices;
  Points points;
};

class Builder {
 public:
  explicit Builder(LoopTree& tree) : tree_(tree), context_(tree.context()) {}

  // Funcs may use the kernel's lets, so the inert ones are resolved first.
  void ResolveLets(const kernel::Body& body) {
    for (const kernel::Statement& statement : body) {
      if (const auto* let = std::get_if<kernel::Let>(&statement);
          let != nullptr && IsInert(let->value)) {
        inert_[let->var] = Resolve(let->value);
      }
    }
  }

  Expr Resolve(Expr e) const {
    return inert_.empty() ? e : Substitute(e, inert_);
  }

  void AddBody(const kernel::Body& body, const Cursor& at) {
    const size_t first = stages_.size();
    for (const kernel::Statement& statement : body) {
      std::visit([&](const auto& s) { Add(s, at); }, statement);
    }
    for (size_t i = first; i < stages_.size(); ++i) {
      if (stages_[i]->kind == Stage::Kind::kLet &&
          stages_[i]->parent == at.loop) {
        stages_[i]->stable = stages_[i]->stable || IsStable(*stages_[i]);
      }
    }
  }

  void AddFunc(Producer& producer) {
    const Func& func = producer.source;
    kernel::Assign definition = {
        .label = func.label, .values = func.values, .location = func.location};
    for (size_t i = 0; i < func.symbols.size(); ++i) {
      definition.targets.push_back(
          Call(func.symbols[i], func.values[i].type().scalar(), func.indices,
               context_.NewSite(func.location)));
    }
    AddBody({definition}, AddPureLoops(producer, 0, func.indices));
    producer.definition = stages_.back();
    int layer = 0;
    for (const Update& update : func.updates) {
      AddBody(update.body, AddPureLoops(producer, ++layer, update.pure));
    }
  }

  // A let that nothing uses would only get in the way of placement. Lets at
  // kernel level stay if a func uses them.
  void DropDeadLets(std::span<const Expr> used_elsewhere) {
    absl::flat_hash_map<Expr, bool> used;
    for (Expr var : used_elsewhere) {
      used[var] = true;
    }
    for (auto it = stages_.rbegin(); it != stages_.rend(); ++it) {
      Stage* stage = *it;
      if (stage->is_passenger() && !used.contains(stage->symbol)) {
        Drop(stage);
        continue;
      }
      stage->ForEachExpr([&](Expr& e) {
        for (Expr var : FreeVars(e)) {
          used[var] = true;
        }
      });
    }
    for (Loop* loop : loops_) {
      if (loop->children.empty()) {
        Drop(loop);
      }
    }
  }

 private:
  void Drop(Node* node) {
    do {
      node->parent->Remove(node);
      node = node->parent;
    } while (!node->AsLoop()->is_root() && node->AsLoop()->children.empty());
  }

  bool IsStable(Stage& let) const {
    return std::ranges::none_of(SymbolsRead(let), [&](Expr symbol) {
      const auto written = last_write_.find(symbol);
      return written != last_write_.end() && written->second > let.order;
    });
  }

  Cursor AddPureLoops(Producer& producer, int layer,
                      std::span<const Expr> pure) {
    Cursor at = {.loop = producer.nest, .producer = &producer, .layer = layer};
    for (int d = 0; d < producer.rank(); ++d) {
      if (pure[d]) {
        const Producer::Extent& box = producer.boxes[layer][d];
        AddLoop({pure[d], box.begin, box.end, context_.Index(1)}, {}, at);
      }
    }
    return at;
  }

  Stage* NewStage(Stage::Kind kind, const Location& location,
                  const Cursor& at) {
    Stage* stage = tree_.NewStage();
    stage->kind = kind;
    stage->location = location;
    stage->order = static_cast<double>(tree_.stage_arena.size());
    stage->producer = at.producer;
    stage->layer = at.layer;
    stage->indices = at.indices;
    stage->points = at.points;
    at.loop->Append(stage);
    stages_.push_back(stage);
    return stage;
  }

  void AddLet(Expr var, Expr value, const Location& location,
              const Cursor& at) {
    Stage* stage = NewStage(Stage::Kind::kLet, location, at);
    stage->name = var.name();
    stage->symbol = var;
    stage->values = {value};
    stage->raises = tree_.MayFail(value);
    tree_.lets[var] = stage;
  }

  // `e`, or a let that holds it if it touches memory.
  Expr Evaluated(Expr e, const std::string& name, const Location& location,
                 const Cursor& at) {
    if (IsInert(e)) {
      return e;
    }
    const Expr var = context_.NewVar(name, e.type(), e.range());
    AddLet(var, e, location, at);
    return var;
  }

  void AddLoop(const Range& range, const Location& location, Cursor& at) {
    const std::string& name = range.index.name();
    Index index = {.var = range.index, .reverse = range.reverse};
    index.begin =
        Evaluated(Resolve(range.begin), name + ".begin", location, at);
    index.end = Evaluated(Resolve(range.end), name + ".end", location, at);
    index.step = Evaluated(Resolve(range.step), name + ".step", location, at);
    Stage outer;
    outer.indices = at.indices;
    const Expr step = outer.InLoops(index.step);
    const Expr begin = outer.InLoops(index.begin);
    Expr end = outer.InLoops(index.end);
    // An end far below is as good as any below, and one far above is never
    // reached. With those cut off, a 64-bit end leaves the loop affine.
    if (IsNarrow(begin) && !IsNarrow(end)) {
      const auto limit = static_cast<int64_t>(kLoopLimit);
      end = Max(range.reverse || !step.Is(1) ? end : Min(end, limit), -limit);
    }

    Loop* loop = tree_.NewLoop();
    loop->name = name;
    loop->direction = range.reverse ? -1 : 1;
    // Makes the variable, and returns what counts along the range with it.
    auto forward = [&](Int128 min, Int128 max) {
      loop->var = context_.NewVar(
          name, kIndexType,
          range.reverse ? ValueRange{-max, -min} : ValueRange{min, max});
      return range.reverse ? -loop->var : loop->var;
    };
    const bool affine = IsNarrow(begin) && IsNarrow(end) && step.is_const() &&
                        step.int_value() > 0 && IsNarrow(step);
    if (affine && step.Is(1)) {
      index.value = forward(begin.range().min, end.range().max - 1);
      at.points.bounds.push_back(index.value - begin);
      at.points.bounds.push_back(end - index.value - 1);
    } else {
      const Expr count = affine ? Expr() : TripCount(begin, end, step);
      const Expr trip = forward(
          0, affine ? (end.range().max - begin.range().min) / step.int_value()
                    : count.range().max - 1);
      index.value = begin + trip * step;
      at.points.bounds.push_back(trip);
      at.points.bounds.push_back((affine ? end - index.value : count - trip) -
                                 1);
    }
    index.time = loop->var;
    loop->value = index.value;
    at.indices.push_back(index);
    at.loop->Append(loop);
    at.loop = loop;
    loops_.push_back(loop);
  }

  // Moves the conjuncts that need no memory to `guards`, where that skips no
  // check. Returns the others, or no expression.
  Expr TakeGuards(Expr condition, std::vector<Expr>& guards) const {
    Expr rest = context_.Bool(true);
    for (Expr conjunct : Flatten(Op::kAnd, condition)) {
      if (!IsInert(conjunct) || tree_.MayFail(rest)) {
        rest = And(rest, conjunct);
      } else if (!conjunct.Is(1)) {
        guards.push_back(conjunct);
      }
    }
    return rest.Is(1) ? Expr() : rest;
  }

  static Expr SoleReduction(const kernel::Assign& assign) {
    Expr value = assign.values[0];
    while (value.op() == Op::kCast) {
      value = value.operand(0);
    }
    return assign.values.size() == 1 && value.op() == Op::kReduce ? value
                                                                  : Expr();
  }

  void Add(const kernel::Assign& assign, Cursor at, Expr condition = {}) {
    const Points points = at.points;
    const size_t pure = at.indices.size();
    const Expr reduce = SoleReduction(assign);
    if (reduce) {
      const size_t first = stages_.size();
      for (const Range& range : Reduction::Of(reduce).ranges) {
        AddLoop(range, assign.location, at);
      }
      for (size_t i = first; i < stages_.size(); ++i) {
        stages_[i]->stable = true;  // Nothing is written until the finish.
      }
    }
    Stage* stage = NewStage(Stage::Kind::kAssign, assign.location, at);
    stage->condition = condition;
    stage->combine = assign.combine;
    stage->targets = assign.targets;
    stage->values = assign.values;
    if (reduce) {
      const Reduction reduction = Reduction::Of(reduce);
      stage->reducer = reduction.reducer;
      stage->term = reduction.body;
      stage->winner =
          CombinerOf(reduction.reducer) ? Expr() : reduction.ranges[0].index;
      stage->result = context_.NewVar("result", reduce.type());
      stage->values[0] = Rewrite(assign.values[0], [&](Expr e) {
        return e == reduce ? stage->result : Expr();
      });
      stage->terms.bounds.assign(
          at.points.bounds.begin() + std::ssize(points.bounds),
          at.points.bounds.end());
      stage->points = points;
      stage->condition =
          TakeGuards(Resolve(reduction.where), stage->terms.guards);
      for (size_t i = pure; i < stage->indices.size(); ++i) {
        stage->indices[i].reduces = true;
        stage->reduction_loops.push_back(stage->indices[i].time);
      }
    }
    stage->ForEachValue([&](Expr& e) { e = Resolve(e); });
    RecognizeCombine(*stage);

    stage->name = assign.label.empty() ? AccessSymbol(assign.targets[0]).name()
                                       : assign.label;
    if (!assign.label.empty()) {
      tree_.labels.try_emplace(assign.label, stage);
    }
    for (Expr target : stage->targets) {
      last_write_[AccessSymbol(target)] = stage->order;
      if (target.op() == Op::kRead) {
        tree_.arrays.at(AccessSymbol(target)).writers.push_back(stage);
      }
    }
  }

  void Add(const kernel::For& loop, Cursor at) {
    AddLoop(loop.range, loop.location, at);
    AddBody(loop.body, at);
  }

  void Add(const kernel::If& branch, const Cursor& at) {
    Cursor inside = at;
    Expr condition = Resolve(branch.condition);
    if (branch.else_body.empty()) {
      condition = TakeGuards(condition, inside.points.guards);
      const auto* sole = branch.then_body.size() == 1
                             ? std::get_if<kernel::Assign>(&branch.then_body[0])
                             : nullptr;
      // One plain statement tests the rest itself, and keeps its loops private.
      if (condition && sole != nullptr && !SoleReduction(*sole)) {
        Add(*sole, inside, condition);
        return;
      }
    }
    if (condition) {
      condition = Evaluated(condition, "condition", branch.location, inside);
      TakeGuards(condition, inside.points.guards);
    }
    AddBody(branch.then_body, inside);
    if (!branch.else_body.empty()) {
      inside = at;
      inside.points.guards.push_back(Not(condition));
      AddBody(branch.else_body, inside);
    }
  }

  void Add(const kernel::Let& let, const Cursor& at) {
    const Expr value = Resolve(let.value);
    if (IsInert(value)) {
      inert_[let.var] = value;
    } else {
      AddLet(let.var, value, let.location, at);
    }
  }

  void Add(const kernel::Temp& temp, const Cursor& at) {
    ArrayInfo& info = tree_.arrays.at(temp.symbol);
    info.declaration =
        NewStage(Stage::Kind::kDeclare, info.array->location, at);
    info.declaration->name = temp.symbol.name();
    info.declaration->symbol = temp.symbol;
    info.declaration->points = {};
  }

  LoopTree& tree_;
  Context& context_;
  ExprMap<Expr> inert_;
  ExprMap<double> last_write_;
  std::vector<Stage*> stages_;
  std::vector<Loop*> loops_;
};

void RecordChecks(LoopTree& tree, Expr root,
                  std::span<const uint64_t> checked) {
  Walk(root, [&](Expr e) {
    if (e.op() == Op::kRead && std::cmp_less(AccessSite(e), checked.size()) &&
        checked[AccessSite(e)] != 0) {
      tree.checks[AccessSite(e)] = {AccessSymbol(e), checked[AccessSite(e)]};
    }
    return e.Has(Expr::kHasRead);
  });
}

void NumberStatements(LoopTree& tree) {
  absl::flat_hash_map<std::string, int> counts;
  for (Stage& stage : tree.stage_arena) {
    if (stage.kind != Stage::Kind::kAssign ||
        (stage.producer != nullptr && stage.layer == 0)) {
      continue;
    }
    const std::string& written = AccessSymbol(stage.targets[0]).name();
    std::string name = written + "_" + std::to_string(++counts[written]);
    while (tree.labels.contains(name) || tree.symbols.contains(name) ||
           tree.ordinals.contains(name)) {
      name += '_';
    }
    tree.ordinals[name] = &stage;
  }
}

}  // namespace

Producer& AddProducer(LoopTree& tree, Func func) {
  Context& context = tree.context();
  Producer& producer = tree.producers.emplace_back();
  producer.id = static_cast<int>(tree.producers.size()) - 1;
  producer.source = std::move(func);
  producer.nest = tree.NewLoop();
  bool can_fail = false;
  ForEachExpr(producer.source,
              [&](Expr& e) { can_fail = can_fail || tree.MayFail(e); });
  producer.can_fail = can_fail;
  for (Expr symbol : producer.source.symbols) {
    tree.producer_of[symbol] = &producer;
  }
  producer.boxes.resize(producer.source.updates.size() + 1);
  producer.folds.resize(producer.rank());
  for (int d = 0; d < producer.rank(); ++d) {
    const std::string& index = producer.source.indices[d].name();
    producer.axes.push_back({.name = index, .dimension = d});
    // Only an update that is not pure here can widen what earlier layers need.
    const std::string name = producer.name() + "." + index;
    Producer::Extent extent;
    for (std::vector<Producer::Extent>& box : producer.boxes) {
      if (!extent.begin || !producer.IsPure(d)) {
        extent.begin = context.NewVar(name + ".begin", kIndexType, kBoxRange);
        extent.end = context.NewVar(name + ".end", kIndexType, kBoxRange);
      }
      box.push_back(extent);
    }
  }
  Builder builder(tree);
  builder.AddFunc(producer);
  builder.DropDeadLets({});
  return producer;
}

Subject SubjectOf(const Kernel& kernel, std::span<const uint64_t> checked,
                  bool strict) {
  Subject subject = {.kernel = &kernel, .checked = checked, .strict = strict};
  for (const Assumption& assumption : kernel.assumptions) {
    subject.facts.push_back(assumption.condition);
  }
  return subject;
}

std::unique_ptr<LoopTree> BuildLoopTree(const Subject& subject) {
  const Kernel& kernel = *subject.kernel;
  auto tree = std::make_unique<LoopTree>();
  tree->kernel = &kernel;
  tree->strict = subject.strict;
  tree->facts = subject.facts;
  tree->root = tree->NewLoop();
  for (const Array& array : kernel.arrays) {
    tree->arrays[array.symbol].array = &array;
    tree->symbols.try_emplace(array.symbol.name(), array.symbol);
  }
  auto record = [&](Expr& e) { RecordChecks(*tree, e, subject.checked); };
  kernel::Body body = kernel.body;
  ForEachExpr(body, record);

  Builder builder(*tree);
  builder.ResolveLets(body);
  std::vector<Expr> used_by_funcs;
  for (Func func : kernel.funcs) {
    ForEachExpr(func, [&](Expr& e) {
      e = builder.Resolve(e);
      record(e);
      std::ranges::copy(FreeVars(e), std::back_inserter(used_by_funcs));
    });
    for (Expr symbol : AddProducer(*tree, std::move(func)).source.symbols) {
      tree->symbols[symbol.name()] = symbol;
    }
  }
  builder.AddBody(body, {.loop = tree->root});
  builder.DropDeadLets(used_by_funcs);
  NumberStatements(*tree);
  return tree;
}

}  // namespace heddle::sched
