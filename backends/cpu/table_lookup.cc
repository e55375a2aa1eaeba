#include "heddle/backends/cpu/table_lookup.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "heddle/backends/cpu/emit_expr.h"
#include "heddle/backends/cpu/permute.h"
#include "llvm/IR/IntrinsicsAArch64.h"
#include "llvm/IR/IntrinsicsX86.h"

namespace heddle::cpu {
namespace {

namespace intrinsic = llvm::Intrinsic;

// Past this, the selects between their results cost what a gather does.
constexpr int64_t kMostPermutes = 4;

// An instruction that picks `lanes` elements out of `registers` vectors.
struct Permute {
  intrinsic::ID id;
  int lanes;
  int registers;
};

std::optional<Permute> PermuteFor(const Machine& machine, int bytes) {
  if (machine.is_arm() && bytes == 1) {
    return Permute{intrinsic::aarch64_neon_tbl4, 16, 4};
  }
  if (machine.Has("avx512vbmi") && bytes == 1) {
    return Permute{intrinsic::x86_avx512_vpermi2var_qi_512, 64, 2};
  }
  if (machine.Has("avx512bw") && (bytes == 2 || bytes == 4)) {
    return Permute{bytes == 2 ? intrinsic::x86_avx512_vpermi2var_hi_512
                              : intrinsic::x86_avx512_vpermi2var_d_512,
                   64 / bytes, 2};
  }
  if (machine.Has("avx2") && bytes == 4) {
    return Permute{intrinsic::x86_avx2_permd, 8, 1};
  }
  return std::nullopt;
}

// `vector` in `lanes` lanes, from `first` on. Its last lane fills the rest.
Value* Window(Builder& b, Value* vector, int first, int lanes) {
  llvm::SmallVector<int> sources;
  for (int lane = first; lane < first + lanes; ++lane) {
    sources.push_back(std::min(lane, b.Lanes(vector) - 1));
  }
  return b.CreateShuffleVector(vector, sources);
}

Value* Pick(Builder& b, const Permute& permute, Value* table, Value* indices) {
  const int reach = permute.lanes * permute.registers;
  Value* near = b.CreateAnd(indices, reach - 1);
  Value* result = nullptr;
  for (int first = 0; first < b.Lanes(table); first += reach) {
    Values operands;
    for (int i = 0; i < permute.registers; ++i) {
      operands.push_back(
          Window(b, table, first + i * permute.lanes, permute.lanes));
    }
    operands.insert(
        b.machine().is_arm() ? operands.end() : operands.begin() + 1, near);
    Value* picked = b.CreateIntrinsic(indices->getType(), permute.id, operands);
    result = first == 0
                 ? picked
                 : b.CreateSelect(
                       b.CreateICmpUGE(indices, llvm::ConstantInt::get(
                                                    indices->getType(), first)),
                       picked, result);
  }
  return result;
}

}  // namespace

Value* LookUpInRegisters(Frame& frame, Expr load) {
  Builder& b = frame.builder();
  const Type type = load.type();
  const Expr offsets = LoadIndices(load)[0];
  const std::optional<Permute> permute = PermuteFor(b.machine(), type.bytes());
  const Int128 size = offsets.range().max + 1;
  if (!permute || type.lanes() < 4 || offsets.range().min < 0 || size < 2 ||
      size > frame.CountOf(LoadSymbol(load)) ||
      size > Int128{kMostPermutes} * permute->lanes * permute->registers ||
      (type.bytes() == 1 && size > 256)) {
    return nullptr;
  }
  llvm::Type* element = b.getIntNTy(type.bits());
  llvm::LoadInst* whole = b.CreateAlignedLoad(
      b.WithLanes(element, static_cast<int>(size)),
      EmitExpr(frame, LoadSymbol(load)), llvm::Align(type.bytes()));
  frame.Tag(whole, LoadSymbol(load));
  Value* table = b.CreateFreeze(whole);
  Value* indices = b.CreateTrunc(EmitExpr(frame, offsets),
                                 b.WithLanes(element, type.lanes()));
  Values parts;
  for (int first = 0; first < type.lanes(); first += permute->lanes) {
    parts.push_back(
        Pick(b, *permute, table, Window(b, indices, first, permute->lanes)));
  }
  return b.CreateBitCast(Slice(b, Concatenate(b, parts), 0, type.lanes()),
                         b.MemoryType(type));
}

}  // namespace heddle::cpu
