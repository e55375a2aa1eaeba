#include "heddle/backends/cpu/emit_entry.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "heddle/backends/cpu/builder.h"
#include "heddle/backends/cpu/conversion.h"
#include "heddle/backends/cpu/emit_expr.h"
#include "heddle/backends/cpu/emit_function.h"
#include "heddle/backends/dlpack_type.h"
#include "llvm/IR/Module.h"

namespace heddle::cpu {
namespace {

using llvm::Constant;

// `rows` are structures of one type.
Constant* Table(Builder& b, llvm::ArrayRef<Constant*> rows) {
  if (rows.empty()) {
    return Constant::getNullValue(b.getPtrTy());
  }
  auto* type = llvm::ArrayType::get(rows[0]->getType(), rows.size());
  return new llvm::GlobalVariable(b.module(), type, /*isConstant=*/true,
                                  llvm::GlobalValue::PrivateLinkage,
                                  llvm::ConstantArray::get(type, rows), "rows");
}

// Its functions are named for profilers, as "blur.x86-64-v3.task".
llvm::Function* EmitVersion(const Function& function, const Machine& machine,
                            const std::string& name, llvm::Module& module) {
  llvm::Function* kernel = EmitFunction(function, machine, module);
  kernel->setLinkage(llvm::Function::InternalLinkage);
  const std::string prefix = name + "." + machine.processor;
  for (llvm::Function& part :
       llvm::make_range(kernel->getIterator(), module.end())) {
    if (!part.isDeclaration()) {
      part.setName(&part == kernel ? prefix
                                   : prefix + "." + part.getName().str());
      part.addFnAttr("target-cpu", machine.processor);
      part.addFnAttr("target-features", machine.FeatureString());
    }
  }
  return kernel;
}

uint64_t FeatureBits(const Machine& machine) {
  uint64_t bits = 0;
  for (const std::string& feature : machine.features) {
    bits |= heddle_feature(feature.c_str());
  }
  return bits;
}

// Returns a HeddleKernel.
llvm::Function* EmitDispatch(const Function& function,
                             std::span<const Machine> machines,
                             const std::string& name, llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Function* kernel = nullptr;
  std::vector<Constant*> versions;
  for (const Machine& machine : machines) {
    kernel = EmitVersion(function, machine, name, module);
    versions.push_back(llvm::ConstantStruct::getAnon(
        {kernel, llvm::ConstantInt::get(llvm::Type::getInt64Ty(context),
                                        FeatureBits(machine))}));
  }
  if (machines.size() == 1 && FeatureBits(machines[0]) == 0) {
    return kernel;
  }
  llvm::Function* dispatch = llvm::Function::Create(
      kernel->getFunctionType(), llvm::Function::InternalLinkage,
      name + ".dispatch", module);
  dispatch->setDoesNotThrow();
  Builder b(llvm::BasicBlock::Create(context, "entry", dispatch), machines[0],
            /*strict=*/true);
  llvm::CallInst* status =
      CallRuntime(b, "heddle_dispatch", b.getInt32Ty(),
                  {dispatch->getArg(0), dispatch->getArg(1), Table(b, versions),
                   b.getInt64(versions.size())});
  status->setTailCall();
  b.CreateRet(status);
  return dispatch;
}

Constant* Describe(Builder& b, const HeddleParameter& parameter) {
  return llvm::ConstantStruct::getAnon(
      {b.CreateGlobalString(parameter.name, "text"),
       b.CreateGlobalString(parameter.location, "text"),
       b.getInt32(parameter.kind), b.getInt32(parameter.rank),
       b.getInt32(std::bit_cast<uint32_t>(parameter.dtype))});
}

// What a slot holds for an argument as C passes it.
Value* ToSlot(Builder& b, Value* argument, Type type) {
  if (!type.is_value()) {
    return argument;
  }
  if (IsHalf(type.scalar())) {
    argument =
        ToMemory(b, RoundToHalf(b, argument, type.scalar()), type.scalar());
  }
  return b.CreateZExt(b.CreateBitCast(argument, b.getIntNTy(type.bits())),
                      b.getInt64Ty());
}

// Recognizes the usual arguments, in code made for the parameters: small,
// aligned tensors with positive row-major strides, apart from each other. It
// refuses nothing. The rest go to the runtime, whose time only small ones would
// notice.
class UsualArguments {
 public:
  // Goes on in the current block if they are usual, and else in `otherwise`.
  static void Emit(Builder& b, llvm::ArrayRef<Value*> arguments,
                   std::span<const HeddleParameter> parameters,
                   llvm::BasicBlock* otherwise) {
    UsualArguments usual(b, otherwise);
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i].kind == HEDDLE_SCALAR) {
        continue;
      }
      if (parameters[i].rank > kMaxRank || usual.spans_.size() == kMaxTensors) {
        usual.Require(b.getFalse());
        return;
      }
      usual.Add(parameters[i], arguments[i]);
    }
  }

 private:
  // Within these, no tensor spans 2^56 elements.
  static constexpr int kMaxRank = 8;
  static constexpr uint64_t kMaxExtent = uint64_t{1} << 20;
  static constexpr uint64_t kMaxStride = uint64_t{1} << 32;
  // The code grows with the square of this.
  static constexpr size_t kMaxTensors = 12;

  struct Span {
    Value* begin;
    Value* end;
    bool is_written;
  };

  UsualArguments(Builder& b, llvm::BasicBlock* otherwise)
      : b_(b), otherwise_(otherwise) {}

  void Require(Value* condition) {
    llvm::BasicBlock* next = b_.NewBlock("usual");
    b_.BranchIfRare(b_.CreateNot(condition), otherwise_, next);
    b_.SetInsertPoint(next);
  }

  Value* Read(llvm::Type* type, Value* base, uint64_t offset) {
    return b_.CreateLoad(type,
                         b_.CreateConstGEP1_64(b_.getInt8Ty(), base, offset));
  }

  void RequireField(Value* tensor, uint64_t offset, uint32_t value) {
    Require(b_.CreateICmpEQ(Read(b_.getInt32Ty(), tensor, offset),
                            b_.getInt32(value)));
  }

  // In elements, from the first to just past the last.
  Value* Length(Value* tensor, int rank) {
    llvm::Type* i64 = b_.getInt64Ty();
    Value* length = b_.getInt64(1);
    if (rank == 0) {
      return length;
    }
    Value* shape = Read(b_.getPtrTy(), tensor, offsetof(DLTensor, shape));
    Require(b_.CreateIsNotNull(shape));
    Value* strides = Read(b_.getPtrTy(), tensor, offsetof(DLTensor, strides));
    Value* is_dense = b_.CreateIsNull(strides);
    strides = b_.CreateSelect(is_dense, shape, strides);  // Anything readable.
    for (int d = rank - 1; d >= 0; --d) {
      const uint64_t offset = d * sizeof(int64_t);
      Value* last = b_.CreateSub(Read(i64, shape, offset), b_.getInt64(1));
      Require(b_.CreateICmpULT(last, b_.getInt64(kMaxExtent)));
      Value* stride =
          b_.CreateSelect(is_dense, length, Read(i64, strides, offset));
      Require(b_.CreateICmpUGE(stride, length));
      Require(b_.CreateICmpULE(stride,
                               b_.getInt64(d == rank - 1 ? 1 : kMaxStride)));
      length = b_.CreateAdd(length,
                            d == rank - 1 ? last : b_.CreateMul(stride, last));
    }
    return length;
  }

  void Add(const HeddleParameter& parameter, Value* tensor) {
    Require(b_.CreateIsNotNull(tensor));
    RequireField(tensor, offsetof(DLTensor, device.device_type), kDLCPU);
    RequireField(tensor, offsetof(DLTensor, ndim), parameter.rank);
    RequireField(tensor, offsetof(DLTensor, dtype),
                 std::bit_cast<uint32_t>(parameter.dtype));
    Value* data = Read(b_.getInt64Ty(), tensor, offsetof(DLTensor, data));
    Require(b_.CreateIsNotNull(data));
    Value* begin = b_.CreateAdd(
        data, Read(b_.getInt64Ty(), tensor, offsetof(DLTensor, byte_offset)));
    const uint64_t bytes = parameter.dtype.bits / 8U;
    Require(b_.CreateIsNull(b_.CreateAnd(begin, bytes - 1)));
    Value* length = Length(tensor, parameter.rank);
    const Span span = {
        begin, b_.CreateAdd(begin, b_.CreateMul(length, b_.getInt64(bytes))),
        parameter.kind >= HEDDLE_INOUT};
    for (const Span& other : spans_) {
      if (span.is_written || other.is_written) {
        Value* is_before = b_.CreateICmpULE(span.end, other.begin);
        Require(
            b_.CreateOr(is_before, b_.CreateICmpULE(other.end, span.begin)));
      }
    }
    spans_.push_back(span);
  }

  Builder& b_;
  llvm::BasicBlock* otherwise_;
  std::vector<Span> spans_;
};

