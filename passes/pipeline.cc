#include "heddle/passes/pipeline.h"

#include <vector>

#include "heddle/passes/loop/accumulate.h"
#include "heddle/passes/loop/flatten.h"
#include "heddle/passes/loop/narrow.h"
#include "heddle/passes/loop/partition.h"
#include "heddle/passes/loop/simplify.h"
#include "heddle/passes/loop/unmask.h"
#include "heddle/passes/loop/unpack.h"
#include "heddle/passes/loop/unroll.h"
#include "heddle/passes/loop/vectorize.h"

namespace heddle {

std::vector<Pass> StandardPipeline() {
  return {
      {"simplify", SimplifyFunction},
      {"partition", PartitionLoops},
      {"simplify_partitioned", SimplifyFunction},
      {"unroll", UnrollLoops},
      {"simplify_unrolled", SimplifyFunction},
      {"unpack", UnpackHandles},
      {"flatten", FlattenBuffers},
      {"vectorize", VectorizeLoops},
      {"accumulate", AccumulateInLanes},
      {"unmask", UnmaskLocalAccesses},
      {"simplify_vectorized", SimplifyFunction},
      {"narrow", NarrowVectors},
  };
}

}  // namespace heddle
