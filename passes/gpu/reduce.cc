#include "heddle/passes/gpu/reduce.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/evaluate_once.h"
#include "heddle/passes/loop/statements.h"
#include "heddle/passes/schedule/reducers.h"

namespace heddle::gpu {
namespace {

// Each level of a tree costs a barrier, so it is wider than binary.
constexpr int64_t kFanIn = 4;
// With more targets in one loop, the rest keep their atomic stores.
constexpr size_t kMaxTrees = 16;

struct Target {
  Expr pointer;
  Expr index;
  Op op;
  Scalar element;

  friend bool operator==(const Target&, const Target&) = default;
};

std::optional<Target> TargetOf(const Stmt& stmt) {
  const auto* store = std::get_if<Store>(&stmt);
  if (store == nullptr || !store->atomic || !store->combine ||
      store->value.type().is_vector()) {
    return std::nullopt;
  }
  return Target{store->symbol, store->indices[0], *store->combine,
                store->value.type().scalar()};
}

// Threads of one warp that differ only along some axes: `width` of them, with
// numbers in the block `stride` apart. Both are powers of two.
struct Team {
  int64_t stride = 1;
  int64_t width = 1;
};

// The largest teams that the threads along `free` make, in the order of their
// ranks. Only at the block's end may one be short.
Team TeamOf(const Nest& nest, Axes free) {
  const Axes others = nest.thread_axes() & ~free;
  const Axes lowest = free & (0U - free);
  const Axes above = others & ~(lowest - 1);
  const int64_t stride = nest.Count(lowest - 1);
  // As far as the free axes follow each other.
  const auto run =
      static_cast<uint64_t>(nest.Count(free & ((above & (0U - above)) - 1)));
  if (nest.limits.warp_size % stride != 0) {
    return {};
  }
  const uint64_t most =
      above == 0 ? std::bit_ceil(run) : uint64_t{1} << std::countr_zero(run);
  return {stride,
          std::min(static_cast<int64_t>(most), nest.limits.warp_size / stride)};
}

class Reducer {
 public:
  explicit Reducer(const Nest& nest) : nest_(nest), context_(*nest.context) {}

  void Visit(Block& block, Axes free) {
    Block out;
    for (Stmt& stmt : block) {
      if (free == 0 || !HoldsThreadLoop(stmt)) {
        out.push_back(std::move(stmt));
        continue;
      }
      Block after;
      if (auto* loop = std::get_if<For>(&stmt)) {
        for (const Target& target : Targets(stmt)) {
          Privatize(target, loop->body, free, out, after);
        }
      }
      ForEachBlock(stmt,
                   [&](Block& inner) { Visit(inner, FreeInside(stmt, free)); });
      out.push_back(std::move(stmt));
      Append(std::move(after), out);
    }
    block = std::move(out);
  }

 private:
  // Adds the targets that several threads combine into.
  static void Gather(const Stmt& stmt, bool is_contended,
                     std::vector<Target>& targets) {
    const std::optional<Target> target = TargetOf(stmt);
    if (target && is_contended && std::ranges::count(targets, *target) == 0) {
      targets.push_back(*target);
    }
    is_contended |= ThreadAxisOf(stmt) && !std::get<For>(stmt).end.Is(1);
    ForEachBlock(stmt, [&](const Block& inner) {
      for (const Stmt& next : inner) {
        Gather(next, is_contended, targets);
      }
    });
  }

  // Those that stay put throughout `loop`, and that nothing in it looks at.
  std::vector<Target> Targets(const Stmt& loop) const {
    std::vector<Target> targets;
    Gather(loop, false, targets);
    if (targets.empty()) {
      return targets;
    }
    const std::vector<Expr> outer = FreeVars(Just(loop));
    auto is_outer = [&](Expr var) {
      return std::ranges::count(outer, var) != 0;
    };
    std::erase_if(targets, [&](const Target& target) {
      bool fits = sched::Commutes(target.op, target.element, nest_.strict) &&
                  is_outer(target.pointer) &&
                  !target.index.Has(Expr::kHasLoad) &&
                  std::ranges::all_of(FreeVars(target.index), is_outer);
      ForEachAccess(Just(loop), [&](const Access& access) {
        fits = fits && (access.pointer != target.pointer ||
                        (access.store != nullptr && access.store->atomic &&
                         access.store->combine == target.op));
      });
      return !fits;
    });
    targets.resize(std::min(targets.size(), kMaxTrees));
    return targets;
  }

