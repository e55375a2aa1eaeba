// The recent accesses to each part of a memory, for finding races.
//
// A cell keeps the last plain write, two reads and two atomic accesses. Where
// barriers do the ordering, two suffice: if any read races with a write, then
// one of two unordered reads does.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_SHADOW_H_
#define HEDDLE_BACKENDS_CUDA_SIM_SHADOW_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "heddle/backends/cuda/sim/ordering.h"

namespace heddle::cuda::sim {

enum class Use : uint8_t {
  kRead,
  kReadOnly,  // Through a cache that sees no write of this launch.
  kWrite,
  kPendingWrite,  // Until Settle.
  kAtomicRead,
  kAtomicWrite,
  kAtomicUpdate,
};

constexpr bool Writes(Use use) {
  return use != Use::kRead && use != Use::kReadOnly && use != Use::kAtomicRead;
}

class Shadow {
 public:
  // An access is at most this large, and within an aligned range as large.
  static constexpr size_t kMaxAccess = 32;

  // Why an access is a fault. With no event, it read what was never written.
  struct Conflict {
    bool exists = false;
    Event event;
  };

  Shadow(size_t size, bool must_initialize)
      : pages_(size / kPageBytes + 1), must_initialize_(must_initialize) {}

  // Forgets the events before that time.
  void set_horizon(uint32_t time) { horizon_ = time; }

  // Checks and records an access. `precedes(event)` says if an earlier one is
  // ordered before it.
  template <typename Precedes>
  [[gnu::always_inline]] Conflict Touch(size_t offset, size_t size, Use use,
                                        Event event, Precedes precedes) {
    const auto [first, last] = Cells(offset, size);
    Page& page = pages_[offset / kPageBytes];
    if (use >= Use::kAtomicRead && page.atomics.empty()) {
      page.atomics.resize(page.cells.size());
    }
    Pair* atomics = page.atomics.empty()
                        ? nullptr
                        : &page.atomics[first - page.cells.data()];
    for (Cell* cell = first; cell != last; ++cell) {
      const Conflict conflict =
          Touch(*cell, atomics == nullptr ? nullptr : atomics++, use, event,
                precedes);
      if (conflict.exists) [[unlikely]] {
        // Compilers join narrow loads into a vector of words, and the last of
        // those may end in padding.
        const size_t before = static_cast<size_t>(cell - first) << page.shift;
        if (conflict.event.time != 0 || Writes(use) || size <= kWordBytes ||
            before <= size - kWordBytes) {
          return conflict;
        }
      }
    }
    return {};
  }

  // Makes a pending write that event. It keeps its line.
  void Settle(size_t offset, size_t size, Event event) {
    const auto [first, last] = Cells(offset, size);
    for (Cell* cell = first; cell != last; ++cell) {
      event.line = cell->write.line;
      cell->write = event;
    }
  }

  // Makes memory as it was before any access.
  void Clear(size_t offset, size_t size) {
    const auto [first, last] = Cells(offset, size);
    std::fill(first, last, Cell());
    if (Page& page = pages_[offset / kPageBytes]; !page.atomics.empty()) {
      std::fill_n(&page.atomics[first - page.cells.data()], last - first,
                  Pair());
    }
  }

 private:
  static constexpr size_t kPageBytes = 1024;
  static constexpr size_t kWordBytes = 4;

  using Pair = std::array<Event, 2>;
  struct Cell {
    Event write;
    Pair reads;
  };
  // Its cells are as large as the accesses to it so far allow.
  struct Page {
    int shift = 6;
    std::vector<Cell> cells;
    std::vector<Pair> atomics;  // By cell; empty until there is one.
  };

  std::pair<Cell*, Cell*> Cells(size_t offset, size_t size) {
    Page& page = pages_[offset / kPageBytes];
    const int shift = std::countr_zero(offset | size);
    if (shift < page.shift) [[unlikely]] {
      Refine(page, shift);
    }
    Cell* first = &page.cells[offset % kPageBytes >> page.shift];
    return {first, first + (size >> page.shift)};
  }

  template <typename T>
  static std::vector<T> Repeat(const std::vector<T>& coarse, int shift) {
    std::vector<T> fine(coarse.size() << shift);
    for (size_t i = 0; i < fine.size(); ++i) {
      fine[i] = coarse[i >> shift];
    }
    return fine;
  }

  [[gnu::noinline]] static void Refine(Page& page, int shift) {
    page = {shift, Repeat(page.cells, page.shift - shift),
            Repeat(page.atomics, page.shift - shift)};
    page.cells.resize(kPageBytes >> shift);
  }

  bool IsLive(Event event) const { return event.time >= horizon_; }

  template <typename Precedes>
  [[gnu::always_inline]] Conflict Touch(Cell& cell, Pair* atomics, Use use,
                                        Event event, Precedes precedes) {
    const bool is_atomic = use >= Use::kAtomicRead;
    bool is_initialized = IsLive(cell.write);
    if (is_initialized && (use == Use::kReadOnly || !precedes(cell.write))) {
      return {true, cell.write};
    }
    if (atomics != nullptr) [[unlikely]] {
      for (const Event other : *atomics) {
        if (!IsLive(other)) {
          continue;
        }
        is_initialized |= other.is_write;
        if (!is_atomic && (other.is_write || Writes(use)) &&
            (use == Use::kReadOnly || !precedes(other))) {
          return {true, other};
        }
      }
    }
    if (must_initialize_ && !is_initialized &&
        (!Writes(use) || use == Use::kAtomicUpdate)) {
      return {true};
    }
    if (Writes(use)) {
      for (const Event read : cell.reads) {
        if (IsLive(read) && !precedes(read)) {
          return {true, read};
        }
      }
    }
    if (Writes(use) && !is_atomic) {
      cell = {event};
      if (atomics != nullptr) {
        *atomics = {};
      }
    } else {
      Remember(is_atomic ? *atomics : cell.reads, event, precedes);
    }
    return {};
  }

  template <typename Precedes>
  [[gnu::always_inline]] void Remember(Pair& pair, Event event,
                                       Precedes precedes) const {
    const auto yields = [&](Event old) {
      return !IsLive(old) || (old.is_write <= event.is_write && precedes(old));
    };
    if (yields(pair[0])) {
      pair[0] = event;
    } else if (pair[0].agent / kLanes != event.agent / kLanes
                   ? !IsLive(pair[1]) || pair[1].is_write <= event.is_write
                   : yields(pair[1]) || pair[1].is_write < event.is_write) {
      // Two warps are better witnesses than two lanes of one.
      pair[1] = event;
    }
  }

  std::vector<Page> pages_;
  bool must_initialize_;
  uint32_t horizon_ = 1;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_SHADOW_H_
