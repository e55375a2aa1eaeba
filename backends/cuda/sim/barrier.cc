#include "heddle/backends/cuda/sim/barrier.h"

#include <bit>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/decoder.h"

namespace heddle::cuda::sim {
namespace {

void DecodeBlockBarrier(Decoder& d) {
  d.Take("cta");
  Barriers::Arrival arrival;
  arrival.is_aligned = d.Take("aligned") || d.mnemonic() == "bar";
  const int form = d.TakeOne({"sync", "arrive", "red"});
  const bool reduces = form == 2;
  arrival.kind = static_cast<Barriers::Kind>(
      form + (reduces ? d.TakeOne({"popc", "and", "or"}) : 0));
  if (reduces) {
    const Type type = d.TakeType();
    d.Check(type.bytes() == (arrival.kind == Barriers::kCount ? 4 : 0));
    arrival.result = d.Output(type);
  }
  const Operand number = d.Input(kB32);
  const bool has_count = arrival.kind == Barriers::kArrive ||
                         (d.HasOperand() && !d.NextIsPredicate());
  const Operand threads = has_count ? d.Input(kB32) : d.Constant(0, kB32);
  const Operand votes = reduces ? d.Input(kPred) : d.Constant(0, kPred);
  d.Emit([=](Warp& w) {
    if (arrival.is_aligned && !w.Align(w.present())) {
      return;
    }
    const int lane = First(w.active());
    Barriers::Arrival own = arrival;
    own.threads = w.Get<uint32_t>(threads)[lane];
    own.votes = w.Mask(votes) & w.active();
    w.block().barriers.Arrive(w, w.Get<uint32_t>(number)[lane], own);
  });
}

// Memory is sequentially consistent here, so only the proxies need a fence.
void DecodeFence(Decoder& d) {
  if (d.Take("proxy")) {
    d.Needs(90);
    d.Require("async");
    d.TakeSpace();
    d.Emit(
        [](Warp& w) { w.block().ordering.FenceProxy(w.index(), w.active()); });
    return;
  }
  if (d.Take("mbarrier_init")) {
    d.Needs(90);
  }
  d.TakeAny({"sc", "acq_rel", "acquire", "release"});
  d.TakeOne({"cta", "cluster", "gpu", "gl", "sys"});
  d.Emit([](Warp&) {});
}

}  // namespace

void Barriers::Reset() {
  for (Barrier& barrier : barriers_) {
    if (!barrier.waiters.empty()) {
      barrier = {};
    }
  }
}

void Barriers::Arrive(Warp& warp, uint32_t number, const Arrival& arrival) {
  Block& block = warp.block();
  const int lane = First(warp.active());
  const size_t warps =
      arrival.threads == 0 ? block.warps.size() : arrival.threads / kLanes;
  if (number >= barriers_.size() || arrival.threads % kLanes != 0 ||
      warps > block.warps.size()) {
    return warp.Fail(lane, absl::StrCat("the block has no barrier ", number,
                                        " for ", arrival.threads, " threads"));
  }
  Barrier& barrier = barriers_[number];
  if (!barrier.waiters.empty()) {
    const Waiter& first = barrier.waiters[0];
    const int line = warp.program().code[first.at].line;
    if (first.arrival.threads != arrival.threads ||
        (first.arrival.kind >= kCount) != (arrival.kind >= kCount)) {
      return warp.Fail(lane, absl::StrCat("uses barrier ", number,
                                          " otherwise than PTX line ", line,
                                          ", where threads have arrived"));
    }
    if (arrival.threads == 0 && arrival.is_aligned && first.at != warp.at()) {
      return warp.Fail(
          lane, absl::StrCat("divergence: other threads of the block wait at "
                             "the barrier at PTX line ",
                             line));
    }
  }
  uint32_t& arrived = barrier.arrived[warp.index()];
  if ((arrived & warp.active()) != 0) {
    return warp.Fail(lane, absl::StrCat("arrives twice at barrier ", number));
  }
  arrived |= warp.active();
  barrier.warps += arrived == warp.present();
  barrier.waiters.push_back({&warp, warp.active(), warp.at(), arrival});
  block.NoteProgress();
  if (arrival.threads != 0) {
    block.ordering.Release(warp.index(), warp.active(), barrier.clock);
  }
  if (arrival.kind != kArrive) {
    warp.Wait();
  }
  if (barrier.warps == warps) {
    Open(barrier);
  }
}

void Barriers::Open(Barrier& barrier) {
  Ordering& ordering = barrier.waiters[0].warp->block().ordering;
  if (barrier.waiters[0].arrival.threads == 0) {
    ordering.SyncBlock();
  }
  int votes = 0;
  bool all = true;
  for (const Waiter& waiter : barrier.waiters) {
    votes += std::popcount(waiter.arrival.votes);
    all &= waiter.arrival.votes == waiter.lanes;
  }
  for (const auto& [warp, lanes, at, arrival] : barrier.waiters) {
    if (arrival.kind == kArrive) {
      continue;
    }
    if (arrival.threads != 0) {
      ordering.Acquire(warp->index(), lanes, barrier.clock);
    }
    if (arrival.kind != kSync) {
      warp->Deliver(arrival.result, lanes, arrival.kind == kAll ? all : votes);
    }
    warp->Wake(lanes);
  }
  barrier.waiters.clear();
  barrier.arrived = {};
  barrier.warps = 0;
  barrier.clock = {};
}

bool DecodeBarrier(Decoder& d) {
  if (d.mnemonic() == "fence" || d.mnemonic() == "membar") {
    DecodeFence(d);
  } else if (d.mnemonic() == "bar" || d.mnemonic() == "barrier") {
    DecodeBlockBarrier(d);
  } else {
    return false;
  }
  return true;
}

}  // namespace heddle::cuda::sim
