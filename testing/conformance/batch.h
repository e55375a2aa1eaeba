// The suite's cases, in the groups that are compiled together.

#ifndef HEDDLE_TESTING_CONFORMANCE_BATCH_H_
#define HEDDLE_TESTING_CONFORMANCE_BATCH_H_

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/testing/conformance/target.h"

namespace heddle::conformance {

// Places in a batch's `cases`, in order.
using Chosen = std::span<const size_t>;

// One status for each chosen case, or an error that any of them may have
// caused. kUnimplemented is for what the target has rightly refused.
using Findings = absl::StatusOr<std::vector<absl::Status>>;

struct Batch {
  // Each is "feature/...". One that differs from the others in needing f64 has
  // that word in its name.
  std::vector<std::string> cases;
  std::function<Findings(const Target&, Chosen)> run;
};

// For a batch whose cases stand or fall together.
inline Findings AllOrNothing(const absl::Status& status, Chosen chosen) {
  return status.ok() ? Findings(std::vector<absl::Status>(chosen.size()))
                     : Findings(status);
}

// Each is in the file of its name, and compiles nothing until a batch runs.
std::vector<Batch> OperationBatches();
std::vector<Batch> CaseFileBatches();
std::vector<Batch> ContractBatches();
std::vector<Batch> WorkloadBatches();
std::vector<Batch> RandomProgramBatches();

}  // namespace heddle::conformance

#endif  // HEDDLE_TESTING_CONFORMANCE_BATCH_H_
