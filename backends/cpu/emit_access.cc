#include "heddle/backends/cpu/emit_access.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

#include "heddle/backends/cpu/address.h"
#include "heddle/backends/cpu/arithmetic.h"
#include "heddle/backends/cpu/conversion.h"
#include "heddle/backends/cpu/emit_expr.h"
#include "heddle/backends/cpu/emit_group.h"
#include "heddle/backends/cpu/lane_loop.h"
#include "heddle/backends/cpu/streaming.h"
#include "heddle/backends/cpu/table_lookup.h"
#include "llvm/IR/Module.h"

namespace heddle::cpu {
namespace {

// Fewer make no more code as branches than as a loop.
constexpr int kLeastLanesInLoop = 8;

// The places that one load or store goes to.
class Access {
 public:
  // `mask` is null for all lanes, a scalar for all or none, or else a vector.
  Access(Frame& frame, Expr pointer, Type type, Address address, Value* mask)
      : frame_(frame),
        b_(frame.builder()),
        pointer_(pointer),
        type_(type),
        address_(address),
        mask_(mask),
        element_(b_.MemoryType(type.element())),
        alignment_(type.bytes()) {}

  Value* Load() {
    Value* stored = nullptr;
    if (NeedsLoop(/*is_load=*/true)) {
      stored = LoadInLoop(frame_, pointer_, type_, address_, LaneMask());
    } else if (address_.step != nullptr && mask_ == nullptr) {
      stored = LoadEachLane();
    } else if (address_.offsets != nullptr) {
      llvm::Type* type = b_.MemoryType(type_);
      stored = Tagged(b_.CreateMaskedGather(type, Pointers(), alignment_,
                                            LaneMask(), Zero(type)));
    } else {
      stored = address_.stride == 0 ? LoadUniform() : LoadStrided();
    }
    return Loaded(frame_, pointer_, stored, type_.scalar());
  }

  void Store(Value* value) {
    Value* stored = ToMemory(b_, value, type_.scalar());
    if (!type_.is_vector()) {
      UnfuseRunningSum(stored);
      Tagged(b_.CreateAlignedStore(stored, address_.base, alignment_));
    } else if (NeedsLoop(/*is_load=*/false)) {
      StoreInLoop(frame_, pointer_, type_, address_, mask_, stored);
    } else if (!HasDistinctLanes()) {
      Tagged(b_.CreateMaskedScatter(stored, Pointers(), alignment_, mask_));
    } else if (mask_ != nullptr || address_.stride != 1 ||
               !StoreStreaming(frame_, pointer_, address_.base, stored)) {
      StoreStrided(stored);
    }
  }

  void Update(Op op, bool atomic, Value* value) {
    const Scalar scalar = type_.scalar();
    if (!type_.is_vector() && atomic) {
      UpdateAtomically(op, value);
      return;
    }
    if (!type_.is_vector() || (!atomic && HasDistinctLanes())) {
      Store(Combine(b_, op, scalar, Load(), value));
      return;
    }
    const bool is_uniform = address_.offsets == nullptr && address_.stride == 0;
    if (is_uniform && mask_ == nullptr && !(type_.is_float() && b_.strict())) {
      LaneAccess(0).Update(op, atomic, Fold(b_, op, scalar, value));
      return;
    }
    for (int lane = 0; lane < type_.lanes(); ++lane) {
      b_.If(mask_ == nullptr ? nullptr : b_.Lane(mask_, lane),
            [&] { LaneAccess(lane).Update(op, atomic, b_.Lane(value, lane)); });
    }
  }

 private:
  static Value* Zero(llvm::Type* type) {
    return llvm::Constant::getNullValue(type);
  }

  template <typename T>
  T* Tagged(T* instruction) {
    frame_.Tag(instruction, pointer_);
    return instruction;
  }

  // Each step of a scalar sum waits for the last, and an add alone is quicker
  // than one that is fused with a multiply.
  void UnfuseRunningSum(Value* stored) const {
    auto* sum = llvm::dyn_cast<llvm::BinaryOperator>(stored);
    if (sum == nullptr || !sum->getType()->isFloatingPointTy()) {
      return;
    }
    const auto* old = llvm::dyn_cast<llvm::LoadInst>(sum->getOperand(0));
    const auto* from =
        old != nullptr
            ? llvm::dyn_cast<llvm::Instruction>(old->getPointerOperand())
            : nullptr;
    const auto* to = llvm::dyn_cast<llvm::Instruction>(address_.base);
    if (from != nullptr && to != nullptr && from->isIdenticalTo(to)) {
      sum->setHasAllowContract(false);
    }
  }

