#include "heddle/backends/cuda/sim/tensor_memory.h"

#include <algorithm>
#include <bit>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/block.h"

namespace heddle::cuda::sim {
namespace {

// Tries with all else at a standstill, before an allocation is taken to wait
// for ever.
constexpr int kMaxStalls = 100;

// A time between the events so far and all later ones.
uint32_t Stamp(const Warp& warp) {
  Ordering& ordering = warp.block().ordering;
  const uint32_t time = ordering.Tick();
  ordering.Tick();
  return time;
}

// The same thread's event at the first of the times after this one, or none.
Event Next(const std::vector<uint32_t>& times, Event event) {
  const auto next = std::ranges::upper_bound(times, event.time);
  event.time = next == times.end() ? 0 : *next;
  return event;
}

}  // namespace

std::optional<uint32_t> TensorMemory::Allocate(Warp& warp, uint32_t columns) {
  const auto refuse = [&](std::string_view why) {
    warp.Fail(0, absl::StrCat("cannot allocate ", columns, " columns", why));
    return std::nullopt;
  };
  if (columns < 32 || columns > kColumns || !std::has_single_bit(columns)) {
    return refuse(": the count must be a power of two from 32 to 512");
  }
  if (!may_allocate_) {
    return refuse(" after tcgen05.relinquish_alloc_permit");
  }
  if (columns > most_columns_) {
    return refuse(absl::StrCat(" after ", most_columns_,
                               ": a block's allocations may not grow"));
  }
  // From the top, so that a kernel that assumes the address 0 fails.
  uint32_t end = kColumns;
  for (auto used = allocations_.rbegin();
       used != allocations_.rend() &&
       end - (used->first + used->second.columns) < columns;
       ++used) {
    end = used->first;
  }
  if (end < columns) {
    stalls_ = warp.block().is_stalled() ? stalls_ + 1 : 0;
    if (stalls_ > kMaxStalls) {
      warp.Fail(0, absl::StrCat("deadlock: waits for ", columns,
                                " columns that the block never frees"));
    } else {
      warp.Jump(kAllLanes, warp.at());
      warp.Poll(/*overtake=*/false);
    }
    return std::nullopt;
  }
  const uint32_t first = end - columns;
  most_columns_ = columns;
  allocations_[first] = {columns, warp.at(), warp.thread(0)};
  columns_.resize(kColumns);
  std::fill_n(&columns_[first], columns, std::array<Cell, kQuarters>());
  return first;
}

void TensorMemory::Free(Warp& warp, uint32_t address, uint32_t columns) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end() || found->second.columns != columns) {
    return warp.Fail(0,
                     absl::StrCat("bad address: frees ", columns,
                                  " columns at 0x", absl::Hex(address),
                                  ", which are no allocation of tensor memory"),
                     Fault::kAddress);
  }
  for (uint32_t column = address; column < address + columns; ++column) {
    for (const Cell& cell : columns_[column]) {
      if (!Permits(warp, Action::kFree, column, cell)) {
        return;
      }
    }
  }
  allocations_.erase(found);
  warp.block().NoteProgress();
}

void TensorMemory::Move(Warp& warp, uint32_t address,
                        std::span<const Operand> registers, bool is_store) {
  const uint32_t quarter = warp.index() % kQuarters;
  if (address >> 16 != quarter * kLanes) {
    return warp.Fail(
        0,
        absl::StrCat("bad address: 32 lanes of tensor memory from lane ",
                     address >> 16, ", but this warp has lanes ",
                     quarter * kLanes, " to ", quarter * kLanes + kLanes - 1),
        Fault::kAddress);
  }
  const Event event = {.time = warp.block().ordering.now(),
                       .agent = static_cast<uint32_t>(warp.thread(0)),
                       .is_write = is_store,
                       .line = static_cast<uint32_t>(warp.line())};
  uint32_t column = address & 0xFFFF;
  // Two allocations need not be neighbours, so an access stays within one.
  const auto next = allocations_.upper_bound(column);
  const auto holder = next == allocations_.begin() ? next : std::prev(next);
  if (holder == next ||
      column + registers.size() > holder->first + holder->second.columns) {
    return warp.Fail(0,
                     absl::StrCat("out of bounds: ", registers.size(),
                                  " columns of tensor memory from column ",
                                  column, " are not within an allocation"),
                     Fault::kAddress);
  }
  for (const Operand operand : registers) {
    Cell& cell = columns_[column][quarter];
    if (!Permits(warp, is_store ? Action::kStore : Action::kLoad, column,
                 cell)) {
      return;
    }
    if (is_store) {
      cell = {warp.Get<uint32_t>(operand), event};
    } else if (cell.store.time == 0) {
      return warp.Fail(
          0, absl::StrCat("uninitialized: reads column ", column,
                          " of tensor memory, which nothing has written"));
    } else {
      warp.Set(operand, cell.words);
      cell.loads[warp.index() / kQuarters] = event;
    }
    ++column;
  }
}

TensorMemory::History& TensorMemory::HistoryOf(const Warp& warp) {
  histories_.resize(warp.block().warps.size());
  return histories_[warp.index()];
}

void TensorMemory::Wait(Warp& warp, bool for_stores) {
  HistoryOf(warp).waits[for_stores].push_back(Stamp(warp));
}

void TensorMemory::FenceBeforeSync(Warp& warp) {
  HistoryOf(warp).fences.push_back(Stamp(warp));
}

void TensorMemory::FenceAfterSync(Warp& warp) {
  HistoryOf(warp).known =
      warp.block().ordering.Knowledge(warp.index(), warp.active());
}

bool TensorMemory::Permits(Warp& warp, Action action, uint32_t column,
                           const Cell& cell) {
  const auto follows = [&](Event earlier) {
    return earlier.time == 0 || Follows(warp, action, column, earlier);
  };
  return follows(cell.store) &&
         (action == Action::kLoad || std::ranges::all_of(cell.loads, follows));
}

bool TensorMemory::Follows(Warp& warp, Action action, uint32_t column,
                           Event earlier) {
  const Block& block = warp.block();
  const auto refuse = [&](std::string_view kind, std::string_view why) {
    constexpr std::string_view kVerbs[] = {"reads", "writes", "frees"};
    warp.Fail(
        0, absl::StrCat(
               kind, ": ", kVerbs[static_cast<int>(action)], " column ", column,
               " of tensor memory, which the warp of ", block.NameOf(earlier),
               earlier.is_write ? " wrote" : " read", " at PTX line ",
               static_cast<uint32_t>(earlier.line), "; ", why));
    return false;
  };
  const History& other = HistoryOf(block.warps[earlier.agent / kLanes]);
  const Event wait = Next(other.waits[earlier.is_write], earlier);
  if (wait.time == 0) {
    return refuse("too early", earlier.is_write
                                   ? "no tcgen05.wait::st comes between"
                                   : "no tcgen05.wait::ld comes between");
  }
  if (earlier.agent == warp.thread(0)) {
    return true;
  }
  if (!block.ordering.Precedes(wait, warp.thread(0))) {
    return refuse("race", "nothing orders that warp's wait before this");
  }
  // Only the asynchronous instructions need the fences.
  const Event fence = Next(other.fences, wait);
  if (action != Action::kFree &&
      (fence.time == 0 || !HistoryOf(warp).known.Sees(fence))) {
    return refuse("missing fence",
                  "tcgen05.fence::before_thread_sync and ::after_thread_sync "
                  "must stand around the barrier");
  }
  return true;
}

}  // namespace heddle::cuda::sim
