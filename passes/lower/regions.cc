#include "heddle/passes/lower/regions.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/sets/solver.h"
#include "heddle/passes/lower/fit_layout.h"
#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::lower {
namespace {

using sched::Producer;
using sched::Quote;
using sched::Stage;

constexpr int64_t kBoxLimit = int64_t{1} << 61;
// A box that is this wide at every size is bounded only by some limit.
constexpr int64_t kHopelessExtent = int64_t{1} << 40;
// A window up to this wide is folded unasked.
constexpr int64_t kMaxAutomaticFold = 4096;

Expr Extent(const Interval& interval) {
  return interval.max - interval.min + 1;
}

bool CanContract(Expr root) {
  bool found = false;
  Walk(root, [&](Expr e) {
    found = found ||
            (e.type().is_float() && (e.op() == Op::kAdd || e.op() == Op::kSub));
    return !found;
  });
  return found;
}

// The array that a func is a copy of, by way of any other copies.
const Array* CopiedArray(const sched::LoopTree& tree,
                         const Producer* producer) {
  while (producer->is_copy) {
    const Expr symbol = AccessSymbol(producer->source.values[0]);
    if (const sched::ArrayInfo* info = tree.FindArray(symbol)) {
      return info->array;
    }
    producer = tree.FindProducer(symbol);
  }
  return nullptr;
}

bool HasVectorLoop(std::span<Stage* const> stages) {
  return std::ranges::any_of(stages, [](const Stage* stage) {
    return std::ranges::count(stage->Loops(), LoopKind::kVector,
                              &sched::Loop::kind) != 0;
  });
}

// Outside a device's block, `shared` and `tmem` are the default memory.
std::optional<Memory> MemoryFor(const sched::LoopTree& tree,
                                const sched::StoredFunc& stored) {
  const std::optional<Memory> memory = stored.producer->memory;
  if (memory != Memory::kShared && memory != Memory::kTensor) {
    return memory;
  }
  for (const sched::Loop* loop = stored.first->parent;
       tree.for_grid && loop != nullptr; loop = loop->parent) {
    if (!loop->axis.empty()) {
      return memory;
    }
  }
  return std::nullopt;
}

Location PlacedAt(const Producer& producer) {
  return producer.compute
             ? producer.compute->location
             : producer.scheduled_at.value_or(producer.source.location);
}

// For a func that the schedule leaves alone, a directive that made a reader,
// which may since have been inlined.
Location BlameForBox(const sched::LoopTree& tree, const Producer& producer) {
  if (!producer.compute && !producer.scheduled_at && !producer.derived) {
    sched::FuncGraph graph(tree);
    for (const Producer& reader : tree.producers) {
      if (reader.derived &&
          std::ranges::count(graph.Upstream(reader.Stages()), &producer) != 0) {
        return reader.source.location;
      }
    }
  }
  return PlacedAt(producer);
}

void MakeEmpty(const Producer& producer, Scopes& scopes) {
  const Expr zero = scopes.context().Index(0);
  for (const auto& box : producer.boxes) {
    for (const auto& [begin, end] : box) {
      scopes.Resolve(begin, zero);
      scopes.Resolve(end, zero);
    }
  }
}

absl::Status DependsOnItself(const Producer& producer) {
  return Diagnostic(
             producer.joined_at.source ? producer.joined_at
                                       : PlacedAt(producer),
             "cannot find the part of " + Quote(producer.name()) +
                 " that is needed: it depends on loops that depend on it")
      .Help("split or factor the stages before they share loops")
      .status();
}

}  // namespace

bool IsUsable(const Interval& interval) {
  const ValueRange usable = {-kBoxLimit, kBoxLimit};
  return interval.is_bounded() && usable.Contains(interval.min.range()) &&
         usable.Contains(interval.max.range()) &&
         interval.max.range().min - interval.min.range().max < kHopelessExtent;
}