  bool HasDistinctLanes() const {
    return address_.offsets == nullptr && address_.stride != 0;
  }

  bool NeedsLoop(bool is_load) {
    if (mask_ == nullptr || type_.lanes() < kLeastLanesInLoop) {
      return false;
    }
    const Machine& machine = b_.machine();
    const bool is_wide = type_.bytes() >= 4;
    if (address_.offsets != nullptr) {
      return !is_wide || !machine.Has(is_load ? "avx2" : "avx512f");
    }
    return address_.stride != 0 && b_.Lanes(mask_) > 1 &&
           !machine.Has(is_wide ? "avx" : "avx512bw") &&
           !IsInsideLocal(Lowest());
  }

  Value* LaneMask() {
    return mask_ != nullptr && b_.Lanes(mask_) == 1
               ? b_.Splat(mask_, type_.lanes())
               : mask_;
  }

  Value* Advance(Value* pointer, int64_t count) {
    return count == 0 ? pointer
                      : b_.CreateGEP(element_, pointer, b_.getInt64(count));
  }

  Value* Pointers() {
    return address_.offsets != nullptr
               ? b_.CreateGEP(element_, address_.base, address_.offsets)
               : b_.Splat(address_.base, type_.lanes());
  }

  Value* LanePointer(int lane) {
    return cpu::LanePointer(b_, element_, address_, lane);
  }

  Access LaneAccess(int lane) {
    return {frame_,
            pointer_,
            type_.element(),
            {.base = LanePointer(lane)},
            nullptr};
  }

  // Faster than a gather, when the addresses need not come out of a vector.
  Value* LoadEachLane() {
    Value* stored = Zero(b_.MemoryType(type_));
    for (int lane = 0; lane < type_.lanes(); ++lane) {
      Value* element =
          Tagged(b_.CreateAlignedLoad(element_, LanePointer(lane), alignment_));
      stored = b_.CreateInsertElement(stored, element, lane);
    }
    return stored;
  }

  // With a stride, the lanes lie among the Span() elements from Lowest() on.
  int Span() const {
    return (type_.lanes() - 1) * std::abs(address_.stride) + 1;
  }
  int Position(int lane) const {
    return lane * address_.stride + (address_.stride < 0 ? Span() - 1 : 0);
  }
  Value* Lowest() { return Advance(address_.base, -Position(0)); }

  // Whether the span is surely inside a local of this function. Then it needs
  // no masked instruction, which would keep the local out of registers.
  bool IsInsideLocal(Value* lowest) {
    const llvm::DataLayout& layout = b_.module().getDataLayout();
    llvm::APInt offset(64, 0);
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(
        lowest->stripAndAccumulateConstantOffsets(layout, offset,
                                                  /*AllowNonInbounds=*/true));
    if (local == nullptr) {
      return false;
    }
    const auto size = static_cast<int64_t>(
        layout.getTypeAllocSize(local->getAllocatedType()));
    return offset.getSExtValue() >= 0 &&
           offset.getSExtValue() <= size - int64_t{Span()} * type_.bytes();
  }

  // `lowest` if the scalar `condition` holds, and otherwise a span of zeros.
  Value* OrZeros(Value* condition, Value* lowest) {
    const int64_t bytes = int64_t{Span()} * type_.bytes();
    const std::string name = "zeros." + std::to_string(bytes);
    llvm::GlobalVariable* zeros = b_.module().getNamedGlobal(name);
    if (zeros == nullptr) {
      llvm::Type* type = llvm::ArrayType::get(b_.getInt8Ty(), bytes);
      zeros =
          new llvm::GlobalVariable(b_.module(), type, /*isConstant=*/true,
                                   llvm::GlobalValue::PrivateLinkage,
                                   llvm::Constant::getNullValue(type), name);
      zeros->setAlignment(llvm::Align(8));
    }
    return b_.CreateSelect(condition, lowest, zeros);
  }

  Value* ZeroInactive(Value* stored) {
    return mask_ == nullptr
               ? stored
               : b_.CreateSelect(mask_, stored, Zero(stored->getType()));
  }

