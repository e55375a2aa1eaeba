#include "heddle/backends/cpu/jit.h"

#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "heddle/backends/cpu/emit_entry.h"
#include "heddle/backends/cpu/emit_function.h"
#include "heddle/backends/cpu/toolchain.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/MemoryBuffer.h"

namespace heddle::cpu {
namespace {

namespace orc = llvm::orc;

absl::Status LoadError(llvm::Error error) {
  return absl::InternalError("cannot load the kernel's code: " +
                             llvm::toString(std::move(error)));
}

// The process need not export these. The C library's symbols are found in it.
orc::SymbolMap RuntimeSymbols(orc::LLJIT& jit) {
  orc::SymbolMap symbols;
  auto add = [&](const char* name, auto* function) {
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                          llvm::JITSymbolFlags::Exported};
  };
  add("heddle_allocate", heddle_allocate);
  add("heddle_dispatch", heddle_dispatch);
  add("heddle_fail", heddle_fail);
  add("heddle_fail_with", heddle_fail_with);
  add("heddle_free", heddle_free);
  add("heddle_free_all", heddle_free_all);
  add("heddle_parallel_for", heddle_parallel_for);
  add("heddle_tensor_stride", heddle_tensor_stride);
  return symbols;
}

}  // namespace

absl::StatusOr<LoadedKernel> LoadObject(std::string_view object) {
  InitializeLlvm();
  // A kernel has no initializers, so it needs no platform to run them.
  auto created =
      orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create();
  if (!created) {
    return LoadError(created.takeError());
  }
  std::shared_ptr<orc::LLJIT> jit = std::move(*created);
  if (llvm::Error error = jit->getMainJITDylib().define(
          orc::absoluteSymbols(RuntimeSymbols(*jit)))) {
    return LoadError(std::move(error));
  }
  if (llvm::Error error =
          jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object))) {
    return LoadError(std::move(error));
  }
  auto entry = jit->lookup(kEntrySymbol);
  if (!entry) {
    return LoadError(entry.takeError());
  }
  const auto usual = llvm::expectedToOptional(jit->lookup(kUsualEntrySymbol));
  return LoadedKernel{entry->toPtr<HeddleKernel>(), std::move(jit),
                      usual ? usual->toPtr<HeddleKernel>() : nullptr};
}

}  // namespace heddle::cpu
