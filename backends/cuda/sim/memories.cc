#include "heddle/backends/cuda/sim/memories.h"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/traffic.h"
#include "heddle/backends/cuda/sim/windows.h"

namespace heddle::cuda::sim {
namespace {

void FailBounds(Warp& warp, int lane, Space space, Use use, uint64_t address,
                size_t size, uint64_t start, size_t extent) {
  warp.Fail(lane,
            absl::StrCat("out of bounds: ", Describe(use, space, address), ": ",
                         size, " bytes at offset ",
                         static_cast<int64_t>(address - start), " of ", extent),
            Fault::kAddress);
}

Event EventOf(const Warp& warp, Use use) {
  return {.time = use == Use::kPendingWrite ? Event::kPending
                                            : warp.block().ordering.now(),
          .is_write = Writes(use),
          .line = static_cast<uint32_t>(warp.line())};
}

// Checks one lane's access against those before it, and records it.
[[gnu::always_inline]] inline bool Touch(Warp& warp, int lane, Space space,
                                         Use use, const Region& region,
                                         uint64_t address, size_t size,
                                         Event event,
                                         const Ordering::Past& past) {
  const int thread = warp.thread(lane);
  event.agent = thread;
  const Shadow::Conflict conflict = region.shadow->Touch(
      address - region.address, size, use, event,
      [&](Event other) { return past.Has(other, thread); });
  if (conflict.exists) [[unlikely]] {
    Report(warp, lane, Describe(use, space, address), use, conflict);
  }
  return !conflict.exists;
}

// The commonest access. Where lanes know the same, two that read an address
// speak for all that do.
bool WatchReads(Warp& warp, const Request& request, const Region& region,
                const Lanes<uint64_t>& addresses) {
  const Event event = EventOf(warp, Use::kRead);
  const Ordering::Past past(warp.block().ordering);
  const bool are_alike = warp.block().ordering.KnowTheSame(warp.index());
  const size_t size = request.size;
  const int shift = std::countr_zero(size);
  std::array<uint64_t, kLanes> recent = {};  // Bit 63 marks a second read.
  constexpr uint64_t kTwice = uint64_t{1} << 63;
  for (const int lane : Each(request.lanes)) {
    const uint64_t address = addresses[lane];
    uint64_t& slot = recent[(address >> shift) % kLanes];
    if (are_alike && slot == (address | kTwice)) {
      continue;
    }
    slot = slot == address ? address | kTwice : address;
    if (!Touch(warp, lane, request.space, Use::kRead, region, address, size,
               event, past)) {
      return false;
    }
  }
  return true;
}

bool Watch(Warp& warp, const Request& request, Region& region,
           const Lanes<uint64_t>& addresses) {
  const auto [space, use, size, lanes, wanted, is_counted] = request;
  if (use == Use::kRead && wanted == nullptr) {
    return WatchReads(warp, request, region, addresses);
  }
  const Event event = EventOf(warp, use);
  const Ordering::Past past(warp.block().ordering);
  for (const int lane : Each(lanes)) {
    if (Writes(use) && space != Space::kShared) {
      region.Save(addresses[lane] - region.address);
    }
    // Each run of wanted bytes.
    uint64_t rest =
        wanted == nullptr ? (uint64_t{1} << size) - 1 : (*wanted)[lane];
    while (rest != 0) {
      const int start = std::countr_zero(rest);
      const int length = std::countr_one(rest >> start);
      rest &= ~uint64_t{0} << (start + length);
      if (!Touch(warp, lane, space, use, region, addresses[lane] + start,
                 length, event, past)) {
        return false;
      }
    }
  }
  return true;
}

size_t ExtentOf(const Request& request, int lane) {
  return request.wanted == nullptr ? request.size
                                   : std::bit_width((*request.wanted)[lane]);
}

bool IsAligned(Warp& warp, const Request& request, int lane, uint64_t address) {
  if ((address & (request.size - 1)) == 0) [[likely]] {
    return true;
  }
  warp.Fail(lane,
            absl::StrCat(
                "misaligned: ", Describe(request.use, request.space, address),
                ", which is no multiple of ", request.size),
            Fault::kAddress);
  return false;
}

}  // namespace

Lanes<uint64_t> AddressesOf(const Warp& warp, const Address& address) {
  Lanes<uint64_t> addresses = warp.Read(address.base);
  // Only the low half counts in the small spaces.
  const bool is_short =
      address.base.bytes == 4 || address.space == Space::kShared;
  const uint64_t mask = is_short ? kB32.mask() : kB64.mask();
  for (uint64_t& each : addresses) {
    each = (each + address.offset) & mask;
  }
  return addresses;
}

std::string Describe(Use use, Space space, uint64_t address) {
  constexpr std::string_view kSpaces[] = {"generic", "global",   "shared",
                                          "local",   "constant", "parameter"};
  return absl::StrCat(use == Use::kAtomicUpdate ? "updates "
                      : Writes(use)             ? "writes "
                                                : "reads ",
                      kSpaces[static_cast<int>(space)], " address 0x",
                      absl::Hex(address));
}

void Report(Warp& warp, int lane, const std::string& access, Use use,
            const Shadow::Conflict& conflict) {
  const Event event = conflict.event;
  if (event.time == 0) {
    return warp.Fail(lane, absl::StrCat("uninitialized: ", access,
                                        ", which nothing has written"));
  }
  const Block& block = warp.block();
  const bool is_unfinished =
      event.time >= block.ordering.block_start() &&
      (event.time == Event::kPending || !block.ordering.IsThread(event));
  const std::string start = absl::StrCat(
      access, ", which ", block.NameOf(event),
      is_unfinished
          ? (event.is_write ? " may still be writing" : " may still be reading")
          : (event.is_write ? " wrote" : " read"),
      " at PTX line ", static_cast<uint32_t>(event.line));
  if (use == Use::kReadOnly) {
    warp.Fail(lane, absl::StrCat("stale: ", start,
                                 "; this load is for read-only data"));
  } else if (is_unfinished) {
    warp.Fail(lane, absl::StrCat("too early: ", start,
                                 "; no wait for that comes before this"));
  } else {
    warp.Fail(lane, absl::StrCat("race: ", start, "; nothing orders the two"));
  }
}

Memories::Memories(GlobalMemory& global, std::set<uint64_t>& watched,
                   const Program& program, size_t shared_bytes,
                   std::span<const std::byte> parameters)
    : global_(global),
      watched_(watched),
      parameters_(parameters.begin(), parameters.end()),
      shared_bytes_(
          program.dynamic_shared_start - Program::kSharedStart + shared_bytes,
          kRubbish),
      shared_{Program::kSharedStart, shared_bytes_,
              std::make_unique<Shadow>(shared_bytes_.size(),
                                       /*must_initialize=*/true)} {}

bool Memories::Rewind() {
  if (must_rewind_) {
    for (const Region& region : regions_) {
      region.Undo();
    }
  }
  return must_rewind_;
}

Region* Memories::Find(Warp& warp, int lane, Space space, Use use,
                       uint64_t address, size_t size) {
  Region* region = &shared_;
  bool is_watched = Writes(use);
  if (space != Space::kShared) {
    const auto known = std::find_if(
        regions_.begin(), regions_.end(),
        [&](const Region& each) { return each.Holds(address, 1); });
    if (known != regions_.end()) {
      region = &*known;
    } else if (const auto [start, bytes] = global_.Near(address); start != 0) {
      region = &regions_.emplace_back(Region{start, bytes});
      is_watched |= watched_.contains(start);
    } else {
      warp.Fail(lane,
                absl::StrCat("bad address: ", Describe(use, space, address),
                             ", which is in no allocation"),
                Fault::kAddress);
      return nullptr;
    }
  }
  if (!region->Holds(address, size)) {
    FailBounds(warp, lane, space, use, address, size, region->address,
               region->bytes.size());
    return nullptr;
  }
  if (region->shadow != nullptr) {
    return region;
  }
  if (!is_watched) {
    region->has_unwatched_reads = true;
  } else if (!region->has_unwatched_reads) {
    region->shadow = std::make_unique<Shadow>(region->bytes.size(),
                                              /*must_initialize=*/false);
  } else {
    watched_.insert(region->address);
    must_rewind_ = true;
    warp.Fail(lane, "starts again");
    return nullptr;
  }
  return region;
}

bool Memories::Reach(Warp& warp, const Request& request,
                     const Lanes<uint64_t>& addresses,
                     Lanes<std::byte*>& bytes) {
  if (request.space != Space::kGeneric) {
    return ReachSpace(warp, request, addresses, bytes);
  }
  Lanes<Space> spaces;
  Lanes<uint64_t> offsets;
  for (int lane = 0; lane < kLanes; ++lane) {
    spaces[lane] = SpaceAt(addresses[lane]);
    offsets[lane] = addresses[lane] - WindowOf(spaces[lane]);
  }
  Request part = request;
  for (uint32_t rest = request.lanes; rest != 0; rest &= ~part.lanes) {
    part.space = spaces[First(rest)];
    part.lanes = Peers(spaces, rest, First(rest));
    if (!ReachSpace(warp, part, offsets, bytes)) {
      return false;
    }
  }
  return true;
}

bool Memories::ReachPrivate(Warp& warp, const Request& request,
                            const Lanes<uint64_t>& addresses,
                            Lanes<std::byte*>& bytes) {
  const bool is_local = request.space == Space::kLocal;
  if (is_local ? request.use == Use::kAtomicUpdate : Writes(request.use)) {
    const int lane = First(request.lanes);
    warp.Fail(
        lane,
        absl::StrCat("bad address: ",
                     Describe(request.use, request.space, addresses[lane]),
                     ", in a space that does not allow it"),
        Fault::kAddress);
    return false;
  }
  const size_t extent =
      is_local ? warp.program().local_bytes : parameters_.size();
  for (const int lane : Each(request.lanes)) {
    const uint64_t address = addresses[lane];
    const size_t size = ExtentOf(request, lane);
    if (!IsAligned(warp, request, lane, address)) {
      return false;
    }
    if (address >= extent || size > extent - address) {
      FailBounds(warp, lane, request.space, request.use, address, size, 0,
                 extent);
      return false;
    }
    bytes[lane] = (is_local ? warp.local(lane) : parameters_.data()) + address;
  }
  return true;
}

bool Memories::ReachSpace(Warp& warp, const Request& request,
                          const Lanes<uint64_t>& addresses,
                          Lanes<std::byte*>& bytes) {
  const auto [space, use, size, lanes, wanted, is_counted] = request;
  if (space == Space::kLocal || space == Space::kParam) {
    return ReachPrivate(warp, request, addresses, bytes);
  }
  // Each round takes the lanes that are in one region.
  for (uint32_t rest = lanes; rest != 0;) {
    const int first = First(rest);
    Region* region = IsAligned(warp, request, first, addresses[first])
                         ? Find(warp, first, space, use, addresses[first],
                                ExtentOf(request, first))
                         : nullptr;
    if (region == nullptr) {
      return false;
    }
    const uint64_t start = region->address;
    const std::span<std::byte> all = region->bytes;
    const uint64_t whole = all.size() & -static_cast<uint64_t>(size);
    Request part = request;
    part.lanes = std::exchange(rest, 0);
    for (const int lane : Each(part.lanes)) {
      const uint64_t offset = addresses[lane] - start;
      if ((offset < whole && (offset & (size - 1)) == 0) || lane == first) {
        bytes[lane] = &all[offset];
      } else {
        rest |= Bit(lane);
      }
    }
    part.lanes &= ~rest;
    if (region->shadow != nullptr && !Watch(warp, part, *region, addresses)) {
      return false;
    }
  }
  Counters& counters = warp.block().counters()[warp.at()];
  if (!is_counted || lanes == 0) {
    return true;
  }
  if (space == Space::kShared) {
    ++counters.shared_requests;
    counters.bank_conflicts += BankConflicts(addresses, lanes, size);
  } else if (space == Space::kGlobal) {
    (Writes(use) ? counters.global_stores : counters.global_loads) +=
        TrafficOf(addresses, lanes, size);
  }
  return true;
}

std::byte* Memories::Reach(const Operation& operation, Space space, Use use,
                           uint64_t address, size_t size) {
  Warp& warp = operation.warp;
  Region* region = Find(warp, operation.lane, space, use, address, size);
  if (region == nullptr) {
    return nullptr;
  }
  const size_t offset = address - region->address;
  if (region->shadow == nullptr) {
    return &region->bytes[offset];
  }
  if (Writes(use) && space != Space::kShared) {
    region->Save(offset);
  }
  const Block& block = warp.block();
  const Ordering& ordering = block.ordering;
  const Event event = {.time = ordering.now(),
                       .agent = static_cast<uint32_t>(operation.agent),
                       .is_write = Writes(use),
                       .line = static_cast<uint32_t>(warp.line())};
  const auto precedes = [&](Event other) {
    return other.time >= ordering.block_start() && operation.known.Sees(other);
  };
  const Shadow::Conflict conflict =
      region->shadow->Touch(offset, size, use, event, [&](Event other) {
        // An agent's own reads complete in order.
        if (!other.is_write && !event.is_write) {
          return precedes(other) || (other.agent == event.agent &&
                                     other.time >= ordering.block_start());
        }
        return precedes(other) &&
               (!ordering.IsThread(other) || operation.known.SeesFenced(other));
      });
  if (!conflict.exists) {
    return &region->bytes[offset];
  }
  const std::string access = Describe(use, space, address);
  if (precedes(conflict.event)) {
    warp.Fail(operation.lane,
              absl::StrCat("missing fence: ", access, ", which ",
                           block.NameOf(conflict.event),
                           conflict.event.is_write ? " wrote" : " read",
                           " at PTX line ",
                           static_cast<uint32_t>(conflict.event.line),
                           "; no fence.proxy.async comes between"));
  } else {
    Report(warp, operation.lane, access, use, conflict);
  }
  return nullptr;
}

}  // namespace heddle::cuda::sim
