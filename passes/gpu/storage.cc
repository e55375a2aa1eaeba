#include "heddle/passes/gpu/storage.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

// A device that runs a block on one CPU thread has it all on that one's stack.
constexpr int64_t kPrivateBytesOfBlock = 1 << 20;
// So few always stay private: they end up in registers.
constexpr int64_t kTinyBytes = 128;
// What AssumeSmallBuffers shares out. More would keep blocks from running
// side by side.
constexpr int64_t kSmallPrivateBytes = 4 << 10;
constexpr int64_t kSmallSharedBytes = 16 << 10;

int64_t PrivateBytes(const Nest& nest) {
  return std::min(nest.limits.private_bytes,
                  kPrivateBytesOfBlock / nest.Count(kAllAxes));
}

// It saturates, far above any limit.
std::optional<int64_t> BytesOf(const Allocate& allocate) {
  const std::optional<int64_t> count = ElementCount(allocate);
  if (!count) {
    return std::nullopt;
  }
  return std::min(*count * Type(allocate.buffer.element).bytes(), kSizeLimit);
}

// A buffer, with the statements from its first use to its last, numbered in
// written order.
struct Life {
  Allocate* allocate;
  std::span<Stmt> scope;
  int first = 0;
  int last = -1;
  int64_t offset = -1;  // In shared memory, if it is there.
  int64_t bytes = 0;
};

// `open` has the buffers for which no loop lies between Allocate and `block`.
void FindLives(Block& block, ExprMap<size_t> open, int& clock,
               std::vector<Life>& lives) {
  auto note_use = [&](Expr pointer, int start) {
    if (const auto found = open.find(pointer); found != open.end()) {
      Life& life = lives[found->second];
      life.first = life.last < 0 ? start : life.first;
      life.last = clock;
    }
  };
  for (size_t i = 0; i < block.size(); ++i) {
    Stmt& stmt = block[i];
    const int start = ++clock;
    if (auto* allocate = std::get_if<Allocate>(&stmt)) {
      open[allocate->buffer.symbol] = lives.size();
      lives.push_back({allocate, std::span(block).subspan(i + 1)});
    }
    const auto* branch = std::get_if<If>(&stmt);
    // Within a phase, threads may be at different statements at once.
    const bool is_entered = branch != nullptr &&
                            !branch->condition.Has(Expr::kHasLoad) &&
                            HoldsA<Barrier>(Just(stmt));
    ForEachBlock(stmt, [&](Block& inner) {
      FindLives(inner, is_entered ? open : ExprMap<size_t>(), clock, lives);
    });
    if (!is_entered && !open.empty()) {
      ForEachAccess(Just(stmt), [&](const Access& access) {
        note_use(access.pointer, start);
      });
    }
  }
}

class Placer {
 public:
  Placer(Nest& nest, Expr slot, Kernel& kernel)
      : nest_(nest), slot_(slot), kernel_(kernel) {
    int clock = 0;
    FindLives(nest.body, {}, clock, lives_);
  }

  const std::vector<Allocate>& global() const { return global_; }
  // Binds where this thread's slices of those start.
  const Block& starts() const { return starts_; }

  absl::Status Run() {
    for (Life& life : lives_) {
      if (IsAsked(life) && !PutInShared(life)) {
        return TooLarge(life);
      }
    }
    int64_t private_bytes = 0;
    for (Life& life : lives_) {
      const int64_t bytes = BytesOf(*life.allocate).value_or(kSizeLimit);
      if (life.allocate->memory == Memory::kShared) {
        if (!IsAsked(life) && !PutInShared(life)) {
          PutInGlobal(life, 0);
        }
      } else if (life.allocate->memory == Memory::kTensor) {
        continue;
      } else if (bytes > kTinyBytes &&
                 private_bytes + bytes > PrivateBytes(nest_)) {
        life.allocate->memory = Memory::kHeap;
        PutInGlobal(life, nest_.thread_axes());
      } else {
        private_bytes += bytes;
      }
    }
    return absl::OkStatus();
  }

 private:
  bool IsAsked(const Life& life) const {
    return life.allocate->memory == Memory::kShared &&
           nest_.must_be_shared.contains(life.allocate->buffer.symbol);
  }

  // The buffers in shared memory that are live with it, lowest first.
  std::vector<const Life*> Neighbours(const Life& life) const {
    std::vector<const Life*> found;
    for (const Life& other : lives_) {
      if (other.offset >= 0 && other.first <= life.last &&
          life.first <= other.last) {
        found.push_back(&other);
      }
    }
    std::ranges::stable_sort(found, {}, &Life::offset);
    return found;
  }

