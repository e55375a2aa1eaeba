// A rough picture of a kernel's stages and loops, enough to name them in
// directives. It knows nothing of legality, and shares nothing with lowering.

#ifndef HEDDLE_TESTING_STAGE_MODEL_H_
#define HEDDLE_TESTING_STAGE_MODEL_H_

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "heddle/ir/kernel.h"

namespace heddle::test {

struct ModelLoop {
  std::string name;
  int id = 0;  // The same in all stages that share the loop.
  bool reduces = false;
  bool is_short = false;  // Its extent has a constant bound.
  std::string axis;       // As "thread.x", if a grid step has bound it.
};

struct ModelStage {
  std::string name;
  std::string target;  // The array or func that it writes.
  bool defines = false;
  bool is_of_func = false;  // Its definition, or an update.
  bool is_stored = false;
  bool is_scheduled = false;
  std::vector<ModelLoop> loops;  // Outermost first.
  std::set<std::string> reads;
  std::vector<std::string> outer_axes;  // Of the loops that it is computed in.
};

// An array, or a func by its first name.
struct ModelBuffer {
  std::string name;
  bool is_func = false;
  std::vector<std::string> dimensions;
};

struct StageModel {
  static StageModel Of(const Kernel& kernel);

  ModelLoop NewLoop(std::string name);
  // Puts `with` where the loop `id` stands, in every stage that has it.
  void ReplaceLoop(int id, const std::vector<ModelLoop>& with);
  // The loops with these ids trade the places that they hold.
  void Reorder(const std::vector<ModelLoop>& order);
  // Adds a func that has one loop for each of its dimensions.
  ModelStage& AddFunc(const std::string& name,
                      const std::vector<std::string>& dimensions);

  const ModelBuffer& buffer(const std::string& name) const;
  // The places in `stages` of those that read `name`, its updates aside.
  std::vector<size_t> ReadersOf(const std::string& name) const;

  std::vector<ModelStage> stages;
  std::vector<ModelBuffer> buffers;
  std::vector<std::string> sizes;
  int loop_count = 0;
};

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_STAGE_MODEL_H_