Regions::Regions(const sched::LoopTree& tree, const sched::Placement& placement)
    : tree_(tree),
      placement_(placement),
      scopes_(tree,
              [this](const Producer& producer) {
                if (!started_.contains(&Of(producer))) {
                  Find(Of(producer));
                  return;
                }
                status_.Update(DependsOnItself(producer));
                MakeEmpty(producer, scopes_);
              }),
      allocator_(scopes_),
      masks_lazy_calls_(placement.reads_unfinished) {
  for (const sched::StoredFunc& stored : placement.funcs) {
    regions_[stored.producer] =
        std::make_unique<Region>(Region{.stored = &stored});
  }
  // A func that nothing reads may have shaped loops that it shared with others.
  for (const Producer& producer : tree.producers) {
    if (!regions_.contains(&producer)) {
      MakeEmpty(producer, scopes_);
    }
  }
}

// Each directive has seen to this, but inlining has since rewritten the lets
// that some bounds come from.
absl::Status Regions::CheckLoopsEnd() {
  std::vector<Stage*> stages = sched::Statements(tree_);
  for (const sched::StoredFunc& stored : placement_.funcs) {
    std::ranges::copy(stored.producer->Stages(), std::back_inserter(stages));
  }
  for (const Stage* stage : stages) {
    if (stage->is_passenger()) {
      continue;
    }
    for (const sched::Loop* loop : stage->Loops()) {
      if (!scopes_.ScanOf(*stage).Of(loop).is_bounded()) {
        return Diagnostic(stage->rescheduled_at.value_or(stage->location),
                          "loop " + Quote(stage->NameOf(loop)) + " of " +
                              Quote(stage->name) +
                              " would have no bounds: they depend on data "
                              "that an inner loop reads")
            .status();
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Regions::Solve() {
  status_.Update(CheckLoopsEnd());
  for (const sched::StoredFunc& stored : placement_.funcs) {
    if (status_.ok()) {
      Find(Of(*stored.producer));
    }
  }
  for (const sched::PendingRound& round : tree_.rounds) {
    if (status_.ok() && regions_.contains(round.stage->producer)) {
      Scope& scope = scopes_.At(Of(*round.stage->producer).stored->computed);
      std::vector<Expr> conditions = tree_.facts;
      conditions.push_back(
          Ne(scopes_.Simplify(
                 scopes_.Expand(scopes_.Real(round.remainder), scope), scope),
             0));
      if (Solver().Solve(conditions).kind != Solution::Kind::kNone) {
        status_ = absl::InvalidArgumentError(round.refusal);
      }
    }
  }
  return status_;
}

std::optional<Box> Regions::Needed(std::span<Stage* const> stages, Scope& scope,
                                   const Demand::Query& query) {
  std::optional<Box> box;
  for (Stage* stage : stages) {
    const DemandKey key = {stage, &scope, query.style.follows_floats,
                           query.style.whole_windows};
    if (!demands_.contains(key)) {
      // Making one may make others, so it cannot be made in place.
      auto demand =
          std::make_unique<Demand>(scopes_, *stage, scope, query.style);
      demands_.try_emplace(key, std::move(demand));
    }
    demands_.at(key)->AddTo(box, query);
  }
  return box;
}

void Regions::Fail(const Region& region, int dimension,
                   const Location& location) {
  if (!status_.ok()) {
    return;
  }
  const Producer& producer = *region.stored->producer;
  unbounded_ = region.stored->optional ? &producer : nullptr;
  Diagnostic diagnostic(
      location, absl::StrCat("cannot store ", Quote(producer.name()),
                             ": the part that is needed has no bound in ",
                             Quote(producer.source.indices[dimension].name())));
  diagnostic.Note(region.stored->users.front()->location, "it is read here");
  status_ = diagnostic
                .Help(producer.source.updates.empty()
                          ? "`clamp` the index, compute the func further in, "
                            "or leave it inlined"
                          : "`clamp` the index, or compute the func further in")
                .status();
}

std::optional<Box> Regions::Require(Region& region,
                                    std::span<Stage* const> stages,
                                    std::optional<Box> start) {
  const Producer& producer = *region.stored->producer;
  Scope& scope = scopes_.At(region.stored->computed);
  auto is_complete = [&](const std::optional<Box>& box) {
    for (int d = 0; box && d < producer.rank(); ++d) {
      if (!(start && producer.IsPure(d)) && !IsUsable((*box)[d])) {
        return false;
      }
    }
    return true;
  };
  // A fault in an element that an update reads counts, needed or not.
  Demand::Query query = {
      .symbols = producer.source.symbols,
      .with_target = producer.can_fail,
      .style = {.follows_floats = !region.stored->optional,
                .whole_windows = region.stored->may_slide && !start}};
  std::optional<Box> box = Needed(stages, scope, query);
  if (query.with_target && !is_complete(box)) {
    query.with_target = false;
    box = Needed(stages, scope, query);
  }
  if (!is_complete(box)) {
    query.conditional = masks_lazy_calls_ = true;
    box = Needed(stages, scope, query);
  }
  if (!box) {
    return start;
  }
  const Array* array =
      is_complete(box) ? nullptr : CopiedArray(tree_, &producer);
  for (int d = 0; d < producer.rank(); ++d) {
    Interval& interval = (*box)[d];
    if (start && producer.IsPure(d)) {
      interval = (*start)[d];
      continue;
    }
    if (!IsUsable(interval) && array != nullptr) {
      interval = {scopes_.context().Index(0),
                  Max(Min(array->shape[d], kSizeLimit), 0) - 1};
      region.clipped = true;
    }
    if (!IsUsable(interval)) {
      Fail(region, d, BlameForBox(tree_, producer));
      interval.min = interval.max = scopes_.context().Index(0);
    }
    if (start) {
      interval = scopes_.BoundsAt(scope).Hull((*start)[d], interval);
    }
    needs_exact_floats_ = needs_exact_floats_ || CanContract(interval.min) ||
                          CanContract(interval.max);
    const std::string name =
        producer.name() + "." + producer.source.indices[d].name();
    interval.min = scopes_.Define(scope, name + ".min", interval.min);
    interval.max = scopes_.Define(scope, name + ".max", interval.max);
  }
  return box;
}

void Regions::Find(Region& region) {
  if (!started_.insert(&region).second) {
    return;
  }
  region.box =
      Require(region, region.stored->users, std::nullopt).value_or(Box());
  FindLayers(region, region.stored->may_slide ? Slide(region) : region.box);
  Store(region);
  if (region.stored->producer->can_fail) {
    AddFaultBuffers(region);
  }
}

// Each update runs over what the later ones need, and may need more itself.
// What it writes outside that is dropped.
void Regions::FindLayers(Region& region, const Box& computed) {
  const Producer& producer = *region.stored->producer;
  const std::vector<Stage*> stages = producer.Stages();
  for (int layer = static_cast<int>(producer.boxes.size()) - 1; layer >= 0;
       --layer) {
    for (int d = 0; d < producer.rank(); ++d) {
      const Interval& interval =
          producer.IsPure(d) ? computed[d] : region.box[d];
      scopes_.Resolve(producer.boxes[layer][d].begin, interval.min);
      scopes_.Resolve(producer.boxes[layer][d].end, interval.max + 1);
    }
    if (layer > 0) {
      std::vector<Stage*> own = stages;
      std::erase_if(own,
                    [&](const Stage* stage) { return stage->layer != layer; });
      region.box = Require(region, own, region.box).value_or(Box());
    }
  }
}

Box Regions::Slide(Region& region) {
  const Producer& producer = *region.stored->producer;
  Context& context = scopes_.context();
  Scope& scope = scopes_.At(region.stored->computed);
  const int kept_at = scopes_.At(region.stored->first).enter;
  auto level = [&](int d) {
    return std::max(scopes_.Level(region.box[d].min),
                    scopes_.Level(region.box[d].max));
  };
  int along = -1;
  for (int d = 0; d < producer.rank(); ++d) {
    if (producer.IsPure(d) && (along < 0 || level(d) > level(along))) {
      along = d;
    }
  }
  if (along < 0) {
    return region.box;
  }

  // The last pass's value of one end, which starts out making an empty box.
  auto previous = [&](Expr now, int d, bool is_min) {
    const std::string name =
        absl::StrCat(producer.name(), ".", producer.source.indices[d].name(),
                     is_min ? ".last_min" : ".last_max");
    const Expr cell = context.NewVar(name, Scalar::kBuffer);
    const Expr always = context.Bool(true);
    region.on_store.emplace_back(
        Allocate{.buffer = {cell, Scalar::kI64}, .memory = Memory::kStack});
    region.on_store.emplace_back(
        heddle::Store{cell,
                      {},
                      context.Index(is_min ? kBoxLimit + 1 : -kBoxLimit - 1),
                      always});
    region.on_compute.emplace_back(heddle::Store{cell, {}, now, always});
    return Load(cell, Scalar::kI64, {}, always);
  };
  Expr covered = context.Bool(true);
  for (int d = 0; d < producer.rank(); ++d) {
    if (d != along && level(d) > kept_at) {
      const auto& [min, max] = region.box[d];
      covered = And(covered, Le(previous(min, d, true), min));
      covered = And(covered, Le(max, previous(max, d, false)));
    }
  }
  const auto& [min, max] = region.box[along];
  const Expr last_min = previous(min, along, true);
  const Expr last_max = previous(max, along, false);
  const std::string name =
      producer.name() + "." + producer.source.indices[along].name();
  const ValueRange range = {-kBoxLimit - 2, kBoxLimit + 2};
  const Expr forward = And(covered, Le(last_min, min));
  const Expr after = scopes_.Read(scope, name + ".after",
                                  Select(forward, last_max + 1, min), range);
  const Expr backward = And(covered, Le(max, last_max));
  const Expr before = scopes_.Read(scope, name + ".before",
                                   Select(backward, last_min - 1, max), range);
  scopes_.NoteWindow(producer.boxes[0][along].begin, region.box[along]);
  Box computed = region.box;
  computed[along].min =
      scopes_.Define(scope, name + ".new_min", Max(min, Min(after, max + 1)));
  computed[along].max =
      scopes_.Define(scope, name + ".new_max", Min(max, Max(before, min - 1)));
  return computed;
}

std::vector<int64_t> Regions::Fold(const Region& region, const Box& kept) {
  const sched::StoredFunc& stored = *region.stored;
  const Producer& producer = *stored.producer;
  Scope& scope = scopes_.At(stored.computed);
  Scope& keeper = scopes_.At(stored.first);
  std::vector<int64_t> moduli(producer.rank());
  for (int d = 0; d < producer.rank(); ++d) {
    const sched::Fold& fold = producer.folds[d];
    if (fold.modulus == 0 && &keeper == &scope) {
      continue;
    }
    const std::optional<int64_t> live =
        scopes_.UpperBound(Extent(region.box[d]), scope);
    moduli[d] = fold.modulus;
    if (fold.modulus != 0) {
      if ((!live || *live > fold.modulus) && status_.ok()) {
        const std::string index = producer.source.indices[d].name();
        Diagnostic diagnostic(
            fold.location,
            absl::StrCat("cannot fold ", Quote(producer.name()), " to ",
                         fold.modulus, " in ", Quote(index), ": ",
                         live ? absl::StrCat(*live, " values are live at once")
                              : "the values that are live at once have no "
                                "constant bound"));
        if (live) {
          diagnostic.Help(absl::StrCat("try `", producer.name(),
                                       ".fold_storage(", index, ", ", *live,
                                       ")`"));
        }
        status_ = diagnostic.status();
      }
      continue;
    }
    // A layout is folded to its own size, if it cannot hold all that is kept.
    // One that is too small even so is refused for what is live.
    if (!producer.layout.empty()) {
      const int64_t capacity = LayoutCapacity(producer, d);
      if (live &&
          (!IsUsable(kept[d]) ||
           scopes_.UpperBound(Extent(kept[d]), keeper).value_or(kBoxLimit) >
               capacity)) {
        moduli[d] = std::max(*live, capacity);
      }
      continue;
    }
    if (!live || *live > kMaxAutomaticFold) {
      continue;
    }
    // A power of two makes the remainder cheap. Vectors must not wrap round.
    const auto modulus = static_cast<int64_t>(
        std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(*live, 1))));
    const bool dense =
        producer.axes.back().dimension == d &&
        (HasVectorLoop(producer.Stages()) || HasVectorLoop(stored.users));
    if (!IsUsable(kept[d]) ||
        (!dense &&
         scopes_.UpperBound(Extent(kept[d]), keeper).value_or(kBoxLimit) >
             modulus)) {
      moduli[d] = modulus;
    }
  }
  return moduli;
}

void Regions::LayOut(const Producer& producer, Scope& keeper,
                     Allocator::Request& request) {
  std::vector<std::optional<int64_t>> extents;
  extents.reserve(producer.rank());
  for (int d = 0; d < producer.rank(); ++d) {
    extents.push_back(request.moduli[d] != 0
                          ? request.moduli[d]
                          : scopes_.UpperBound(Extent(request.box[d]), keeper));
  }
  auto digits = FitLayout(producer, extents);
  status_.Update(digits.status());
  request.layout = std::move(digits).value_or(request.layout);
}

void Regions::Store(Region& region) {
  const Producer& producer = *region.stored->producer;
  Scope& keeper = scopes_.At(region.stored->first);
  Allocator::Request request = {.box = region.box,
                                .axes = producer.axes,
                                .memory = MemoryFor(tree_, *region.stored),
                                .align_rows = HasVectorLoop(producer.Stages()),
                                .swizzle = producer.swizzle};
  const bool outside = &keeper != &scopes_.At(region.stored->computed);
  for (Interval& interval :
       outside ? std::span(request.box) : std::span<Interval>()) {
    Bounds& bounds = scopes_.BoundsAt(keeper);
    const Expr min = bounds.Of(interval.min).min;
    interval = {min, bounds.Of(interval.max).max};
  }
  request.moduli = Fold(region, request.box);
  for (int d = 0; d < producer.rank(); ++d) {
    Interval& interval = request.box[d];
    if (request.moduli[d] == 0 && !IsUsable(interval)) {
      Fail(region, d,
           producer.store ? producer.store->location
                          : BlameForBox(tree_, producer));
    }
    if (!status_.ok()) {
      return;
    }
    if (request.moduli[d] == 0 && outside) {
      interval.min =
          scopes_.Define(keeper, producer.name() + ".origin", interval.min);
    }
  }
  if (!producer.layout.empty()) {
    LayOut(producer, keeper, request);
  }
  for (size_t i = 0; i < producer.source.symbols.size(); ++i) {
    Allocate allocate = allocator_.Make(
        producer.source.symbols[i], producer.source.values[i].type().scalar(),
        request, keeper);
    if (producer.memory == Memory::kRegister && !ConstantSize(allocate) &&
        status_.ok()) {
      status_ =
          Diagnostic(producer.memory_at,
                     "cannot keep " + Quote(producer.name()) +
                         " in registers: its size has no small constant bound")
              .Help("compute it in a tile of its consumer")
              .status();
    }
    if (allocate.memory == Memory::kShared ||
        allocate.memory == Memory::kTensor) {
      allocate.location = producer.memory_at;
    }
    region.on_store.emplace_back(std::move(allocate));
  }
}

void Regions::AddFaultBuffers(Region& region) {
  const Producer& producer = *region.stored->producer;
  Context& context = scopes_.context();
  Scope& scope = scopes_.At(region.stored->computed);
  for (size_t layer = 0; layer < producer.boxes.size(); ++layer) {
    Box box;
    for (int d = 0; d < producer.rank(); ++d) {
      if (layer == 0 || producer.source.updates[layer - 1].pure[d]) {
        box.push_back(region.box[d]);
      }
    }
    const Expr symbol = region.faults.emplace_back(
        context.NewVar(producer.name() + ".fault", Scalar::kBuffer));
    region.on_compute.emplace_back(
        allocator_.Make(symbol, Scalar::kI32, {.box = box}, scope));
    std::ranges::move(Fill(tree_, symbol, box, context.Int(Scalar::kI32, 0)),
                      std::back_inserter(region.on_compute));
  }
}

}  // namespace heddle::lower
