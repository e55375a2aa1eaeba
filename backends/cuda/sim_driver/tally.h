// Adds up what the simulator counts, over the launches that a thread queues.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_DRIVER_TALLY_H_
#define HEDDLE_BACKENDS_CUDA_SIM_DRIVER_TALLY_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/cuda/sim/counters.h"
#include "heddle/runtime/meter.h"

namespace heddle::cuda::sim_driver {

// Thread-safe, since any thread's wait may run a launch.
class Tally {
 public:
  // A Meter. It counts the launches that have run when `work` returns.
  static absl::StatusOr<Reading> Measure(
      const std::function<absl::Status()>& work);
  // That of the Measure which this thread is in, or null.
  static std::shared_ptr<Tally> Current();

  void Add(const std::string& kernel, const sim::Profile& profile);

 private:
  Reading Read();

  std::mutex mutex_;
  int64_t launches_ = 0;
  sim::Counters total_;
  // By kernel and line.
  std::map<std::pair<std::string, int>, sim::Profile::Line> lines_;
};

}  // namespace heddle::cuda::sim_driver

#endif  // HEDDLE_BACKENDS_CUDA_SIM_DRIVER_TALLY_H_
