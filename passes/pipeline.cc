#include "heddle/passes/pipeline.h"

#include <vector>

#include "heddle/passes/loop/accumulate.h"
#include "heddle/passes/loop/flatten.h"
#include "heddle/passes/loop/narrow.h"
#include "heddle/passes/loop/unmask.h"
#include "heddle/passes/loop/unpack.h"
#include "heddle/passes/loop/unroll.h"
#include "heddle/passes/loop/vectorize.h"

namespace heddle {

std::vector<Pass> StandardPipeline() {
  return {
      {"unroll", UnrollLoops},           {"unpack", UnpackHandles},
      {"flatten", FlattenBuffers},       {"vectorize", VectorizeLoops},
      {"accumulate", AccumulateInLanes}, {"unmask", UnmaskLocalAccesses},
      {"narrow", NarrowVectors},
  };
}

}  // namespace heddle
