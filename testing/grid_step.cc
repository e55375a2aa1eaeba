#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "heddle/testing/schedule_step.h"
#include "heddle/testing/step_writer.h"

namespace heddle::test {
namespace {

using Loops = std::vector<ModelLoop>;

bool IsBound(const ModelLoop& loop) { return !loop.axis.empty(); }

// Its loops that have no axis yet, outermost first.
Loops FreeLoops(const ModelStage& stage, bool reducing) {
  Loops free = stage.loops;
  std::erase_if(free, [&](const ModelLoop& loop) {
    return IsBound(loop) || loop.reduces != reducing;
  });
  return free;
}

bool IsOnGrid(const ModelStage& stage) {
  return !stage.outer_axes.empty() || std::ranges::any_of(stage.loops, IsBound);
}

class GridStep : public StepWriter {
 public:
  using StepWriter::StepWriter;

  Strings Propose() && {
    using S = const ModelStage&;
    constexpr auto kAny = [](S) { return true; };
    // A func that is left alone can go inside a block later.
    constexpr auto kLoose = [](S s) {
      return !IsOnGrid(s) && !FreeLoops(s, false).empty();
    };
    constexpr auto kLooseStatement = [](S s) {
      return !s.is_of_func && !IsOnGrid(s) && !FreeLoops(s, false).empty();
    };
    constexpr auto kFresh = [](S s) {
      return !s.is_of_func && !s.is_scheduled && !IsOnGrid(s) &&
             !FreeLoops(s, false).empty();
    };
    constexpr auto kConsumer = [](S s) {
      return IsOnGrid(s) && !s.reads.empty() && !s.loops.empty();
    };
    constexpr auto kReduces = [](S s) { return !FreeLoops(s, true).empty(); };
    constexpr Kind<GridStep> kKinds[] = {
        {30, kLooseStatement, &GridStep::Spread},
        {6, kLoose, &GridStep::Spread},
        {6, kFresh, &GridStep::Accumulate},
        {70, kConsumer, &GridStep::Feed},
        {22, kReduces, &GridStep::ReduceAcrossThreads},
        {8, kReduces, &GridStep::ReduceInParts},
        {12, kAny, &GridStep::Ordinary}};
    return ProposeOneOf(kKinds);
  }

 private:
  int Width() { return random_.Pick({2, 3, 4, 4, 5, 8, 8}); }

  // `kind` is "block" or "thread". Empty if all three are taken.
  std::string FreeAxis(size_t s, const char* kind) {
    Strings free;
    for (const char* letter : {".x", ".y", ".z"}) {
      const std::string axis = Text({kind, letter});
      if (std::ranges::count(stage(s).outer_axes, axis) == 0 &&
          std::ranges::count(loops(s), axis, &ModelLoop::axis) == 0) {
        free.push_back(axis);
      }
    }
    if (free.empty()) {
      return "";
    }
    return random_.Percent(80) ? free[0] : random_.Pick(free);
  }

  void SetAxis(ModelLoop loop, std::string axis) {
    loop.axis = std::move(axis);
    model_.ReplaceLoop(loop.id, {loop});
  }

  void Bind(size_t s, const ModelLoop& loop, const char* kind) {
    if (const std::string axis = FreeAxis(s, kind); !axis.empty()) {
      Emit(s, "bind", {loop.name, axis});
      SetAxis(loop, axis);
    }
  }

  // The whole loop, or a part of it with the rest outside or inside.
  void BindToThreads(size_t s, const ModelLoop& loop, int whole_chance) {
    if (random_.Percent(loop.is_short ? 70 : whole_chance)) {
      Bind(s, loop, "thread");
      return;
    }
    const auto [outer, inner] = Split(s, loop, Width(), "");
    if (random_.Percent(40)) {
      EmitReorder(s, {inner, outer});
    }
    Bind(s, inner, "thread");
  }

  // Tiles the last one or two of `free`. Returns the innermost block loop.
  ModelLoop GpuTile(size_t s, const Loops& free, bool twice) {
    const ModelLoop& x = free.back();
    const auto [xo, xi] = Halve(x);
    if (twice) {
      const ModelLoop& y = free[free.size() - 2];
      const auto [yo, yi] = Halve(y);
      model_.Reorder({yo, xo, yi, xi});
      Emit(s, "gpu_tile",
           {y.name, x.name, yo.name, xo.name, yi.name, xi.name, Width(),
            Width()});
      SetAxis(yo, "block.y");
      SetAxis(yi, "thread.y");
    } else {
      Emit(s, "gpu_tile", {x.name, xo.name, xi.name, Width()});
    }
    SetAxis(xo, "block.x");
    SetAxis(xi, "thread.x");
    return xo;
  }

