// What the autoscheduler is told: a model of the target, and hints.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_OPTIONS_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_OPTIONS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace heddle::autoschedule {

// The defaults are a middling desktop processor.
struct Machine {
  int vector_bytes = 32;  // 0 if it has no vectors.
  int vector_registers = 16;
  int cores = 8;
  int64_t first_cache_bytes = int64_t{32} << 10;
  int64_t second_cache_bytes = int64_t{512} << 10;  // Of one core.

  bool has_grid = false;
  int64_t block_threads = 256;
  int64_t shared_bytes = int64_t{32} << 10;
  // Those of `tensorize` and `copy_with` that are instructions on the grid.
  std::vector<std::string> atoms;
};

// Departures from the model's decisions, for a search to try.
struct Choices {
  // One of 0 to `count` - 1, where 0 stands for the model's choice.
  int Pick(const std::string& decision, int count) {
    offered[decision] = count;
    const auto found = taken.find(decision);
    return found == taken.end() ? 0 : found->second % count;
  }

  std::map<std::string, int> taken;
  std::map<std::string, int> offered;  // Every decision met, with its count.
};

struct Options {
  Machine machine;
  // Likely values of sizes and integer scalars. They change only the speed.
  std::map<std::string, int64_t> sizes;
  Choices* choices = nullptr;
};

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_OPTIONS_H_
