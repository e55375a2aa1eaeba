#include "heddle/passes/lower/prefetch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace heddle::lower {
namespace {

// More than this would only push out what was fetched first.
constexpr int64_t kMaxLinesInRow = 512;
constexpr int64_t kMaxRows = 64;

void CollectStages(sched::Loop* loop, std::vector<sched::Stage*>& stages) {
  for (sched::Node* child : loop->children) {
    if (child->is_loop) {
      CollectStages(child->AsLoop(), stages);
    } else {
      stages.push_back(child->AsStage());
    }
  }
}

}  // namespace

Block LowerPrefetch(Regions& regions, sched::Loop* loop,
                    const sched::PrefetchHint& hint) {
  Scopes& scopes = regions.scopes();
  Context& context = scopes.context();
  Scope& scope = scopes.OpenedBy(loop);
  std::vector<sched::Stage*> stages;
  CollectStages(loop, stages);
  const std::optional<Box> box = regions.Needed(
      stages, scope, {.symbols = {&hint.symbol, 1}, .with_target = true});
  if (!box || box->empty() || !std::ranges::all_of(*box, IsUsable)) {
    return {};
  }
  Prefetch prefetch = {.symbol = hint.symbol};
  sched::Node* begins = nullptr;
  if (const sched::Producer* producer =
          scopes.tree().FindProducer(hint.symbol)) {
    const Func& func = producer->source;
    prefetch.element =
        func.values[std::ranges::find(func.symbols, hint.symbol) -
                    func.symbols.begin()]
            .type()
            .scalar();
    begins = regions.Of(*producer).stored->first;
  } else {
    prefetch.element = scopes.tree().FindArray(hint.symbol)->array->element;
    begins = scopes.tree().FindArray(hint.symbol)->declaration;
  }
  if (begins != nullptr && begins->Under(loop) != nullptr) {
    return {};
  }

  const Expr var = scopes.LoopOf(loop).var;
  std::vector<For> loops;
  for (size_t d = 0; d < box->size(); ++d) {
    const bool innermost = d + 1 == box->size();
    const int64_t step =
        innermost ? kCacheLineBytes / Type(prefetch.element).bytes() : 1;
    const int64_t most =
        innermost ? kMaxLinesInRow : (d + 2 == box->size() ? kMaxRows : 4);
    // A constant count, where there is one, keeps the hints out of loops.
    const auto& [min, max] = (*box)[d];
    const Expr lines = (max - min + step) / step;
    const std::optional<int64_t> bound = scopes.UpperBound(lines, scope);
    const Expr line = context.NewVar("line", kIndexType, {0, most - 1});
    loops.push_back(
        {line, context.Index(0),
         bound && *bound <= most ? context.Index(*bound) : Min(lines, most)});
    prefetch.indices.push_back(
        Substitute(scopes.Expand(min, scope), var, var + hint.distance) +
        line * step);
  }
  Block block = {std::move(prefetch)};
  for (auto outer = loops.rbegin(); outer != loops.rend(); ++outer) {
    outer->body = std::move(block);
    block = {std::move(*outer)};
  }
  return block;
}

}  // namespace heddle::lower
