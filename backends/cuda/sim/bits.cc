// Logic, shifts and bit fields.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/lanewise.h"

namespace heddle::cuda::sim {
namespace {

uint64_t LowBits(uint64_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

template <typename F>
void EmitLogic(Decoder& d, Type type, F f) {
  if (type != kPred) {
    return WithWidth(type.bits, [&]<typename T>(T) { EmitMap<T, T, T>(d, f); });
  }
  const Operand out = d.Output(kPred);
  const Operand a = d.Input(kPred);
  const Operand b = d.Input(kPred);
  d.Emit([=](Warp& w) { w.SetMask(out, f(w.Mask(a), w.Mask(b))); });
}

void DecodeLogic(Decoder& d, Type type) {
  const std::string_view name = d.mnemonic();
  d.Check(type.kind == Type::kBits || (type == kPred && name != "cnot"));
  if (name == "and") {
    EmitLogic(d, type, [](auto a, auto b) { return a & b; });
  } else if (name == "or") {
    EmitLogic(d, type, [](auto a, auto b) { return a | b; });
  } else if (name == "xor") {
    EmitLogic(d, type, [](auto a, auto b) { return a ^ b; });
  } else if (name == "cnot") {
    EmitEach(d, type, {type}, [](const Values& v) { return v[0] == 0; });
  } else if (type != kPred) {
    WithWidth(type.bits,
              [&]<typename T>(T) { EmitMap<T, T>(d, [](T a) { return ~a; }); });
  } else {
    const Operand out = d.Output(kPred);
    const Operand a = d.Input(kPred);
    d.Emit([=](Warp& w) { w.SetMask(out, ~w.Mask(a)); });
  }
}

// Counts beyond the width shift everything out.
void DecodeShift(Decoder& d, Type type) {
  if (d.mnemonic() == "shl") {
    d.Check(type.kind == Type::kBits);
    return WithWidth(type.bits, [&]<typename T>(T) {
      EmitMap<T, T, uint32_t>(d, [](T a, uint32_t count) {
        return count < sizeof(T) * 8 ? a << count : 0;
      });
    });
  }
  WithInteger(type, [&]<typename T>(T) {
    EmitMap<T, T, uint32_t>(d, [](T a, uint32_t count) {
      constexpr uint32_t kMost = sizeof(T) * 8 - 1;
      return std::is_signed_v<T> || count <= kMost ? a >> std::min(count, kMost)
                                                   : 0;
    });
  });
}

void DecodeFunnel(Decoder& d) {
  const bool is_left = d.TakeOne({"l", "r"}) == 0;
  const bool clamps = d.TakeOne({"clamp", "wrap"}) == 0;
  EmitMap<uint32_t, uint32_t, uint32_t, uint32_t>(
      d, [=](uint32_t low, uint32_t high, uint32_t count) {
        count = clamps ? std::min(count, 32U) : count % 32;
        return (uint64_t{high} << 32 | low) >> (is_left ? 32 - count : count);
      });
}

void DecodePermute(Decoder& d) {
  // Each named mode has four selectors to choose from.
  static constexpr uint16_t kSelectors[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  const int mode = d.TakeAny({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  EmitEach(d, kB32, {kB32, kB32, kB32}, [=](const Values& v) {
    const uint64_t bytes = v[1] << 32 | v[0];
    const uint64_t selector = mode < 0 ? v[2] : kSelectors[mode][v[2] % 4];
    uint64_t result = 0;
    for (int i = 0; i < 4; ++i) {
      const uint64_t choice = selector >> 4 * i;
      const uint64_t byte = bytes >> choice % 8 * 8 & 0xFF;
      result |= ((choice & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * i;
    }
    return result;
  });
}

void DecodeTable(Decoder& d) {
  EmitEach(d, kB32, {kB32, kB32, kB32, kB32}, [](const Values& v) {
    uint64_t result = 0;
    for (int row = 0; row < 8; ++row) {
      if ((v[3] >> row & 1) != 0) {
        result |= ((row & 4) != 0 ? v[0] : ~v[0]) &
                  ((row & 2) != 0 ? v[1] : ~v[1]) &
                  ((row & 1) != 0 ? v[2] : ~v[2]);
      }
    }
    return result;
  });
}

void DecodeCount(Decoder& d, Type type) {
  const std::string_view name = d.mnemonic();
  d.Check((type.kind == Type::kBits) != (name == "bfind"));
  if (name == "popc") {
    EmitEach(d, kB32, {type},
             [](const Values& v) { return std::popcount(v[0]); });
  } else if (name == "clz") {
    EmitEach(d, kB32, {type},
             [=](const Values& v) { return type.bits - std::bit_width(v[0]); });
  } else if (name == "brev") {
    EmitEach(d, type, {type}, [=](const Values& v) {
      uint64_t result = 0;
      for (int i = 0; i < type.bits; ++i) {
        result = result << 1 | (v[0] >> i & 1);
      }
      return result;
    });
  } else {
    const bool gives_shift = d.Take("shiftamt");
    EmitEach(d, kB32, {type}, [=](const Values& v) {
      const bool is_negative = type.is_signed() && v[0] >> 63 != 0;
      const auto width =
          static_cast<int>(std::bit_width(is_negative ? ~v[0] : v[0]));
      return gives_shift && width != 0 ? type.bits - width : width - 1;
    });
  }
}

void DecodeField(Decoder& d, Type type) {
  const std::string_view name = d.mnemonic();
  d.Check((type.kind == Type::kBits) == (name == "bfi" || name == "bmsk"));
  if (name == "bfe") {
    return EmitEach(d, type, {type, kB32, kB32}, [=](const Values& v) {
      const uint64_t start = v[1] & 0xFF;
      const auto length = static_cast<int>(std::min<uint64_t>(v[2] & 0xFF, 64));
      const uint64_t shifted =
          type.is_signed()
              ? static_cast<int64_t>(v[0]) >> std::min<uint64_t>(start, 63)
          : start < 64 ? v[0] >> start
                       : 0;
      return length == 0 ? 0 : Type{type.kind, length}.Extend(shifted);
    });
  }
  if (name == "bfi") {
    return EmitEach(d, type, {type, type, kB32, kB32}, [](const Values& v) {
      const uint64_t start = v[2] & 0xFF;
      if (start >= 64) {
        return v[1];
      }
      const uint64_t field = LowBits(v[3] & 0xFF) << start;
      return (v[0] << start & field) | (v[1] & ~field);
    });
  }
  d.Check(type.bits == 32);
  const bool clamps = d.TakeOne({"clamp", "wrap"}) == 0;
  const bool is_mask = name == "bmsk";
  EmitEach(d, kB32, {kB32, kB32}, [=](const Values& v) -> uint64_t {
    const auto limit = [&](uint64_t count) {
      return static_cast<int>(clamps ? std::min<uint64_t>(count, 32)
                                     : count % 32);
    };
    const int length = limit(v[1]);
    if (is_mask) {
      return LowBits(length) << limit(v[0]);
    }
    return length == 0 ? 0 : Type{type.kind, length}.Extend(v[0]);
  });
}

}  // namespace

bool DecodeBits(Decoder& d) {
  if (d.IsAny({"and", "or", "xor", "not", "cnot", "shl", "shr"})) {
    const Type type = d.TakeType();
    d.Check(type.count == 1 && type.bits != 8);
    if (d.mnemonic().starts_with("sh")) {
      d.Check(type.is_integer());
      DecodeShift(d, type);
    } else {
      DecodeLogic(d, type);
    }
  } else if (d.IsAny({"shf", "prmt", "lop3"})) {
    d.Require("b32");
    d.mnemonic() == "shf"    ? DecodeFunnel(d)
    : d.mnemonic() == "prmt" ? DecodePermute(d)
                             : DecodeTable(d);
  } else if (const bool counts = d.IsAny({"popc", "clz", "brev", "bfind"});
             counts || d.IsAny({"bfe", "bfi", "bmsk", "szext"})) {
    const Type type = d.TakeType();
    d.Check(type.is_integer() && type.count == 1 && type.bits >= 32);
    counts ? DecodeCount(d, type) : DecodeField(d, type);
  } else {
    return false;
  }
  return true;
}

}  // namespace heddle::cuda::sim
