// A kernel's arrays and funcs under a schedule: who reads whom, and where the
// schedule puts each.

#ifndef HEDDLE_PASSES_QUERY_STAGE_GRAPH_H_
#define HEDDLE_PASSES_QUERY_STAGE_GRAPH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/schedule.h"

namespace heddle {

struct StageNode {
  struct Read {
    std::string name;
    int places = 0;  // The distinct accesses in the text.
  };

  std::string name;
  std::string kind;  // "input", "inout", "output", "temp", "table" or "func".
  std::string type;
  std::vector<std::string> labels;  // What else a schedule may call it.
  std::vector<Location> locations;  // Of its declaration and statements.
  std::vector<Read> reads;
  // As "out.yi"; empty for root, or where the schedule does not say.
  std::string computed_at;
  std::string stored_at;
};

// Arrays, and then the funcs that are used, each after those it reads. The
// schedule has no `auto()`; its `specialize` blocks are left out.
absl::StatusOr<std::vector<StageNode>> StageGraph(const Kernel& kernel,
                                                  const Schedule& schedule);

}  // namespace heddle

#endif  // HEDDLE_PASSES_QUERY_STAGE_GRAPH_H_
