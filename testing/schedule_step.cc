#include "heddle/testing/schedule_step.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "heddle/testing/random_layout.h"
#include "heddle/testing/step_writer.h"

namespace heddle::test {
namespace {

class Step : public StepWriter {
 public:
  using StepWriter::StepWriter;

  Strings Propose() && {
    using Is = bool (*)(const ModelStage&);
    constexpr Is kAny = [](const ModelStage&) { return true; };
    constexpr Is kLoop = [](const ModelStage& s) { return !s.loops.empty(); };
    constexpr Is kNest = [](const ModelStage& s) { return s.loops.size() > 1; };
    constexpr Is kFunc = [](const ModelStage& s) { return s.defines; };
    constexpr Is kFresh = [](const ModelStage& s) { return !s.is_scheduled; };
    constexpr Is kReduces = [](const ModelStage& s) {
      return std::ranges::any_of(s.loops, &ModelLoop::reduces);
    };
    constexpr Kind<Step> kKinds[] = {
        {22, kLoop, &Step::SplitAny},     {7, kNest, &Step::Tile},
        {7, kNest, &Step::Fuse},          {16, kNest, &Step::Reorder},
        {4, kNest, &Step::Skew},          {3, kLoop, &Step::Shift},
        {4, kLoop, &Step::SplitAt},       {18, kLoop, &Step::Vectorize},
        {7, kLoop, &Step::Unroll},        {10, kLoop, &Step::Parallel},
        {4, kLoop, &Step::Bind},          {3, kLoop, &Step::GpuTile},
        {5, kFunc, &Step::Cooperate},     {12, kLoop, &Step::ComputeWith},
        {16, kLoop, &Step::Fission},      {6, kReduces, &Step::Atomic},
        {2, kLoop, &Step::Prefetch},      {3, kFunc, &Step::Pipeline},
        {3, kFunc, &Step::Inline},        {26, kFunc, &Step::Place},
        {20, kFunc, &Step::Slide},        {4, kFunc, &Step::StoreIn},
        {12, kFunc, &Step::ShapeStorage}, {8, kAny, &Step::In},
        {12, kAny, &Step::CloneIn},       {5, kFresh, &Step::CacheWrite},
        {12, kReduces, &Step::Rfactor},   {16, kFunc, &Step::Layout},
        {6, kFunc, &Step::Swizzle}};
    return ProposeOneOf(kKinds);
  }

 private:
  ModelLoop AnyLoop(size_t s) { return random_.Pick(loops(s)); }

  const char* Tail() {
    return random_.Pick(
        {"", "", "", "", "tail=guard", "tail=shift", "tail=round"});
  }

  void SplitAny(size_t s) {
    const ModelLoop loop = AnyLoop(s);
    const int factor = Factor();
    Split(s, loop, factor, Tail());
  }

  // Two loops, the outer first, that are neighbours for the most part.
  std::pair<ModelLoop, ModelLoop> Pair(size_t s) {
    const size_t outer = random_.Below(loops(s).size() - 1);
    const size_t inner = random_.Percent(85) ? outer + 1 : loops(s).size() - 1;
    return {loops(s)[outer], loops(s)[inner]};
  }

  void TileAs(size_t s, const char* directive, const char* tail) {
    const auto [y, x] = Pair(s);
    const auto [yo, yi] = Halve(y);
    const auto [xo, xi] = Halve(x);
    model_.Reorder({yo, xo, yi, xi});
    Emit(s, directive,
         {y.name, x.name, yo.name, xo.name, yi.name, xi.name, Factor(),
          Factor(), tail});
  }

  void Tile(size_t s) { TileAs(s, "tile", Tail()); }

  void GpuTile(size_t s) {
    if (loops(s).size() > 1 && random_.Percent(50)) {
      TileAs(s, "gpu_tile", "");
      return;
    }
    const ModelLoop loop = AnyLoop(s);
    const auto [outer, inner] = Halve(loop);
    Emit(s, "gpu_tile", {loop.name, outer.name, inner.name, Factor()});
  }

