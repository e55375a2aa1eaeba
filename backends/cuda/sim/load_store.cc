// `ld` and `st`.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/lanewise.h"

namespace heddle::cuda::sim {
namespace {

// What loads and stores have in common.
struct Access {
  Space space = Space::kGeneric;
  Type type;
  int count = 1;
  bool is_strong = false;  // It may meet others of its kind, and atomics.
  bool has_policy = false;

  int size() const { return type.bytes() * count; }
};

Access TakeAccess(Decoder& d, bool is_store) {
  Access access{.space = d.TakeSpace(), .type = d.TakeType()};
  if (access.type == kPred) {
    d.Check(false);
    access.type = kB32;
  }
  access.count = 1 << (1 + d.TakeAny({"v2", "v4", "v8"}));
  if (access.size() > 16) {
    d.Check(access.size() == 32 && (access.space == Space::kGlobal ||
                                    access.space == Space::kGeneric));
    d.Needs(100);
  }
  const int order = d.TakeAny(
      {"weak", "volatile", "relaxed", is_store ? "release" : "acquire"});
  access.is_strong = order > 0;
  if (order > 1) {
    d.TakeOne({"cta", "cluster", "gpu", "sys"});
  }
  // There are no caches here.
  if (is_store) {
    d.TakeAny({"wb", "cg", "cs", "wt"});
  } else {
    d.TakeAny({"ca", "cg", "cs", "lu", "cv"});
    d.TakeAny({"L2::64B", "L2::128B", "L2::256B"});
  }
  d.TakeAny({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first",
             "L1::evict_last", "L1::no_allocate"});
  access.has_policy = d.Take("L2::cache_hint");
  return access;
}

Address TakeAddress(Decoder& d, const Access& access) {
  Address address = d.TakeAddress(access.space);
  if (address.space == Space::kParam && !d.InKernel()) {
    address.space = Space::kLocal;
  }
  return address;
}

// Calls `f` with an unsigned zero of that many bytes.
template <typename F>
void WithSize(int bytes, F f) {
  bytes == 1 ? f(uint8_t{0}) : WithWidth(bytes * 8, f);
}

void Gather(Warp& w, const Lanes<std::byte*>& bytes, size_t offset, Type type,
            Operand out) {
  WithSize(type.bytes(), [&]<typename T>(T) {
    Lanes<T> values = {};
    for (const int lane : Each(w.active())) {
      std::memcpy(&values[lane], bytes[lane] + offset, sizeof(T));
    }
    if (out.bytes == sizeof(T)) {
      return w.Set(out, values);
    }
    Lanes<uint64_t> wide;
    for (int lane = 0; lane < kLanes; ++lane) {
      wide[lane] = type.is_signed() ? type.Extend(values[lane]) : values[lane];
    }
    w.Write(out, wide);
  });
}

void Scatter(Warp& w, const Lanes<std::byte*>& bytes, size_t offset, Type type,
             Operand in) {
  WithSize(type.bytes(), [&]<typename T>(T) {
    const std::byte* from = w.BytesOf(in);
    for (const int lane : Each(w.active())) {
      std::memcpy(bytes[lane] + offset,
                  from + static_cast<size_t>(lane) * in.bytes, sizeof(T));
    }
  });
}

void DecodeLoad(Decoder& d) {
  const Access access = TakeAccess(d, /*is_store=*/false);
  const bool is_read_only =
      d.mnemonic() == "ldu" || (access.space == Space::kGlobal && d.Take("nc"));
  // Compilers widen a load to its alignment, and ignore the rest of it.
  uint32_t unread = d.NextUnread();
  if (unread + 1 == Bit(access.count)) {
    unread = 0;
  }
  const std::vector<Operand> outs =
      d.Outputs(access.type, access.count, Decoder::kOrWider);
  const Address address = TakeAddress(d, access);
  if (access.has_policy) {
    d.Input(kB64);
  }
  const Use use = access.is_strong ? Use::kAtomicRead
                  : is_read_only   ? Use::kReadOnly
                                   : Use::kRead;
  const bool is_uniform =
      address.space == Space::kParam && address.base.is_constant;
  d.Emit([=](Warp& w) {
    const size_t element = access.type.bytes();
    const int first = First(w.active());
    Request request = {address.space, use, access.size(),
                       is_uniform ? Bit(first) : w.active()};
    Lanes<uint32_t> wanted;
    if (unread != 0) {
      uint32_t bytes = 0;
      for (const int i : Each(~unread & (Bit(access.count) - 1))) {
        bytes |= ((1U << element) - 1) << i * element;
      }
      wanted.fill(bytes);
      request.wanted = &wanted;
    }
    const Lanes<uint64_t> addresses = AddressesOf(w, address);
    Lanes<std::byte*> bytes;
    if (!w.block().memories.Reach(w, request, addresses, bytes)) {
      return;
    }
    if (is_uniform) {
      std::byte* const place = bytes[first];
      bytes.fill(place);
    }
    for (size_t i = 0; i < outs.size(); ++i) {
      if ((unread >> i & 1) == 0) {
        Gather(w, bytes, i * element, access.type, outs[i]);
      }
    }
    if (access.is_strong) {
      w.Observe(addresses[first], w.Read(outs[0])[first]);
    }
  });
}

void DecodeStore(Decoder& d) {
  const Access access = TakeAccess(d, /*is_store=*/true);
  const Address address = TakeAddress(d, access);
  d.Check(address.space != Space::kConst && address.space != Space::kParam);
  const std::vector<Operand> ins =
      d.Inputs(access.type, access.count, Decoder::kOrWider);
  if (access.has_policy) {
    d.Input(kB64);
  }
  const Use use = access.is_strong ? Use::kAtomicWrite : Use::kWrite;
  d.Emit([=](Warp& w) {
    Lanes<std::byte*> bytes;
    if (w.block().memories.Reach(
            w, {address.space, use, access.size(), w.active()},
            AddressesOf(w, address), bytes)) {
      for (size_t i = 0; i < ins.size(); ++i) {
        Scatter(w, bytes, i * access.type.bytes(), access.type, ins[i]);
      }
    }
  });
}

}  // namespace

bool DecodeLoadOrStore(Decoder& d) {
  if (d.IsAny({"ld", "ldu"})) {
    DecodeLoad(d);
  } else if (d.mnemonic() == "st") {
    DecodeStore(d);
  } else if (d.mnemonic() == "prefetch") {
    const Space space = d.TakeSpace();
    d.TakeOne({"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
    d.TakeAddress(space);
    d.Emit([](Warp&) {});
  } else {
    return false;
  }
  return true;
}

}  // namespace heddle::cuda::sim
