#include "heddle/backends/cpu/streaming.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "absl/container/flat_hash_set.h"
#include "heddle/backends/cpu/emit_expr.h"
#include "heddle/backends/cpu/permute.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "llvm/IR/IntrinsicsX86.h"

namespace heddle::cpu {
namespace {

// About a core's share of the last cache. A smaller output is likely to be
// there still when its reader comes.
constexpr int64_t kLeastBytes = 4 << 20;
constexpr int64_t kLine = 64;
constexpr int64_t kNarrowest = 16;  // Of the instructions.
// Each is tested at every fence.
constexpr size_t kMostStreams = 8;

struct Usage {
  absl::flat_hash_set<Expr> read;
  absl::flat_hash_set<Expr> written;  // By vectors.
};

Usage Survey(const Block& body) {
  Usage usage;
  ForEachStmt(body, [&](const Stmt& stmt) {
    ForEachExpr(stmt, [&](Expr root) {
      Walk(root, [&](Expr e) {
        if (e.op() == Op::kLoad) {
          usage.read.insert(LoadSymbol(e));
        }
        return e.Has(Expr::kHasLoad);
      });
    });
    const auto* store = std::get_if<Store>(&stmt);
    if (store != nullptr &&
        (store->combine || store->value.type().is_vector())) {
      (store->combine ? usage.read : usage.written).insert(store->symbol);
    }
  });
  return usage;
}

bool MayBeLarge(const Buffer& buffer) {
  Int128 bytes = Type(buffer.element).bytes();
  for (const Dimension& dimension : buffer.dimensions) {
    bytes = std::min<Int128>(bytes * dimension.extent.range().max, kLeastBytes);
  }
  return bytes == kLeastBytes || buffer.dimensions.empty();
}

}  // namespace

void ChooseStreams(Frame& frame, const Function& function) {
  if (frame.builder().machine().is_arm()) {
    return;  // Its cores find such runs for themselves.
  }
  const Usage usage = Survey(function.body);
  Context& context = *function.context;
  for (const BufferBinding& binding : function.buffer_map) {
    const Expr pointer = binding.buffer.symbol;
    if (binding.access != BufferBinding::Access::kWrite ||
        !usage.written.contains(pointer) || usage.read.contains(pointer) ||
        !MayBeLarge(binding.buffer) || frame.streams().size() == kMostStreams) {
      continue;
    }
    Expr bytes = context.Index(Type(binding.buffer.element).bytes());
    for (int d = 0; d < binding.rank; ++d) {
      bytes = bytes * ReadTensor(binding.handle, TensorField::kExtent, d);
    }
    const Expr is_small = context.NewVar("is_small", kIndexType);
    frame.Bind(is_small,
               EmitExpr(frame, Cast(Scalar::kI64, Lt(bytes, kLeastBytes))));
    frame.streams().push_back({pointer, is_small});
  }
}

bool StoreStreaming(Frame& frame, Expr pointer, Value* base,
                    llvm::ArrayRef<Value*> vectors) {
  Builder& b = frame.builder();
  const auto stream =
      std::ranges::find(frame.streams(), pointer, &Frame::Stream::pointer);
  const int64_t element = vectors[0]->getType()->getScalarSizeInBits() / 8;
  const int64_t lanes = b.Lanes(vectors[0]) * std::ssize(vectors);
  const int64_t bytes = element * lanes;
  // Only whole lines gain: one that is written in part goes to memory in part.
  if (stream == frame.streams().end() ||
      element * b.Lanes(vectors[0]) % kNarrowest != 0 || bytes % kLine != 0) {
    return false;
  }
  Value* odd = b.CreateAnd(b.CreatePtrToInt(base, b.getInt64Ty()), kLine - 1);
  llvm::BasicBlock* past = b.NewBlock("streamed");
  llvm::BasicBlock* cached = b.NewBlock("cached");
  llvm::BasicBlock* after = b.NewBlock("stored");
  b.CreateCondBr(
      b.CreateIsNull(b.CreateOr(odd, frame.ValueOf(stream->is_small))), past,
      cached);
  b.SetInsertPoint(cached);
  frame.Tag(
      b.CreateAlignedStore(Interleave(b, vectors), base, llvm::Align(element)),
      pointer);
  b.CreateBr(after);

  b.SetInsertPoint(past);
  Value* all = Interleave(b, vectors);
  for (int first = 0, count = b.Lanes(vectors[0]); first < lanes;
       first += count) {
    llvm::StoreInst* store = b.CreateAlignedStore(
        Slice(b, all, first, count),
        b.CreateConstGEP1_64(b.getInt8Ty(), base, first * element),
        llvm::commonAlignment(llvm::Align(kLine), first * element));
    frame.Tag(store, pointer);
    store->setMetadata(
        llvm::LLVMContext::MD_nontemporal,
        llvm::MDNode::get(b.getContext(),
                          llvm::ConstantAsMetadata::get(b.getInt32(1))));
  }
  b.CreateBr(after);
  b.SetInsertPoint(after);
  return true;
}

void FenceStreams(Frame& frame) {
  if (frame.streams().empty()) {
    return;
  }
  Builder& b = frame.builder();
  Value* are_small = b.getInt64(1);
  for (const Frame::Stream& stream : frame.streams()) {
    are_small = b.CreateAnd(are_small, frame.ValueOf(stream.is_small));
  }
  b.If(b.CreateIsNull(are_small),
       [&] { b.CreateIntrinsic(llvm::Intrinsic::x86_sse_sfence, {}, {}); });
}

}  // namespace heddle::cpu
