// Each polynomial is a minimax fit (by Lawson's iteration) on the interval that
// its comment gives, weighted by its effect on the result. Coefficients were
// rounded one at a time, lowest first, and the rest fitted again. All of it is
// accurate with or without a fused multiply-add.

#include "heddle/backends/cpu/elementary.h"

#include <initializer_list>
#include <iterator>
#include <limits>
#include <numbers>
#include <string>

#include "llvm/IR/Module.h"
#include "llvm/Support/ErrorHandling.h"

namespace heddle::cpu {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
// Adding this to a small f32 rounds it to an integer, held in the low bits.
constexpr double kRounder = 0x1.8p23;
// ln 2 in two parts. The first is so short that its multiples are exact.
constexpr double kLn2High = 0.693145751953125;
constexpr double kLn2Low = 1.4286068203094173e-06;

// A float value, with operators that keep formulas readable.
class Real {
 public:
  Real(Builder& b, Value* value) : b_(&b), value_(value) {}
  operator Value*() const { return value_; }  // NOLINT: it is that value.

  Builder& b() const { return *b_; }
  Real With(Value* value) const { return {*b_, value}; }
  Real Constant(double value) const { return With(b_->Float(value, value_)); }
  Real Abs() const { return With(b_->Fabs(value_)); }
  Real Clamp(double least, double most) const {
    return With(b_->AtMost(b_->AtLeast(value_, least), most));
  }
  Real Resize(int bits) const {
    return With(b_->CreateFPCast(value_, b_->FloatType(bits, value_)));
  }
  Value* Bits() const { return b_->Bits(value_); }
  Value* Below(double bound) const {
    return b_->CreateFCmpOLT(value_, Constant(bound));
  }
  Value* Above(double bound) const {
    return b_->CreateFCmpOGT(value_, Constant(bound));
  }
  Value* Equals(double other) const {
    return b_->CreateFCmpOEQ(value_, Constant(other));
  }
  // Negated where the top bit of `bits` is set.
  Real FlipSign(Value* bits) const {
    Value* sign = b_->CreateAnd(bits, 0x80000000);
    return With(b_->FromBits(b_->CreateXor(Bits(), sign)));
  }

  Real operator+(Real y) const { return With(b_->CreateFAdd(value_, y)); }
  Real operator-(Real y) const { return With(b_->CreateFSub(value_, y)); }
  Real operator*(Real y) const { return With(b_->CreateFMul(value_, y)); }
  Real operator/(Real y) const { return With(b_->CreateFDiv(value_, y)); }
  Real operator+(double y) const { return *this + Constant(y); }
  Real operator-(double y) const { return *this - Constant(y); }
  Real operator*(double y) const { return *this * Constant(y); }

