// `cp.async.bulk`: copies of a range, or of a box of a tensor, by one thread.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/copies.h"
#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/tensor_map.h"
#include "heddle/backends/cuda/sim/traffic.h"

namespace heddle::cuda::sim {
namespace {

constexpr uint64_t kChunk = 16;
// More than any shared memory holds.
constexpr uint64_t kMaxBytes = 1 << 20;

// Sixteen bytes of shared memory. The first `size` are within the tensor.
struct Chunk {
  uint64_t shared = 0;
  uint64_t global = 0;
  uint64_t size = 0;
};
using Chunks = std::optional<std::vector<Chunk>>;  // Nothing after a fault.

bool IsAligned(Warp& w, int lane, std::string_view what, uint64_t value,
               uint64_t alignment) {
  if (value % alignment != 0) {
    w.Fail(lane,
           absl::StrCat("misaligned: ", what, " 0x", absl::Hex(value),
                        " is no multiple of ", alignment),
           Fault::kAddress);
  }
  return value % alignment == 0;
}

bool Fits(Warp& w, int lane, uint64_t bytes) {
  if (bytes > kMaxBytes) {
    w.Fail(
        lane,
        absl::StrCat("out of bounds: no shared memory has ", bytes, " bytes"),
        Fault::kAddress);
  }
  return bytes <= kMaxBytes;
}

Chunks SplitRange(Warp& w, int lane, uint64_t shared, uint64_t global,
                  uint64_t size) {
  if (!IsAligned(w, lane, "the shared address", shared, kChunk) ||
      !IsAligned(w, lane, "the global address", global, kChunk) ||
      !IsAligned(w, lane, "the size", size, kChunk) || !Fits(w, lane, size)) {
    return std::nullopt;
  }
  std::vector<Chunk> chunks;
  for (uint64_t done = 0; done < size; done += kChunk) {
    chunks.push_back({shared + done, global + done, kChunk});
  }
  return chunks;
}

std::optional<TiledTensor> ReadMap(Warp& w, int lane, uint64_t address) {
  if (!IsAligned(w, lane, "the tensor map's address", address, 64)) {
    return std::nullopt;
  }
  TensorMap map;
  for (size_t done = 0; done < map.size(); done += Shadow::kMaxAccess) {
    Lanes<uint64_t> addresses = {};
    addresses[lane] = address + done;
    Lanes<std::byte*> bytes;
    if (!w.block().memories.Reach(w,
                                  {Space::kGeneric, Use::kRead,
                                   Shadow::kMaxAccess, Bit(lane), nullptr,
                                   /*is_counted=*/false},
                                  addresses, bytes)) {
      return std::nullopt;
    }
    std::memcpy(&map[done], bytes[lane], Shadow::kMaxAccess);
  }
  std::optional<TiledTensor> tensor = DecodeTensorMap(map);
  if (!tensor) {
    w.Fail(lane,
           absl::StrCat("there is no tensor map at 0x", absl::Hex(address)));
  }
  return tensor;
}

Chunks SplitBox(Warp& w, int lane, uint64_t shared, const Address& box,
                bool is_store) {
  const std::optional<TiledTensor> tensor =
      ReadMap(w, lane, AddressesOf(w, box)[lane]);
  if (!tensor) {
    return std::nullopt;
  }
  const size_t rank = tensor->extents.size();
  const int64_t element = tensor->element_bytes;
  const uint64_t row_bytes = tensor->box[0] * element;
  const uint64_t swizzle = tensor->swizzle_bytes;
  const auto fail = [&](std::string_view why) {
    w.Fail(lane, why);
    return std::nullopt;
  };
  if (rank != box.coordinates.size()) {
    return fail(absl::StrCat("its tensor map has ", rank, " dimensions"));
  }
  if (swizzle != 0 && row_bytes != swizzle) {
    return fail("rows narrower than their swizzle are not modelled");
  }
  std::array<int64_t, 5> corner = {};
  std::array<uint64_t, 5> counts = {};
  uint64_t rows = 1;
  for (size_t i = 0; i < rank; ++i) {
    corner[i] = w.Get<int32_t>(box.coordinates[i], lane);
    if (is_store && corner[i] < 0) {
      return fail("a store cannot start at a negative coordinate");
    }
    counts[i] = (tensor->box[i] - 1) / tensor->element_strides[i] + 1;
    rows *= i == 0 ? 1 : counts[i];
  }
  if (!IsAligned(w, lane, "the shared address", shared, 128) ||
      !IsAligned(w, lane, "the box's offset in its rows", corner[0] * element,
                 kChunk) ||
      !Fits(w, lane, rows * row_bytes)) {
    return std::nullopt;
  }
  std::vector<Chunk> chunks;
  chunks.reserve(rows * row_bytes / kChunk);
  for (uint64_t row = 0; row < rows; ++row) {
    uint64_t start = tensor->address;
    uint64_t length = tensor->extents[0] * element;
    for (uint64_t i = 1, rest = row; i < rank; rest /= counts[i++]) {
      // Negative coordinates wrap round, to beyond every extent.
      const uint64_t at =
          corner[i] + rest % counts[i] * tensor->element_strides[i];
      start += at * tensor->strides[i - 1];
      length = at < tensor->extents[i] ? length : 0;
    }
    for (uint64_t done = 0; done < row_bytes;
         done += kChunk, shared += kChunk) {
      const uint64_t at = corner[0] * element + done;
      // A swizzle moves chunks within a row, by the address's bits from 7 up.
      const uint64_t turn = swizzle == 0 ? 0 : shared / 128 * kChunk % swizzle;
      chunks.push_back({shared ^ turn, start + at,
                        at < length ? std::min(kChunk, length - at) : 0});
    }
  }
  return chunks;
}

Traffic TrafficOf(const std::vector<Chunk>& chunks) {
  Traffic traffic = {.requests = 1};
  uint64_t last = 0;
  int64_t bytes = 0;
  for (const Chunk& chunk : chunks) {
    if (chunk.size != 0) {
      traffic.sectors += chunk.global / kSectorBytes != last;
      last = chunk.global / kSectorBytes;
      bytes += static_cast<int64_t>(chunk.size);
    }
  }
  traffic.least_sectors = (bytes + kSectorBytes - 1) / kSectorBytes;
  return traffic;
}

void Load(Warp& w, int lane, const std::vector<Chunk>& chunks,
          const Address& signal) {
  Block& block = w.block();
  Mbarrier* barrier =
      block.mbarriers.Find(w, Bit(lane), signal.space, AddressesOf(w, signal));
  if (barrier == nullptr) {
    return;
  }
  const Operation copy = {w, lane, barrier->agent,
                          block.ordering.Knowledge(w.index(), Bit(lane))};
  for (const auto& [shared, global, size] : chunks) {
    std::byte* to =
        block.memories.Reach(copy, Space::kShared, Use::kWrite, shared, kChunk);
    if (to == nullptr) {
      return;
    }
    std::memset(to, 0, kChunk);
    if (size == 0) {
      continue;
    }
    const std::byte* from =
        block.memories.Reach(copy, Space::kGlobal, Use::kRead, global, size);
    if (from == nullptr) {
      return;
    }
    std::memcpy(to, from, size);
  }
  block.counters()[w.at()].global_loads += TrafficOf(chunks);
  barrier->Publish(w);
  barrier->Count(w, lane, 0, -static_cast<int64_t>(chunks.size() * kChunk));
}

void Store(Warp& w, int lane, const std::vector<Chunk>& chunks) {
  Block& block = w.block();
  BulkStores& stores = block.copies.bulk[w.thread(lane)];
  if (stores.reader < 0) {
    stores.reader = block.NewAgent(w);
    stores.writer = block.NewAgent(w);
  }
  const Operation reading = {w, lane, stores.reader,
                             block.ordering.Knowledge(w.index(), Bit(lane))};
  const Operation writing = {w, lane, stores.writer, reading.known};
  for (const auto& [shared, global, size] : chunks) {
    if (size == 0) {
      continue;
    }
    const std::byte* from =
        block.memories.Reach(reading, Space::kShared, Use::kRead, shared, size);
    std::byte* to = block.memories.Reach(writing, Space::kGlobal, Use::kWrite,
                                         global, size);
    if (from == nullptr || to == nullptr) {
      return;
    }
    std::memcpy(to, from, size);
  }
  block.counters()[w.at()].global_stores += TrafficOf(chunks);
  stores.last_read = {.time = block.ordering.now(),
                      .agent = static_cast<uint32_t>(stores.reader),
                      .line = static_cast<uint32_t>(w.line())};
}

void DecodeTransfer(Decoder& d) {
  const int rank =
      d.Take("tensor") ? 1 + d.TakeOne({"1d", "2d", "3d", "4d", "5d"}) : 0;
  if (rank > 0) {
    d.Take("tile");
    d.Take("cta_group::1");
  }
  const Space to = d.TakeSpace();
  const bool is_store = to == Space::kGlobal;
  d.Check(is_store || to == Space::kShared);
  d.Check(d.TakeSpace() == (is_store ? Space::kShared : Space::kGlobal));
  d.Require(is_store ? "bulk_group" : "mbarrier::complete_tx::bytes");
  const auto take_global = [&] {
    return d.TakeAddress(rank > 0 ? Space::kGeneric : Space::kGlobal, rank);
  };
  Address global = is_store ? take_global() : Address();
  const Address shared = d.TakeAddress(Space::kShared);
  if (!is_store) {
    global = take_global();
  }
  const Operand size = rank == 0 ? d.Input(kB32) : Operand();
  const Address signal = is_store ? Address() : d.TakeAddress(Space::kShared);
  if (d.Take("L2::cache_hint")) {
    d.Input(kB64);
  }
  d.Emit([=](Warp& w) {
    for (const int lane : Each(w.active())) {
      const uint64_t place = AddressesOf(w, shared)[lane];
      const Chunks chunks =
          rank > 0 ? SplitBox(w, lane, place, global, is_store)
                   : SplitRange(w, lane, place, AddressesOf(w, global)[lane],
                                w.Get<uint32_t>(size, lane));
      if (!chunks) {
        return;
      }
      is_store ? Store(w, lane, *chunks) : Load(w, lane, *chunks, signal);
    }
  });
}

void DecodeWait(Decoder& d) {
  const bool awaits_writes = !d.Take("read");
  d.Emit([=, pending = d.Immediate()](Warp& w) {
    Ordering& ordering = w.block().ordering;
    for (const int lane : Each(w.active())) {
      const BulkStores& stores = w.block().copies.bulk[w.thread(lane)];
      if (stores.reader < 0) {
        continue;
      }
      const auto time = static_cast<uint32_t>(stores.groups.Wait(pending));
      ordering.Learn(w.index(), Bit(lane), stores.reader, time);
      if (awaits_writes) {
        ordering.Learn(w.index(), Bit(lane), stores.writer, time);
      }
    }
  });
}

}  // namespace

void DecodeBulkCopy(Decoder& d) {
  d.Needs(90);
  if (d.Take("commit_group")) {
    d.Emit([](Warp& w) {
      const uint32_t time = w.block().ordering.Tick();
      for (const int lane : Each(w.active())) {
        w.block().copies.bulk[w.thread(lane)].groups.Commit(time);
      }
    });
  } else if (d.Take("wait_group")) {
    DecodeWait(d);
  } else {
    DecodeTransfer(d);
  }
}

}  // namespace heddle::cuda::sim
