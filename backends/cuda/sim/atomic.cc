// `atom` and `red`.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/float_form.h"
#include "heddle/backends/cuda/sim/windows.h"

namespace heddle::cuda::sim {
namespace {

enum Update : uint8_t {
  kAdd,
  kMin,
  kMax,
  kIncrement,
  kDecrement,
  kAnd,
  kOr,
  kXor,
  kExchange,
  kCompareAndSwap,
};

bool Suits(int update, Type type) {
  if (type.is_float()) {
    return update == kAdd && type != kTF32 &&
           (type.count == 1 || type.bits == 16);
  }
  if (type.count != 1 || type.bits < (update == kCompareAndSwap ? 16 : 32)) {
    return false;
  }
  if (update == kIncrement || update == kDecrement) {
    return type == Type{Type::kUnsigned, 32};
  }
  return (type.kind == Type::kBits) == (update >= kAnd);
}

uint64_t Sum(const FloatForm& form, uint64_t a, uint64_t b) {
  uint64_t bits = 0;
  for (int i = 0; i < form.type.count; ++i) {
    bits |= form.Pack(form.Unpack(a, i) + form.Unpack(b, i), i);
  }
  return bits;
}

uint64_t Updated(int update, Type type, uint64_t old, uint64_t b, uint64_t c) {
  const uint64_t sign = type.is_signed() ? type.mask() / 2 + 1 : 0;
  switch (update) {
    case kAdd:
      return old + b;
    case kMin:
    case kMax:
      return ((old ^ sign) < (b ^ sign)) == (update == kMin) ? old : b;
    case kIncrement:
      return old >= b ? 0 : old + 1;
    case kDecrement:
      return old == 0 || old > b ? b : old - 1;
    case kAnd:
      return old & b;
    case kOr:
      return old | b;
    case kXor:
      return old ^ b;
    case kExchange:
      return b;
    default:
      return old == b ? c : old;
  }
}

}  // namespace

bool DecodeAtomic(Decoder& d) {
  if (!d.IsAny({"atom", "red"})) {
    return false;
  }
  const bool returns = d.mnemonic() == "atom";
  d.TakeAny({"relaxed", "acquire", "release", "acq_rel"});
  d.TakeAny({"cta", "cluster", "gpu", "sys"});
  const Space space = d.TakeSpace();
  d.Check(space <= Space::kShared);
  const int update = d.TakeOne(
      {"add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"});
  const Type type = d.TakeType();
  d.Check(Suits(update, type) && (returns || update < kExchange));
  if (type.is_float() && type.bits == 16) {
    d.Require("noftz");
  }
  const int count = 1 << (1 + d.TakeAny({"v2", "v4", "v8"}));
  d.Check(count == 1 ||
          (type.is_float() && type != kF64 && count * type.bytes() <= 16 &&
           space != Space::kShared));
  d.Needs(count > 1 || type.kind == Type::kBrainFloat ? 90 : 0);
  const std::vector<Operand> outs =
      returns ? d.Outputs(type, count) : std::vector<Operand>();
  const Address address = d.TakeAddress(space);
  const std::vector<Operand> ins = d.Inputs(type, count);
  const Operand swap =
      update == kCompareAndSwap ? d.Input(type) : d.Constant(0, kB64);
  if (d.Take("L2::cache_hint")) {
    d.Input(kB64);
  }
  d.Emit([=](Warp& w) {
    const int size = type.bytes();
    const Lanes<uint64_t> addresses = AddressesOf(w, address);
    Lanes<std::byte*> bytes;
    if (!w.block().memories.Reach(
            w, {space, Use::kAtomicUpdate, size * count, w.active()}, addresses,
            bytes)) {
      return;
    }
    const Lanes<uint64_t> swaps = w.Read(swap);
    Lanes<uint64_t> olds = {};
    for (int i = 0; i < count; ++i) {
      const Lanes<uint64_t> values = w.Read(ins[i]);
      for (const int lane : Each(w.active())) {
        // Global memory's adder has no subnormal numbers in single precision.
        const Space reached =
            space == Space::kGeneric ? SpaceAt(addresses[lane]) : space;
        const FloatForm form = {
            .type = type, .flushes = type == kF32 && reached == Space::kGlobal};
        std::memcpy(&olds[lane], bytes[lane], size);
        const uint64_t result =
            type.is_float()
                ? Sum(form, olds[lane], values[lane])
                : Updated(update, type, olds[lane], values[lane], swaps[lane]);
        std::memcpy(bytes[lane], &result, size);
        bytes[lane] += size;
      }
      if (returns) {
        w.Write(outs[i], olds);
      }
    }
    if (returns) {
      w.Observe(addresses[First(w.active())], olds[First(w.active())]);
    }
  });
  return true;
}

}  // namespace heddle::cuda::sim
