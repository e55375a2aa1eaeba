#include "heddle/backends/cpu/emit_group.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <iterator>

#include "heddle/backends/cpu/address.h"
#include "heddle/backends/cpu/conversion.h"
#include "heddle/backends/cpu/emit_access.h"
#include "heddle/backends/cpu/emit_expr.h"
#include "heddle/backends/cpu/lane_loop.h"
#include "heddle/backends/cpu/permute.h"
#include "heddle/backends/cpu/streaming.h"

namespace heddle::cpu {
namespace {

using Kind = AccessGroup::Kind;

constexpr int kBlockBytes = 16;
// More of them, in a branch that is seldom taken, are not worth compiling.
constexpr int kMostRareLoads = 16;

class GroupAccess {
 public:
  GroupAccess(Frame& frame, Expr pointer, Type type, Expr offsets,
              GroupMember member)
      : frame_(frame),
        b_(frame.builder()),
        pointer_(pointer),
        type_(type),
        group_(*member.group),
        count_(static_cast<int>(group_.values.size())),
        address_(EmitAddress(frame, pointer, type.scalar(), offsets)) {
    address_ = Moved(-member.position);
  }

  Values Load() {
    if (group_.kind == Kind::kScattered) {
      return LoadScattered();
    }
    if (group_.kind == Kind::kWindow) {
      return LoadWindow();
    }
    return IfDense(
        [&] { return Deinterleave(b_, LoadAll(), count_); },
        [&] {
          const bool is_regular =
              std::has_single_bit<unsigned>(count_) &&
              std::has_single_bit<unsigned>(type_.lanes()) &&
              count_ * type_.bytes() <= kBlockBytes && count_ <= type_.lanes();
          if (is_regular && type_.lanes() <= kMostRareLoads) {
            return LoadScattered();
          }
          Values values;
          for (int i = 0; i < count_; ++i) {
            values.push_back(
                Loaded(frame_, pointer_,
                       LoadInLoop(frame_, pointer_, type_, Moved(i), nullptr),
                       type_.scalar()));
          }
          return values;
        });
  }

  void Store() {
    Values stored;
    for (Value* value : group_.values) {
      stored.push_back(ToMemory(b_, value, type_.scalar()));
    }
    IfDense(
        [&] {
          if (!StoreStreaming(frame_, pointer_, First(), stored)) {
            frame_.Tag(b_.CreateAlignedStore(Interleave(b_, stored), First(),
                                             llvm::Align(type_.bytes())),
                       pointer_);
          }
          return Values();
        },
        [&] {
          // With a short stride they overlap, so their order matters.
          for (const int i : group_.order) {
            StoreInLoop(frame_, pointer_, type_, Moved(i), nullptr, stored[i]);
          }
          return Values();
        });
  }

 private:
  Type WideType() const { return type_.WithLanes(type_.lanes() * count_); }
  llvm::Type* Element() { return b_.MemoryType(type_.element()); }
  Value* First() { return LanePointer(b_, Element(), address_, 0); }

  Address Moved(int elements) {
    Address moved = address_;
    moved.base = b_.CreateGEP(Element(), moved.base, b_.getInt64(elements));
    return moved;
  }

  Values IfDense(llvm::function_ref<Values()> dense,
                 llvm::function_ref<Values()> other) {
    if (group_.kind == Kind::kDense) {
      return dense();
    }
    if (address_.step == nullptr) {
      return other();
    }
    llvm::BasicBlock* usual = b_.NewBlock("dense");
    llvm::BasicBlock* rare = b_.NewBlock("strided");
    llvm::BasicBlock* after = b_.NewBlock("grouped");
    b_.CreateCondBr(b_.CreateICmpEQ(address_.step, b_.getInt64(count_)), usual,
                    rare);
    auto emit = [&](llvm::BasicBlock*& block, llvm::function_ref<Values()> f) {
      b_.SetInsertPoint(block);
      Values values = f();
      block = b_.GetInsertBlock();
      b_.CreateBr(after);
      return values;
    };
    Values values = emit(usual, dense);
    const Values others = emit(rare, other);
    b_.SetInsertPoint(after);
    for (size_t i = 0; i < values.size(); ++i) {
      llvm::PHINode* either = b_.CreatePHI(values[i]->getType(), 2);
      either->addIncoming(values[i], usual);
      either->addIncoming(others[i], rare);
      values[i] = either;
    }
    return values;
  }

