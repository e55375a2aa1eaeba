#include "heddle/backends/cuda/context.h"

#include <array>
#include <bit>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"

namespace heddle::cuda {

absl::Status PrimaryContext::Run(absl::FunctionRef<absl::Status()> work) const {
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CU(api_, CtxPushCurrent, handle_));
  absl::Status status = work();
  CUcontext popped = nullptr;
  status.Update(HEDDLE_CU(api_, CtxPopCurrent, &popped));
  return status;
}

void PrimaryContext::ReleaseWhenIdle(
    absl::FunctionRef<absl::Status()> release) const {
  // At exit the driver may go first, and takes its objects with it.
  const CUresult code = api_.CtxPushCurrent(handle_);
  if (code == CUDA_ERROR_DEINITIALIZED) {
    return;
  }
  absl::Status status = api_.Check(code, "cuCtxPushCurrent");
  if (status.ok()) {
    // Not a stream's, since the caller may have destroyed that.
    status = HEDDLE_CU(api_, CtxSynchronize);
    status.Update(release());
    CUcontext popped = nullptr;
    status.Update(HEDDLE_CU(api_, CtxPopCurrent, &popped));
  }
  WarnOfFailure(status);
}

absl::StatusOr<SharedModule> PrimaryContext::Load(const Code& code) {
  return modules_.Get(code.ptx, [&]() -> absl::StatusOr<SharedModule> {
    CUmodule module = nullptr;
    HEDDLE_RETURN_IF_ERROR(Run([&] { return LoadAnew(code, module); }));
    return SharedModule(module, [this](CUmodule loaded) {
      ReleaseWhenIdle([&] { return HEDDLE_CU(api_, ModuleUnload, loaded); });
    });
  });
}

absl::Status PrimaryContext::LoadAnew(const Code& code,
                                      CUmodule& module) const {
  if (!code.cubin.empty()) {
    const CUresult result =
        api_.ModuleLoadDataEx(&module, code.cubin.data(), 0, nullptr, nullptr);
    if (result != CUDA_ERROR_NO_BINARY_FOR_GPU &&
        result != CUDA_ERROR_INVALID_IMAGE) {
      return api_.Check(result, "cuModuleLoadDataEx");
    }
  }
  std::string log(8192, '\0');
  std::array keys = {CU_JIT_ERROR_LOG_BUFFER,
                     CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(),
                                 std::bit_cast<void*>(log.size() - 1)};
  absl::Status status =
      HEDDLE_CU(api_, ModuleLoadDataEx, &module, code.ptx.c_str(), keys.size(),
                keys.data(), values.data());
  log.resize(log.find('\0'));
  if (status.ok() || log.empty()) {
    return status;
  }
  return absl::Status(status.code(),
                      absl::StrCat(status.message(), "\n", log,
                                   "\nhelp: `heddle show --stage asm` prints "
                                   "the PTX"));
}

}  // namespace heddle::cuda
