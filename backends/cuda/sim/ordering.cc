#include "heddle/backends/cuda/sim/ordering.h"

#include <algorithm>
#include <utility>

namespace heddle::cuda::sim {

void Clock::Learn(int agent, uint32_t time) {
  entries_.resize(std::max<size_t>(entries_.size(), agent + 1));
  entries_[agent].seen = std::max(entries_[agent].seen, time);
}

void Clock::Join(const Clock& other) {
  entries_.resize(std::max(entries_.size(), other.entries_.size()));
  for (size_t i = 0; i < other.entries_.size(); ++i) {
    entries_[i] = {std::max(entries_[i].seen, other.entries_[i].seen),
                   std::max(entries_[i].fenced, other.entries_[i].fenced)};
  }
}

void Clock::Meet(const Clock& other) {
  entries_.resize(std::min(entries_.size(), other.entries_.size()));
  for (size_t i = 0; i < entries_.size(); ++i) {
    entries_[i] = {std::min(entries_[i].seen, other.entries_[i].seen),
                   std::min(entries_[i].fenced, other.entries_[i].fenced)};
  }
}

void Clock::Fence() {
  for (Entry& entry : entries_) {
    entry.fenced = std::max(entry.fenced, entry.seen);
  }
}

void Ordering::StartBlock() {
  block_start_ = floor_ = Tick();
  agents_ = threads_;
  if (std::exchange(has_clocks_, false)) {
    common_ = {};
    for (std::vector<View>& views : views_) {
      views.clear();
    }
  }
}

bool Ordering::PrecedesByClock(Event event, int thread) const {
  for (const View& view : views_[thread / kLanes]) {
    if ((view.lanes & Bit(thread % kLanes)) != 0 && view.clock.Sees(event)) {
      return true;
    }
  }
  return common_.Sees(event);
}

std::vector<Ordering::View>& Ordering::Isolate(int warp, uint32_t lanes) {
  has_clocks_ = true;
  std::vector<View>& views = views_[warp];
  if (views.empty()) {
    views.push_back({kAllLanes});
  }
  for (size_t i = 0; i < views.size(); ++i) {
    const uint32_t outside = views[i].lanes & ~lanes;
    if (outside != 0 && outside != views[i].lanes) {
      views[i].lanes &= lanes;
      views.push_back({outside, views[i].clock});
    }
  }
  return views;
}

void Ordering::AddShared(Clock& clock) const {
  clock.Join(common_);
  clock.Learn(threads_ - 1, floor_);
  for (int thread = 0; thread < threads_; ++thread) {
    uint32_t& seen = clock.entries_[thread].seen;
    seen = std::max(seen, floor_);
  }
}

void Ordering::AddOwn(int warp, uint32_t lanes, Clock& clock) {
  const uint32_t time = Tick();
  for (const int lane : Each(lanes)) {
    clock.Learn(warp * kLanes + lane, time);
  }
}

Clock Ordering::Knowledge(int warp, uint32_t lanes) {
  Clock clock;
  bool is_first = true;
  for (const View& view : views_[warp]) {
    if ((view.lanes & lanes) == 0) {
      continue;
    }
    if (std::exchange(is_first, false)) {
      clock = view.clock;
    } else {
      clock.Meet(view.clock);
    }
  }
  AddShared(clock);
  if (std::has_single_bit(lanes)) {
    AddOwn(warp, lanes, clock);
  }
  return clock;
}

void Ordering::Release(int warp, uint32_t lanes, Clock& clock) {
  for (const View& view : views_[warp]) {
    if ((view.lanes & lanes) != 0) {
      clock.Join(view.clock);
    }
  }
  AddOwn(warp, lanes, clock);
}

void Ordering::Acquire(int warp, uint32_t lanes, const Clock& clock) {
  for (View& view : Isolate(warp, lanes)) {
    if ((view.lanes & lanes) != 0) {
      view.clock.Join(clock);
    }
  }
}

void Ordering::Learn(int warp, uint32_t lanes, int agent, uint32_t time) {
  for (View& view : Isolate(warp, lanes)) {
    if ((view.lanes & lanes) != 0) {
      view.clock.Learn(agent, time);
    }
  }
}

void Ordering::SyncWarp(int warp, uint32_t lanes) {
  std::vector<View>& views = Isolate(warp, lanes);
  View* merged = nullptr;
  for (View& view : views) {
    if ((view.lanes & lanes) == 0) {
      continue;
    }
    if (merged == nullptr) {
      merged = &view;
      AddOwn(warp, lanes, view.clock);
    } else {
      merged->clock.Join(view.clock);
      merged->lanes |= std::exchange(view.lanes, 0);
    }
  }
  std::erase_if(views, [](const View& view) { return view.lanes == 0; });
}

void Ordering::SyncBlock() {
  floor_ = Tick();
  for (std::vector<View>& views : views_) {
    for (const View& view : views) {
      common_.Join(view.clock);
    }
    views.clear();
  }
}

void Ordering::FenceProxy(int warp, uint32_t lanes) {
  for (View& view : Isolate(warp, lanes)) {
    if ((view.lanes & lanes) != 0) {
      AddShared(view.clock);
      view.clock.Fence();
      // A lane fences its own accesses, which its neighbours have yet to see.
      const uint32_t time = Tick();
      for (const int lane : Each(view.lanes)) {
        view.clock.entries_[warp * kLanes + lane].fenced = time;
      }
    }
  }
}

bool Ordering::IsSeen(Event event) const {
  for (const std::vector<View>& views : views_) {
    for (const View& view : views) {
      if (view.clock.Sees(event)) {
        return true;
      }
    }
  }
  return common_.Sees(event);
}

}  // namespace heddle::cuda::sim