  // LLVM has patterns of its own for one wide load, which suit every processor
  // but those that can shuffle any two registers at once.
  Value* LoadAll() {
    if (!b_.machine().PermutesPairs(type_.bytes())) {
      return LoadAt(frame_, pointer_, WideType(), {First(), nullptr, 1});
    }
    Values parts;
    for (int i = 0; i < count_; ++i) {
      parts.push_back(LoadFrom(i * type_.lanes()));
    }
    return Concatenate(b_, parts);
  }

  // A dense vector, that many elements past the group's first.
  Value* LoadFrom(int elements) {
    return LoadAt(frame_, pointer_, type_,
                  {LanePointer(b_, Element(), Moved(elements), 0), nullptr, 1});
  }

  Values LoadWindow() {
    const int lanes = type_.lanes();
    Value* first = LoadFrom(0);
    Value* last = LoadFrom(count_ - 1);
    Values values = {first};
    for (int i = 1; i < count_ - 1; ++i) {
      llvm::SmallVector<int> sources;
      for (int at = i; at < lanes + i; ++at) {
        sources.push_back(at < lanes ? at : lanes + at - (count_ - 1));
      }
      values.push_back(b_.CreateShuffleVector(first, last, sources));
    }
    values.push_back(last);
    return values;
  }

  // Loads all the members' elements for a lane at once, into the block of
  // 16 bytes where that lane belongs, and then transposes within the blocks.
  Values LoadScattered() {
    const int lanes = type_.lanes();
    const int block = std::min(kBlockBytes / type_.bytes(), lanes);
    const int per_block = block / count_;
    const int bits = count_ * type_.bits();
    llvm::Type* piece = bits <= 64 ? b_.getIntNTy(bits)
                                   : b_.MemoryType(type_.WithLanes(count_));
    Values vectors;
    for (int i = 0; i < count_; ++i) {
      Values pieces;
      for (int j = 0; j < lanes / count_; ++j) {
        const int lane = j / per_block * block + i * per_block + j % per_block;
        llvm::LoadInst* load = b_.CreateAlignedLoad(
            piece, LanePointer(b_, Element(), address_, lane),
            llvm::Align(type_.bytes()));
        frame_.Tag(load, pointer_);
        pieces.push_back(load);
      }
      vectors.push_back(b_.CreateBitCast(Join(pieces), b_.MemoryType(type_)));
    }
    Values values = DeinterleaveBlocks(b_, vectors, block);
    for (Value*& value : values) {
      value = Loaded(frame_, pointer_, value, type_.scalar());
    }
    return values;
  }

  Value* Join(const Values& pieces) {
    if (pieces.size() == 1 || b_.Lanes(pieces[0]) > 1) {
      return Concatenate(b_, pieces);
    }
    Value* vector = llvm::Constant::getNullValue(
        b_.WithLanes(pieces[0]->getType(), static_cast<int>(pieces.size())));
    for (size_t i = 0; i < pieces.size(); ++i) {
      vector = b_.CreateInsertElement(vector, pieces[i], i);
    }
    return vector;
  }

  Frame& frame_;
  Builder& b_;
  Expr pointer_;
  Type type_;
  const AccessGroup& group_;
  int count_;
  Address address_;  // Of the group's first position.
};

}  // namespace

Value* EmitGroupLoad(Frame& frame, Expr load, GroupMember member) {
  Values& values = member.group->values;
  if (values[0] == nullptr) {
    values = GroupAccess(frame, LoadSymbol(load), load.type(),
                         LoadIndices(load)[0], member)
                 .Load();
  }
  return values[member.position];
}

void EmitGroupStore(Frame& frame, const Store& store, GroupMember member) {
  member.group->values[member.position] = EmitExpr(frame, store.value);
  if (member.position == member.group->order.back()) {
    GroupAccess(frame, store.symbol, store.value.type(), store.indices[0],
                member)
        .Store();
  }
}

}  // namespace heddle::cpu