// What heddle_enter does once its checks have passed.
void EmitDirectCall(Builder& b, llvm::Function* kernel, Value* call,
                    Value* slots) {
  static_assert(offsetof(HeddleCall, failed) == 0);
  b.CreateStore(b.getInt32(HEDDLE_OK), call);
  llvm::BasicBlock* failed = b.NewBlock("failed");
  llvm::BasicBlock* done = b.NewBlock("done");
  b.BranchIfRare(b.CreateIsNotNull(b.CreateCall(kernel, {call, slots})), failed,
                 done);
  b.SetInsertPoint(failed);
  CallRuntime(b, "heddle_keep_error", b.getVoidTy(), {call});
  b.CreateBr(done);
  b.SetInsertPoint(done);
  b.CreateRet(b.CreateLoad(b.getInt32Ty(), call));
}

llvm::Function* DeclareCFunction(const Function& function,
                                 const std::string& name, Builder& b,
                                 llvm::Module& module) {
  std::vector<llvm::Type*> types;
  types.reserve(function.parameters.size());
  for (Expr parameter : function.parameters) {
    const Type type = parameter.type();
    types.push_back(IsHalf(type.scalar()) ? b.getFloatTy()
                                          : b.MemoryType(type));
  }
  llvm::Function* declared = llvm::Function::Create(
      llvm::FunctionType::get(b.getInt32Ty(), types, false),
      llvm::Function::ExternalLinkage, name, module);
  declared->setDoesNotThrow();
  return declared;
}

