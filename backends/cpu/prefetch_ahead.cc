#include "heddle/backends/cpu/prefetch_ahead.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/backends/cpu/offset_shape.h"
#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/loop/obstacles.h"

namespace heddle::cpu {
namespace {

constexpr int64_t kLine = 64;
// Two pages, so that the next one is mapped and on its way before it is wanted.
constexpr int64_t kBytesAhead = 8192;
// In a loop that is surely shorter, most would be past its end.
constexpr int64_t kLeastIterations = 1024;
// More would take the place of loads, and overrun the queue of misses.
constexpr int64_t kMostLines = 12;
constexpr int64_t kMostChannels = 4;

using Pointers = absl::flat_hash_set<Expr>;

// Accesses that differ only in a constant.
struct Stream {
  Expr pointer;
  Type type;
  Expr first;  // The offset of one of them, in its first lane.
  OffsetShape shape;
  int64_t count = 1;  // Of the constants that follow that one's closely.

  // What an iteration covers. A stride that is not known is taken for that of
  // interleaved channels, if there are such.
  int64_t Bytes() const {
    if (!type.is_vector()) {
      return type.bytes();
    }
    const int64_t stride = shape.steps.empty() ? shape.stride
                           : count > 1         ? count
                                               : 0;
    return stride < 0 || stride > kMostChannels
               ? 0
               : stride * type.lanes() * type.bytes();
  }
};

// What the loop around a block has bound.
struct Around {
  std::vector<Expr> moving;  // Its variable, and what follows from that.
  std::vector<Expr> loaded;  // What follows from data.
};

bool UsesAny(Expr e, std::span<const Expr> vars) {
  return std::ranges::any_of(vars, [&](Expr var) { return Uses(e, var); });
}

class Planner {
 public:
  Planner(const For& loop, const Pointers& far, const Around& around)
      : loop_(loop), far_(far), around_(around) {}

  Block Prefetches() && {
    for (const Stmt& stmt : loop_.body) {
      if (std::holds_alternative<For>(stmt) ||
          std::holds_alternative<If>(stmt) ||
          std::holds_alternative<Prefetch>(stmt)) {
        return {};
      }
      if (const Expr bound = BoundBy(stmt)) {
        inside_.push_back(bound);
      }
      ForEachExpr(stmt, [&](Expr root) {
        Walk(root, [&](Expr e) {
          if (e.op() == Op::kLoad && IsAllTrue(LoadMask(e))) {
            Note(LoadSymbol(e), e.type(), LoadIndices(e)[0]);
          }
          return e.Has(Expr::kHasLoad);
        });
      });
    }
    Block prefetches;
    for (const Stream& stream : streams_) {
      const int64_t bytes = stream.Bytes();
      for (int64_t at = 0; at < bytes; at += kLine) {
        const Expr later =
            Substitute(stream.first, loop_.var,
                       loop_.var + std::max<int64_t>(kBytesAhead / bytes, 1));
        prefetches.push_back(
            Prefetch{stream.pointer,
                     stream.type.scalar(),
                     {at == 0 ? later : later + at / stream.type.bytes()}});
      }
    }
    return std::ssize(prefetches) <= kMostLines ? prefetches : Block();
  }

 private:
  void Note(Expr pointer, Type type, Expr offsets) {
    // Ragged rows end where no processor expects, which stalls even scalars.
    const bool is_ragged = UsesAny(loop_.begin, around_.loaded);
    if (!far_.contains(pointer) || offsets.Has(Expr::kHasLoad) ||
        (type.is_vector() ? offsets.op() != Op::kRamp : !is_ragged) ||
        !Uses(offsets, loop_.var) || UsesAny(offsets, inside_) ||
        std::ssize(streams_) > kMostLines) {
      return;
    }
    if (!around_.moving.empty() && !is_ragged &&
        !UsesAny(offsets, around_.moving)) {
      return;  // The last run of the loop has left it in a cache.
    }
    OffsetShape shape = OffsetShape::Of(offsets);
    for (Stream& stream : streams_) {
      const Int128 distance = Int128{shape.constant} - stream.shape.constant;
      if (stream.pointer == pointer && stream.shape.IsLike(shape) &&
          -type.lanes() < distance && distance < type.lanes()) {
        stream.count += distance == stream.count ? 1 : 0;
        return;
      }
    }
    streams_.push_back({pointer, type,
                        type.is_vector() ? offsets.operand(0) : offsets,
                        std::move(shape)});
  }

  const For& loop_;
  const Pointers& far_;
  const Around& around_;
  std::vector<Expr> inside_;  // What the body binds.
  std::vector<Stream> streams_;
};

// A buffer that is made inside a loop is meant to stay in a cache.
void Visit(Block& block, Around around, Pointers& far) {
  for (Stmt& stmt : block) {
    const auto* allocate = std::get_if<Allocate>(&stmt);
    if (allocate != nullptr && around.moving.empty() &&
        allocate->memory == Memory::kHeap) {
      far.insert(allocate->buffer.symbol);
    }
    const auto* let = std::get_if<Let>(&stmt);
    if (let != nullptr && !around.moving.empty()) {
      if (let->value.Has(Expr::kHasLoad) ||
          UsesAny(let->value, around.loaded)) {
        around.loaded.push_back(let->var);
      }
      if (UsesAny(let->value, around.moving)) {
        around.moving.push_back(let->var);
      }
    }
    auto* loop = std::get_if<For>(&stmt);
    ForEachBlock(stmt, [&](Block& inner) {
      Visit(inner, loop != nullptr ? Around{{loop->var}} : around, far);
    });
    if (loop != nullptr && loop->kind == LoopKind::kSerial &&
        loop->end.range().max - loop->begin.range().min >= kLeastIterations) {
      Block body = Planner(*loop, far, around).Prefetches();
      Append(std::move(loop->body), body);
      loop->body = std::move(body);
    }
  }
}

void Run(Function& function) {
  Pointers far;
  for (const BufferBinding& binding : function.buffer_map) {
    far.insert(binding.buffer.symbol);
  }
  Visit(function.body, {}, far);
}

}  // namespace

Pass PrefetchAhead() {
  return {"prefetch_ahead", Run, "fetches ahead in long loops",
          ObstacleToVectorTuning, /*is_optional=*/true};
}

}  // namespace heddle::cpu
