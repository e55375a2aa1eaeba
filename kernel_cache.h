// Compiled kernels in a folder, for later processes to load in place of
// compiling them again.

#ifndef HEDDLE_KERNEL_CACHE_H_
#define HEDDLE_KERNEL_CACHE_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "heddle/heddle.h"

namespace heddle {

// A kernel is found by its IR and its schedule, with their names and locations;
// by the target, `strict` and the backend's Fingerprint; and by the files that
// the compiler was loaded from. Any number of threads and processes may share a
// folder. It holds native code, so only you should be able to write it.
class KernelCache {
 public:
  // The folder that HEDDLE_KERNEL_CACHE names, or none if that is empty. If it
  // is not set, `heddle/kernels` in the user's cache.
  static KernelCache Default();

  // With an empty `folder`, nothing is kept.
  explicit KernelCache(std::string folder) : folder_(std::move(folder)) {}

  // As heddle::Compile. A damaged file, or a folder that cannot be written,
  // costs only time. With passes or an observer in `options`, it always
  // compiles.
  absl::StatusOr<std::unique_ptr<Executable>> Compile(
      const Kernel& kernel, const Schedule& schedule,
      const CompileOptions& options = {}) const;

 private:
  std::string folder_;
};

}  // namespace heddle

#endif  // HEDDLE_KERNEL_CACHE_H_