  // Several elements for each thread, in a row or a block's width apart.
  void Coarsen(size_t s, const ModelLoop& loop) {
    const int each = random_.Pick({2, 3, 4});
    const int width = Width();
    const auto [block, tile] = Split(s, loop, each * width, "");
    Bind(s, block, "block");
    const bool in_a_row = random_.Percent(50);
    const auto [outer, inner] = Split(s, tile, in_a_row ? each : width, "");
    Bind(s, in_a_row ? outer : inner, "thread");
    if (random_.Percent(50)) {
      Emit(s, in_a_row ? "vectorize" : "unroll",
           {(in_a_row ? inner : outer).name});
    }
  }

  // Moves chunks of a reduction outside the threads, so that they can be fed.
  void HoistChunks(size_t s) {
    const Loops reducing = FreeLoops(stage(s), true);
    if (reducing.empty() || random_.Percent(45)) {
      return;
    }
    Loops order = {Split(s, reducing[0], Width(), "").first};
    for (const ModelLoop& loop : loops(s)) {
      if (loop.axis.starts_with("thread")) {
        order.push_back(loop);
      }
    }
    if (order.size() > 1) {
      EmitReorder(s, order);
    }
  }

  void Spread(size_t s) {
    Loops free = FreeLoops(stage(s), false);
    // The last loop is often the one that carries a dependence.
    if (free.size() > 1 && random_.Percent(20)) {
      free.pop_back();
    }
    const int nested = free.size() > 1 ? 1 : 0;
    switch (random_.Weighted({25, 35 * nested, 18, 22 * nested, 5, 7})) {
      case 0:
        GpuTile(s, free, /*twice=*/false);
        if (nested != 0 && random_.Percent(50)) {
          Bind(s, free[0], "block");
        }
        break;
      case 1:
        GpuTile(s, free, /*twice=*/true);
        break;
      case 2:
        Coarsen(s, free.back());
        break;
      case 3:
        Bind(s, free[0], "block");
        for (size_t d = free.size(); d-- > 1;) {
          BindToThreads(s, free[d], 8);
        }
        break;
      case 4:
        BindToThreads(s, free.back(), 8);
        break;
      default:
        Bind(s, free[0], "block");
    }
    HoistChunks(s);
  }

  void PlaceAt(size_t func, Site site) {
    EmitAt(func, "compute_at", site);
    Strings axes = stage(site.stage).outer_axes;
    for (size_t d = 0; d <= site.depth; ++d) {
      if (IsBound(loops(site.stage)[d])) {
        axes.push_back(loops(site.stage)[d].axis);
      }
    }
    for (ModelStage& each : model_.stages) {
      if (each.target == stage(func).target) {
        each.outer_axes = axes;
      }
    }
  }

  // Mostly the innermost block loop, or a loop inside that.
  Site SiteInBlock(size_t s) {
    size_t least = 0;
    for (size_t d = 0; d < loops(s).size(); ++d) {
      least = loops(s)[d].axis.starts_with("block") ? d : least;
    }
    switch (random_.Weighted({50, 45, 5})) {
      case 0:
        return {s, least};
      case 1:
        return {s, least + random_.Below(loops(s).size() - least)};
      default:
        return {s, random_.Below(loops(s).size())};
    }
  }

  // Shares the work of a func, updates included, among a block's threads.
  void ShareOut(size_t func) {
    if (random_.Percent(15)) {
      Emit(func, "copy_with",
           {random_.Pick(
               {R"("copy.b64")", R"("copy.b128")", R"("cp_async.b128")"})});
      return;
    }
    if (random_.Percent(33)) {
      Emit(func, "cooperate", {});
      return;
    }
    for (size_t s = 0; s < model_.stages.size(); ++s) {
      if (stage(s).target != stage(func).target) {
        continue;
      }
      const Loops free = FreeLoops(stage(s), false);
      for (size_t d = free.size(); d-- > 0;) {
        if (random_.Percent(s == func ? 75 : 50)) {
          BindToThreads(s, free[d], 60);
        }
      }
    }
  }

