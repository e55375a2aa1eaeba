#include "heddle/backends/cpu/frame.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "heddle/backends/cpu/conversion.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/ErrorHandling.h"

namespace heddle::cpu {
namespace {

constexpr uint64_t kSlotBytes = 8;

}  // namespace

Frame::Frame(llvm::Function* function, const Machine& machine, bool strict)
    : function_(function),
      builder_(
          llvm::BasicBlock::Create(function->getContext(), "entry", function),
          machine, strict),
      prologue_(builder_.GetInsertBlock(), machine, strict) {
  llvm::BasicBlock* start = builder_.NewBlock("start");
  prologue_.SetInsertPoint(builder_.CreateBr(start));
  builder_.SetInsertPoint(start);
}

Frame::Frame(llvm::Function* function, Frame& parent)
    : Frame(function, parent.builder_.machine(), parent.builder_.strict()) {
  parent_ = &parent;
  streams_ = parent.streams_;
}

void Frame::EndScope(size_t mark) {
  for (; scoped_.size() > mark; scoped_.pop_back()) {
    bindings_.erase(scoped_.back());
  }
}

void Frame::Spill(size_t mark) {
  size_t kept = mark;
  for (size_t i = mark; i < scoped_.size(); ++i) {
    const Expr e = scoped_[i];
    if (!e.is_var()) {
      bindings_.erase(e);
      continue;
    }
    scoped_[kept++] = e;
    Binding& binding = bindings_.at(e);
    if (!e.type().is_vector() &&
        !llvm::isa<llvm::Constant, llvm::AllocaInst>(binding.value)) {
      binding.slot = NewLocal(binding.value->getType(), kSlotBytes);
      builder_.CreateStore(binding.value, binding.slot, /*isVolatile=*/true);
    }
  }
  scoped_.resize(kept);
}

void Frame::Bind(Expr var, Value* value, Expr definition) {
  bindings_[var] = {value, definition};
  scoped_.push_back(var);
}

const Frame::Binding* Frame::FindBinding(Expr var) const {
  for (const Frame* frame = this; frame != nullptr; frame = frame->parent_) {
    if (const auto found = frame->bindings_.find(var);
        found != frame->bindings_.end()) {
      return &found->second;
    }
  }
  llvm::report_fatal_error(llvm::Twine("unbound variable ") + var.name());
}

Value* Frame::ValueOf(Expr var) {
  const Binding& binding = *FindBinding(var);
  if (bindings_.contains(var) || llvm::isa<llvm::Constant>(binding.value)) {
    return binding.slot == nullptr
               ? binding.value
               : builder_.CreateLoad(binding.value->getType(), binding.slot,
                                     /*isVolatile=*/true);
  }
  Value*& captured = captured_[var];
  if (captured == nullptr) {
    const Type type = var.type();
    Value* slot = prologue_.CreateConstGEP1_64(
        prologue_.getInt8Ty(), function_->getArg(1), closure_bytes_);
    Value* stored = prologue_.CreateAlignedLoad(prologue_.MemoryType(type),
                                                slot, llvm::Align(kSlotBytes));
    captured = FromMemory(prologue_, stored, type.scalar());
    captured->setName(var.name());
    closure_.emplace_back(var, closure_bytes_);
    closure_bytes_ += llvm::alignTo(
        static_cast<uint64_t>(type.bytes()) * type.lanes(), kSlotBytes);
  }
  return captured;
}

Expr Frame::Resolve(Expr e) const {
  while (e.is_var()) {
    const Expr definition = FindBinding(e)->definition;
    if (!definition) {
      break;
    }
    e = definition;
  }
  return e;
}

void Frame::Remember(Expr e, Value* value) {
  if (e.Has(Expr::kHasLoad)) {
    loaded_[e] = value;
  } else {
    Bind(e, value);
  }
}

Value* Frame::Recall(Expr e) const {
  if (e.Has(Expr::kHasLoad)) {
    const auto found = loaded_.find(e);
    return found == loaded_.end() ? nullptr : found->second;
  }
  const auto found = bindings_.find(e);
  return found == bindings_.end() ? nullptr : found->second.value;
}

Value* Frame::MakeClosure(const Frame& child) {
  Value* closure = Scratch(child.closure_bytes_);
  for (const auto& [var, offset] : child.closure_) {
    Value* stored = ToMemory(builder_, ValueOf(var), var.type().scalar());
    builder_.CreateAlignedStore(
        stored,
        builder_.CreateConstGEP1_64(builder_.getInt8Ty(), closure, offset),
        llvm::Align(kSlotBytes));
  }
  return closure;
}

llvm::AllocaInst* Frame::NewLocal(llvm::Type* type, uint64_t alignment) {
  llvm::AllocaInst* local = prologue_.CreateAlloca(type);
  local->setAlignment(llvm::Align(alignment));
  return local;
}

Value* Frame::Scratch(uint64_t bytes) {
  if (scratch_ == nullptr) {
    scratch_ = NewLocal(builder_.getInt8Ty(), kSlotBytes);
    scratch_->setName("scratch");
  }
  scratch_bytes_ = std::max(scratch_bytes_, bytes);
  scratch_->setAllocatedType(
      llvm::ArrayType::get(builder_.getInt8Ty(), scratch_bytes_));
  return scratch_;
}

void Frame::Tag(llvm::Instruction* access, Expr pointer) {
  // Functions are never inlined, so each can number its buffers from 1.
  llvm::MDNode*& tag = tags_[Resolve(pointer)];
  if (tag == nullptr) {
    llvm::MDBuilder metadata(builder_.getContext());
    llvm::MDNode* type = metadata.createTBAAScalarTypeNode(
        "buffer " + std::to_string(tags_.size()),
        metadata.createTBAARoot("heddle"));
    tag = metadata.createTBAAStructTagNode(type, type, 0);
  }
  access->setMetadata(llvm::LLVMContext::MD_tbaa, tag);
}

}  // namespace heddle::cpu