  Value* LoadUniform() {
    Value* source = address_.base;
    const bool is_guarded = mask_ != nullptr && !IsInsideLocal(source);
    if (is_guarded) {
      source = OrZeros(Fold(b_, Op::kOr, Scalar::kBool, mask_), source);
    }
    Value* stored =
        b_.Splat(Tagged(b_.CreateAlignedLoad(element_, source, alignment_)),
                 type_.lanes());
    return is_guarded && b_.Lanes(mask_) == 1 ? stored : ZeroInactive(stored);
  }

  // Covers the span with whole vectors, the last moved back to end with it.
  Value* LoadSpan(Value* lowest) {
    const int lanes = type_.lanes();
    Value* result = nullptr;
    for (int next = 0; next < Span(); next += lanes) {
      const int first = std::min(next, Span() - lanes);
      Value* piece = Tagged(b_.CreateAlignedLoad(
          b_.MemoryType(type_), Advance(lowest, first), alignment_));
      if (address_.stride == 1) {
        return piece;
      }
      llvm::SmallVector<int> sources;
      for (int lane = 0; lane < lanes; ++lane) {
        const int position = Position(lane);
        const bool is_here = next <= position && position < next + lanes;
        sources.push_back(is_here ? lanes + position - first : lane);
      }
      result = b_.CreateShuffleVector(result == nullptr ? piece : result, piece,
                                      sources);
    }
    return result;
  }

  // Moves each lane to its position among `width`, with zeros between.
  Value* Spread(Value* vector, int width) {
    if (address_.stride == 1) {
      return vector;
    }
    llvm::SmallVector<int> sources(width, type_.lanes());
    for (int lane = 0; lane < type_.lanes(); ++lane) {
      sources[Position(lane)] = lane;
    }
    return b_.CreateShuffleVector(vector, Zero(vector->getType()), sources);
  }

  Value* LoadStrided() {
    Value* lowest = Lowest();
    if (mask_ == nullptr || IsInsideLocal(lowest)) {
      return ZeroInactive(LoadSpan(lowest));
    }
    if (b_.Lanes(mask_) == 1) {
      return LoadSpan(OrZeros(mask_, lowest));
    }
    const int width = type_.lanes() * std::abs(address_.stride);
    llvm::Type* type = b_.WithLanes(element_, width);
    Value* wide = Tagged(b_.CreateMaskedLoad(type, lowest, alignment_,
                                             Spread(mask_, width), Zero(type)));
    llvm::SmallVector<int> positions;
    for (int lane = 0; lane < type_.lanes(); ++lane) {
      positions.push_back(Position(lane));
    }
    return address_.stride == 1 ? wide
                                : b_.CreateShuffleVector(wide, positions);
  }

  void StoreStrided(Value* stored) {
    Value* lowest = Lowest();
    const bool is_local = IsInsideLocal(lowest);
    const int width =
        is_local ? Span() : type_.lanes() * std::abs(address_.stride);
    Value* wide = Spread(stored, width);
    if (mask_ != nullptr || width != type_.lanes()) {
      Value* mask = Spread(
          mask_ != nullptr ? mask_ : b_.Splat(b_.getTrue(), type_.lanes()),
          width);
      if (!is_local) {
        Tagged(b_.CreateMaskedStore(wide, lowest, alignment_, mask));
        return;
      }
      wide = b_.CreateSelect(
          mask, wide,
          Tagged(b_.CreateAlignedLoad(wide->getType(), lowest, alignment_)));
    }
    Tagged(b_.CreateAlignedStore(wide, lowest, alignment_));
  }

  // The end of the parallel loop orders these, so they can be relaxed.
  void UpdateAtomically(Op op, Value* value) {
    constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;
    if (type_.is_integer() && op == Op::kAdd) {
      Tagged(b_.CreateAtomicRMW(llvm::AtomicRMWInst::Add, address_.base, value,
                                alignment_, kRelaxed));
      return;
    }
    llvm::Type* bits = b_.getIntNTy(type_.bits());
    llvm::LoadInst* first =
        Tagged(b_.CreateAlignedLoad(bits, address_.base, alignment_));
    first->setAtomic(kRelaxed);
    llvm::BasicBlock* before = b_.GetInsertBlock();
    llvm::BasicBlock* retry = b_.NewBlock("retry");
    llvm::BasicBlock* exchange = b_.NewBlock("exchange");
    llvm::BasicBlock* done = b_.NewBlock("updated");
    b_.CreateBr(retry);

    b_.SetInsertPoint(retry);
    llvm::PHINode* seen = b_.CreatePHI(bits, 2);
    const Scalar scalar = type_.scalar();
    Value* old = FromMemory(b_, b_.CreateBitCast(seen, element_), scalar);
    Value* wanted = b_.CreateBitCast(
        ToMemory(b_, Combine(b_, op, scalar, old, value), scalar), bits);
    // Most updates of an extremum change nothing, and need not own the line.
    b_.CreateCondBr(b_.CreateICmpEQ(wanted, seen), done, exchange);

    b_.SetInsertPoint(exchange);
    Value* outcome = Tagged(b_.CreateAtomicCmpXchg(
        address_.base, seen, wanted, alignment_, kRelaxed, kRelaxed));
    seen->addIncoming(first, before);
    seen->addIncoming(b_.CreateExtractValue(outcome, 0), exchange);
    b_.CreateCondBr(b_.CreateExtractValue(outcome, 1), done, retry);
    b_.SetInsertPoint(done);
  }

