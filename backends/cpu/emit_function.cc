#include "heddle/backends/cpu/emit_function.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "heddle/backends/cpu/conversion.h"
#include "heddle/backends/cpu/emit_access.h"
#include "heddle/backends/cpu/emit_expr.h"
#include "heddle/backends/cpu/frame.h"
#include "heddle/backends/cpu/line_table.h"
#include "heddle/backends/cpu/streaming.h"
#include "heddle/backends/dlpack_type.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/runtime/core/core.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/ErrorHandling.h"

namespace heddle::cpu {
namespace {

// LLVM takes more than linear time in a function's size, so in a block with
// more loops than this, each nest becomes a function.
constexpr int kMaxLoops = 48;
// If it also has more statements than this, its variables are kept in memory.
constexpr size_t kMaxStatements = 128;
// With more than this, what is left around the nests is not even optimized.
constexpr size_t kMaxOptimizedStatements = 1024;
// And exponential time in a nest's depth, so a deeper one than this is cut into
// functions, of so many levels each, counted from the inside.
constexpr int kMaxDepth = 14;
constexpr int kLevelsInPart = 10;
// The caller's stack may be small. What is live beyond this goes to the heap.
constexpr int64_t kMaxStackBytes = int64_t{512} << 10;
constexpr uint64_t kCacheLine = 64;

// Stops counting once there are too many.
int CountLoops(std::span<const Stmt> block) {
  int count = 0;
  for (const Stmt& stmt : block) {
    count += std::holds_alternative<For>(stmt) ? 1 : 0;
    ForEachBlock(stmt, [&](const Block& inner) { count += CountLoops(inner); });
    if (count > kMaxLoops) {
      break;
    }
  }
  return count;
}

// The most loops that lie inside one another in `stmt`.
int DepthOf(const Stmt& stmt) {
  int depth = 0;
  ForEachBlock(stmt, [&](const Block& block) {
    for (const Stmt& inner : block) {
      depth = std::max(depth, DepthOf(inner));
    }
  });
  return depth + (std::holds_alternative<For>(stmt) ? 1 : 0);
}

bool IsHuge(const Block& block) {
  return block.size() > kMaxStatements && CountLoops(block) > kMaxLoops;
}

// Its result is 0, or 1 if the call has failed. It takes the call, a closure or
// the arguments, and then `index_count` indices.
llvm::Function* NewFunction(llvm::Module& module, const char* name,
                            int index_count) {
  llvm::LLVMContext& context = module.getContext();
  llvm::SmallVector<llvm::Type*> parameters(2,
                                            llvm::PointerType::get(context, 0));
  parameters.append(index_count, llvm::Type::getInt64Ty(context));
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getInt32Ty(context), parameters,
                              false),
      llvm::Function::InternalLinkage, name, module);
  function->setDoesNotThrow();
  // A large frame must not step over the stack's guard page.
  function->addFnAttr("probe-stack", "inline-asm");
  function->addParamAttr(1, llvm::Attribute::NoAlias);
  function->addParamAttr(1, llvm::Attribute::ReadOnly);
  function->getArg(0)->setName("call");
  return function;
}

// Emits statements into one LLVM function.
class StmtEmitter {
 public:
  // `stack_bytes` are in use in the functions that call this one.
  StmtEmitter(Frame& frame, int64_t stack_bytes, LineTable* lines)
      : frame_(frame),
        b_(frame.builder()),
        stack_bytes_(stack_bytes),
        lines_(lines) {}

  // Finds the checks of the arguments, which come before any work and depend on
  // no array's contents.
  void NoteRefusals(const Block& body) {
    for (const Stmt& stmt : body) {
      const auto* let = std::get_if<Let>(&stmt);
      const auto* check = std::get_if<Assert>(&stmt);
      if (check != nullptr && !check->condition.Has(Expr::kHasLoad)) {
        refusals_.insert(check);
      } else if (let == nullptr || let->value.Has(Expr::kHasLoad)) {
        return;
      }
    }
  }

