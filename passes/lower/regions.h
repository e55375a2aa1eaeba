// Bounds inference: which part of each stored func is computed, and where its
// values are kept.
//
// A func's box is the hull of what its users need in one pass of the scope that
// computes it. What the users compute is described by symbols of inner scopes,
// and bounding those symbols' definitions is what makes an outer box hold every
// inner one.
//
// A func that is kept further out than it is computed slides. The box of the
// last pass is remembered at run time, and the part of the new box that it
// covers is skipped. So sliding needs no proof that the window moves one way,
// or that the last iteration ran. Only the current box is ever live, which is
// all that folding has to know.

#ifndef HEDDLE_PASSES_LOWER_REGIONS_H_
#define HEDDLE_PASSES_LOWER_REGIONS_H_

#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "heddle/ir/function.h"
#include "heddle/passes/lower/buffers.h"
#include "heddle/passes/lower/demand.h"
#include "heddle/passes/lower/scopes.h"
#include "heddle/passes/schedule/placement.h"

namespace heddle::lower {

struct Region {
  const sched::StoredFunc* stored = nullptr;
  Box box;  // All that is live in one pass.
  bool clipped =
      false;  // Reads outside `box` are possible, and must be masked.

  Block on_store;    // Where its storage begins: allocations, and their set-up.
  Block on_compute;  // Just before it is computed.

  // If it can fail: a buffer for each layer, over the layer's pure dimensions.
  // A positive value is the code of a fault. In layer 0, -n says that layer n
  // has overwritten the element.
  std::vector<Expr> faults;
  std::vector<int> fault_codes;  // Those that lowering has met in it so far.
};

class Regions {
 public:
  Regions(const sched::LoopTree& tree, const sched::Placement& placement);

  // Finds all of them. If it fails for an optional func, unbounded() says
  // which.
  absl::Status Solve();
  const sched::Producer* unbounded() const { return unbounded_; }

  Scopes& scopes() { return scopes_; }
  Allocator& allocator() { return allocator_; }
  Region& Of(const sched::Producer& producer) {
    return *regions_.at(&producer);
  }

  const sched::ReadMasks& read_masks() const { return placement_.read_masks; }

  // Whether a call that a select has not chosen may lie outside its func's box.
  bool masks_lazy_calls() const { return masks_lazy_calls_; }
  // Whether a box depends on float arithmetic that contraction could change.
  bool needs_exact_floats() const { return needs_exact_floats_; }

  // What `stages` access of `query.symbols` in one pass of `scope`.
  std::optional<Box> Needed(std::span<sched::Stage* const> stages, Scope& scope,
                            const Demand::Query& query);

 private:
  absl::Status CheckLoopsEnd();
  void Find(Region& region);
  // A box with all its bounds, from `stages`, or else records the error.
  std::optional<Box> Require(Region& region,
                             std::span<sched::Stage* const> stages,
                             std::optional<Box> start);
  void FindLayers(Region& region, const Box& computed);
  // Returns what is left to compute of `region.box`.
  Box Slide(Region& region);
  void Store(Region& region);
  std::vector<int64_t> Fold(const Region& region, const Box& kept);
  void LayOut(const sched::Producer& producer, Scope& keeper,
              Allocator::Request& request);
  void AddFaultBuffers(Region& region);
  void Fail(const Region& region, int dimension, const Location& location);

  const sched::LoopTree& tree_;
  const sched::Placement& placement_;
  Scopes scopes_;
  Allocator allocator_;
  absl::flat_hash_map<const sched::Producer*, std::unique_ptr<Region>> regions_;
  absl::flat_hash_set<const Region*> started_;
  using DemandKey = std::tuple<const sched::Stage*, const Scope*, bool, bool>;
  absl::flat_hash_map<DemandKey, std::unique_ptr<Demand>> demands_;
  absl::Status status_;
  const sched::Producer* unbounded_ = nullptr;
  bool masks_lazy_calls_;
  bool needs_exact_floats_ = false;
};

// Whether both ends are there, and far from overflow.
bool IsUsable(const Interval& interval);

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_REGIONS_H_