  void Fuse(size_t s) {
    const auto [outer, inner] = Pair(s);
    ModelLoop fused = model_.NewLoop(NewName());
    fused.reduces = outer.reduces && inner.reduces;
    fused.is_short = outer.is_short && inner.is_short;
    model_.ReplaceLoop(outer.id, {fused});
    model_.ReplaceLoop(inner.id, {});
    Emit(s, "fuse", {outer.name, inner.name, fused.name});
  }

  template <typename T>
  void Shuffle(std::vector<T>& items) {
    for (size_t i = items.size(); i > 1; --i) {
      std::swap(items[i - 1], items[random_.Below(i)]);
    }
  }

  void Reorder(size_t s) {
    std::vector<ModelLoop> order = loops(s);
    Shuffle(order);
    order.resize(2 + random_.Below(order.size() - 1));
    if (random_.Percent(40)) {
      const auto [outer, inner] = Pair(s);
      order = {inner, outer};
    }
    EmitReorder(s, order);
  }

  void Skew(size_t s) {
    const auto [outer, inner] = Pair(s);
    Emit(s, "skew", {outer.name, inner.name, random_.Pick({1, 1, 2, 3, -1})});
    if (random_.Percent(60)) {
      EmitReorder(s, {inner, outer});
    }
  }

  void Shift(size_t s) {
    Emit(s, "shift", {AnyLoop(s).name, random_.Pick({1, 2, 5, -1, -3})});
  }

  void SplitAt(size_t s) {
    std::string place = Text({random_.Between(-1, 5)});
    if (!model_.sizes.empty() && random_.Percent(50)) {
      place = Text({random_.Pick(model_.sizes),
                    random_.Pick({" - 1", " / 2", " / 4 * 4", ""})});
    }
    Emit(s, "split_at", {AnyLoop(s).name, place});
  }

  void Vectorize(size_t s) {
    const ModelLoop loop = random_.Percent(60) ? loops(s).back() : AnyLoop(s);
    const bool whole = random_.Percent(loop.is_short ? 75 : 8);
    Emit(s, "vectorize",
         {loop.name,
          whole ? "" : random_.Pick({"2", "3", "4", "4", "8", "16"})});
  }

  void Unroll(size_t s) {
    const ModelLoop loop = AnyLoop(s);
    const bool whole = random_.Percent(loop.is_short ? 60 : 8);
    Emit(s, "unroll", {loop.name, whole ? "" : random_.Pick({"2", "2", "3"})});
  }

  void Parallel(size_t s) {
    const ModelLoop loop = random_.Percent(50) ? loops(s).front() : AnyLoop(s);
    Emit(s, "parallel", {loop.name, random_.Pick({"", "", "", "2", "5"})});
  }

  void Bind(size_t s) {
    Emit(
        s, "bind",
        {AnyLoop(s).name, random_.Pick({"block.x", "block.y", "g.0", "thread.x",
                                        "thread.x", "thread.y", "l.0"})});
  }

  void Atomic(size_t s) {
    Emit(s, "atomic", {});
    Emit(s, random_.Percent(70) ? "parallel" : "vectorize",
         {ReductionLoop(s).name, random_.Pick({2, 4})});
  }

  // With a stage nearby, at a depth where both have loops.
  void ComputeWith(size_t s) {
    if (s == 0) {
      return;
    }
    const size_t other = random_.Percent(75) ? s - 1 : random_.Below(s);
    if (loops(other).empty() || loops(other)[0].id == loops(s)[0].id) {
      return;
    }
    if (random_.Percent(30)) {
      const int factor = Factor();
      for (size_t each : {other, s}) {
        Split(each, ModelLoop(loops(each)[0]), factor, "");
      }
    }
    if (!stage(other).is_stored) {
      Emit(other, "compute_root", {});
    }
    if (random_.Percent(20)) {
      Emit(s, "shift", {loops(s)[0].name, random_.Between(1, 2)});
    }
    const size_t depth =
        random_.Below(std::min(loops(s).size(), loops(other).size()));
    Emit(s, "compute_with", {stage(other).name, loops(other)[depth].name});
    for (size_t d = 0; d <= depth; ++d) {
      loops(s)[d].id = loops(other)[d].id;
    }
  }