  void EmitBlock(const Block& block) {
    const size_t scope = frame_.BeginScope();
    const size_t outer_buffers = buffers_.size();
    const bool is_large = CountLoops(block) > kMaxLoops;
    const bool is_huge = IsHuge(block);
    if (is_huge && block.size() > kMaxOptimizedStatements) {
      llvm::Function* function = b_.GetInsertBlock()->getParent();
      function->addFnAttr(llvm::Attribute::OptimizeNone);
      function->addFnAttr(llvm::Attribute::NoInline);
    }
    const AccessGroups groups(block, b_.machine(),
                              [&](Expr e) { return frame_.Resolve(e); });
    for (const Stmt& stmt : block) {
      const size_t mark = frame_.BeginScope();
      if ((is_large && ShouldOutline(stmt)) || IsTooDeep(stmt)) {
        EmitOutlined(stmt);
      } else {
        EmitStmt(stmt, &groups);
      }
      if (is_huge) {
        frame_.Spill(mark);
      }
    }
    for (; buffers_.size() > outer_buffers; buffers_.pop_back()) {
      Release(buffers_.back());
    }
    frame_.EndScope(scope);
  }

  // Returns whether the function can fail.
  bool Finish() {
    FenceStreams(frame_);
    b_.CreateRet(b_.getInt32(0));
    if (failed_ == nullptr) {
      return false;
    }
    b_.SetInsertPoint(failed_);
    FenceStreams(frame_);
    if (heap_list_ != nullptr) {
      CallRuntime(b_, "heddle_free_all", b_.getVoidTy(), {heap_list_});
    }
    b_.CreateRet(b_.getInt32(1));
    return true;
  }

 private:
  struct LiveBuffer {
    Expr symbol;
    Value* data = nullptr;    // Null once it is freed.
    int64_t stack_bytes = 0;  // 0 on the heap.
    bool is_tile = false;     // An array that is meant for registers.
  };

  void Mark(const Stmt& stmt) {
    if (lines_ != nullptr) {
      lines_->Mark(b_, stmt);
    }
  }

  void EmitStmt(const Stmt& stmt, const AccessGroups* groups = nullptr) {
    Mark(stmt);
    frame_.BeginStatement(stmt, groups);
    std::visit([&](const auto& kind) { Emit(kind); },
               static_cast<const Stmt::variant&>(stmt));
  }

  void Emit(const Let& let) {
    Value* value = EmitExpr(frame_, let.value);
    if (!value->hasName() && llvm::isa<llvm::Instruction>(value)) {
      value->setName(let.var.name());
    }
    frame_.Bind(let.var, value,
                let.value.Has(Expr::kHasLoad) ? Expr() : let.value);
  }

  void Emit(const Store& store) { EmitStore(frame_, store); }
  void Emit(const Prefetch& prefetch) { EmitPrefetch(frame_, prefetch); }
  void Emit(const Barrier&) {}

  void Emit(const For& loop) {
    Value* begin = EmitExpr(frame_, loop.begin);
    Value* end = EmitExpr(frame_, loop.end);
    if (loop.kind != LoopKind::kParallel) {
      EmitLoop(loop, begin, end);
      return;
    }
    llvm::Function* task = NewFunction(b_.module(), "task", 2);
    Frame frame(task, frame_);
    StmtEmitter inner(frame, stack_bytes_, lines_);
    inner.EmitLoop(loop, task->getArg(2), task->getArg(3));
    inner.Finish();
    FenceStreams(frame_);
    Value* status = CallRuntime(
        b_, "heddle_parallel_for", b_.getInt32Ty(),
        {frame_.call(), task, frame_.MakeClosure(frame), begin, end});
    // Even a loop that cannot fail is cut short by a failure on another thread.
    FailIf(b_.CreateIsNotNull(status));
  }

