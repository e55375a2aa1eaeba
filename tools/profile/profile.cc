#include "heddle/tools/profile/profile.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/backends/backend.h"
#include "heddle/runtime/core/api.h"
#include "heddle/tools/profile/counts.h"
#include "heddle/tools/profile/machine_limits.h"
#include "heddle/tools/profile/sampler.h"
#include "heddle/tools/profile/stages.h"

namespace heddle::profile {
namespace {

int64_t ArgumentBytes(const Function& function,
                      std::span<const Argument> arguments) {
  int64_t total = 0;
  auto binding = function.buffer_map.begin();
  for (const Argument& argument : arguments) {
    if (const auto* tensor = std::get_if<DLTensor*>(&argument)) {
      int64_t bytes = (*tensor)->dtype.bits / 8;
      for (int d = 0; d < (*tensor)->ndim; ++d) {
        bytes *= (*tensor)->shape[d];
      }
      const bool is_inout =
          binding->access == BufferBinding::Access::kReadWrite;
      total += is_inout ? 2 * bytes : bytes;
      ++binding;
    }
  }
  return total;
}

int StageAt(uintptr_t address, std::span<const CodeRange> ranges,
            const Stages& stages) {
  const auto range =
      std::ranges::upper_bound(ranges, address, {}, &CodeRange::end);
  return range != ranges.end() && range->begin <= address
             ? stages.Of(*range->statement)
             : Stages::kRest;
}

}  // namespace

absl::StatusOr<Profile> Measure(Function function,
                                const CompileOptions& options,
                                std::span<const Argument> arguments,
                                absl::FunctionRef<absl::Status()> rewind) {
  HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(options.target));
  HEDDLE_ASSIGN_OR_RETURN(function,
                          LowerForTarget(std::move(function), options));
  HEDDLE_ASSIGN_OR_RETURN(const MappedKernel kernel,
                          backend->BuildMapped(function));
  const Stages stages(function);
  Profile profile = {.threads = heddle_thread_count(),
                     .argument_bytes = ArgumentBytes(function, arguments)};

  HEDDLE_RETURN_IF_ERROR(rewind());
  HEDDLE_ASSIGN_OR_RETURN(
      const std::vector<Counts> counts,
      Count(function, stages, arguments, options, profile.threads));
  for (size_t i = 0; i < stages.names().size(); ++i) {
    profile.stages.push_back(
        {stages.names()[i], 0, counts[i].operations, counts[i].peak_bytes});
  }
  profile.total = {"all", 1, counts.back().operations,
                   counts.back().peak_bytes};

  const auto call = [&] {
    const absl::Status status = rewind();
    return status.ok() ? kernel.executable->Call(arguments) : status;
  };
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<uintptr_t> addresses, Sample(call));
  profile.samples = std::ssize(addresses);
  for (const uintptr_t address : addresses) {
    profile.stages[StageAt(address, kernel.ranges, stages)].share +=
        1.0 / static_cast<double>(profile.samples);
  }
  std::ranges::rotate(profile.stages, profile.stages.begin() + 1);

  HEDDLE_ASSIGN_OR_RETURN(
      profile.peak_operations_per_second,
      PeakOperationsPerSecond(options.target, profile.threads));
  HEDDLE_ASSIGN_OR_RETURN(
      profile.copy_bytes_per_second,
      CopyBytesPerSecond(options.target, profile.argument_bytes));
  return profile;
}

}  // namespace heddle::profile
