// Integer arithmetic.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>
#include <vector>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/lanewise.h"

namespace heddle::cuda::sim {
namespace {

using Uint128 = unsigned __int128;

enum Half : uint8_t { kLow, kHigh, kWide };

int64_t Signed(uint64_t value) { return static_cast<int64_t>(value); }

uint64_t Saturate32(uint64_t value) {
  return std::clamp<int64_t>(Signed(value), std::numeric_limits<int32_t>::min(),
                             std::numeric_limits<int32_t>::max());
}

// Of values that are extended as their type says.
uint64_t Product(uint64_t a, uint64_t b, Type type, int half) {
  const Uint128 product =
      type.is_signed() ? static_cast<Uint128>(__int128{Signed(a)} * Signed(b))
                       : Uint128{a} * b;
  return static_cast<uint64_t>(half == kHigh ? product >> type.bits : product);
}

// `add`, `sub` and `mad` that read or write the carry flag.
void DecodeCarrying(Decoder& d, Type type, bool writes) {
  const bool reads = d.mnemonic().size() == 4;
  const bool subtracts = d.mnemonic().starts_with("sub");
  const bool multiplies = d.mnemonic().starts_with("mad");
  const int half = multiplies ? d.TakeOne({"lo", "hi"}) : kLow;
  d.Check(type.bits >= 32 && type.count == 1);
  const Operand out = d.Output(type);
  const Operand a = d.Input(type);
  const Operand b = multiplies ? d.Input(type) : d.Constant(1, type);
  const Operand c = d.Input(type);
  d.Emit([=, carry = d.Carry()](Warp& w) {
    Lanes<uint64_t> results = w.Read(a);
    const Lanes<uint64_t> factors = w.Read(b);
    const Lanes<uint64_t> terms = w.Read(c);
    const uint32_t carries_in = reads ? w.Mask(carry) : 0;
    uint32_t carries = 0;
    for (const int lane : Each(w.active())) {
      const Uint128 first = Product(type.Extend(results[lane]),
                                    type.Extend(factors[lane]), type, half) &
                            type.mask();
      const Uint128 second = Uint128{terms[lane]} + (carries_in >> lane & 1);
      const Uint128 sum = subtracts ? first - second : first + second;
      results[lane] = static_cast<uint64_t>(sum);
      carries |= sum >> type.bits != 0 ? Bit(lane) : 0;
    }
    w.Write(out, results);
    if (writes) {
      w.SetMask(carry, carries);
    }
  });
}

void DecodeSum(Decoder& d, Type type) {
  const bool subtracts = d.mnemonic() == "sub";
  if (type == kS32 && d.Take("sat")) {
    return EmitEach(d, type, {type, type}, [=](const Values& v) {
      return Saturate32(subtracts ? v[0] - v[1] : v[0] + v[1]);
    });
  }
  WithWidth(type.bits, [&]<typename T>(T) {
    if (subtracts) {
      EmitMap<T, T, T>(d, [](T a, T b) { return a - b; });
    } else {
      EmitMap<T, T, T>(d, [](T a, T b) { return a + b; });
    }
  });
}

template <typename R, typename T, typename F>
void EmitProduct(Decoder& d, bool adds, F product) {
  if (adds) {
    EmitMap<R, T, T, R>(d, [=](T a, T b, R c) { return product(a, b) + c; });
  } else {
    EmitMap<R, T, T>(d, product);
  }
}

void DecodeProduct(Decoder& d, Type type) {
  const bool adds = d.mnemonic().starts_with("mad");
  const bool is_short = d.mnemonic().ends_with("24");
  const int half = d.TakeOne({"lo", "hi", "wide"});
  d.Check(is_short ? type.bits == 32 && half != kWide
                   : type.bits < 64 || half != kWide);
  if (half == kLow && !is_short) {
    return WithWidth(type.bits, [&]<typename T>(T) {
      EmitProduct<T, T>(d, adds, [](T a, T b) { return 1U * a * b; });
    });
  }
  const bool saturates = adds && half == kHigh && type == kS32 && d.Take("sat");
  if (type.bits == 32 && !is_short && !saturates) {
    const auto emit = [&]<typename T>(T) {
      const auto wide = [](T a, T b) {
        return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
      };
      if (half == kWide) {
        EmitProduct<uint64_t, T>(d, adds, wide);
      } else {
        EmitProduct<uint32_t, T>(d, adds,
                                 [=](T a, T b) { return wide(a, b) >> 32; });
      }
    };
    return type.is_signed() ? emit(int32_t{0}) : emit(uint32_t{0});
  }
  const Type out = {type.kind, half == kWide ? 32 : type.bits};
  std::vector<Type> in = {type, type, out};
  in.resize(adds ? 3 : 2);
  EmitEach(d, out, in, [=](const Values& v) {
    // The high part of a 24-bit product starts at bit 16.
    const Type factor = {type.kind, is_short ? 24 : type.bits};
    const uint64_t product =
        Product(factor.Extend(v[0]), factor.Extend(v[1]),
                is_short ? Type{type.kind, 16} : type, half);
    const uint64_t sum = out.Extend(product) + (adds ? v[2] : 0);
    return saturates ? Saturate32(sum) : sum;
  });
}

// Dividing by zero gives some value, and no fault.
void DecodeDivision(Decoder& d, Type type) {
  const bool is_remainder = d.mnemonic() == "rem";
  EmitEach(d, type, {type, type}, [=](const Values& v) {
    if (v[1] == 0) {
      return ~uint64_t{0};
    }
    const uint64_t quotient = !type.is_signed() ? v[0] / v[1]
                              : Signed(v[1]) == -1
                                  ? -v[0]
                                  : Signed(v[0]) / Signed(v[1]);
    return is_remainder ? v[0] - quotient * v[1] : quotient;
  });
}

// `add`, `min` and `max` on two halves of a word, or with `.relu`.
void DecodeElements(Decoder& d, Type type, bool rectifies) {
  const bool is_min = d.mnemonic() == "min";
  const bool is_sum = d.mnemonic() == "add";
  d.Check(type.bytes() == 4 && d.IsAny({"add", "min", "max"}));
  d.Needs(90);
  EmitEach(d, type, {type, type}, [=](const Values& v) {
    uint64_t bits = 0;
    for (int shift = 0; shift < 32; shift += type.bits) {
      const int64_t a = Signed(type.Extend(v[0] >> shift));
      const int64_t b = Signed(type.Extend(v[1] >> shift));
      const int64_t result = is_sum ? a + b : (a < b) == is_min ? a : b;
      bits |= (rectifies && result < 0 ? 0 : result & type.mask()) << shift;
    }
    return bits;
  });
}

void DecodeExtreme(Decoder& d, Type type) {
  const bool is_min = d.mnemonic() == "min";
  WithInteger(type, [&]<typename T>(T) {
    EmitMap<T, T, T>(d, [=](T a, T b) { return (a < b) == is_min ? a : b; });
  });
}

void DecodeSign(Decoder& d, Type type) {
  const bool is_negation = d.mnemonic() == "neg";
  d.Check(type.is_signed());
  WithWidth(type.bits, [&]<typename T>(T) {
    EmitMap<T, T>(d, [=](T a) {
      return is_negation || std::make_signed_t<T>(a) < 0 ? T(0 - a) : a;
    });
  });
}

void DecodeDot(Decoder& d, Type first) {
  const Type second = d.TakeType();
  d.Check(first.bits == 32 && second.bits == 32 && second.is_integer());
  const int count = d.mnemonic() == "dp4a" ? 4 : 2;
  const int skipped = count == 2 ? 2 * d.TakeOne({"lo", "hi"}) : 0;
  EmitEach(d, kB32, {kB32, kB32, kB32}, [=](const Values& v) {
    const Type a = {first.kind, 32 / count};
    const Type b = {second.kind, 8};
    uint64_t sum = v[2];
    for (int i = 0; i < count; ++i) {
      sum += a.Extend(v[0] >> i * a.bits) * b.Extend(v[1] >> (skipped + i) * 8);
    }
    return sum;
  });
}

}  // namespace

bool DecodeInteger(Decoder& d) {
  if (!d.IsAny({"add", "mul", "mad", "sub", "min", "max", "neg", "abs", "div",
                "rem", "addc", "subc", "madc", "mul24", "mad24", "sad", "dp4a",
                "dp2a"})) {
    return false;
  }
  const Type type = d.TakeType();
  d.Check((type.kind == Type::kUnsigned || type.is_signed()) && type.bits > 8);
  const bool rectifies =
      d.IsAny({"min", "max"}) && type.is_signed() && d.Take("relu");
  const bool uses_carry = d.IsAny({"addc", "subc", "madc"});
  const bool writes_carry =
      (uses_carry || d.IsAny({"add", "sub", "mad"})) && d.Take("cc");
  if (uses_carry || writes_carry) {
    DecodeCarrying(d, type, writes_carry);
  } else if (type.count == 2 || rectifies) {
    DecodeElements(d, type, rectifies);
  } else if (d.IsAny({"add", "sub"})) {
    DecodeSum(d, type);
  } else if (d.IsAny({"mul", "mad", "mul24", "mad24"})) {
    DecodeProduct(d, type);
  } else if (d.IsAny({"min", "max"})) {
    DecodeExtreme(d, type);
  } else if (d.IsAny({"neg", "abs"})) {
    DecodeSign(d, type);
  } else if (d.IsAny({"div", "rem"})) {
    DecodeDivision(d, type);
  } else if (d.mnemonic() == "sad") {
    EmitEach(d, type, {type, type, type}, [=](const Values& v) {
      const bool is_less =
          type.is_signed() ? Signed(v[0]) < Signed(v[1]) : v[0] < v[1];
      return v[2] + (is_less ? v[1] - v[0] : v[0] - v[1]);
    });
  } else {
    DecodeDot(d, type);
  }
  return true;
}

}  // namespace heddle::cuda::sim