  // A func that `s` needs, directly or through inlined ones; or a new copy.
  size_t Producer(size_t s) {
    size_t reader = s;
    std::string read = AnyRead(s);
    while (IsFunc(read) && !stage(Definition(read)).is_stored &&
           !stage(Definition(read)).reads.empty() && random_.Percent(25)) {
      reader = Definition(read);
      read = AnyRead(reader);
    }
    if (IsFunc(read) && !stage(Definition(read)).is_scheduled &&
        random_.Percent(75)) {
      return Definition(read);
    }
    stage(reader).reads.erase(read);
    return AddFunc(Text({read, ".in(", stage(reader).name, ")"}),
                   Strings(model_.buffer(read).dimensions), {read}, reader);
  }

  // Computes a producer inside the blocks or the threads of `s`.
  void Feed(size_t s) {
    const size_t func = Producer(s);
    const Site site = SiteInBlock(s);
    PlaceAt(func, site);
    if (site.depth > 0 && random_.Percent(15)) {
      EmitAt(func, "store_at", {s, random_.Below(site.depth)});
    }
    if (random_.Percent(60)) {
      Emit(func, "store_in",
           {random_.Pick({"shared", "shared", "shared", "shared", "shared",
                          "register", "register", "stack", "heap"})});
    }
    if (random_.Percent(82)) {
      ShareOut(func);
    }
    if (const ModelLoop loop = loops(s)[site.depth];
        !IsBound(loop) && random_.Percent(60)) {
      Emit(s, "pipeline", {loop.name, random_.Pick({2, 2, 3, 5})});
    }
  }

  // Results that stay in each thread's registers across the block's loops.
  void Accumulate(size_t s) {
    const size_t func = TakeOver(s, "cache_write()", {}, -1);
    const Loops free = FreeLoops(stage(s), false);
    const Loops own = FreeLoops(stage(func), false);
    if (own.size() != free.size()) {
      directives_.clear();
      return;
    }
    const bool twice = free.size() > 1 && random_.Percent(70);
    const ModelLoop block = GpuTile(s, free, twice);
    PlaceAt(func, {s, static_cast<size_t>(std::ranges::find(loops(s), block.id,
                                                            &ModelLoop::id) -
                                          loops(s).begin())});
    Emit(func, "store_in", {"register"});
    Bind(func, own.back(), "thread");
    if (twice) {
      Bind(func, own[own.size() - 2], "thread");
    }
    HoistChunks(func);
  }

  // An update needs `atomic`. A reduction expression needs it only for blocks.
  void ReduceAcrossThreads(size_t s) {
    const ModelLoop loop = random_.Pick(FreeLoops(stage(s), true));
    const bool is_atomic = random_.Percent(55);
    if (is_atomic) {
      Emit(s, "atomic", {});
    }
    if (is_atomic && stage(s).outer_axes.empty() && random_.Percent(45)) {
      const auto [outer, inner] = Split(s, loop, Width(), "");
      Bind(s, outer, "block");
      Bind(s, inner, "thread");
      return;
    }
    const Loops free = FreeLoops(stage(s), false);
    if (!IsOnGrid(stage(s)) && !free.empty() && random_.Percent(70)) {
      Bind(s, free[0], "block");
    }
    BindToThreads(s, loop, 8);
  }

  // A partial result for each thread, which meet in shared memory.
  void ReduceInParts(size_t s) {
    const Loops free = FreeLoops(stage(s), false);
    const ModelLoop whole = random_.Pick(FreeLoops(stage(s), true));
    const ModelLoop loop = Split(s, whole, Width(), "").second;
    const std::string part = NewName();
    const size_t func = TakeOver(
        s, Text({"rfactor(", loop.name, ", ", part, ")"}), {part}, loop.id);
    if (!IsOnGrid(stage(s)) && !free.empty()) {
      Bind(s, free[0], "block");
    }
    if (!free.empty() || IsOnGrid(stage(s))) {
      PlaceAt(func, SiteInBlock(s));
    }
    Bind(func, FreeLoops(stage(func), false).back(), "thread");
  }

  void Ordinary(size_t /*suggested*/) {
    directives_ = ProposeStep(model_, random_);
  }
};

}  // namespace

std::vector<std::string> ProposeGridStep(StageModel& model, Random& random) {
  return model.stages.empty() ? std::vector<std::string>()
                              : GridStep(model, random).Propose();
}

}  // namespace heddle::test
