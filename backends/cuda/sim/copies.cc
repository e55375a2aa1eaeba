#include "heddle/backends/cuda/sim/copies.h"

#include <cstddef>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/decoder.h"

namespace heddle::cuda::sim {
namespace {

SmallCopies& CopiesOf(Warp& w, int lane) {
  std::vector<SmallCopies>& all = w.block().copies.small;
  all.resize(w.block().warps.size() * kLanes);
  return all[w.thread(lane)];
}

Event WriteBy(Warp& w, int agent) {
  return {.time = w.block().ordering.now(),
          .agent = static_cast<uint32_t>(agent),
          .is_write = true};
}

// Each lane reads `lengths[lane]` bytes, and pads them with zeros.
void Start(Warp& w, const Address& to, const Address& from, uint32_t size,
           const Lanes<uint32_t>& lengths) {
  Lanes<uint32_t> wanted = {};
  uint32_t readers = 0;
  bool is_ragged = false;
  for (const int lane : Each(w.active())) {
    if (lengths[lane] > size) {
      return w.Fail(lane, absl::StrCat("reads ", lengths[lane],
                                       " bytes for a copy of ", size));
    }
    wanted[lane] = (1U << lengths[lane]) - 1;
    readers |= lengths[lane] != 0 ? Bit(lane) : 0;
    is_ragged |= lengths[lane] % size != 0;
  }
  Memories& memories = w.block().memories;
  const Lanes<uint64_t> places = AddressesOf(w, to);
  const int bytes = static_cast<int>(size);
  Lanes<std::byte*> sources;
  Lanes<std::byte*> targets;
  if (!memories.Reach(w,
                      {Space::kGlobal, Use::kRead, bytes, readers,
                       is_ragged ? &wanted : nullptr},
                      AddressesOf(w, from), sources) ||
      !memories.Reach(w,
                      {Space::kShared, Use::kPendingWrite, bytes, w.active()},
                      places, targets)) {
    return;
  }
  for (const int lane : Each(w.active())) {
    std::memset(targets[lane], 0, size);
    if (lengths[lane] != 0) {
      std::memcpy(targets[lane], sources[lane], lengths[lane]);
    }
    CopiesOf(w, lane).pending.push_back(
        {static_cast<uint32_t>(places[lane] - Program::kSharedStart), size});
  }
}

void DecodeStart(Decoder& d) {
  const bool skips_l1 = d.TakeOne({"ca", "cg"}) == 1;
  d.TakeOne({"shared", "shared::cta"});
  d.Require("global");
  d.TakeAny({"L2::64B", "L2::128B", "L2::256B"});
  const size_t policies = d.Take("L2::cache_hint") ? 1 : 0;
  const Address to = d.TakeAddress(Space::kShared);
  const Address from = d.TakeAddress(Space::kGlobal);
  const int64_t size = d.Immediate();
  d.Check(size == 16 || (!skips_l1 && (size == 4 || size == 8)));
  const Operand ignores =
      d.NextIsPredicate() ? d.Input(kPred) : d.Constant(0, kPred);
  const Operand length =
      d.OperandsLeft() > policies ? d.Input(kB32) : d.Constant(size, kB32);
  if (policies != 0) {
    d.Input(kB64);
  }
  d.Emit([=](Warp& w) {
    Start(w, to, from, size,
          Blend(w.Mask(ignores), Lanes<uint32_t>{}, w.Get<uint32_t>(length)));
  });
}

void EmitCommit(Decoder& d) {
  d.Emit([](Warp& w) {
    for (const int lane : Each(w.active())) {
      SmallCopies& copies = CopiesOf(w, lane);
      copies.groups.Commit(copies.started());
    }
  });
}

void EmitWait(Decoder& d, size_t pending) {
  d.Emit([pending](Warp& w) {
    for (const int lane : Each(w.active())) {
      SmallCopies& copies = CopiesOf(w, lane);
      copies.Settle(copies.groups.Wait(pending), WriteBy(w, w.thread(lane)),
                    w.block().memories.shared_shadow());
    }
  });
}

// From here on, only a wait for the mbarrier completes the thread's copies.
void DecodeArrive(Decoder& d) {
  d.Check(d.Take("arrive") && d.Take("b64"));
  const int64_t arrivals = d.Take("noinc") ? -1 : 0;
  const Space space = d.TakeSpace();
  d.Check(space == Space::kShared || space == Space::kGeneric);
  d.Emit([=, address = d.TakeAddress(space)](Warp& w) {
    const Lanes<uint64_t> addresses = AddressesOf(w, address);
    for (const int lane : Each(w.active())) {
      Mbarrier* barrier =
          w.block().mbarriers.Find(w, Bit(lane), space, addresses);
      if (barrier == nullptr) {
        return;
      }
      SmallCopies& copies = CopiesOf(w, lane);
      copies.Settle(copies.started(), WriteBy(w, barrier->agent),
                    w.block().memories.shared_shadow());
      barrier->Publish(w);
      barrier->Count(w, lane, arrivals, 0);
    }
  });
}

}  // namespace

void SmallCopies::Settle(uint64_t count, Event event, Shadow& shadow) {
  if (count <= settled) {
    return;
  }
  const auto end = pending.begin() + static_cast<ptrdiff_t>(count - settled);
  for (auto copy = pending.begin(); copy != end; ++copy) {
    shadow.Settle(copy->offset, copy->size, event);
  }
  pending.erase(pending.begin(), end);
  settled = count;
}

bool DecodeCopy(Decoder& d) {
  if (d.mnemonic() != "cp") {
    return false;
  }
  d.Require("async");
  d.Needs(80);
  if (d.Take("bulk")) {
    DecodeBulkCopy(d);
  } else if (d.Take("commit_group")) {
    EmitCommit(d);
  } else if (d.Take("wait_group")) {
    EmitWait(d, d.Immediate());
  } else if (d.Take("wait_all")) {
    EmitCommit(d);
    EmitWait(d, 0);
  } else if (d.Take("mbarrier")) {
    DecodeArrive(d);
  } else {
    DecodeStart(d);
  }
  return true;
}

}  // namespace heddle::cuda::sim
