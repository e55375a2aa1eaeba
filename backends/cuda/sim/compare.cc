// Comparisons, and choices between values.

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/float_form.h"
#include "heddle/backends/cuda/sim/lanewise.h"

namespace heddle::cuda::sim {
namespace {

// A comparison, and how its result combines with a predicate.
struct Test {
  enum Outcome : uint8_t {
    kLess = 1,
    kEqual = 2,
    kGreater = 4,
    kUnordered = 8
  };
  enum Logic : int8_t { kAlone = -1, kAnd, kOr, kXor };

  // `a(lane)` and `b(lane)` give the values.
  template <typename A, typename B>
  uint32_t Holds(A a, B b) const {
    uint32_t less = 0;
    uint32_t equal = 0;
    uint32_t greater = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      less |= a(lane) < b(lane) ? kLaneBits[lane] : 0;
      equal |= a(lane) == b(lane) ? kLaneBits[lane] : 0;
      if constexpr (std::is_floating_point_v<decltype(a(0))>) {
        greater |= a(lane) > b(lane) ? kLaneBits[lane] : 0;
      }
    }
    if constexpr (std::is_integral_v<decltype(a(0))>) {
      greater = ~(less | equal);
    }
    const auto when = [&](Outcome outcome, uint32_t lanes) {
      return (outcomes & outcome) != 0 ? lanes : 0;
    };
    return when(kLess, less) | when(kEqual, equal) | when(kGreater, greater) |
           when(kUnordered, ~(less | equal | greater));
  }

  // For any type, and element of it.
  uint32_t Holds(const Warp& w, int index) const {
    const Lanes<uint64_t> x = w.Read(a);
    const Lanes<uint64_t> y = w.Read(b);
    if (form.type.is_float()) {
      return Holds([&](int lane) { return form.Unpack(x[lane], index); },
                   [&](int lane) { return form.Unpack(y[lane], index); });
    }
    const uint64_t sign = form.type.is_signed() ? form.type.mask() / 2 + 1 : 0;
    return Holds([&](int lane) { return x[lane] ^ sign; },
                 [&](int lane) { return y[lane] ^ sign; });
  }

  uint32_t Combine(const Warp& w, uint32_t lanes) const {
    const uint32_t other = w.Mask(c);
    return logic == kOr    ? lanes | other
           : logic == kXor ? lanes ^ other
                           : lanes & other;
  }