 private:
  Builder* b_;
  Value* value_;
};

Real Choose(Value* condition, Real if_true, Real if_false) {
  return if_true.With(if_true.b().CreateSelect(condition, if_true, if_false));
}

Real MulAdd(Real x, Real y, Real z) {
  if (!x.b().machine().has_fma()) {
    return x * y + z;
  }
  Value* operands[] = {x, y, z};
  return x.With(x.b().CreateIntrinsic(llvm::Intrinsic::fma,
                                      operands[0]->getType(), operands));
}

Real MulAdd(Real x, double y, Real z) { return MulAdd(x, x.Constant(y), z); }

// The constant term comes first.
Real Polynomial(Real x, std::initializer_list<double> coefficients) {
  auto next = std::rbegin(coefficients);
  Real sum = x.Constant(*next);
  while (++next != std::rend(coefficients)) {
    sum = MulAdd(sum, x, x.Constant(*next));
  }
  return sum;
}

Value* CallPerLane(Builder& b, const std::string& name,
                   llvm::ArrayRef<Value*> operands) {
  llvm::Type* type = operands[0]->getType();
  llvm::Type* element = type->getScalarType();
  const llvm::SmallVector<llvm::Type*> types(operands.size(), element);
  const llvm::FunctionCallee callee = b.module().getOrInsertFunction(
      name, llvm::FunctionType::get(element, types, false));
  Value* result = llvm::PoisonValue::get(type);
  for (int lane = 0; lane < b.Lanes(operands[0]); ++lane) {
    llvm::SmallVector<Value*> arguments;
    for (Value* operand : operands) {
      arguments.push_back(b.Lane(operand, lane));
    }
    llvm::CallInst* call = b.CreateCall(callee, arguments);
    call->setDoesNotAccessMemory();  // No one reads errno.
    call->setDoesNotThrow();
    call->addFnAttr(llvm::Attribute::WillReturn);
    call->addFnAttr(llvm::Attribute::NoBuiltin);
    result = type == element ? call : b.CreateInsertElement(result, call, lane);
  }
  return result;
}

// fraction * 2^exponent.
struct Scaled {
  // For an exponent that a normal float can have.
  Real Join() const { return fraction * PowerOfTwo(exponent); }
  // In two steps, so that it overflows and underflows as it should.
  Real JoinAnyExponent() const {
    Builder& b = fraction.b();
    Value* half = b.CreateAShr(exponent, 1);
    const Real partial = fraction * PowerOfTwo(half);
    return partial * PowerOfTwo(b.CreateSub(exponent, half));
  }
  Real PowerOfTwo(Value* n) const {
    Builder& b = fraction.b();
    return {b, b.FromBits(b.CreateShl(b.CreateAdd(n, b.Int(127, n)), 23))};
  }

  Real fraction;
  Value* exponent;  // i32.
};

// For |r| <= ln(2) / 2.
Real ExpNearZero(Real r) {
  return Polynomial(r, {1, 1, 0.49999994, 0.166665211, 0.0416682661,
                        0.0083686756, 0.00138207432});
}

// For |x| < 300.
Scaled ExpParts(Real x) {
  const Real rounder = x.Constant(kRounder);
  const Real shifted = MulAdd(x, std::numbers::log2e, rounder);
  const Real n = shifted - rounder;
  const Real r = MulAdd(n, -kLn2Low, MulAdd(n, -kLn2High, x));
  return {ExpNearZero(r), x.b().CreateSub(shifted.Bits(), rounder.Bits())};
}

Real Exp(Real x) { return ExpParts(x.Clamp(-104, 89)).JoinAnyExponent(); }

// A positive, finite x is (1 + f) * 2^e, with 1 + f in [sqrt(1/2), sqrt(2)).
// Where x is 0, infinite, negative or NaN, e is already its logarithm.
struct LogParts {
  static LogParts Of(Real x) {
    Builder& b = x.b();
    Value* is_subnormal = x.Below(0x1p-126);
    Value* origin = x.Constant(std::numbers::sqrt2 / 2).Bits();
    Value* bits =
        b.CreateSub(Choose(is_subnormal, x * 0x1p23, x).Bits(), origin);
    const Real mantissa =
        x.With(b.FromBits(b.CreateAdd(b.CreateAnd(bits, 0x7FFFFF), origin)));
    Real e = x.With(b.CreateSIToFP(b.CreateAShr(bits, 23), b.FloatType(32, x)));
    e = Choose(is_subnormal, e - 23, e);
    e = Choose(x.Below(kInfinity), e, x);
    e = Choose(x.Equals(0), x.Constant(-kInfinity), e);
    e = Choose(x.Below(0), x.Constant(kNan), e);
    return {mantissa - 1, e};
  }

