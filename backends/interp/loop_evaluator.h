// The variables and the expressions of the loop IR.

#ifndef HEDDLE_BACKENDS_INTERP_LOOP_EVALUATOR_H_
#define HEDDLE_BACKENDS_INTERP_LOOP_EVALUATOR_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "heddle/backends/interp/race_detector.h"
#include "heddle/backends/interp/region.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/ir/function.h"

namespace heddle::interp {

// What an expression comes to.
struct Datum {
  absl::InlinedVector<Value, 1> lanes;
  // For a handle, a pointer or a buffer. It expires with the allocation.
  std::weak_ptr<const Region> region;
  const Buffer* buffer = nullptr;
};

// Keeps the first failure. After one, values are meaningless.
class LoopEvaluator {
 public:
  const absl::Status& status() const { return status_; }
  void Fail(const absl::Status& status) { status_.Update(status); }
  void Breach(std::string_view message);

  void Bind(Expr variable, Datum datum);
  bool IsBound(Expr variable) { return SlotOf(variable).is_bound; }
  // To end a scope, give Unbind the count from its start.
  size_t bound_count() const { return bound_.size(); }
  void Unbind(size_t count);

  // Forgets computed values. Call it after any change of variables or memory.
  void Invalidate() { ++now_; }

  const Datum& Get(Expr e);
  int64_t GetInt(Expr e) { return Get(e).lanes[0].as_int(); }

  // Where one lane of an access lands. Null after a failure.
  std::byte* Address(Expr symbol, Scalar element, std::span<const Expr> indices,
                     int lane, Touch touch);

  // Accesses are checked against the loops that it is told of.
  RaceDetector& races() { return races_; }

 private:
  struct Slot {
    Datum datum;
    uint64_t computed_at = 0;
    bool is_bound = false;
  };

  Slot& SlotOf(Expr e);
  Value ComputeLane(Expr e, int lane);
  Value ReadField(Expr e);
  int64_t Offset(const Buffer& buffer, const View& view,
                 std::span<const Expr> indices, int lane);

  absl::Status status_;
  uint64_t now_ = 1;
  std::deque<Slot> slots_;  // By id.
  std::vector<Expr> bound_;
  RaceDetector races_;
};

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_LOOP_EVALUATOR_H_
