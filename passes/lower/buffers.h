// Boxes of indices, and the buffers that hold them.

#ifndef HEDDLE_PASSES_LOWER_BUFFERS_H_
#define HEDDLE_PASSES_LOWER_BUFFERS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"
#include "heddle/passes/analysis/bounds.h"
#include "heddle/passes/lower/scopes.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::lower {

inline constexpr int64_t kCacheLineBytes = 64;

// An interval for each dimension.
using Box = std::vector<Interval>;

Box ShapeBox(const Array& array);

// Whether `indices` are in `box`; a side with no bound is not tested. No
// expression if there is nothing to test.
Expr InBounds(std::span<const Expr> indices, std::span<const Interval> box);

// Whether `access`, in an update, reads just the element that is written.
bool IsOwnElement(const sched::LoopTree& tree, const sched::Stage& stage,
                  Expr access);

// Stores `value` in each element of `box`: on a grid, with all the threads at
// hand.
Block Fill(const sched::LoopTree& tree, Expr symbol,
           std::span<const Interval> box, Expr value);

// Lays buffers out, and shares the stack among them.
class Allocator {
 public:
  struct Request {
    Box box;
    std::vector<sched::StorageAxis> axes;  // Row-major if there are none.
    std::vector<int64_t> moduli;  // By dimension; 0 or absent for none.
    std::optional<Memory> memory;
    bool align_rows = false;  // For vector loops.
    // In place of `axes`, if there is one. It holds the box.
    std::vector<sched::StorageDigit> layout;
    OffsetSwizzle swizzle;
  };

  explicit Allocator(Scopes& scopes) : scopes_(scopes) {}

  // Where an extent has a small constant bound, that is what it gets, so that
  // strides are constants. `memory` is honoured if the size is constant and
  // fits.
  Allocate Make(Expr symbol, Scalar element, const Request& request,
                Scope& scope);

 private:
  std::vector<Expr> Extents(const Request& request, Scope& scope);
  // Each gives `allocate`'s dimensions their modes, and it its factors.
  void StackAxes(const Request& request, Allocate& allocate, Scope& scope);
  void FollowLayout(const Request& request, Allocate& allocate);
  // Grows it to whole blocks of the swizzle, which no offset leaves.
  void AddSwizzle(const OffsetSwizzle& swizzle, Allocate& allocate,
                  Scope& scope);

  Scopes& scopes_;
  int64_t stack_bytes_ = 0;
};

// The elements of an allocation, if that is a constant.
std::optional<int64_t> ConstantSize(const Allocate& allocate);

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_BUFFERS_H_
