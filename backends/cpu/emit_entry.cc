#include "heddle/backends/cpu/emit_entry.h"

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
  std::vector<Constant*> parameters;
  for (size_t i = 0; i < count; ++i) {
    b.CreateStore(ToSlot(b, entry->getArg(i), function.parameters[i].type()),
                  b.CreateConstGEP1_64(b.getInt64Ty(), slots, i));
    parameters.push_back(Describe(b, c_function.parameters[i]));
  }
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