  void Privatize(const Target& target, Block& body, Axes free, Block& before,
                 Block& after) {
    const Expr rank = nest_.Rank(free);
    const Allocate parts =
        NewBuffer(target.pointer.name() + ".part", target.element,
                  context_.Index(nest_.Count(free)), Memory::kRegister);
    const Expr part = LoadAt(parts.buffer.symbol, target.element, rank);
    before.emplace_back(parts);
    before.push_back(nest_.OnAll(
        free, {StoreAt(parts.buffer.symbol, rank, IdentityOf(target))}));
    ForEachStmt(body, [&](Stmt& stmt) {
      if (TargetOf(stmt) == target) {
        const Store& old = std::get<Store>(stmt);
        Store step = StoreAt(parts.buffer.symbol, rank,
                             Binary(target.op, part, old.value));
        step.mask = old.mask;
        stmt = std::move(step);
      }
    });
    const Expr total = AddTree(target, part, free, after);
    StoreTotal(target, total, free, after);
  }

  // Leaves each thread's `part` combined with those of the rest of its team.
  Stmt Butterfly(const Target& target, Expr part, Team team) {
    auto bit = [&](int64_t power) {
      return context_.Index(std::countr_zero(static_cast<uint64_t>(power)));
    };
    For loop = {.begin = bit(team.stride),
                .end = bit(team.stride * team.width),
                .atom = std::string(kButterfly)};
    loop.var = context_.NewVar(
        "bit", kIndexType, {loop.begin.int_value(), loop.end.int_value() - 1});
    Store step = StoreAt(LoadSymbol(part), LoadIndices(part)[0], part);
    step.combine = target.op;
    loop.body.emplace_back(std::move(step));
    return loop;
  }

  // Returns the total, as the first thread finds it.
  Expr AddTree(const Target& target, Expr part, Axes free, Block& out) {
    const Expr rank = nest_.Rank(free);
    const Team team = TeamOf(nest_, free);
    int64_t count = (nest_.Count(free) + team.width - 1) / team.width;
    if (team.width > 1) {
      out.push_back(nest_.OnAll(free, {Butterfly(target, part, team)}));
    }
    if (count == 1) {
      return part;
    }
    const Allocate buffer =
        NewBuffer(target.pointer.name() + ".tree", target.element,
                  context_.Index(count), Memory::kStack);
    const Expr tree = buffer.buffer.symbol;
    out.emplace_back(buffer);
    Stmt post = StoreAt(tree, rank, part);
    if (team.width > 1) {
      post = If{Eq(rank % team.width, 0),
                {StoreAt(tree, rank / team.width, part)},
                {}};
    }
    out.push_back(nest_.OnAll(free, {std::move(post)}));
    if (kFanIn < count && count <= team.width) {
      const Team first = {
          team.stride,
          static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)))};
      const Store fetch = StoreAt(LoadSymbol(part), rank,
                                  count == first.width
                                      ? LoadAt(tree, target.element, rank)
                                      : LoadIfBelow(target, tree, rank, count));
      out.push_back(
          nest_.OnAll(free, {If{Lt(rank, first.width),
                                {fetch, Butterfly(target, part, first)},
                                {}}}));
      return part;
    }
    while (count > kFanIn) {
      const int64_t next = (count + kFanIn - 1) / kFanIn;
      const Store step =
          StoreAt(tree, rank, Fold(target, tree, rank, next, count));
      out.push_back(nest_.OnAll(free, {If{Lt(rank, next), {step}, {}}}));
      count = next;
    }
    return Fold(target, tree, context_.Index(0), 1, count);
  }

  void StoreTotal(const Target& target, Expr value, Axes free, Block& out) {
    Block last;
    const Expr total = AppendLet("total", value, last);
    // If no thread had a term, the address may be out of bounds.
    last.emplace_back(If{Ne(total, IdentityOf(target)),
                         {Store{.symbol = target.pointer,
                                .indices = {target.index},
                                .value = total,
                                .mask = context_.Bool(true),
                                .combine = target.op,
                                .atomic = true}},
                         {}});
    out.push_back(nest_.OnFirst(free, std::move(last)));
  }

  // Combines each `step`th of the first `count` elements, from `first`, which
  // is below `step`.
  Expr Fold(const Target& target, Expr tree, Expr first, int64_t step,
            int64_t count) {
    Expr result = LoadAt(tree, target.element, first);
    for (int64_t offset = step; offset < count; offset += step) {
      const Expr index = Offset(first, context_.Index(offset));
      result = Binary(target.op, result,
                      offset + step <= count
                          ? LoadAt(tree, target.element, index)
                          : LoadIfBelow(target, tree, index, count));
    }
    return result;
  }

  Expr LoadIfBelow(const Target& target, Expr tree, Expr index, int64_t count) {
    const Expr exists = Lt(index, count);
    return Select(exists, Load(tree, target.element, {&index, 1}, exists),
                  IdentityOf(target));
  }

  Expr IdentityOf(const Target& target) {
    return sched::Identity(context_, target.op, target.element);
  }

  const Nest& nest_;
  Context& context_;
};

}  // namespace

void ReduceInTrees(Nest& nest) {
  Reducer(nest).Visit(nest.body, nest.thread_axes());
}

}  // namespace heddle::gpu
