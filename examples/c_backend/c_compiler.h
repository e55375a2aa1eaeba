// Runs the system's C compiler: the program that CC names, or else `cc`. There
// is no shell, so CC is one name or path, without arguments.

#ifndef C_BACKEND_C_COMPILER_H_
#define C_BACKEND_C_COMPILER_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace c_backend {

// kUnavailable if there is none.
absl::Status FindCompiler();

// `optimization` is a flag, such as "-O2".
absl::StatusOr<std::string> CompileToAssembly(std::string_view source,
                                              const std::string& optimization);

// Gives a handle for dlsym, which keeps the library loaded.
absl::StatusOr<std::shared_ptr<void>> CompileAndLoad(
    std::string_view source, const std::string& optimization);

}  // namespace c_backend

#endif  // C_BACKEND_C_COMPILER_H_
