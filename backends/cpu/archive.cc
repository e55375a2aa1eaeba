#include "heddle/backends/cpu/archive.h"

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "heddle/backends/cpu/core_objects.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/MemoryBuffer.h"

namespace heddle::cpu {

absl::StatusOr<std::string> ArchiveWithRuntime(std::string_view name,
                                               std::string_view object,
                                               const Machine& machine) {
  // LLVM reads an object for its symbols, and needs it aligned, as copies are.
  const auto kernel =
      llvm::MemoryBuffer::getMemBufferCopy(object, llvm::Twine(name) + ".o");
  const auto runtime = llvm::MemoryBuffer::getMemBufferCopy(
      machine.is_arm() ? kCoreForArm : kCoreForX86, "heddle_runtime.o");
  const llvm::NewArchiveMember members[] = {kernel->getMemBufferRef(),
                                            runtime->getMemBufferRef()};
  auto archive = llvm::writeArchiveToBuffer(
      members, llvm::SymtabWritingMode::NormalSymtab,
      llvm::object::Archive::K_GNU, /*Deterministic=*/true, /*Thin=*/false);
  if (!archive) {
    return absl::InternalError("cannot make the library: " +
                               llvm::toString(archive.takeError()));
  }
  return (*archive)->getBuffer().str();
}

}  // namespace heddle::cpu
