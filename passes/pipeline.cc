#include "heddle/passes/pipeline.h"

#include <vector>

#include "heddle/passes/loop/unpack.h"

namespace heddle {

std::vector<Pass> StandardPipeline() {
  return {
      {"unpack", UnpackHandles},
  };
}

}  // namespace heddle
