// Runs random loop bodies through the whole pipeline, and compares the result
// with what they meant at the start.

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "heddle/passes/loop/test_function.h"
#include "heddle/passes/pipeline.h"

namespace heddle {
namespace {

// Iterations touch their own element of `out` and add to `bins`, so they are
// independent. Draws are sequenced, so that a seed means one program.
class RandomLoop : public TestFunction {
 public:
  explicit RandomLoop(uint32_t seed) : random_(seed), scope_({x, x, n}) {
    constexpr int kLanes[] = {2, 3, 4, 4, 8, 32};
    const int lanes = kLanes[Below(6)];
    const Block body = Statements(3);
    function.body = {Below(2) == 0
                         ? Chunked(LoopKind::kVector, lanes, body)
                         : WholeChunks(LoopKind::kVector, lanes, body)};
  }

 private:
  int Below(size_t count) { return static_cast<int>(random_() % count); }
  Expr InBounds(Expr i) {
    const Expr not_negative = Le(0, i);
    return And(not_negative, Lt(i, n));
  }
  Expr Clamp(Expr i) {
    return Below(2) == 0 ? Max(Min(i, n - 1), 0) : Min(Max(i, 0), n - 1);
  }

  Expr Value(int depth) {
    if (depth == 0) {
      return Below(5) == 0 ? Index(Below(9) - 3) : scope_[Below(scope_.size())];
    }
    const Expr i = Value(Below(depth));
    switch (Below(13)) {
      case 0:
      case 1:
        return i + (Below(9) - 4);
      case 2:
        return i * (Below(6) - 2);
      case 3:
        return i / (2 + Below(7));
      case 4:
        return i % (2 + Below(7));
      case 5: {
        constexpr Op kOps[] = {Op::kShr, Op::kShl, Op::kBitAnd};
        const Op op = kOps[Below(3)];
        return Binary(op, i, Index(1 + Below(3)));
      }
      case 6: {
        const Expr j = Value(depth - 1);
        return Select(Condition(depth - 1), i, j);
      }
      case 7:
        return Cast(Scalar::kI64, Cast(Scalar::kI8, i * 40) + 1);
      case 8:
      case 9:
        return Cast(Scalar::kI64, Element(Value(depth - 1), i));
      default: {
        constexpr Op kOps[] = {Op::kAdd, Op::kSub, Op::kMin, Op::kMax};
        const Op op = kOps[Below(4)];
        return Binary(op, i, Value(depth - 1));
      }
    }
  }

  Expr Element(Expr i, Expr row) {
    switch (Below(4)) {
      case 0:
        return At(a, {i}, InBounds(i));
      case 1:
        return At(a, {Clamp(i)});
      case 2:
        return At(m, {Clamp(row), i}, InBounds(i));
      default:
        return At(out, {x});
    }
  }

  Expr Condition(int depth) {
    constexpr Op kOps[] = {Op::kLt, Op::kLt, Op::kLe, Op::kEq, Op::kNe};
    const Op op = kOps[Below(5)];
    const Expr left = Value(depth);
    return Binary(op, left, Value(Below(2)));
  }

  Block Statements(int depth) {
    const size_t outer = scope_.size();
    Block block;
    for (int count = 1 + Below(3); count > 0; --count) {
      AppendStatement(depth, block);
    }
    scope_.resize(outer);
    return block;
  }

  void AppendStatement(int depth, Block& block) {
    const Expr value = Value(3);
    switch (Below(depth == 0 ? 5 : 10)) {
      case 0:
        scope_.push_back(context().NewVar("v", kIndexType, value.range()));
        block.push_back(Let{scope_.back(), value});
        break;
      case 1:
        block.push_back(AddTo(bins, {Value(1) % 4}, value));
        break;
      case 2:  // Safe only because of the branch.
        block.push_back(If{InBounds(value), {AddTo(out, {x}, At(a, {value}))}});
        break;
      case 3:
      case 4:
        block.push_back(
            Set(out, {x}, At(out, {x}) * 3 + Cast(Scalar::kI32, value)));
        break;
      case 5:
      case 6:
        block.push_back(If{Condition(2), Statements(depth - 1),
                           Below(2) == 0 ? Statements(depth - 1) : Block()});
        break;
      case 7:
        block.push_back(Loop(depth, value));
        break;
      case 8:
        AppendTemp(value, block);
        break;
      default:
        block.push_back(Assert{Ne(value, 17), "{}", {x}});
    }
  }

  For Loop(int depth, Expr value) {
    const Expr begin = Value(1);
    const Expr end = Below(2) == 0 ? begin + Below(4) : Min(value, begin + 3);
    const Expr k = context().NewVar("k", kIndexType,
                                    {begin.range().min, end.range().max - 1});
    const LoopKind kind =
        Below(3) == 0 ? LoopKind::kUnrolled : LoopKind::kSerial;
    scope_.push_back(k);
    For loop = {k, begin, end, kind, 3, Statements(depth - 1)};
    scope_.pop_back();
    return loop;
  }

  void AppendTemp(Expr value, Block& block) {
    const Expr t = NewBuffer("t");
    const Expr k = context().NewVar("k", kIndexType, {0, 2});
    const Expr size = context().NewVar("size", kIndexType, {1, 3});
    const bool is_fixed = Below(2) == 0;
    block.push_back(Let{size, is_fixed ? Index(3) : Value(1) % 3 + 1});
    block.push_back(is_fixed ? Temp(t, Index(3), Memory::kStack)
                             : Temp(t, size, Memory::kHeap));
    block.push_back(
        For{k, Index(0), size, LoopKind::kSerial, 0, {Set(t, {k}, value + k)}});
    block.push_back(If{Condition(1), {Set(t, {Index(0)}, x)}});
    block.push_back(AddTo(out, {x}, At(t, {Value(1) % size})));
  }

  std::mt19937 random_;
  std::vector<Expr> scope_;
};

TEST(RandomLoopsTest, KeepTheirMeaning) {
  const std::vector<Pass> pipeline = StandardPipeline();
  // --gtest_random_seed picks other programs.
  const auto first = static_cast<uint32_t>(GTEST_FLAG_GET(random_seed)) << 12;
  for (uint32_t seed = first; seed < first + 1500; ++seed) {
    const absl::Status status = RandomLoop(seed).Apply(pipeline);
    ASSERT_TRUE(status.ok()) << "seed " << seed << ": " << status.message();
  }
}

}  // namespace
}  // namespace heddle