  Real f;
  Real e;
};

Real Log(Real x) {
  const auto [f, e] = LogParts::Of(x);
  // (log(1 + f) - f) / f^2.
  const Real tail = Polynomial(
      f, {-0.499999881, 0.333333254, -0.250016004, 0.200019985, -0.166087568,
          0.141812652, -0.13244839, 0.129081726, -0.0762190744});
  const Real square = f * f;
  return MulAdd(e, kLn2High, MulAdd(square, tail, e * kLn2Low) + f);
}

// |x|^y. The exponent needs more digits than the result, so it is an f64.
Real PowOfSize(Real x, Real y) {
  Builder& b = x.b();
  const LogParts parts = LogParts::Of(x.Abs());
  const Real f = parts.f.Resize(64);
  // log2(1 + f) / f.
  const Real ratio = Polynomial(
      f, {1.4426950409395691, -0.72134752521651824, 0.48089832060864157,
          -0.36067279999981156, 0.28854065372982973, -0.24050420271250766,
          0.20609596070324979, -0.17904627275796334, 0.15900498862762019,
          -0.15698983018322446, 0.15484307620338639, -0.08631437190221608});
  const Real logarithm = MulAdd(f, ratio, parts.e.Resize(64));
  const Real power = (logarithm * y.Resize(64)).Clamp(-152, 129);
  const Real shifted = power + 0x1.8p52;
  const Real r = (power - (shifted - 0x1.8p52)) * std::numbers::ln2;
  const Scaled result = {ExpNearZero(r.Resize(32)),
                         b.CreateTrunc(shifted.Bits(), b.IntType(32, x))};
  return result.JoinAnyExponent();
}

// The special cases are C's.
Real Pow(Real x, Real y) {
  Builder& b = x.b();
  auto has_fraction = [&](Real v) { return b.CreateFCmpONE(b.Floor(v), v); };
  Value* is_fractional = has_fraction(y);
  Value* is_not_even = has_fraction(y * 0.5);
  Value* is_odd = b.CreateAnd(b.CreateNot(is_fractional), is_not_even);
  Real result = PowOfSize(x, y);
  result = Choose(is_odd, result.FlipSign(x.Bits()), result);

  Value* is_complex =
      b.CreateAnd({is_fractional, x.Below(0), x.Above(-kInfinity)});
  result = Choose(is_complex, x.Constant(kNan), result);
  Value* is_one =
      b.CreateOr({y.Equals(0), x.Equals(1),
                  b.CreateAnd({x.Equals(-1), y.Abs().Equals(kInfinity)})});
  return Choose(is_one, x.Constant(1), result);
}

// Replaces `result`, in the lanes where `is_huge`, by the C library's. The
// calls are in a function of their own, to keep them out of the hot code.
Real PatchHugeLanes(const std::string& name, Real x, Value* is_huge,
                    Real result) {
  Builder& b = x.b();
  llvm::Type* type = b.FloatType(32, x);
  const std::string symbol = name + ".x" + std::to_string(b.Lanes(x));
  llvm::Function* helper = b.module().getFunction(symbol);
  if (helper == nullptr) {
    helper = llvm::Function::Create(llvm::FunctionType::get(type, type, false),
                                    llvm::Function::InternalLinkage, symbol,
                                    b.module());
    helper->setDoesNotAccessMemory();
    helper->setDoesNotThrow();
    helper->setWillReturn();
    Builder inner(llvm::BasicBlock::Create(b.getContext(), "entry", helper),
                  b.machine(), b.strict());
    inner.CreateRet(CallPerLane(inner, name, {helper->getArg(0)}));
  }

  llvm::BasicBlock* start = b.GetInsertBlock();
  llvm::BasicBlock* slow = b.NewBlock("huge");
  llvm::BasicBlock* done = b.NewBlock("reduced");
  b.BranchIfRare(b.Lanes(x) == 1 ? is_huge : b.CreateOrReduce(is_huge), slow,
                 done);
  b.SetInsertPoint(slow);
  Value* argument = x;
  const Real patched =
      Choose(is_huge, x.With(b.CreateCall(helper, argument)), result);
  b.CreateBr(done);
  b.SetInsertPoint(done);
  llvm::PHINode* merged = b.CreatePHI(type, 2);
  merged->addIncoming(result, start);
  merged->addIncoming(patched, slow);
  return x.With(merged);
}

Real SinOrCos(Op op, Real x) {
  Builder& b = x.b();
  // |x| = n * pi / 2 + r. Near a multiple nearly all cancels, hence the f64s.
  const Real size = x.Abs();
  const Real shifted =
      MulAdd(size, 2 * std::numbers::inv_pi, x.Constant(kRounder));
  const Real n = (shifted - kRounder).Resize(64);
  const Real r = MulAdd(n, -0x1.0b4611a626331p-34,
                        MulAdd(n, -0x1.921fb544p+0, size.Resize(64)))
                     .Resize(32);
  const Real z = r * r;
  // For |r| <= 0.8.
  const Real sin_tail =
      Polynomial(z, {-0.166666523, 0.00833201595, -0.000194959881});
  const Real sine = MulAdd(r * z, sin_tail, r);
  const Real cosine =
      Polynomial(z, {1, -0.5, 0.0416666418, -0.00138871314, 2.44123057e-05});

  Value* quadrant = shifted.Bits();
  quadrant = b.CreateAdd(quadrant, b.Int(op == Op::kCos ? 1 : 0, quadrant));
  Real result = Choose(b.CreateIsNull(b.CreateAnd(quadrant, 1)), sine, cosine)
                    .FlipSign(b.CreateShl(quadrant, 30));
  if (op == Op::kSin) {
    result = result.FlipSign(x.Bits());
  }
  return PatchHugeLanes(op == Op::kSin ? "sinf" : "cosf", x, size.Above(0x1p17),
                        result);
}

Real Tanh(Real x) {
  const Real size = x.With(x.b().AtMost(x.Abs(), 10));
  const Real z = size * size;
  // (tanh(x) / x - 1) / x^2, for |x| <= 0.625.
  const Real tail = Polynomial(z, {-0.333332807, 0.133314103, -0.0537371412,
                                   0.0206308253, -0.00569581287});
  const Real near = MulAdd(size * z, tail, size);
  const Real far =
      x.Constant(1) - x.Constant(2) / (ExpParts(size + size).Join() + 1);
  return Choose(size.Below(0.625), near, far).FlipSign(x.Bits());
}

Real Erf(Real x) {
  const Real size = x.With(x.b().AtMost(x.Abs(), 4));
  // erf(x) / x - 1, for |x| <= 1.
  const Real tail = Polynomial(
      size * size, {0.128379166, -0.37612626, 0.112835787, -0.0268533472,
                    0.0051871622, -0.00079978531, 7.80690316e-05});
  const Real near = MulAdd(size, tail, size);
  // log(1 - erf(x)), for x from 1 to 4.
  const Real logarithm = Polynomial(
      size - 1, {-1.84960556, -2.63896298, -0.843168676, -0.0412792936,
                 0.0094845295, -0.00150612753, 9.6969874e-05});
  const Real far = x.Constant(1) - ExpParts(logarithm).Join();
  return Choose(size.Below(1), near, far).FlipSign(x.Bits());
}

}  // namespace

Value* Elementary(Builder& b, Op op, Value* x, Value* y) {
  if (x->getType()->getScalarType()->isDoubleTy()) {
    return op == Op::kPow ? CallPerLane(b, OpName(op), {x, y})
                          : CallPerLane(b, OpName(op), {x});
  }
  const Real real(b, x);
  switch (op) {
    case Op::kExp:
      return Exp(real);
    case Op::kLog:
      return Log(real);
    case Op::kPow:
      return Pow(real, real.With(y));
    case Op::kSin:
    case Op::kCos:
      return SinOrCos(op, real);
    case Op::kTanh:
      return Tanh(real);
    case Op::kErf:
      return Erf(real);
    default:
      llvm::report_fatal_error(llvm::Twine("no float ") + OpName(op));
  }
}

}  // namespace heddle::cpu
