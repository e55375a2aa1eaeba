// The tcgen05 instructions that allocate, load and store tensor memory.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/matrix.h"
#include "heddle/backends/cuda/sim/tensor_memory.h"

namespace heddle::cuda::sim {
namespace {

constexpr std::string_view kCount = "count of columns";
constexpr std::string_view kAddress = "address";

// Calls `function(warp, tensor_memory)` once the whole warp is there.
template <typename F>
void EmitAligned(Decoder& d, const F& function) {
  d.Require("sync");
  d.Require("aligned");
  d.Emit([function](Warp& w) {
    if (w.Align()) {
      function(w, w.block().tensor_memory);
    }
  });
}

void DecodeAllocate(Decoder& d) {
  d.Require("b32");
  const Address to = TakeSharedAddress(d);
  const Operand count = d.Input(kB32);
  EmitAligned(d, [=](Warp& w, TensorMemory& memory) {
    const Lanes<uint64_t> places = AddressesOf(w, to);
    const std::optional<uint64_t> columns = Uniform(w, w.Read(count), kCount);
    if (!columns || !Uniform(w, places, kAddress)) {
      return;
    }
    const std::optional<uint32_t> address = memory.Allocate(w, *columns);
    if (!address) {
      return;
    }
    // The store is the whole warp's, so any of its lanes may read it next.
    Ordering& ordering = w.block().ordering;
    ordering.SyncWarp(w.index(), kAllLanes);
    Lanes<std::byte*> bytes;
    if (ReachShared(w, {to.space, Use::kWrite, sizeof(*address), Bit(0)},
                    places, bytes)) {
      std::memcpy(bytes[0], &*address, sizeof(*address));
    }
    ordering.SyncWarp(w.index(), kAllLanes);
  });
}

void DecodeFree(Decoder& d) {
  d.Require("b32");
  const Operand start = d.Input(kB32);
  const Operand count = d.Input(kB32);
  EmitAligned(d, [=](Warp& w, TensorMemory& memory) {
    const std::optional<uint64_t> address = Uniform(w, w.Read(start), kAddress);
    const std::optional<uint64_t> columns = Uniform(w, w.Read(count), kCount);
    if (address && columns) {
      memory.Free(w, *address, *columns);
    }
  });
}

// The manual lets a load's registers be read before its wait: what the wait
// orders is the access to tensor memory.
void DecodeAccess(Decoder& d, bool is_store) {
  d.Require("32x32b");
  d.Require("b32");
  const int count =
      1 << d.TakeOne({"x1", "x2", "x4", "x8", "x16", "x32", "x64", "x128"});
  std::vector<Operand> registers;
  if (!is_store) {
    registers = d.Outputs(kB32, count);
  }
  // As with shared memory, its addresses have 32 bits.
  const Address start = d.TakeAddress(Space::kShared);
  if (is_store) {
    registers = d.Inputs(kB32, count);
  }
  EmitAligned(d, [=](Warp& w, TensorMemory& memory) {
    if (const std::optional<uint64_t> address =
            Uniform(w, AddressesOf(w, start), kAddress)) {
      memory.Move(w, *address, registers, is_store);
    }
  });
}

}  // namespace

bool DecodeTensorMemory(Decoder& d) {
  if (d.mnemonic() != "tcgen05") {
    return false;
  }
  d.NeedsSpecific(100, 110);
  if (d.Take("fence::before_thread_sync")) {
    d.Emit([](Warp& w) { w.block().tensor_memory.FenceBeforeSync(w); });
  } else if (d.Take("fence::after_thread_sync")) {
    d.Emit([](Warp& w) { w.block().tensor_memory.FenceAfterSync(w); });
  } else if (const int wait = d.TakeAny({"wait::ld", "wait::st"}); wait >= 0) {
    EmitAligned(d, [wait](Warp& w, TensorMemory& memory) {
      memory.Wait(w, /*for_stores=*/wait == 1);
    });
  } else if (const int access = d.TakeAny({"ld", "st"}); access >= 0) {
    DecodeAccess(d, /*is_store=*/access == 1);
  } else {
    d.Require("cta_group::1");
    if (d.Take("alloc")) {
      DecodeAllocate(d);
    } else if (d.Take("dealloc")) {
      DecodeFree(d);
    } else {
      d.Require("relinquish_alloc_permit");
      EmitAligned(d, [](Warp&, TensorMemory& memory) { memory.Relinquish(); });
    }
  }
  return true;
}

}  // namespace heddle::cuda::sim
