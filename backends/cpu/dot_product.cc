#include "heddle/backends/cpu/dot_product.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "heddle/backends/cpu/address.h"
#include "heddle/backends/cpu/emit_access.h"
#include "heddle/backends/cpu/emit_expr.h"
#include "heddle/backends/cpu/offset_shape.h"
#include "heddle/backends/cpu/permute.h"
#include "llvm/IR/IntrinsicsAArch64.h"
#include "llvm/IR/IntrinsicsX86.h"

namespace heddle::cpu {
namespace {

namespace intrinsic = llvm::Intrinsic;

// One side's factors, a term after another, without their broadcasts and casts.
using Factors = std::vector<Expr>;

struct Terms {
  std::array<Factors, 2> sides;
  Expr rest;  // What they are added to, if anything.
};

// No expression unless it is a constant, or comes from at most 16 bits.
Expr Narrow(Expr e) {
  while (e.op() == Op::kBroadcast ||
         (e.op() == Op::kCast && e.operand(0).type().is_integer() &&
          !e.may_wrap() && e.type().bits() > e.operand(0).type().bits())) {
    e = e.operand(0);
  }
  return e.is_const() || e.type().bits() <= 16 ? e : Expr();
}

std::optional<Terms> LastTerms(Expr sum, size_t count) {
  Terms terms = {.rest = sum};
  while (terms.rest && terms.sides[0].size() < count) {
    const bool has_more = terms.rest.op() == Op::kAdd;
    const Expr term = has_more ? terms.rest.operand(1) : terms.rest;
    terms.rest = has_more ? terms.rest.operand(0) : Expr();
    for (int side = 0; side < 2; ++side) {
      const Expr factor =
          term.op() == Op::kMul ? Narrow(term.operand(side)) : Expr();
      if (!factor) {
        return std::nullopt;
      }
      terms.sides[side].insert(terms.sides[side].begin(), factor);
    }
  }
  return terms.sides[0].size() == count ? std::optional(terms) : std::nullopt;
}

bool Fit(const Factors& factors, Scalar type) {
  return std::ranges::all_of(factors, [&](Expr factor) {
    return ValueRange::Of(type).Contains(factor.range());
  });
}

// Whether each lane's factors are neighbours in memory, with no gaps between
// the lanes.
bool ArePacked(const Factors& factors, int bits) {
  const Expr first = factors[0];
  if (first.op() != Op::kLoad || first.type().bits() != bits) {
    return false;
  }
  const OffsetShape shape = OffsetShape::Of(LoadIndices(first)[0]);
  Int128 next = shape.constant;
  return shape.constant_stride() ==
             (first.type().is_vector() ? std::ssize(factors) : 0) &&
         std::ranges::all_of(factors, [&](Expr e) {
           if (e.op() != Op::kLoad || e.type() != first.type() ||
               LoadSymbol(e) != LoadSymbol(first) || !IsAllTrue(LoadMask(e))) {
             return false;
           }
           const OffsetShape other = OffsetShape::Of(LoadIndices(e)[0]);
           return other.IsLike(shape) && other.constant == next++;
         });
}

// Each lane's factors side by side, in 32 bits.
Value* Pack(Frame& frame, const Factors& factors, int lanes) {
  Builder& b = frame.builder();
  const int count = static_cast<int>(factors.size());
  const int bits = 32 / count;
  llvm::Type* words = b.WithLanes(b.getInt32Ty(), lanes);
  if (ArePacked(factors, bits)) {
    const Expr pointer = LoadSymbol(factors[0]);
    const Type type = factors[0].type();
    Value* base = LanePointer(
        b, b.getIntNTy(bits),
        EmitAddress(frame, pointer, type.scalar(), LoadIndices(factors[0])[0]),
        0);
    Value* all = LoadAt(frame, pointer, type.WithLanes(type.lanes() * count),
                        {base, nullptr, 1});
    return type.is_vector()
               ? b.CreateBitCast(all, words)
               : b.Splat(b.CreateBitCast(all, b.getInt32Ty()), lanes);
  }
  const bool is_uniform = std::ranges::none_of(
      factors, [](Expr factor) { return factor.type().is_vector(); });
  Values values;
  Value* word = b.getInt32(0);
  for (Expr factor : factors) {
    Value* value = EmitExpr(frame, factor);
    value = b.CreateIntCast(value, b.IntType(bits, value),
                            factor.type().is_signed());
    if (is_uniform) {
      word = b.CreateOr(word, b.CreateShl(b.CreateZExt(value, word->getType()),
                                          bits * values.size()));
    }
    values.push_back(is_uniform || b.Lanes(value) > 1 ? value
                                                      : b.Splat(value, lanes));
  }
  return is_uniform ? b.Splat(word, lanes)
                    : b.CreateBitCast(Interleave(b, values), words);
}

class DotEmitter {
 public:
  DotEmitter(Frame& frame, int lanes)
      : frame_(frame),
        b_(frame.builder()),
        machine_(b_.machine()),
        lanes_(lanes),
        // The widest register that the lanes fill evenly.
        width_(std::min(lanes & -lanes, machine_.Has("avx2")
                                            ? machine_.vector_bytes() / 4
                                            : 4)) {}

