#include "heddle/backends/cuda/sim/warp.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <span>
#include <utility>

#include "heddle/backends/cuda/sim/block.h"

namespace heddle::cuda::sim {
namespace {

template <typename To, typename From>
Lanes<To> Convert(const Lanes<From>& from) {
  Lanes<To> to;
  std::copy(from.begin(), from.end(), to.begin());
  return to;
}

bool IsReady(const Warp::Path& path) {
  return path.state == Warp::Path::kReady;
}

}  // namespace

Lanes<uint64_t> Warp::Read(Operand operand) const {
  switch (operand.bytes) {
    case 1:
      return Convert<uint64_t>(Get<uint8_t>(operand));
    case 2:
      return Convert<uint64_t>(Get<uint16_t>(operand));
    case 4:
      return Convert<uint64_t>(Get<uint32_t>(operand));
    default:
      return Get<uint64_t>(operand);
  }
}

void Warp::Write(Operand operand, const Lanes<uint64_t>& values) {
  switch (operand.bytes) {
    case 1:
      return Set(operand, Convert<uint8_t>(values));
    case 2:
      return Set(operand, Convert<uint16_t>(values));
    case 4:
      return Set(operand, Convert<uint32_t>(values));
    default:
      return Set(operand, values);
  }
}

void Warp::Deliver(Operand operand, uint32_t lanes, uint64_t value) {
  const uint32_t active = std::exchange(active_, lanes);
  if (operand.bytes == 0) {
    SetMask(operand, value != 0 ? kAllLanes : 0);
  } else {
    Lanes<uint64_t> values;
    values.fill(value);
    Write(operand, values);
  }
  active_ = active;
}

void Warp::Reset() {
  live_ = active_ = present_;
  paths_ = {{program_.entry, present_}};
  iterations_ = 0;
  in_flight_.Reset();
}

void Warp::Attach(std::vector<std::byte> storage) {
  storage_ = std::move(storage);
  banks_ = {storage_.data(), program_.constants.data()};
}

std::vector<std::byte> Warp::Detach() { return std::exchange(storage_, {}); }

bool Warp::TakeTurn() {
  WakeAll(Path::kPolling, kAllLanes);
  bool has_run = false;
  for (is_turn_over_ = false; !is_turn_over_; has_run = true) {
    const auto first = std::find_if(paths_.begin(), paths_.end(), IsReady);
    if (first == paths_.end()) {
      break;
    }
    path_ = *first;
    const auto rest = paths_.erase(first);
    const auto second = std::find_if(rest, paths_.end(), IsReady);
    limit_ = second == paths_.end() ? std::numeric_limits<uint32_t>::max()
                                    : second->next;
    RunPath();
    Insert(std::exchange(path_, {}));
  }
  return has_run;
}

void Warp::RunPath() {
  const Instruction* code = program_.code.data();
  Counters* counters = block_.counters().data();
  const uint32_t lanes = path_.lanes;
  const int threads = std::popcount(lanes);
  do {
    const uint32_t at = at_ = path_.next++;
    const Instruction& instruction = code[at];
    ++counters[at].instructions;
    counters[at].thread_instructions += threads;
    active_ = lanes & Mask(instruction.guard);
    if (active_ == 0) {
      continue;
    }
    if (in_flight_.any()) [[unlikely]] {
      const std::span mentions =
          std::span(program_.mentions)
              .subspan(instruction.first_mention, instruction.mention_count);
      if (const char* fault = in_flight_.Check(instruction.role, mentions)) {
        return Fail(First(active_), fault);
      }
    }
    instruction.action->Run(*this);
  } while (path_.next < limit_);
}

void Warp::Insert(Path path) {
  if (path.lanes == 0) {
    return;
  }
  auto place = paths_.begin();
  for (; place != paths_.end() && place->next <= path.next; ++place) {
    if (place->next == path.next && place->state != Path::kWaiting &&
        path.state != Path::kWaiting) {
      place->lanes |= path.lanes;
      place->state = Path::kReady;
      return;
    }
  }
  paths_.insert(place, path);
}

void Warp::Leave(uint32_t lanes, uint32_t next, Path::State state) {
  path_.lanes &= ~lanes;
  Insert({next, lanes, state, at_});
  limit_ = 0;
}

void Warp::WakeAll(Path::State state, uint32_t lanes) {
  for (size_t i = 0; i < paths_.size();) {
    Path& path = paths_[i];
    const Path woken = {path.next, path.lanes & lanes};
    if (path.state != state || woken.lanes == 0) {
      ++i;
      continue;
    }
    path.lanes &= ~lanes;
    std::erase_if(paths_, [](const Path& other) { return other.lanes == 0; });
    Insert(woken);
    limit_ = 0;
    i = 0;
  }
}

void Warp::Wake(uint32_t lanes) { WakeAll(Path::kWaiting, lanes); }

void Warp::CountIteration() {
  if (++iterations_ > block_.launch().max_iterations) {
    // The jump has no line of its own.
    at_ = program_.code[at_ - 1].line != 0 ? at_ - 1 : path_.next;
    Fail(First(active_), "has gone round loops more often than was allowed");
  }
}

void Warp::Exit() {
  live_ &= ~active_;
  path_.lanes &= ~active_;
  limit_ = 0;
  block_.NoteProgress();
  WakeAll(Path::kConverging, kAllLanes);
  FinishSyncs();
}

bool Warp::Converge(uint32_t members) {
  if ((members & live_ & ~active_) == 0) {
    return true;
  }
  Counters& counters = block_.counters()[at_];
  --counters.instructions;
  counters.thread_instructions -= std::popcount(active_);
  Leave(active_, at_, Path::kConverging);
  return false;
}

bool Warp::Align(uint32_t needed) {
  if ((needed & ~present_) != 0) {
    Fail(First(active_), "needs a whole warp, and the block's last is short");
    return false;
  }
  if ((needed & ~live_) != 0) {
    Fail(First(active_),
         "divergence: all threads of the warp must come here, and some have "
         "exited");
    return false;
  }
  return Converge(needed);
}

void Warp::Sync(const Lanes<uint32_t>& members) {
  const uint32_t first = members[First(active_)];
  if ((first & live_) == active_ &&
      Peers(members, active_, First(active_)) == active_) {
    block_.ordering.SyncWarp(index_, active_);
    return;
  }
  for (const int lane : Each(active_)) {
    sync_members_[lane] = members[lane];
  }
  syncing_ |= active_;
  Wait();
  FinishSyncs();
}

void Warp::FinishSyncs() {
  for (const int lane : Each(syncing_)) {
    const uint32_t group = Peers(sync_members_, syncing_, lane);
    if (group != 0 && group == (sync_members_[lane] & live_)) {
      syncing_ &= ~group;
      block_.ordering.SyncWarp(index_, group);
      Wake(group);
    }
  }
}

void Warp::Poll(bool overtake) {
  Leave(path_.lanes, path_.next, Path::kPolling);
  is_turn_over_ |= !overtake;
}

void Warp::Observe(uint64_t address, uint64_t value) {
  const std::array<uint64_t, 2> observed = {address, value};
  repeats_ = std::exchange(observed_, observed) == observed ? repeats_ + 1 : 0;
  if (repeats_ == 256) {
    repeats_ = 0;
    // It may equally be a long loop, so this never counts as a deadlock.
    block_.NoteProgress();
    Poll(/*overtake=*/true);
  }
}

void Warp::Fail(int lane, std::string_view what, Fault fault) {
  block_.Fail(thread(lane), at_, what, fault);
  limit_ = 0;
  is_turn_over_ = true;
}

}  // namespace heddle::cuda::sim
