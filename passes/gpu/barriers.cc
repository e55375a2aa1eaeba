#include "heddle/passes/gpu/barriers.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/log/absl_check.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/footprint.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

class Pruner {
 public:
  Pruner(const Nest& nest, std::span<const Kernel::SharedBuffer> shared)
      : footprints_(nest.body, nest.strict) {
    for (const auto& [pointer, element, offset, size] : shared) {
      bytes_[pointer] = {offset, offset + size * Type(element).bytes()};
    }
  }

  // `open` is what threads may have done since the barriers that cover it.
  void Visit(Block& block, Footprint& open) {
    Barrier* before = nullptr;
    for (auto at = block.begin(); at != block.end();) {
      // A pipeline's copies are several statements behind one barrier.
      const auto end = std::find_if(at, block.end(), [](const Stmt& stmt) {
        return HoldsA<Barrier>(Just(stmt));
      });
      if (end != at) {
        VisitPhase(Statements(at, end), std::exchange(before, nullptr), open);
        at = end;
        continue;
      }
      Stmt& stmt = *at++;
      if (auto* barrier = std::get_if<Barrier>(&stmt)) {
        before = barrier;
        Pass(*before, open);
      } else if (auto* loop = std::get_if<For>(&stmt)) {
        // A pipeline's first two set its copies apart.
        int marks = loop->stages != 0 ? 2 : 0;
        for (const Stmt& inner : loop->body) {
          const auto* mark = std::get_if<Barrier>(&inner);
          if (mark != nullptr && marks-- > 0) {
            needed_.insert(mark);
          }
        }
        // The second time is for what one iteration leaves to the next.
        for (int time = 0; time < 2; ++time) {
          Footprint after = open;
          Visit(loop->body, after);
          Merge(after, open);
        }
      } else {
        If& branch = std::get<If>(stmt);
        Footprint other = open;
        Visit(branch.then_body, open);
        Visit(branch.else_body, other);
        Merge(other, open);
      }
    }
  }

  void Prune(Block& block) const {
    // Their addresses tell them apart, so decide before anything moves.
    Block kept;
    for (Stmt& stmt : block) {
      ForEachBlock(stmt, [&](Block& inner) { Prune(inner); });
      const auto* barrier = std::get_if<Barrier>(&stmt);
      if (barrier == nullptr || needed_.contains(barrier)) {
        kept.push_back(std::move(stmt));
      }
    }
    block = std::move(kept);
  }

 private:
  void VisitPhase(Statements phase, Barrier* before, Footprint& open) {
    const Footprint own = footprints_.Of(phase);
    for (const auto& [pointer, ways] : own) {
      for (const auto& [earlier, earlier_ways] : open) {
        if (pointer == earlier ? Conflict(ways, earlier_ways)
                               : Overlap(pointer, earlier)) {
          ABSL_CHECK(before != nullptr);
          needed_.insert(before);
          before->is_global |= !bytes_.contains(pointer);
        }
      }
    }
    if (before != nullptr) {
      Pass(*before, open);
    }
    Merge(own, open);
  }

  void Pass(const Barrier& barrier, Footprint& open) const {
    if (needed_.contains(&barrier)) {
      absl::erase_if(open, [&](const auto& entry) {
        return barrier.is_global || bytes_.contains(entry.first);
      });
    }
  }

  bool Overlap(Expr a, Expr b) const {
    const auto first = bytes_.find(a);
    const auto second = bytes_.find(b);
    return first != bytes_.end() && second != bytes_.end() &&
           first->second.first < second->second.second &&
           second->second.first < first->second.second;
  }

  const Footprints footprints_;
  ExprMap<std::pair<int64_t, int64_t>> bytes_;  // Of shared memory.
  absl::flat_hash_set<const Barrier*> needed_;
};

}  // namespace

void PruneBarriers(Nest& nest, std::span<const Kernel::SharedBuffer> shared) {
  if (!HoldsA<Barrier>(nest.body)) {
    return;
  }
  Pruner pruner(nest, shared);
  Footprint open;
  pruner.Visit(nest.body, open);
  pruner.Prune(nest.body);
}

}  // namespace heddle::gpu