  bool PutInShared(Life& life) {
    life.bytes = BytesOf(*life.allocate).value_or(kSizeLimit);
    const int64_t alignment = nest_.AlignmentFor(life.bytes);
    int64_t offset = 0;
    for (const Life* other : Neighbours(life)) {
      if (offset + life.bytes > other->offset) {
        const int64_t end = other->offset + other->bytes + alignment - 1;
        offset = std::max(offset, end / alignment * alignment);
      }
    }
    if (offset + life.bytes > nest_.limits.shared_bytes) {
      return false;
    }
    life.offset = offset;
    const Buffer& buffer = life.allocate->buffer;
    kernel_.shared.push_back({buffer.symbol, buffer.element, offset,
                              life.bytes / Type(buffer.element).bytes()});
    kernel_.shared_bytes = std::max(kernel_.shared_bytes, offset + life.bytes);
    return true;
  }

  absl::Status TooLarge(const Life& life) const {
    const std::vector<const Life*> others = Neighbours(life);
    Diagnostic diagnostic(
        life.allocate->location,
        absl::StrCat("`", life.allocate->buffer.symbol.name(), "` needs ",
                     life.bytes, " bytes of shared memory, but the device has ",
                     nest_.limits.shared_bytes,
                     others.empty() ? "" : ", and some are taken"));
    for (const Life* other : others) {
      diagnostic.Note(other->allocate->location,
                      absl::StrCat("`", other->allocate->buffer.symbol.name(),
                                   "` takes ", other->bytes, " meanwhile"));
    }
    return diagnostic
        .Help(
            "use smaller tiles; without `store_in(shared)`, what does not fit "
            "goes to global memory")
        .status();
  }

  // With a copy for each thread along `axes`.
  void PutInGlobal(const Life& life, Axes axes) {
    Allocate& global = global_.emplace_back(*life.allocate);
    global.memory = Memory::kHeap;
    if (slot_.Is(0) && axes == 0) {
      return;
    }
    Expr offset =
        axes != 0 ? slot_ * nest_.Count(axes) + nest_.Rank(axes) : slot_;
    for (Expr factor : global.factors) {
      offset = offset * factor;
    }
    // The allocation has succeeded, so it is far from overflowing.
    const Expr start = nest_.context->NewVar(
        global.buffer.symbol.name() + ".start", kIndexType, {0, kSizeLimit});
    starts_.emplace_back(Let{start, offset});
    MapIndices(life.scope, global.buffer.symbol,
               [&](Expr index) { return Offset(index, start); });
    if (axes != 0) {
      global.factors.push_back(nest_.context->Index(nest_.Count(axes)));
    }
  }

  Nest& nest_;
  Expr slot_;
  Kernel& kernel_;
  std::vector<Life> lives_;
  std::vector<Allocate> global_;
  Block starts_;
};

}  // namespace

Expr AssumeSmallBuffers(Nest& nest) {
  Context& context = *nest.context;
  std::vector<Allocate*> open[2];  // Private, and shared.
  ForEachStmt(nest.body, [&](Stmt& stmt) {
    auto* allocate = std::get_if<Allocate>(&stmt);
    if (allocate != nullptr && !BytesOf(*allocate)) {
      open[allocate->memory == Memory::kShared ? 1 : 0].push_back(allocate);
    }
  });
  const int64_t room[2] = {
      std::min(kSmallPrivateBytes, PrivateBytes(nest)),
      std::min(kSmallSharedBytes, nest.limits.shared_bytes / 2)};
  Expr fits = context.Bool(!open[0].empty() || !open[1].empty());
  for (int kind = 0; kind < 2; ++kind) {
    for (Allocate* allocate : open[kind]) {
      const int64_t capacity = room[kind] / std::ssize(open[kind]) /
                               Type(allocate->buffer.element).bytes();
      Expr size = context.Index(1);
      for (Expr factor : allocate->factors) {
        size = Min(size * Min(factor, capacity + 1), capacity + 1);
      }
      fits = And(fits, Le(size, capacity));
      allocate->factors = {context.Index(capacity)};
    }
  }
  return fits;
}

absl::StatusOr<std::vector<Allocate>> PlaceBuffers(Nest& nest, Expr slot,
                                                   Kernel& kernel) {
  Placer placer(nest, slot, kernel);
  HEDDLE_RETURN_IF_ERROR(placer.Run());
  nest.body.insert(nest.body.begin(), placer.starts().begin(),
                   placer.starts().end());
  return placer.global();
}

void RemovePlaced(Block& block) {
  EraseStatements(block, [](const Stmt& stmt) {
    const auto* allocate = std::get_if<Allocate>(&stmt);
    return allocate != nullptr && (allocate->memory == Memory::kShared ||
                                   allocate->memory == Memory::kHeap);
  });
}

}  // namespace heddle::gpu