  void EmitLoop(const For& loop, Value* begin, Value* end) {
    llvm::BasicBlock* before = b_.GetInsertBlock();
    llvm::BasicBlock* body = b_.NewBlock("loop");
    llvm::BasicBlock* after = b_.NewBlock("after");
    b_.CreateCondBr(b_.CreateICmpSLT(begin, end), body, after);

    b_.SetInsertPoint(body);
    llvm::PHINode* index = b_.CreatePHI(begin->getType(), 2, loop.var.name());
    const size_t scope = frame_.BeginScope();
    frame_.Bind(loop.var, index);
    ++depth_;
    EmitBlock(loop.body);
    --depth_;
    frame_.EndScope(scope);
    Value* next = b_.CreateNSWAdd(index, b_.Int(1, index));
    index->addIncoming(begin, before);
    index->addIncoming(next, b_.GetInsertBlock());
    b_.CreateCondBr(b_.CreateICmpSLT(next, end), body, after);
    ContinueIn(after);
  }

  void Emit(const If& branch) {
    if (branch.condition.is_const()) {
      EmitBlock(branch.condition.Is(1) ? branch.then_body : branch.else_body);
      return;
    }
    Value* condition = EmitExpr(frame_, branch.condition);
    llvm::BasicBlock* then_block = b_.NewBlock("then");
    llvm::BasicBlock* else_block = b_.NewBlock("else");
    llvm::BasicBlock* after = b_.NewBlock("after");
    b_.CreateCondBr(condition, then_block, else_block);
    ContinueIn(then_block);
    EmitBlock(branch.then_body);
    b_.CreateBr(after);
    ContinueIn(else_block);
    EmitBlock(branch.else_body);
    b_.CreateBr(after);
    ContinueIn(after);
  }

  int CodeOf(const Assert& check) const {
    if (!refusals_.contains(&check)) {
      return HEDDLE_ERROR_BOUNDS;
    }
    // Types and ranks do not get this far.
    return std::ranges::count(check.values, Op::kTensorField, &Expr::op) > 0
               ? HEDDLE_ERROR_SHAPE
               : HEDDLE_ERROR_CONDITION;
  }

  void Emit(const Assert& check) {
    Value* holds = EmitExpr(frame_, check.condition);
    if (holds == b_.getTrue()) {
      return;
    }
    llvm::BasicBlock* report = b_.NewBlock("report");
    llvm::BasicBlock* passed = b_.NewBlock("passed");
    b_.BranchIfRare(b_.CreateNot(holds), report, passed);
    b_.SetInsertPoint(report);
    const size_t scope = frame_.BeginScope();
    CallRuntime(
        b_, "heddle_fail_with", b_.getVoidTy(),
        {frame_.call(), b_.getInt32(CodeOf(check)),
         Text(check.location.ToString()), Text(check.message),
         IndexArray(EmitAll(check.values)), b_.getInt64(check.values.size())})
        ->addFnAttr(llvm::Attribute::Cold);
    frame_.EndScope(scope);
    b_.CreateBr(Failed());
    ContinueIn(passed);
  }

  void Emit(const Allocate& allocate) {
    const Buffer& buffer = allocate.buffer;
    const int element_bytes = Type(buffer.element).bytes();
    std::vector<Value*> factors = EmitAll(allocate.factors);
    factors.push_back(b_.getInt64(element_bytes));
    LiveBuffer live = {.symbol = buffer.symbol};
    if (allocate.memory != Memory::kHeap) {
      live.stack_bytes = StackBytes(factors);
    }
    if (live.stack_bytes > 0) {
      const auto bytes = static_cast<uint64_t>(live.stack_bytes);
      live.data =
          frame_.NewLocal(llvm::ArrayType::get(b_.MemoryType(buffer.element),
                                               bytes / element_bytes),
                          std::min(std::bit_ceil(bytes), kCacheLine));
      b_.CreateLifetimeStart(live.data, b_.getInt64(bytes));
      live.is_tile = allocate.memory == Memory::kRegister &&
                     live.stack_bytes > element_bytes;
      stack_bytes_ += live.stack_bytes;
      live_tiles_ += live.is_tile ? 1 : 0;
    } else {
      live.data = AllocateOnHeap(buffer.symbol.name(), factors);
    }
    live.data->setName(buffer.symbol.name());
    frame_.Bind(buffer.symbol, live.data);
    frame_.SetCount(buffer.symbol, live.stack_bytes / element_bytes);
    buffers_.push_back(live);
  }

