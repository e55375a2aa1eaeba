// The runtime side of a backend: what loads artifacts and runs them.

#ifndef HEDDLE_RUNTIME_DEVICE_H_
#define HEDDLE_RUNTIME_DEVICE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/runtime/executable.h"

namespace heddle {

class Artifact;  // In heddle/runtime/artifact.pb.h.

// Goes up when the artifact's layout or a calling convention changes.
inline constexpr uint32_t kArtifactVersion = 1;

// A target is "name" or "name:variant".
struct TargetName {
  static TargetName Parse(std::string_view target);
  std::string ToString() const;

  std::string name;
  std::string variant;
};

// Several threads may use a device at once.
class Device {
 public:
  virtual ~Device() = default;

  // Whether code for `variant` can run here: if not, kUnavailable with why.
  virtual absl::Status Probe(std::string_view variant) const = 0;

  // The artifact has this device's name and the current version. The result
  // does not refer to it.
  virtual absl::StatusOr<std::unique_ptr<Executable>> Load(
      const Artifact& artifact) const = 0;
};

// Call it from a static initializer in an `alwayslink` target. Returns true.
bool RegisterDevice(std::string name, std::unique_ptr<Device> device);

// Whether code for the target can run here: if not, kUnavailable with why.
absl::Status ProbeTarget(std::string_view target);

// Loads an artifact on the device that its target names. An artifact is native
// code: load only those that you trust.
absl::StatusOr<std::unique_ptr<Executable>> LoadArtifact(
    const Artifact& artifact);

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_DEVICE_H_
