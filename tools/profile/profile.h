// Where a kernel on the host spends its time and memory, and how near it comes
// to the machine's limits.

#ifndef HEDDLE_TOOLS_PROFILE_PROFILE_H_
#define HEDDLE_TOOLS_PROFILE_PROFILE_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/heddle.h"

namespace heddle::profile {

struct StageProfile {
  std::string name;
  double share = 0;  // Of the processor time.
  int64_t operations = 0;
  int64_t peak_bytes = 0;
};

struct Profile {
  std::vector<StageProfile> stages;  // In the order in which they first write.
  StageProfile total;
  int64_t samples = 0;
  int threads = 0;
  int64_t argument_bytes = 0;  // An inout counts twice.
  double peak_operations_per_second = 0;
  double copy_bytes_per_second = 0;
};

// `rewind` comes before each call.
absl::StatusOr<Profile> Measure(Function function,
                                const CompileOptions& options,
                                std::span<const Argument> arguments,
                                absl::FunctionRef<absl::Status()> rewind);

// For a kernel whose call takes `seconds`: whole lines, and a JSON object.
std::string ToTable(const Profile& profile, double seconds);
std::string ToJson(const Profile& profile, double seconds);

}  // namespace heddle::profile

#endif  // HEDDLE_TOOLS_PROFILE_PROFILE_H_