  void Emit(const Free& free) {
    const auto found = std::find_if(
        buffers_.rbegin(), buffers_.rend(),
        [&](const auto& live) { return live.symbol == free.symbol; });
    if (found == buffers_.rend()) {
      llvm::report_fatal_error("a Free has no Allocate");
    }
    Release(*found);
  }

  // The product, or 0 if it is not a constant that the stack has room for.
  int64_t StackBytes(std::span<Value* const> factors) const {
    int64_t bytes = 1;
    for (Value* factor : factors) {
      auto* constant = llvm::dyn_cast<llvm::ConstantInt>(factor);
      if (constant == nullptr || constant->getZExtValue() > kMaxStackBytes) {
        return 0;
      }
      bytes *= constant->getSExtValue();
      // A few scalars and tiles always fit.
      if (bytes > std::max<int64_t>(kMaxStackBytes - stack_bytes_, 2048)) {
        return 0;
      }
    }
    return bytes;
  }

  Value* AllocateOnHeap(const std::string& name,
                        std::span<Value* const> factors) {
    if (heap_list_ == nullptr) {
      llvm::AllocaInst* list = frame_.NewLocal(b_.getPtrTy(), 8);
      llvm::IRBuilder<>(list->getNextNode())
          .CreateStore(llvm::Constant::getNullValue(b_.getPtrTy()), list);
      heap_list_ = list;
    }
    llvm::CallInst* data =
        CallRuntime(b_, "heddle_allocate", b_.getPtrTy(),
                    {frame_.call(), heap_list_, Text(name), IndexArray(factors),
                     b_.getInt64(factors.size())});
    data->addRetAttr(llvm::Attribute::getWithAlignment(
        b_.getContext(), llvm::Align(kCacheLine)));
    FailIf(b_.CreateIsNull(data));
    return data;
  }

  void Release(LiveBuffer& live) {
    if (live.data == nullptr) {
      return;
    }
    if (live.stack_bytes > 0) {
      b_.CreateLifetimeEnd(live.data, b_.getInt64(live.stack_bytes));
    } else {
      CallRuntime(b_, "heddle_free", b_.getVoidTy(),
                  {heap_list_, frame_.ValueOf(live.symbol)});
    }
    stack_bytes_ -= live.stack_bytes;
    live_tiles_ -= live.is_tile ? 1 : 0;
    live.data = nullptr;
  }

  bool ShouldOutline(const Stmt& stmt) const {
    const int loops = CountLoops({&stmt, 1});
    if (loops == 0 || loops > kMaxLoops) {
      return false;
    }
    const For* loop = std::get_if<For>(&stmt);
    if (loop != nullptr && loop->kind == LoopKind::kParallel) {
      return false;  // Its body is a function anyway.
    }
    // Another function could reach a tile only through memory. But where there
    // are many, no registers would hold them.
    return live_tiles_ == 0 || live_tiles_ > 4;
  }

  bool IsTooDeep(const Stmt& stmt) const {
    if (depth_ == 0 || !std::holds_alternative<For>(stmt)) {
      return false;
    }
    const int inside = DepthOf(stmt);
    return depth_ + inside > kMaxDepth && inside % kLevelsInPart == 0;
  }

  void EmitOutlined(const Stmt& stmt) {
    Mark(stmt);
    llvm::Function* nest = NewFunction(b_.module(), "nest", 0);
    Frame frame(nest, frame_);
    StmtEmitter inner(frame, stack_bytes_, lines_);
    inner.EmitStmt(stmt);
    const bool can_fail = inner.Finish();
    Value* status =
        b_.CreateCall(nest, {frame_.call(), frame_.MakeClosure(frame)});
    if (can_fail) {
      FailIf(b_.CreateIsNotNull(status));
    }
  }

  std::vector<Value*> EmitAll(std::span<const Expr> exprs) {
    std::vector<Value*> values;
    values.reserve(exprs.size());
    for (Expr e : exprs) {
      values.push_back(EmitExpr(frame_, e));
    }
    return values;
  }

