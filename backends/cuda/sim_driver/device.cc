// Registers the runtime side of `cuda-sim`.

#include "absl/status/statusor.h"
#include "heddle/backends/cuda/api.h"
#include "heddle/backends/cuda/platform.h"
#include "heddle/backends/cuda/sim_driver/table.h"
#include "heddle/backends/cuda/sim_driver/tally.h"
#include "heddle/runtime/meter.h"

namespace heddle::cuda::sim_driver {
namespace {

absl::StatusOr<const Api*> Open() { return &SimulatedApi(); }

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
[[maybe_unused]] const bool kRegistered =
    RegisterMeter(Platform::Register(kTarget, Open).name(), Tally::Measure);

}  // namespace
}  // namespace heddle::cuda::sim_driver