  Frame& frame_;
  Builder& b_;
  Expr pointer_;
  Type type_;
  Address address_;
  Value* mask_;
  llvm::Type* element_;
  llvm::Align alignment_;
};

// A mask as Access takes it.
Value* EmitMask(Frame& frame, Expr mask) {
  const Expr form = frame.Resolve(mask);
  if (IsAllTrue(form)) {
    return nullptr;
  }
  return EmitExpr(frame, form.op() == Op::kBroadcast ? form.operand(0) : mask);
}

}  // namespace

Value* Loaded(Frame& frame, Expr pointer, Value* stored, Scalar scalar) {
  Builder& b = frame.builder();
  if (llvm::isa<llvm::AllocaInst>(EmitExpr(frame, pointer))) {
    if (stored->getType()->isFPOrFPVectorTy()) {
      frame.NoteUndefinedFloats();
    } else {
      stored = b.CreateFreeze(stored);
    }
  }
  return FromMemory(b, stored, scalar);
}

Value* LoadAt(Frame& frame, Expr pointer, Type type, const Address& address) {
  return Access(frame, pointer, type, address, nullptr).Load();
}

Value* EmitLoad(Frame& frame, Expr load) {
  Builder& b = frame.builder();
  const Expr pointer = LoadSymbol(load);
  const Scalar scalar = load.type().scalar();
  const Address address =
      EmitAddress(frame, pointer, scalar, LoadIndices(load)[0]);
  Value* mask = EmitMask(frame, LoadMask(load));
  if (address.offsets != nullptr && address.step == nullptr) {
    if (Value* stored = LookUpInRegisters(frame, load)) {
      Value* zeros = llvm::Constant::getNullValue(stored->getType());
      return FromMemory(
          b, mask == nullptr ? stored : b.CreateSelect(mask, stored, zeros),
          scalar);
    }
  }
  if (const GroupMember member = frame.GroupOf(load); member.group != nullptr) {
    return EmitGroupLoad(frame, load, member);
  }
  return Access(frame, pointer, load.type(), address, mask).Load();
}

void EmitStore(Frame& frame, const Store& store) {
  if (const GroupMember member = frame.GroupOf(); member.group != nullptr) {
    EmitGroupStore(frame, store, member);
    return;
  }
  Builder& b = frame.builder();
  const Type type = store.value.type();
  Value* value = EmitExpr(frame, store.value);
  const Address address =
      EmitAddress(frame, store.symbol, type.scalar(), store.indices[0]);
  Value* mask = EmitMask(frame, store.mask);
  // A scalar mask becomes a branch.
  const bool is_per_lane = mask != nullptr && b.Lanes(mask) > 1;
  b.If(is_per_lane ? nullptr : mask, [&] {
    Access access(frame, store.symbol, type, address,
                  is_per_lane ? mask : nullptr);
    if (store.combine.has_value()) {
      access.Update(*store.combine, store.atomic, value);
    } else {
      access.Store(value);
    }
  });
}

void EmitPrefetch(Frame& frame, const Prefetch& prefetch) {
  Builder& b = frame.builder();
  if (llvm::isa<llvm::AllocaInst>(EmitExpr(frame, prefetch.symbol))) {
    return;  // It is near already, and this would keep it out of registers.
  }
  const Address address = EmitAddress(frame, prefetch.symbol, prefetch.element,
                                      prefetch.indices[0]);
  // For reading, into every level, of the data cache.
  frame.Tag(b.CreateIntrinsic(
                llvm::Intrinsic::prefetch, {b.getPtrTy()},
                {address.base, b.getInt32(0), b.getInt32(3), b.getInt32(1)}),
            prefetch.symbol);
}

}  // namespace heddle::cpu
