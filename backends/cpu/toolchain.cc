#include "heddle/backends/cpu/toolchain.h"

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "heddle/backends/cpu/constant_masks.h"
#include "heddle/backends/cpu/emit_function.h"
#include "heddle/backends/cpu/odd_vectors.h"
#include "llvm-c/Core.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

namespace heddle::cpu {
namespace {

// The schedule has vectorized and unrolled already, and loops are emitted in
// rotated form. What is left is to put locals in registers, hoist invariants
// and tidy up. Nothing may inline: see Frame::Tag.
constexpr char kPipeline[] =
    "function("
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm),"
    "loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),"
    "sroa,gvn,instcombine<no-verify-fixpoint>,dse,loop-mssa(licm),simplifycfg"
    ")";

// Scalar loops that no schedule has unrolled should be no slower than in C.
constexpr char kForPlainLoops[] =
    ",function(loop-unroll<O2;partial;runtime>,instcombine<no-verify-fixpoint>,"
    "simplifycfg)";
// Beyond this, several times the code would take too long to compile.
constexpr size_t kMostPlainBlocks = 400;

// Whether it is small, and the schedule has made no vectors.
bool IsPlain(const llvm::Module& module) {
  size_t blocks = 0;
  for (const llvm::Function& function : module) {
    blocks += function.size();
    for (const llvm::BasicBlock& block : function) {
      for (const llvm::Instruction& instruction : block) {
        if (instruction.getType()->isVectorTy()) {
          return false;
        }
      }
    }
  }
  return blocks <= kMostPlainBlocks;
}

absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> CreateTargetMachine(
    const Machine& machine) {
  InitializeLlvm();
  const std::string triple = machine.architecture + "-unknown-linux-gnu";
  std::string error;
  const llvm::Target* target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) {
    return absl::InternalError(error);
  }
  llvm::TargetOptions options;
  options.MCOptions.AsmVerbose = true;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, machine.processor, machine.FeatureString(), options,
      llvm::Reloc::PIC_));
}

absl::Status Optimize(llvm::Module& module, llvm::TargetMachine& target) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassInstrumentationCallbacks callbacks;
  llvm::OptNoneInstrumentation honours_optnone(/*DebugLogging=*/false);
  honours_optnone.registerCallbacks(callbacks);
  llvm::PassBuilder builder(&target, {}, std::nullopt, &callbacks);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  const std::string pipeline =
      std::string(kPipeline) + (IsPlain(module) ? kForPlainLoops : "");
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline)) {
    return absl::InternalError(llvm::toString(std::move(error)));
  }
  passes.run(module, modules);
  for (llvm::Function& function : module) {
    PadOddVectors(function);
  }
  return absl::OkStatus();
}

// As TargetMachine::addPassesToEmitFile, without the passes that take time and
// gain nothing on a processor that reorders instructions itself.
bool GenerateCode(llvm::Module& module, llvm::TargetMachine& machine,
                  llvm::CodeGenFileType type, llvm::raw_pwrite_stream& stream) {
  auto& target = static_cast<llvm::LLVMTargetMachine&>(machine);
  llvm::legacy::PassManager passes;
  llvm::TargetPassConfig* config = target.createPassConfig(passes);
  auto* info = new llvm::MachineModuleInfoWrapperPass(&target);
  passes.add(config);
  passes.add(info);
  config->setDisableVerify(true);
  config->disablePass(&llvm::PostRASchedulerID);
  config->disablePass(&llvm::MachineLateInstrsCleanupID);
  config->disablePass(&llvm::ShrinkWrapID);
  if (config->addISelPasses()) {
    return false;
  }
  config->addMachinePasses();
  config->setInitialized();
  if (target.addAsmPrinter(passes, stream, nullptr, type,
                           info->getMMI().getContext())) {
    return false;
  }
  passes.add(llvm::createFreeMachineFunctionPass());
  passes.run(module);
  return true;
}

}  // namespace

void InitializeLlvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  });
}

std::string ToolchainVersion() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return "LLVM " + llvm::VersionTuple(major, minor, patch).getAsString();
}

absl::StatusOr<std::string> Translate(const Function& function,
                                      std::span<const Machine> machines,
                                      Product product,
                                      const CFunction* c_function,
                                      LineTable* lines) {
  // A loader checks the processor itself, so a single version needs no front.
  const bool is_bare = machines.size() == 1 && c_function == nullptr;
  const auto created =
      CreateTargetMachine(is_bare ? machines[0] : machines[0].Baseline());
  if (!created.ok()) {
    return created.status();
  }
  llvm::TargetMachine& target = **created;
  llvm::LLVMContext context;
  context.setDiscardValueNames(product == Product::kObject);
  llvm::Module module("heddle", context);
  module.setTargetTriple(target.getTargetTriple().str());
  module.setDataLayout(target.createDataLayout());
  if (is_bare) {
    llvm::Function* kernel = EmitFunction(function, machines[0], module, lines);
    if (product == Product::kObject) {
      EmitUsualEntry(function, machines[0], *kernel);
    }
  } else {
    EmitVersions(function, machines, c_function, module);
  }

  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  if (llvm::verifyModule(module, &stream)) {
    return absl::InternalError("invalid LLVM IR: " + std::string(output));
  }
  if (absl::Status status = Optimize(module, target); !status.ok()) {
    return status;
  }
  if (!machines.back().is_arm() && !machines.back().Has("avx512f")) {
    HideConstantMasks(module);
  }
  if (product == Product::kLlvmIr) {
    module.print(stream, nullptr);
    return std::string(output);
  }
  if (!GenerateCode(module, target,
                    product == Product::kObject
                        ? llvm::CodeGenFileType::ObjectFile
                        : llvm::CodeGenFileType::AssemblyFile,
                    stream)) {
    return absl::InternalError("LLVM cannot emit code for this target");
  }
  return std::string(output);
}

}  // namespace heddle::cpu