  Value* IndexArray(std::span<Value* const> values) {
    Value* array = frame_.Scratch(values.size() * sizeof(int64_t));
    for (size_t i = 0; i < values.size(); ++i) {
      b_.CreateStore(values[i],
                     b_.CreateConstGEP1_64(b_.getInt64Ty(), array, i));
    }
    return array;
  }

  Value* Text(const std::string& text) {
    return b_.CreateGlobalString(text, "text");
  }

  // Keeps the blocks in written order, for whoever reads the code.
  void ContinueIn(llvm::BasicBlock* block) {
    block->moveAfter(b_.GetInsertBlock());
    b_.SetInsertPoint(block);
  }

  // The one way out for failures, which frees whatever is live.
  llvm::BasicBlock* Failed() {
    if (failed_ == nullptr) {
      failed_ = b_.NewBlock("failed");
    }
    return failed_;
  }

  void FailIf(Value* condition) {
    llvm::BasicBlock* next = b_.NewBlock("next");
    b_.BranchIfRare(condition, Failed(), next);
    ContinueIn(next);
  }

  Frame& frame_;
  Builder& b_;
  int64_t stack_bytes_;
  LineTable* lines_;  // Or null.
  int live_tiles_ = 0;
  int depth_ = 0;  // The loops of this function round the present statement.
  std::vector<LiveBuffer> buffers_;
  llvm::DenseSet<const Assert*> refusals_;
  Value* heap_list_ = nullptr;  // A HeddleAllocations.
  llvm::BasicBlock* failed_ = nullptr;
};

void BindTable(Frame& frame, const ConstantBuffer& table) {
  Builder& b = frame.builder();
  std::vector<llvm::Constant*> elements;
  elements.reserve(table.values.size());
  for (Expr value : table.values) {
    elements.push_back(llvm::cast<llvm::Constant>(
        ToMemory(b, EmitExpr(frame, value), table.buffer.element)));
  }
  auto* type =
      llvm::ArrayType::get(b.MemoryType(table.buffer.element), elements.size());
  auto* global = new llvm::GlobalVariable(
      b.module(), type, /*isConstant=*/true, llvm::GlobalValue::PrivateLinkage,
      llvm::ConstantArray::get(type, elements), "table");
  global->setAlignment(llvm::Align(kCacheLine));
  frame.Bind(table.buffer.symbol, global);
  frame.SetCount(table.buffer.symbol, std::ssize(elements));
}

}  // namespace

llvm::Function* EmitFunction(const Function& function, const Machine& machine,
                             llvm::Module& module, LineTable* lines) {
  llvm::Function* entry = NewFunction(module, kEntrySymbol, 0);
  entry->setLinkage(llvm::Function::ExternalLinkage);
  Frame frame(entry, machine, function.strict);
  Builder& b = frame.builder();
  const bool is_huge = IsHuge(function.body);
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    const Expr parameter = function.parameters[i];
    Value* slot = b.CreateConstGEP1_64(b.getInt64Ty(), entry->getArg(1), i);
    Value* stored =
        b.CreateLoad(b.MemoryType(parameter.type()), slot, parameter.name());
    const size_t mark = frame.BeginScope();
    frame.Bind(parameter, FromMemory(b, stored, parameter.type().scalar()));
    if (is_huge) {
      frame.Spill(mark);
    }
  }
  for (const BufferBinding& binding : function.buffer_map) {
    frame.SetCount(binding.handle, binding.rank);
    // The runtime has checked these two, so the kernel's own checks fold away.
    frame.Bind(ReadTensor(binding.handle, TensorField::kRank),
               b.getInt64(binding.rank));
    frame.Bind(
        ReadTensor(binding.handle, TensorField::kDtype),
        b.getInt64(std::bit_cast<uint32_t>(ToDlpack(binding.buffer.element))));
  }
  for (const ConstantBuffer& table : function.constants) {
    BindTable(frame, table);
  }
  ChooseStreams(frame, function);
  StmtEmitter emitter(frame, 0, lines);
  emitter.NoteRefusals(function.body);
  emitter.EmitBlock(function.body);
  emitter.Finish();
  return entry;
}

}  // namespace heddle::cpu