  bool IsShared(const ModelLoop& loop) const {
    return std::ranges::count_if(model_.stages, [&](const ModelStage& each) {
             return std::ranges::count(each.loops, loop.id, &ModelLoop::id) > 0;
           }) > 1;
  }

  // Few loops are shared, so it takes any stage that has one.
  void Fission(size_t /*suggested*/) {
    std::vector<Site> shared;
    for (size_t s = 0; s < model_.stages.size(); ++s) {
      for (size_t depth = 0; depth < loops(s).size(); ++depth) {
        if (IsShared(loops(s)[depth])) {
          shared.push_back({s, depth});
        }
      }
    }
    if (shared.empty()) {
      return;
    }
    const auto [s, depth] = random_.Pick(shared);
    Emit(s, "fission", {loops(s)[depth].name});
    for (size_t d = depth; d < loops(s).size(); ++d) {
      loops(s)[d].id = model_.loop_count++;
    }
  }

  void Prefetch(size_t s) {
    if (const std::string read = AnyRead(s); !read.empty()) {
      Emit(s, "prefetch", {read, AnyLoop(s).name, random_.Between(1, 8)});
    }
  }

  // A loop of a stage that uses the func, directly or through others.
  std::optional<Site> SiteFor(size_t s) {
    size_t user = s;
    for (size_t steps = 0; steps < model_.stages.size(); ++steps) {
      const std::vector<size_t> readers = model_.ReadersOf(stage(user).target);
      if (readers.empty()) {
        break;
      }
      user = random_.Pick(readers);
      if (!model_.buffer(stage(user).target).is_func ||
          (stage(user).is_stored && random_.Percent(65))) {
        break;
      }
    }
    if (user == s || loops(user).empty()) {
      return std::nullopt;
    }
    if (random_.Percent(20)) {
      SplitAny(user);
    }
    return Site{user, random_.Below(loops(user).size())};
  }

  void Place(size_t s) {
    const std::optional<Site> site =
        random_.Percent(78) ? SiteFor(s) : std::nullopt;
    if (site) {
      EmitAt(s, "compute_at", *site);
    } else {
      Emit(s, "compute_root", {});
    }
  }

  void Inline(size_t s) {
    Emit(s, "inline", {});
    stage(s).is_stored = false;
  }

  void Slide(size_t s) {
    const std::optional<Site> site = SiteFor(s);
    if (!site) {
      return;
    }
    EmitAt(s, "compute_at", *site);
    if (random_.Percent(50)) {
      Emit(s, "store_root", {});
    } else {
      EmitAt(s, "store_at",
             {site->stage, random_.Below(std::max<size_t>(site->depth, 1))});
    }
    const Strings& dimensions = model_.buffer(stage(s).target).dimensions;
    if (!dimensions.empty() && random_.Percent(45)) {
      Emit(s, "fold_storage",
           {random_.Percent(60) ? dimensions[0] : random_.Pick(dimensions),
            random_.Pick({1, 2, 3, 3, 4, 5, 6, 8, 16})});
    }
  }

  void StoreIn(size_t s) {
    if (random_.Percent(70)) {
      Place(s);
    }
    Emit(s, "store_in",
         {random_.Pick({"stack", "heap", "register", "shared"})});
  }

  void ShapeStorage(size_t s) {
    Strings dimensions = model_.buffer(stage(s).target).dimensions;
    if (dimensions.empty()) {
      return;
    }
    Shuffle(dimensions);
    const std::string& one = dimensions[0];
    switch (random_.Weighted({dimensions.size() > 1 ? 3 : 0, 2, 2, 2})) {
      case 0:
        Emit(s, "reorder_storage", {absl::StrJoin(dimensions, ", ")});
        break;
      case 1:
        Emit(s, "split_storage", {one, one + "so", one + "si", Factor()});
        if (dimensions.size() > 1 && random_.Percent(60)) {
          Emit(s, "reorder_storage", {one + "so", dimensions[1], one + "si"});
        }
        break;
      case 2:
        Emit(s, "align_storage", {one, Factor()});
        break;
      default:
        Emit(s, "pad_storage", {one, Factor()});
    }
  }

