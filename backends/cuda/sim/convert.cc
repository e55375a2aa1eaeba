// `cvt`.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/float_form.h"
#include "heddle/backends/cuda/sim/lanewise.h"

namespace heddle::cuda::sim {
namespace {

uint64_t Largest(Type type) {
  return type.mask() >> (type.is_signed() ? 1 : 0);
}
uint64_t Least(Type type) { return type.is_signed() ? ~Largest(type) : 0; }

double Whole(double value, Rounding mode) {
  return mode == Rounding::kNearest ? std::nearbyint(value)
         : mode == Rounding::kZero  ? std::trunc(value)
         : mode == Rounding::kDown  ? std::floor(value)
                                    : std::ceil(value);
}

// Takes two operands, whose registers may be wider than their types.
void EmitConversion(Decoder& d, Type to, Type from, LaneFunction f) {
  const Operand out = d.Output(to, Decoder::kOrWider);
  EmitEach(d, out, {d.Input(from, Decoder::kOrWider)}, std::move(f));
}

void DecodeBetweenIntegers(Decoder& d, Type to, Type from) {
  if (d.Take("sat")) {
    return EmitConversion(d, to, from, [=](const Values& v) {
      const uint64_t value = from.Extend(v[0]);
      if (from.is_signed() && value >> 63 != 0) {
        return to.is_signed() ? std::max(value, Least(to)) : 0;
      }
      return std::min(value, Largest(to));
    });
  }
  const Operand out = d.Output(to, Decoder::kOrWider);
  const Operand in = d.Input(from, Decoder::kOrWider);
  if (out.bytes == 1 || in.bytes == 1) {
    return EmitEach(d, out, {in}, [=](const Values& v) {
      return to.Extend(from.Extend(v[0]));
    });
  }
  WithWidth(out.bytes * 8, [&]<typename R>(R) {
    WithWidth(in.bytes * 8, [&]<typename A>(A) {
      EmitHot(d, [=](Warp& w) {
        Lanes<R> results;
        for (int lane = 0; lane < kLanes; ++lane) {
          results[lane] = to.Extend(from.Extend(w.Get<A>(in, lane)));
        }
        w.Set(out, results);
      });
    });
  });
}

void DecodeFromInteger(Decoder& d, FloatForm to, Type from) {
  to.rounding = static_cast<Rounding>(d.TakeOne({"rn", "rz", "rm", "rp"}));
  EmitConversion(d, to.type, from, [=](const Values& v) {
    const uint64_t value = from.Extend(v[0]);
    const bool is_negative = from.is_signed() && value >> 63 != 0;
    const uint64_t bits = EncodeInteger(
        is_negative, is_negative ? -value : value, to.type, to.rounding);
    return to.saturates ? to.Pack(to.Unpack(bits)) : bits;
  });
}

// Always saturates.
void DecodeToInteger(Decoder& d, Type to, FloatForm from) {
  const auto mode =
      static_cast<Rounding>(d.TakeOne({"rni", "rzi", "rmi", "rpi"}));
  const double limit = std::ldexp(1, to.bits - (to.is_signed() ? 1 : 0));
  const uint64_t for_nan = to.bits == 64 || from.type == kF64
                               ? to.Extend(uint64_t{1} << (to.bits - 1))
                               : 0;
  EmitConversion(d, to, from.type, [=](const Values& v) -> uint64_t {
    const double value = Whole(from.Unpack(v[0]), mode);
    if (std::isnan(value)) {
      return for_nan;
    }
    if (value < 0) {
      return !to.is_signed() || value < -limit ? Least(to)
                                               : static_cast<int64_t>(value);
    }
    return value >= limit ? Largest(to) : static_cast<uint64_t>(value);
  });
}

void DecodeBetweenFloats(Decoder& d, FloatForm to, FloatForm from) {
  if (to.type == from.type) {
    const int mode = d.TakeAny({"rni", "rzi", "rmi", "rpi"});
    return EmitConversion(d, to.type, from.type, [=](const Values& v) {
      const double value = from.Unpack(v[0]);
      return to.Pack(mode < 0 ? value
                              : Whole(value, static_cast<Rounding>(mode)));
    });
  }
  const int mode = d.TakeAny({"rn", "rz", "rm", "rp", "rna"});
  to.rounding = static_cast<Rounding>(std::max(mode, 0));
  const bool narrows = to.type.bits < from.type.bits || to.type == kTF32;
  d.Check(to.type.bits == from.type.bits || narrows == (mode >= 0));
  d.Check(to.rounding != Rounding::kNearestAway || to.type == kTF32);
  if (narrows && from.type == kF32) {
    to.rectifies = d.Take("relu");
    to.stays_finite = d.Take("satfinite");
  }
  if (to.type.count == 1) {
    return EmitConversion(d, to.type, from.type, [=](const Values& v) {
      return to.Pack(from.Unpack(v[0]));
    });
  }
  EmitEach(d, to.type, {kF32, kF32}, [=](const Values& v) {
    return to.Pack(from.Unpack(v[0]), 1) | to.Pack(from.Unpack(v[1]), 0);
  });
}

}  // namespace

bool DecodeConvert(Decoder& d) {
  if (d.mnemonic() != "cvt") {
    return false;
  }
  const Type to = d.TakeType();
  const Type from = d.TakeType();
  const auto is_number = [](Type type) {
    return type.kind != Type::kBits && type != kPred && type != kTF32 &&
           type.count == 1;
  };
  const bool is_special =
      to == kTF32 || (to.is_float() && to.bytes() == 4 && to.count == 2);
  if (!is_number(from) || (is_special ? from != kF32 : !is_number(to))) {
    d.Check(false);
    return true;
  }
  if (to.kind == Type::kBrainFloat || from == kBF16) {
    d.Needs(to == kF32 || from == kF32 ? 80 : 90);
  }
  d.Needs(is_special ? 80 : 0);
  if (to.is_integer() && from.is_integer()) {
    DecodeBetweenIntegers(d, to, from);
    return true;
  }
  const bool flushes = (to == kF32 || from == kF32) && d.Take("ftz");
  const FloatForm target{
      .type = to, .flushes = flushes && to == kF32, .saturates = d.Take("sat")};
  const FloatForm source{.type = from, .flushes = flushes && from == kF32};
  if (from.is_integer()) {
    DecodeFromInteger(d, target, from);
  } else if (to.is_integer()) {
    DecodeToInteger(d, to, source);
  } else {
    DecodeBetweenFloats(d, target, source);
  }
  return true;
}

}  // namespace heddle::cuda::sim
