// Writes the nests of `tensorize` as matrix instructions.
//
// A warp group's atom is a `wgmma` where the tile is whole and the architecture
// has it. Elsewhere each of its warps uses `mma`, which has its sums in the
// same registers. A nest that suits neither stays plain loops, and if that goes
// for all of a directive's nests, it is refused with the reason.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_MATRIX_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_MATRIX_H_

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "heddle/backends/cuda/source/fragments.h"
#include "heddle/backends/cuda/source/kernel_text.h"
#include "heddle/backends/cuda/source/product.h"
#include "heddle/backends/cuda/source/shared_tiles.h"

namespace heddle::cuda {

class MatrixInstructions final : public Extension {
 public:
  explicit MatrixInstructions(KernelText& text);

  size_t TakeRun(std::span<const Stmt> rest) override;
  void WriteBeforeBarrier(const Barrier&) override;

  // A *group* is a run of `wgmma`s, which may go on while the threads do other
  // things. This gives the length of the one that `statements` start with.
  size_t GroupLength(std::span<const Stmt> statements) const;
  // Whether constants say where its sums are, so that it can end in another
  // scope.
  bool HasFixedSums(std::span<const Stmt> group) const;
  void StartGroup(std::span<const Stmt> group);
  // Waits for all groups, so that this one's sums can be used.
  void FinishGroup(std::span<const Stmt> group);

 private:
  struct Plan {
    Product product;
    // Whether the thread's sums are all there, in consecutive registers.
    bool is_in_place = false;
    std::optional<std::array<MatrixDescriptor, 2>> descriptors;
  };

  // Not OK if the nest gets less than its atom, though it may get a plan.
  absl::Status MakePlan(const Stmt& nest, const layout::MmaAtom& atom);
  absl::Status Describe(const Stmt& nest, Plan& plan);
  const Plan* PlanOf(const Stmt& stmt) const;

  void WriteForWarps(const Plan& plan, Fragments& fragments);
  std::string SumsAt(const Product& product, Expr value);
  void ForEachSums(std::span<const Stmt> group, const std::string& function);

  KernelText& text_;
  Definitions definitions_;
  std::optional<Uniformity> warp_groups_;
  absl::flat_hash_map<const Stmt*, Plan> plans_;
  bool has_wgmma_ = false;
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_MATRIX_H_