  Value* OfBytes(Terms terms) {
    std::array<bool, 2> is_signed;
    for (int side = 0; side < 2; ++side) {
      is_signed[side] = !Fit(terms.sides[side], Scalar::kU8);
      if (is_signed[side] && !Fit(terms.sides[side], Scalar::kI8)) {
        return nullptr;
      }
    }
    if (is_signed[0] && !is_signed[1]) {
      std::swap(terms.sides[0], terms.sides[1]);
      std::swap(is_signed[0], is_signed[1]);
    }
    const intrinsic::ID id = ByteInstruction(terms, is_signed);
    if (id == intrinsic::not_intrinsic && machine_.is_arm()) {
      return nullptr;
    }
    return ForEachRegister(terms, [&](Value* sum, Value* x, Value* y) {
      if (id != intrinsic::not_intrinsic) {
        llvm::Type* type = machine_.is_arm() ? Lanes(8) : x->getType();
        return static_cast<Value*>(b_.CreateIntrinsic(
            sum->getType(), id,
            {sum, b_.CreateBitCast(x, type), b_.CreateBitCast(y, type)}));
      }
      for (const bool is_odd : {false, true}) {
        sum = AddPairs(sum, Widen(x, is_signed[0], is_odd),
                       Widen(y, is_signed[1], is_odd));
      }
      return sum;
    });
  }

  // NEON's widening multiply-add, which LLVM finds, is as good.
  Value* OfHalves(const Terms& terms) {
    if (machine_.is_arm() || !Fit(terms.sides[0], Scalar::kI16) ||
        !Fit(terms.sides[1], Scalar::kI16)) {
      return nullptr;
    }
    return ForEachRegister(terms, [&](Value* sum, Value* x, Value* y) {
      return AddPairs(sum, x, y);
    });
  }

 private:
  // A register's worth of integers of that many bits.
  llvm::Type* Lanes(int bits) {
    return b_.WithLanes(b_.getIntNTy(bits), width_ * 32 / bits);
  }

  intrinsic::ID ByWidth(intrinsic::ID x4, intrinsic::ID x8,
                        intrinsic::ID x16) const {
    return width_ == 4 ? x4 : width_ == 8 ? x8 : x16;
  }

  intrinsic::ID ByteInstruction(const Terms& terms,
                                std::array<bool, 2> is_signed) const {
    const bool is_mixed = !is_signed[0] && Fit(terms.sides[1], Scalar::kI8);
    if (machine_.Has("dotprod") && is_signed[0] == is_signed[1]) {
      return is_signed[0] ? intrinsic::aarch64_neon_sdot
                          : intrinsic::aarch64_neon_udot;
    }
    if (is_mixed && machine_.Has("i8mm")) {
      return intrinsic::aarch64_neon_usdot;
    }
    if (is_mixed && ((machine_.Has("avx512vnni") && machine_.Has("avx512vl")) ||
                     (machine_.Has("avxvnni") && width_ <= 8))) {
      return ByWidth(intrinsic::x86_avx512_vpdpbusd_128,
                     intrinsic::x86_avx512_vpdpbusd_256,
                     intrinsic::x86_avx512_vpdpbusd_512);
    }
    return intrinsic::not_intrinsic;
  }

  // The even or the odd bytes, in 16 bits each.
  Value* Widen(Value* bytes, bool is_signed, bool is_odd) {
    Value* halves = b_.CreateBitCast(bytes, Lanes(16));
    halves = is_odd ? halves : b_.CreateShl(halves, 8);
    return is_signed ? b_.CreateAShr(halves, 8) : b_.CreateLShr(halves, 8);
  }

  Value* AddPairs(Value* sum, Value* x, Value* y) {
    const intrinsic::ID id =
        ByWidth(intrinsic::x86_sse2_pmadd_wd, intrinsic::x86_avx2_pmadd_wd,
                intrinsic::x86_avx512_pmaddw_d_512);
    return b_.CreateAdd(sum,
                        b_.CreateIntrinsic(sum->getType(), id,
                                           {b_.CreateBitCast(x, Lanes(16)),
                                            b_.CreateBitCast(y, Lanes(16))}));
  }

  Value* ForEachRegister(
      const Terms& terms,
      llvm::function_ref<Value*(Value*, Value*, Value*)> add) {
    Value* x = Pack(frame_, terms.sides[0], lanes_);
    Value* y = Pack(frame_, terms.sides[1], lanes_);
    Value* sum = terms.rest ? EmitExpr(frame_, terms.rest) : b_.Int(0, x);
    Values parts;
    for (int first = 0; first < lanes_; first += width_) {
      parts.push_back(add(Slice(b_, sum, first, width_),
                          Slice(b_, x, first, width_),
                          Slice(b_, y, first, width_)));
    }
    return Concatenate(b_, parts);
  }

  Frame& frame_;
  Builder& b_;
  const Machine& machine_;
  int lanes_;
  int width_;
};

}  // namespace

Value* EmitDotProduct(Frame& frame, Expr sum) {
  const Type type = sum.type();
  if (!type.is_integer() || type.bits() != 32 || type.lanes() % 4 != 0) {
    return nullptr;
  }
  DotEmitter emitter(frame, type.lanes());
  const std::optional<Terms> four = LastTerms(sum, 4);
  if (Value* value = four ? emitter.OfBytes(*four) : nullptr) {
    return value;
  }
  const std::optional<Terms> two = LastTerms(sum, 2);
  return two ? emitter.OfHalves(*two) : nullptr;
}

}  // namespace heddle::cpu
