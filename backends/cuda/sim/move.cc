// Moves between registers, and addresses between spaces.

#include <cstdint>
#include <vector>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/lanewise.h"
#include "heddle/backends/cuda/sim/windows.h"

namespace heddle::cuda::sim {
namespace {

// The type of each part of the next operand, a vector that makes up a `whole`.
Type PartOf(Decoder& d, Type whole) {
  const size_t count = d.NextSize();
  d.Check(whole.kind == Type::kBits && whole.count == 1 &&
          (count == 2 || (count == 4 && whole.bits > 16)));
  return {Type::kBits, whole.bits / (count == 4 ? 4 : 2)};
}

void DecodeUnpack(Decoder& d, Type type) {
  const Type part = PartOf(d, type);
  const std::vector<Operand> parts =
      d.Outputs(part, static_cast<int>(d.NextSize()));
  d.Emit([=, whole = d.Input(type)](Warp& w) {
    Lanes<uint64_t> rest = w.Read(whole);
    for (const Operand out : parts) {
      w.Write(out, rest);
      for (uint64_t& bits : rest) {
        bits >>= part.bits;
      }
    }
  });
}

void DecodePack(Decoder& d, Type type, Operand out) {
  const Type part = PartOf(d, type);
  const std::vector<Operand> parts =
      d.Inputs(part, static_cast<int>(d.NextSize()));
  d.Emit([=](Warp& w) {
    Lanes<uint64_t> whole = {};
    for (size_t i = 0; i < parts.size(); ++i) {
      const Lanes<uint64_t> bits = w.Read(parts[i]);
      for (int lane = 0; lane < kLanes; ++lane) {
        whole[lane] |= bits[lane] << i * part.bits;
      }
    }
    w.Write(out, whole);
  });
}

void DecodeRegisterMove(Decoder& d) {
  const Type type = d.TakeType();
  d.Check(type.bytes() != 1);
  if (d.NextIsVector() && d.NextSize() > 1) {
    return DecodeUnpack(d, type);
  }
  const Operand out = d.Output(type);
  if (d.NextIsVector() && d.NextSize() > 1) {
    return DecodePack(d, type, out);
  }
  const Operand in = d.Input(type);
  d.set_role(Instruction::kMove);
  if (type == kPred) {
    return d.Emit([=](Warp& w) { w.SetMask(out, w.Mask(in)); });
  }
  WithWidth(type.bytes() * 8, [&]<typename T>(T) {
    EmitHot(d, [=](Warp& w) { w.Set(out, w.Get<T>(in)); });
  });
}

void DecodeAddress(Decoder& d) {
  const bool leaves_generic = d.Take("to");
  const Space space = d.TakeSpace();
  d.Check(space != Space::kGeneric);
  d.Require("u64");
  const uint64_t shift = leaves_generic ? -WindowOf(space) : WindowOf(space);
  EmitMap<uint64_t, uint64_t>(d, [=](uint64_t a) { return a + shift; });
}

void DecodeSpaceTest(Decoder& d) {
  const Space space = d.TakeSpace();
  // Constants cannot be told from global memory here.
  d.Check(space != Space::kGeneric && space != Space::kConst);
  const Operand p = d.Output(kPred);
  const Operand address = d.Input(kB64);
  d.Emit([=](Warp& w) {
    uint32_t holds = 0;
    for (const int lane : Each(w.active())) {
      holds |= SpaceAt(w.Get<uint64_t>(address, lane)) == space ? Bit(lane) : 0;
    }
    w.SetMask(p, holds);
  });
}

}  // namespace

bool DecodeMove(Decoder& d) {
  if (d.mnemonic() == "mov") {
    DecodeRegisterMove(d);
  } else if (d.mnemonic() == "cvta") {
    DecodeAddress(d);
  } else if (d.mnemonic() == "isspacep") {
    DecodeSpaceTest(d);
  } else {
    return false;
  }
  return true;
}

}  // namespace heddle::cuda::sim