  // A layout needs a part with a constant bound, so most go far inside.
  void Layout(size_t s) {
    if (random_.Percent(30)) {
      Slide(s);
    } else if (const std::optional<Site> site = SiteFor(s)) {
      const size_t innermost = loops(site->stage).size() - 1;
      if (random_.Percent(50)) {
        SplitAny(site->stage);
      }
      EmitAt(s, "compute_at", {site->stage, innermost});
    }
    const size_t rank = model_.buffer(stage(s).target).dimensions.size();
    Emit(s, "layout", {Text({"\"", RandomLayout(rank, random_), "\""})});
    while (random_.Percent(35)) {
      random_.Percent(70) ? ShapeStorage(s) : Swizzle(s);
    }
  }

  void Swizzle(size_t s) {
    const auto bits = random_.Between(1, 2);
    Emit(s, "swizzle",
         {bits, random_.Between(0, 3),
          (bits + random_.Between(0, 2)) * random_.Pick({1, 1, -1})});
  }

  void Cooperate(size_t s) {
    if (const std::optional<Site> site = SiteFor(s)) {
      const ModelLoop loop = loops(site->stage)[site->depth];
      const auto [outer, inner] = Halve(loop);
      Emit(site->stage, "gpu_tile",
           {loop.name, outer.name, inner.name, Factor()});
      EmitAt(s, "compute_at", *site);
      Emit(s, "cooperate", {});
    }
  }

  void Pipeline(size_t s) {
    if (const std::optional<Site> site = SiteFor(s)) {
      EmitAt(s, "compute_at", *site);
      Emit(site->stage, "pipeline",
           {loops(site->stage)[site->depth].name, random_.Between(2, 3)});
    }
  }

  void MaybePlace(size_t s) {
    if (random_.Percent(75)) {
      Place(s);
    }
  }

  void In(size_t s) {
    const std::string read = AnyRead(s);
    if (read.empty()) {
      return;
    }
    const bool for_all = random_.Percent(25);
    const std::vector<size_t> readers =
        for_all ? model_.ReadersOf(read) : std::vector<size_t>{s};
    const size_t copy =
        AddFunc(Text({read, ".in(", for_all ? "" : stage(s).name, ")"}),
                Strings(model_.buffer(read).dimensions), {read}, s);
    for (size_t reader : readers) {
      stage(reader).reads.erase(read);
      stage(reader).reads.insert(stage(copy).name);
    }
    MaybePlace(copy);
  }

  void CloneIn(size_t s) {
    // Sometimes for a consumer that reaches it through another func.
    const std::string near = AnyRead(s);
    if (!IsFunc(near)) {
      return;
    }
    const std::string far = AnyRead(Definition(near));
    const std::string func = IsFunc(far) && random_.Percent(40) ? far : near;
    const std::set<std::string> reads = stage(Definition(func)).reads;
    stage(s).reads.erase(func);
    MaybePlace(AddFunc(Text({func, ".clone_in(", stage(s).name, ")"}),
                       Strings(model_.buffer(func).dimensions), reads, s));
  }

  void CacheWrite(size_t s) {
    MaybePlace(TakeOver(s, "cache_write()", {}, -1));
  }

  void Rfactor(size_t s) {
    if (random_.Percent(60)) {
      const ModelLoop whole = ReductionLoop(s);
      Split(s, whole, Factor(), "");
    }
    const ModelLoop loop = ReductionLoop(s);
    const std::string part = NewName();
    MaybePlace(TakeOver(s, Text({"rfactor(", loop.name, ", ", part, ")"}),
                        {part}, loop.id));
    if (random_.Percent(50)) {
      Emit(model_.stages.size() - 1, random_.Pick({"parallel", "vectorize"}),
           {part, random_.Pick({2, 4})});
    }
  }
};

}  // namespace

std::vector<std::string> ProposeStep(StageModel& model, Random& random) {
  return model.stages.empty() ? Step::Strings() : Step(model, random).Propose();
}

}  // namespace heddle::test
