#include "heddle/passes/pipeline.h"

#include <vector>

#include "heddle/passes/loop/accumulate.h"
#include "heddle/passes/loop/flatten.h"
#include "heddle/passes/loop/narrow.h"
#include "heddle/passes/loop/obstacles.h"
#include "heddle/passes/loop/partition.h"
#include "heddle/passes/loop/simplify.h"
#include "heddle/passes/loop/unmask.h"
#include "heddle/passes/loop/unpack.h"
#include "heddle/passes/loop/unroll.h"
#include "heddle/passes/loop/vectorize.h"

namespace heddle {

std::vector<Pass> StandardPipeline() {
  constexpr char kAgain[] = "`simplify`, at a later place in the pipeline";
  return {
      {"simplify", SimplifyFunction,
       "simplifies expressions, and removes what is idle"},
      {"partition", PartitionLoops,
       "gives each loop's interior a copy with no clamps or tails",
       ObstacleToPartitioning, /*is_optional=*/true},
      {"simplify_partitioned", SimplifyFunction, kAgain},
      {"unroll", UnrollLoops, "copies the bodies of unrolled loops"},
      {"simplify_unrolled", SimplifyFunction, kAgain},
      {"unpack", UnpackHandles,
       "checks the handles, and binds sizes, strides and pointers",
       ObstacleToUnpacking},
      {"flatten", FlattenBuffers, "turns buffers into pointers",
       ObstacleToFlattening},
      {"vectorize", VectorizeLoops, "turns vector loops into vector statements",
       ObstacleToVectorizing},
      {"accumulate", AccumulateInLanes,
       "keeps a reduction's partial results in a vector",
       ObstacleToVectorTuning, /*is_optional=*/true},
      {"unmask", UnmaskLocalAccesses, "drops the masks on small local buffers",
       ObstacleToVectorTuning, /*is_optional=*/true},
      {"simplify_vectorized", SimplifyFunction, kAgain},
      {"narrow", NarrowVectors, "computes vectors of indices in 32 bits"},
  };
}

bool IsLowered(const Function& function) {
  return ObstacleToBackend(function).empty();
}

}  // namespace heddle