void EmitCFunction(const Function& function, std::span<const Machine> machines,
                   const CFunction& c_function, llvm::Module& module) {
  const Machine baseline = machines[0].Baseline();
  llvm::BasicBlock* block =
      llvm::BasicBlock::Create(module.getContext(), "entry");
  Builder b(block, baseline, /*strict=*/true);
  // First, so that whatever else is called "task" or "text" is renamed.
  llvm::Function* entry =
      DeclareCFunction(function, c_function.name, b, module);
  block->insertInto(entry);
  llvm::Function* kernel =
      EmitDispatch(function, machines, c_function.name, module);

  const size_t count = function.parameters.size();
  Value* slots = b.CreateAlloca(llvm::ArrayType::get(b.getInt64Ty(), count));
  Value* call = b.CreateAlloca(llvm::ArrayType::get(
      b.getInt32Ty(), sizeof(HeddleCall) / sizeof(int32_t)));
  std::vector<Constant*> parameters;
  for (size_t i = 0; i < count; ++i) {
    b.CreateStore(ToSlot(b, entry->getArg(i), function.parameters[i].type()),
                  b.CreateConstGEP1_64(b.getInt64Ty(), slots, i));
    parameters.push_back(Describe(b, c_function.parameters[i]));
  }
  llvm::BasicBlock* unusual = b.NewBlock("unusual");
  const llvm::SmallVector<Value*> arguments(
      llvm::make_pointer_range(entry->args()));
  UsualArguments::Emit(b, arguments, c_function.parameters, unusual);
  EmitDirectCall(b, kernel, call, slots);
  b.SetInsertPoint(unusual);
  b.CreateRet(
      CallRuntime(b, "heddle_enter", b.getInt32Ty(),
                  {Table(b, parameters), b.getInt64(count), slots, kernel}));

  // So that debuggers and profilers can walk the stack.
  for (llvm::Function& part : module) {
    if (!part.isDeclaration()) {
      part.setUWTableKind(llvm::UWTableKind::Async);
    }
  }
}

}  // namespace

void EmitUsualEntry(const Function& function, const Machine& machine,
                    llvm::Function& kernel) {
  std::vector<HeddleParameter> parameters;
  auto binding = function.buffer_map.begin();
  for (Expr parameter : function.parameters) {
    if (parameter.type() != Scalar::kHandle) {
      parameters.push_back({.kind = HEDDLE_SCALAR});
      continue;
    }
    if (!std::ranges::all_of(binding->buffer.dimensions, &Expr::is_const,
                             &Dimension::extent)) {
      return;
    }
    const bool is_read = binding->access == BufferBinding::Access::kRead;
    parameters.push_back({.kind = is_read ? HEDDLE_INPUT : HEDDLE_INOUT,
                          .rank = binding->rank,
                          .dtype = ToDlpack(binding->buffer.element)});
    ++binding;
  }
  llvm::Function* entry = llvm::Function::Create(
      kernel.getFunctionType(), llvm::Function::ExternalLinkage,
      kUsualEntrySymbol, kernel.getParent());
  entry->setDoesNotThrow();
  Builder b(llvm::BasicBlock::Create(entry->getContext(), "entry", entry),
            machine,
            /*strict=*/true);
  std::vector<Value*> slots;
  slots.reserve(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    slots.push_back(b.CreateLoad(
        b.getPtrTy(),
        b.CreateConstGEP1_64(b.getInt64Ty(), entry->getArg(1), i)));
  }
  llvm::BasicBlock* unusual = b.NewBlock("unusual");
  UsualArguments::Emit(b, slots, parameters, unusual);
  llvm::CallInst* call =
      b.CreateCall(&kernel, {entry->getArg(0), entry->getArg(1)});
  call->setTailCall();
  b.CreateRet(call);
  b.SetInsertPoint(unusual);
  b.CreateRet(b.getInt32(-1));
}

void EmitVersions(const Function& function, std::span<const Machine> machines,
                  const CFunction* c_function, llvm::Module& module) {
  if (c_function != nullptr) {
    EmitCFunction(function, machines, *c_function, module);
    return;
  }
  llvm::Function* kernel =
      EmitDispatch(function, machines, kEntrySymbol, module);
  kernel->setName(kEntrySymbol);
  kernel->setLinkage(llvm::Function::ExternalLinkage);
}

}  // namespace heddle::cpu
