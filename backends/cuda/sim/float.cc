// Floating-point arithmetic.

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/float_form.h"
#include "heddle/backends/cuda/sim/lanewise.h"

namespace heddle::cuda::sim {
namespace {

bool IsPlain(const FloatForm& form) {
  return (form.type == kF32 || form.type == kF64) && !form.flushes &&
         !form.saturates;
}

// Works in double precision. That has over twice the digits of any narrower
// type, so rounding twice does no harm to a sum, product, quotient or root.
template <typename F>
void EmitGeneral(Decoder& d, const FloatForm& form, int arity, F f) {
  EmitEach(d, form.type, std::vector(arity, form.type), [=](const Values& v) {
    uint64_t bits = 0;
    for (int i = 0; i < form.type.count; ++i) {
      const auto input = [&](int k) {
        return k < arity ? form.Unpack(v[k], i) : 0;
      };
      bits |= form.Pack(f(input(0), input(1), input(2)), i);
    }
    return bits;
  });
}

void EmitUnary(Decoder& d, const FloatForm& form, double (*f)(double)) {
  EmitGeneral(d, form, 1, [f](double a, double, double) { return f(a); });
}

template <typename F>
void EmitBinary(Decoder& d, const FloatForm& form, F f) {
  if (!IsPlain(form)) {
    EmitGeneral(d, form, 2,
                [f](double a, double b, double) { return f(a, b); });
  } else if (form.type == kF32) {
    EmitMap<float, float, float>(
        d, [f](float a, float b) { return Canonical(f(a, b)); });
  } else {
    EmitMap<double, double, double>(d, f);
  }
}

// For narrow types, whose products are exact. An inexact sum gets an odd last
// bit, so that the next rounding cannot take it for a tie.
double FmaToOdd(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  const double part = sum - product;
  const double error = (product - (sum - part)) + (c - part);
  if (!std::isfinite(sum) || error == 0 ||
      std::bit_cast<uint64_t>(sum) % 2 != 0) {
    return sum;
  }
  return std::nextafter(sum, std::copysign(HUGE_VAL, error));
}

void EmitFma(Decoder& d, const FloatForm& form) {
  const auto fma = [](auto a, auto b, auto c) {
    return Canonical(std::fma(a, b, c));
  };
  if (form.type == kF64) {
    EmitMap<double, double, double, double>(d, fma);
  } else if (IsPlain(form)) {
    EmitMap<float, float, float, float>(d, fma);
  } else if (form.rounding == Rounding::kNearest) {
    EmitGeneral(d, form, 3, FmaToOdd);
  } else {
    EmitGeneral(d, form, 3, fma);
  }
}

// Returns whether the instruction names a rounding.
bool TakeRounding(Decoder& d, FloatForm& form) {
  const int mode = form.type.bits == 16 ? d.TakeAny({"rn"})
                                        : d.TakeAny({"rn", "rz", "rm", "rp"});
  form.rounding = static_cast<Rounding>(std::max(mode, 0));
  return mode >= 0;
}

// Has the host round the last action's arithmetic that way.
void ApplyRounding(Decoder& d, Rounding rounding) {
  if (rounding == Rounding::kNearest) {
    return;
  }
  const int mode = rounding == Rounding::kZero   ? FE_TOWARDZERO
                   : rounding == Rounding::kDown ? FE_DOWNWARD
                                                 : FE_UPWARD;
  d.Emit([mode, action = d.Retract()](Warp& w) {
    std::fesetround(mode);
    action->Run(w);
    std::fesetround(FE_TONEAREST);
  });
}

void DecodeArithmetic(Decoder& d, FloatForm form) {
  const std::string_view name = d.mnemonic();
  const bool has_rounding = TakeRounding(d, form);
  const bool is_brain = form.type.kind == Type::kBrainFloat;
  form.saturates = form.type != kF64 && !is_brain && d.Take("sat");
  if (name == "fma" || name == "mad") {
    d.Check(has_rounding);
    form.rectifies = form.type.bits == 16 && d.Take("relu");
    EmitFma(d, form);
  } else {
    d.Needs(is_brain ? 90 : 0);
    if (name == "add") {
      EmitBinary(d, form, [](auto a, auto b) { return a + b; });
    } else if (name == "sub") {
      EmitBinary(d, form, [](auto a, auto b) { return a - b; });
    } else {
      EmitBinary(d, form, [](auto a, auto b) { return a * b; });
    }
  }
  ApplyRounding(d, form.rounding);
}

// The rough forms for f64 read and write the upper word alone.
void EmitRough(Decoder& d, const FloatForm& form, double (*f)(double)) {
  EmitEach(d, kF64, {kF64}, [=](const Values& v) {
    constexpr uint64_t kUpper = ~uint64_t{0} << 32;
    const double result =
        std::isnan(form.Unpack(v[0])) ? NAN : f(form.Unpack(v[0] & kUpper));
    return (std::isnan(result) ? kF64.mask() >> 1 : form.Pack(result)) & kUpper;
  });
}

void DecodeQuotient(Decoder& d, FloatForm form) {
  const std::string_view name = d.mnemonic();
  d.Check(form.type == kF32 || form.type == kF64);
  const bool is_approximate = d.Take("approx");
  if (name == "rsqrt") {
    d.Check(is_approximate);
  } else if (is_approximate) {
    d.Check(form.type == kF32 || (name == "rcp" && form.flushes));
  } else if (name != "div" || form.type != kF32 || !d.Take("full")) {
    d.Check(TakeRounding(d, form) && (form.type == kF32 || !form.flushes));
  }
  if (name == "div" && is_approximate) {
    // It multiplies by a reciprocal, which is never subnormal.
    EmitGeneral(d, form, 2, [](double a, double b, double) {
      return std::abs(b) > 0x1p126 ? a * std::copysign(0.0, b) : a / b;
    });
  } else if (name == "div") {
    EmitBinary(d, form, [](auto a, auto b) { return a / b; });
  } else {
    const auto emit = form.type == kF64 && form.flushes ? EmitRough : EmitUnary;
    if (name == "rcp") {
      emit(d, form, [](double a) { return 1 / a; });
    } else if (name == "sqrt") {
      emit(d, form, [](double a) { return std::sqrt(a); });
    } else {
      emit(d, form, [](double a) { return 1 / std::sqrt(a); });
    }
  }
  ApplyRounding(d, form.rounding);
}

// The manual bounds their errors and no more. Here they are nearly exact.
void DecodeTranscendental(Decoder& d, const FloatForm& form) {
  const std::string_view name = d.mnemonic();
  if (name == "ex2") {
    EmitUnary(d, form, [](double a) { return std::exp2(a); });
  } else if (name == "tanh") {
    EmitUnary(d, form, [](double a) { return std::tanh(a); });
  } else if (name == "lg2") {
    EmitUnary(d, form, [](double a) { return std::log2(a); });
  } else if (name == "sin") {
    EmitUnary(d, form, [](double a) { return std::sin(a); });
  } else {
    EmitUnary(d, form, [](double a) { return std::cos(a); });
  }
  d.Require("approx");
  d.Check(form.type == kF32 ||
          (form.type.bits == 16 && (name == "ex2" || name == "tanh")));
  d.Needs(form.type.kind == Type::kBrainFloat ? 90 : 0);
}

void DecodeExtreme(Decoder& d, const FloatForm& form) {
  const bool is_max = d.mnemonic() == "max";
  const bool keeps_nan = form.type != kF64 && d.Take("NaN");
  d.Needs(keeps_nan || form.type.bits == 16 ? 80 : 0);
  const auto extreme = [=](auto a, auto b) {
    // Minus zero is the lesser zero.
    const bool is_less = (a < b) | ((a == b) & std::signbit(a));
    const auto ordered = is_less != is_max ? a : b;
    const auto unordered = std::isnan(a) == keeps_nan ? a : b;
    return std::isunordered(a, b) ? unordered : ordered;
  };
  if (form.type == kF32 && d.OperandsLeft() == 4) {
    d.Needs(100);
    EmitGeneral(d, form, 3, [=](double a, double b, double c) {
      return extreme(extreme(a, b), c);
    });
  } else {
    EmitBinary(d, form, extreme);
  }
}

void DecodeSign(Decoder& d, const FloatForm& form) {
  const std::string_view name = d.mnemonic();
  const auto emit = [&]<typename T>(T) {
    if (name == "neg") {
      EmitMap<T, T>(d, [](T a) { return -a; });
    } else if (name == "abs") {
      EmitMap<T, T>(d, [](T a) { return std::abs(a); });
    } else {
      EmitMap<T, T, T>(d, [](T a, T b) { return std::copysign(b, a); });
    }
  };
  if (IsPlain(form)) {
    form.type == kF32 ? emit(0.0F) : emit(0.0);
  } else if (name == "neg") {
    EmitUnary(d, form, [](double a) { return -a; });
  } else {
    d.Check(name == "abs");
    EmitUnary(d, form, [](double a) { return std::abs(a); });
  }
}

}  // namespace

bool DecodeFloat(Decoder& d) {
  const std::string_view name = d.mnemonic();
  const bool is_arithmetic = d.IsAny({"fma", "add", "mul", "sub", "mad"});
  const bool is_quotient = d.IsAny({"div", "rcp", "sqrt", "rsqrt"});
  const bool is_sign = d.IsAny({"neg", "abs", "copysign"});
  const bool is_extreme = name == "min" || name == "max";
  if (!d.LastType().is_float() ||
      !(is_arithmetic || is_quotient || is_sign || is_extreme ||
        d.IsAny({"ex2", "tanh", "lg2", "sin", "cos"}))) {
    return false;
  }
  FloatForm form{d.TakeType()};
  d.Check(form.type.is_float() && form.type != kTF32);
  d.Needs(form.type.kind == Type::kBrainFloat ? 80 : 0);
  if (form.type.bits == 32 && form.type.count == 2) {
    d.Check(is_arithmetic);
    d.Needs(100);
  }
  form.flushes = (form.type != kF64 || is_quotient) && d.Take("ftz");
  if (is_arithmetic) {
    DecodeArithmetic(d, form);
  } else if (is_quotient) {
    DecodeQuotient(d, form);
  } else if (is_sign) {
    DecodeSign(d, form);
  } else if (is_extreme) {
    DecodeExtreme(d, form);
  } else {
    DecodeTranscendental(d, form);
  }
  return true;
}

}  // namespace heddle::cuda::sim
