#include "heddle/backends/cuda/sim/mbarrier.h"

#include <cstring>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/decoder.h"

namespace heddle::cuda::sim {
namespace {

constexpr int64_t kMaxCount = (1 << 20) - 1;

// What a valid barrier's bytes hold, so that overwriting them shows.
constexpr uint64_t kValid = 0x7265'6972'7261'626D;

std::byte* Reach(Warp& warp, uint32_t lanes, Space space, Use use,
                 const Lanes<uint64_t>& addresses) {
  Lanes<std::byte*> bytes;
  return warp.block().memories.Reach(
             warp, {space, use, 8, lanes, nullptr, /*is_counted=*/false},
             addresses, bytes)
             ? bytes[First(lanes)]
             : nullptr;
}

// Calls `visit(barrier, lanes)` for each barrier that active lanes name.
template <typename F>
void ForEachBarrier(Warp& w, const Address& address, F visit) {
  const Lanes<uint64_t> addresses = AddressesOf(w, address);
  for (uint32_t rest = w.active(); rest != 0;) {
    const uint32_t lanes = Peers(addresses, rest, First(rest));
    Mbarrier* barrier =
        w.block().mbarriers.Find(w, lanes, address.space, addresses);
    if (barrier == nullptr) {
      return;
    }
    visit(*barrier, lanes);
    rest &= ~lanes;
  }
}

void DecodeArrive(Decoder& d, Space space, bool drops) {
  const bool releases = d.TakeAny({"release", "relaxed"}) != 1;
  const bool expects = d.Take("expect_tx");
  d.Needs(expects ? 90 : 80);
  d.Take("noComplete");
  const Operand state = d.Output(kB64);
  const Address address = d.TakeAddress(space);
  const Operand bytes = expects ? d.Input(kB32) : d.Constant(0, kB32);
  const Operand count =
      !expects && d.HasOperand() ? d.Input(kB32) : d.Constant(1, kB32);
  d.Emit([=](Warp& w) {
    const Lanes<uint32_t> counts = w.Get<uint32_t>(count);
    const Lanes<uint32_t> sizes = w.Get<uint32_t>(bytes);
    Lanes<uint64_t> states = {};
    ForEachBarrier(w, address, [&](Mbarrier& barrier, uint32_t lanes) {
      if (releases) {
        w.block().ordering.Release(w.index(), lanes, barrier.gathered);
      }
      for (const int lane : Each(lanes)) {
        states[lane] = barrier.phase;
        barrier.expected -= drops ? counts[lane] : 0;
        barrier.Count(w, lane, -int64_t{counts[lane]}, sizes[lane]);
      }
    });
    w.Set(state, states);
  });
}

void DecodeWait(Decoder& d, Space space, bool may_suspend) {
  d.Needs(may_suspend ? 90 : 80);
  const bool acquires = d.TakeAny({"acquire", "relaxed"}) != 1;
  const bool by_parity = d.Take("parity");
  const Operand result = d.Output(kPred);
  const Address address = d.TakeAddress(space);
  const Operand phase = d.Input(by_parity ? kB32 : kB64);
  if (may_suspend && d.HasOperand()) {
    d.Input(kB32);  // A hint of how long to wait.
  }
  d.Emit([=](Warp& w) {
    const Lanes<uint64_t> phases = w.Read(phase);
    uint32_t done = 0;
    ForEachBarrier(w, address, [&](Mbarrier& barrier, uint32_t lanes) {
      for (const int lane : Each(lanes)) {
        done |= (phases[lane] ^ barrier.phase) % 2 != 0 ? Bit(lane) : 0;
      }
      if (acquires && (done & lanes) != 0) {
        w.block().ordering.Acquire(w.index(), done & lanes, barrier.released);
      }
    });
    w.SetMask(result, done);
    if (done != w.active()) {
      w.Poll(/*overtake=*/w.block().is_stalled());
    }
  });
}

}  // namespace

void Mbarrier::Count(Warp& warp, int lane, int64_t arrivals, int64_t bytes) {
  pending += arrivals;
  pending_bytes += bytes;
  if (pending < 0) {
    return warp.Fail(lane, "arrives at an mbarrier that expects no arrival");
  }
  if (pending_bytes > kMaxCount || pending_bytes < -kMaxCount) {
    return warp.Fail(lane, "overflows an mbarrier's count of bytes");
  }
  warp.block().NoteProgress();
  if (pending == 0 && pending_bytes == 0) {
    ++phase;
    pending = expected;
    released = gathered;
  }
}

void Mbarrier::Publish(Warp& warp) {
  Ordering& ordering = warp.block().ordering;
  last_copy = {.time = ordering.now(),
               .agent = static_cast<uint32_t>(agent),
               .line = static_cast<uint32_t>(warp.line())};
  gathered.Learn(agent, ordering.Tick());
}

Mbarrier* Mbarriers::Find(Warp& warp, uint32_t lanes, Space space,
                          const Lanes<uint64_t>& addresses) {
  const std::byte* bytes =
      Reach(warp, lanes, space, Use::kAtomicRead, addresses);
  if (bytes == nullptr) {
    return nullptr;
  }
  const auto address = static_cast<uint32_t>(addresses[First(lanes)]);
  const auto found = barriers_.find(address);
  if (found == barriers_.end() || std::memcmp(bytes, &kValid, 8) != 0) {
    warp.Fail(First(lanes), absl::StrCat("there is no valid mbarrier at 0x",
                                         absl::Hex(address)));
    return nullptr;
  }
  return &found->second;
}

void Mbarriers::Initialize(Warp& warp, int lane, Space space,
                           const Lanes<uint64_t>& addresses, uint32_t count) {
  if (count == 0 || count > kMaxCount) {
    return warp.Fail(lane, absl::StrCat("an mbarrier cannot count to ", count));
  }
  if (std::byte* bytes =
          Reach(warp, Bit(lane), space, Use::kWrite, addresses)) {
    std::memcpy(bytes, &kValid, 8);
    Mbarrier& barrier = barriers_[static_cast<uint32_t>(addresses[lane])];
    barrier = {.expected = count,
               .pending = count,
               .agent = barrier.agent >= 0 ? barrier.agent
                                           : warp.block().NewAgent(warp)};
  }
}

void Mbarriers::Invalidate(Warp& warp, int lane, Space space,
                           const Lanes<uint64_t>& addresses) {
  if (Find(warp, Bit(lane), space, addresses) == nullptr) {
    return;
  }
  if (std::byte* bytes =
          Reach(warp, Bit(lane), space, Use::kWrite, addresses)) {
    std::memset(bytes, 0, 8);
  }
}

Event Mbarriers::Unfinished(const Ordering& ordering) const {
  for (const auto& [address, barrier] : barriers_) {
    if (barrier.last_copy.time != 0 && !ordering.IsSeen(barrier.last_copy)) {
      return barrier.last_copy;
    }
  }
  return {};
}

bool DecodeMbarrier(Decoder& d) {
  if (d.mnemonic() != "mbarrier") {
    return false;
  }
  d.Needs(80);
  d.Require("b64");
  d.TakeAny({"cta", "cluster"});
  const Space space = d.TakeSpace();
  d.Check(space == Space::kShared || space == Space::kGeneric);
  if (const int form = d.TakeAny({"arrive", "arrive_drop"}); form >= 0) {
    DecodeArrive(d, space, /*drops=*/form == 1);
    return true;
  }
  if (const int form = d.TakeAny({"test_wait", "try_wait"}); form >= 0) {
    DecodeWait(d, space, /*may_suspend=*/form == 1);
    return true;
  }
  enum Form : uint8_t { kInit, kInval, kExpect, kComplete };
  const int form = d.TakeOne({"init", "inval", "expect_tx", "complete_tx"});
  const Address address = d.TakeAddress(space);
  const Operand count = form == kInval ? d.Constant(0, kB32) : d.Input(kB32);
  if (form >= kExpect) {
    d.Needs(90);
    d.Take("relaxed");
    d.Emit([=](Warp& w) {
      ForEachBarrier(w, address, [&](Mbarrier& barrier, uint32_t lanes) {
        for (const int lane : Each(lanes)) {
          const int64_t bytes = w.Get<uint32_t>(count)[lane];
          barrier.Count(w, lane, 0, form == kExpect ? bytes : -bytes);
        }
      });
    });
    return true;
  }
  d.Emit([=](Warp& w) {
    const Lanes<uint64_t> addresses = AddressesOf(w, address);
    Mbarriers& barriers = w.block().mbarriers;
    for (const int lane : Each(w.active())) {
      if (form == kInit) {
        barriers.Initialize(w, lane, space, addresses,
                            w.Get<uint32_t>(count)[lane]);
      } else {
        barriers.Invalidate(w, lane, space, addresses);
      }
    }
  });
  return true;
}

}  // namespace heddle::cuda::sim
