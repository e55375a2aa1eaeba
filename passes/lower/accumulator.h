// The running results of a reduction: start, step and read.

#ifndef HEDDLE_PASSES_LOWER_ACCUMULATOR_H_
#define HEDDLE_PASSES_LOWER_ACCUMULATOR_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"

namespace heddle::lower {

// How others may be combining into the same element.
enum class Contention : uint8_t { kNone, kLanes, kThreads };

// Appends `symbol[indices] = op(symbol[indices], value)` where `mask` holds.
void Combine(Block& out, Expr symbol, std::span<const Expr> indices, Op op,
             Expr value, Expr mask, Contention contention);

class Accumulator {
 public:
  // `reverse` says which of two equal terms an `argmax` meets first.
  Accumulator(Context& context, const std::string& name, Reducer reducer,
              Type term, bool reverse);

  // The buffers to allocate; `argmax` and `argmin` have three.
  std::vector<Buffer> Buffers() const;
  // Appends the allocations for a single result.
  void AllocateOne(Block& out) const;
  // Uses `symbol` as the one buffer.
  void LiveIn(Expr symbol) { value_ = symbol; }

  void Start(Block& out, std::span<const Expr> at) const;
  // `index` is the term's, for `argmax` and `argmin`. They may step in any
  // order.
  void Step(Block& out, std::span<const Expr> at, Expr term, Expr index,
            Contention contention) const;
  // Steps by a whole partial result.
  void Merge(Block& out, const Accumulator& partial,
             std::span<const Expr> at) const;
  Expr Result(std::span<const Expr> at) const;

  bool has_combiner() const { return op_.has_value(); }

 private:
  void Contest(Block& out, std::span<const Expr> at, Expr term, Expr index,
               Expr present) const;
  Expr Get(Expr symbol, Scalar element, std::span<const Expr> at) const;

  Context& context_;
  Reducer reducer_;
  std::optional<Op> op_;
  Scalar element_;
  bool reverse_;
  Expr value_;
  Expr index_;
  Expr seen_;
};

}  // namespace heddle::lower

#endif  // HEDDLE_PASSES_LOWER_ACCUMULATOR_H_