  FloatForm form;
  int outcomes = 0;
  int logic = kAlone;
  Operand a;
  Operand b;
  Operand c;
};

// Takes the operands that follow the results.
Test TakeTest(Decoder& d, Type type) {
  Test test{.form = {type}};
  d.Check(type.bits > 8 && type != kTF32 &&
          (type.count == 1 || (type.is_float() && type.bits == 16)));
  d.Needs(type.kind == Type::kBrainFloat ? 90 : 0);
  // Each is at the position, from 1, that has its outcomes as bits.
  test.outcomes =
      1 + d.TakeAny({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu",
                     "equ", "leu", "gtu", "neu", "geu"});
  if (test.outcomes == 0 && type.kind == Type::kUnsigned) {
    constexpr int kOutcomes[] = {1, 3, 4, 6};
    test.outcomes = kOutcomes[d.TakeOne({"lo", "ls", "hi", "hs"})];
  }
  d.Check(type.kind == Type::kBits
              ? test.outcomes == 2 || test.outcomes == 5
              : test.outcomes > 0 && (type.is_float() || test.outcomes < 7));
  test.form.flushes = type.is_float() && type != kF64 && d.Take("ftz");
  test.logic = d.TakeAny({"and", "or", "xor"});
  test.a = d.Input(type);
  test.b = d.Input(type);
  test.c = test.logic == Test::kAlone ? d.Constant(1, kPred) : d.Input(kPred);
  return test;
}

void DecodeSetPredicate(Decoder& d) {
  const Type type = d.TakeType();
  if (d.NextSize() == 2) {
    const auto [p, q] = d.OutputPair(kPred);
    d.Emit([p, q, test = TakeTest(d, type)](Warp& w) {
      const uint32_t holds = test.Holds(w, 0);
      const uint32_t second = test.Combine(
          w, test.form.type.count == 2 ? test.Holds(w, 1) : ~holds);
      w.SetMask(p, test.Combine(w, holds));
      w.SetMask(q, second);
    });
    return;
  }
  d.Check(type.count == 1);
  const Operand p = d.Output(kPred);
  const Test test = TakeTest(d, type);
  const auto emit = [&]<typename T>(T) {
    EmitHot(d, [p, test](Warp& w) {
      const uint32_t holds =
          test.Holds([&](int lane) { return w.Get<T>(test.a, lane); },
                     [&](int lane) { return w.Get<T>(test.b, lane); });
      w.SetMask(p, test.Combine(w, holds));
    });
  };
  if (type.is_integer()) {
    WithInteger(type, emit);
  } else if (type == kF64) {
    emit(0.0);
  } else if (type == kF32 && !test.form.flushes) {
    emit(0.0F);
  } else {
    d.Emit([p, test](Warp& w) {
      w.SetMask(p, test.Combine(w, test.Holds(w, 0)));
    });
  }
}

void DecodeSet(Decoder& d) {
  const Type out = d.TakeType();
  const Type type = d.TakeType();
  d.Check(out.bits > 8 && out.kind != Type::kBits &&
          (out.is_float() ? out.count == type.count
                          : type.count == 1 || out.bits == 32));
  const Operand result = d.Output(out);
  const Test test = TakeTest(d, type);
  d.Emit([=](Warp& w) {
    const uint64_t truth = out.is_float()    ? Encode(1, out.element())
                           : type.count == 2 ? 0xFFFF
                                             : out.mask();
    Lanes<uint64_t> values = {};
    for (int i = 0; i < type.count; ++i) {
      for (const int lane : Each(test.Combine(w, test.Holds(w, i)))) {
        values[lane] |= truth << 16 * i;
      }
    }
    w.Write(result, values);
  });
}

void DecodeSelect(Decoder& d) {
  const Type type = d.TakeType();
  d.Check(type.bits > 8 && type.count == 1);
  if (d.mnemonic() == "slct") {
    const Type key = d.TakeType();
    d.Check(key == kS32 || key == kF32);
    const FloatForm form{.type = kF32, .flushes = key == kF32 && d.Take("ftz")};
    return EmitEach(d, type, {type, type, key}, [=](const Values& v) {
      return (key == kF32 ? form.Unpack(v[2]) >= 0 : v[2] >> 63 == 0) ? v[0]
                                                                      : v[1];
    });
  }
  const Operand out = d.Output(type);
  const Operand a = d.Input(type);
  const Operand b = d.Input(type);
  const Operand choice = d.Input(kPred);
  WithWidth(type.bits, [&]<typename T>(T) {
    EmitHot(d, [=](Warp& w) {
      w.Set(out, Blend(w.Mask(choice), w.Get<T>(a), w.Get<T>(b)));
    });
  });
}

void DecodeClassify(Decoder& d) {
  const int kind = d.TakeOne(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const Type type = d.TakeType();
  d.Check(type == kF32 || type == kF64);
  const Operand p = d.Output(kPred);
  const Operand a = d.Input(type);
  d.Emit([=](Warp& w) {
    const Lanes<uint64_t> bits = w.Read(a);
    uint32_t holds = 0;
    for (const int lane : Each(w.active())) {
      const double x = ValueOf(bits[lane], type);
      const bool is_subnormal = Flush(bits[lane], type) != bits[lane];
      // Zeros count as normal.
      const bool answers[] = {std::isfinite(x),
                              std::isinf(x),
                              !std::isnan(x),
                              std::isnan(x),
                              std::isfinite(x) && !is_subnormal,
                              is_subnormal};
      holds |= answers[kind] ? Bit(lane) : 0;
    }
    w.SetMask(p, holds);
  });
}

}  // namespace

bool DecodeCompare(Decoder& d) {
  if (d.mnemonic() == "setp") {
    DecodeSetPredicate(d);
  } else if (d.IsAny({"selp", "slct"})) {
    DecodeSelect(d);
  } else if (d.mnemonic() == "set") {
    DecodeSet(d);
  } else if (d.mnemonic() == "testp") {
    DecodeClassify(d);
  } else {
    return false;
  }
  return true;
}

}  // namespace heddle::cuda::sim
