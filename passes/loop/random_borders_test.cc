// Partitions random nests of stencils, and compares the result with what they
// meant at the start.

#include <cstddef>
#include <cstdint>
#include <random>
#include <variant>
#include <vector>

#include "gtest/gtest.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/loop/partition.h"
#include "heddle/passes/loop/simplify.h"
#include "heddle/passes/loop/test_function.h"

namespace heddle {
namespace {

// Stores only add, so iterations may run in any order. Draws are sequenced, so
// that a seed means one program.
class RandomNest : public TestFunction {
 public:
  explicit RandomNest(uint32_t seed) : random_(seed) {
    function.body = Over(Index(0), n, 3, /*may_vectorize=*/true);
  }

  int CountStores() const {
    int count = 0;
    ForEachStmt(function.body, [&](const Stmt& stmt) {
      count += std::holds_alternative<Store>(stmt) ? 1 : 0;
    });
    return count;
  }

 private:
  int Below(size_t count) { return static_cast<int>(random_() % count); }

  Expr Between(Expr begin, Expr end) {
    return context().NewVar("i", kIndexType,
                            {begin.range().min, end.range().max - 1});
  }

  Expr Bound(Expr value, Block& block) {
    if (Below(2) == 0) {
      return value;
    }
    const Expr var = context().NewVar("box", kIndexType, value.range());
    block.push_back(Let{var, value});
    return var;
  }

  // Covers begin..end, in tiles that may have a margin.
  Block Over(Expr begin, Expr end, int depth, bool may_vectorize,
             int most = 0) {
    For loop = {{}, begin, end};
    if (most > 0 && Below(4) != 0) {
      const bool vectorize = may_vectorize && Below(3) != 0;
      loop.kind = vectorize ? LoopKind::kVector : LoopKind::kUnrolled;
      loop.max_extent = most;
    } else if (may_vectorize && Below(5) == 0) {
      loop.kind = LoopKind::kParallel;
    }
    if (depth == 0 || Below(most > 0 ? 2 : 6) == 0) {
      loop.var = Between(begin, end);
      loop.body = Stencil(loop.var);
      return {loop};
    }
    const int size = 2 + Below(5);
    loop.begin = Index(0);
    loop.end = (end - begin + (size - 1)) / size;
    loop.var = Between(loop.begin, loop.end);
    for (int count = 1 + Below(2); count > 0; --count) {
      const int margin = Below(2);
      const Expr tile = begin + loop.var * size;
      const Expr first = Bound(tile - margin, loop.body);
      const Expr last = Bound(Min(tile + size, end) + margin, loop.body);
      for (const Stmt& stmt :
           Over(first, last, depth - 1,
                may_vectorize && loop.kind != LoopKind::kVector,
                size + 2 * margin)) {
        loop.body.push_back(stmt);
      }
    }
    return {loop};
  }

  Block Stencil(Expr i) {
    const Expr tap = Between(Index(-1), Index(2));
    const Expr value = Border(i + tap);
    Store store = AddTo(out, {i}, value * 3 + Border(i));
    store.mask = Inside(i);
    Block body = {store};
    if (Below(3) == 0) {
      body = {If{Inside(i + (Below(5) - 2)), body}};
    }
    return {For{tap, Index(-1), Index(2), LoopKind::kSerial, 0, body}};
  }

  Expr Inside(Expr i) {
    const Expr not_negative = Le(0, i);
    return And(not_negative, Lt(i, n));
  }

  Expr Border(Expr i) {
    const Expr shifted = i + (Below(7) - 3);
    const Expr choices[] = {shifted, shifted * 2, shifted / 2, n - shifted};
    const Expr j = choices[Below(4)];
    switch (Below(4)) {
      case 0:
        return At(a, {Max(Min(j, n - 1), 0)});
      case 1:
        return Select(Inside(j), At(a, {j}, Inside(j)), I32(5));
      case 2:
        return At(a, {Select(Inside(j), j, j % n)});
      default:
        return At(a, {Unary(Op::kAbs, j) % n});
    }
  }

  std::mt19937 random_;
};

TEST(RandomBordersTest, KeepTheirMeaningAndGrowAtMostThreefold) {
  const std::vector<Pass> passes = {{"simplify", SimplifyFunction},
                                    {"partition", PartitionLoops},
                                    {"simplify_partitioned", SimplifyFunction}};
  // --gtest_random_seed picks other programs.
  const auto first = static_cast<uint32_t>(GTEST_FLAG_GET(random_seed)) << 12;
  int grown = 0;
  for (uint32_t seed = first; seed < first + 300; ++seed) {
    RandomNest nest(seed);
    const int before = nest.CountStores();
    const absl::Status status = nest.Apply(passes);
    ASSERT_TRUE(status.ok()) << "seed " << seed << ": " << status.message();
    ASSERT_LE(nest.CountStores(), 3 * before) << "seed " << seed;
    grown += nest.CountStores() > before ? 1 : 0;
  }
  EXPECT_GT(grown, 200);
}

}  // namespace
}  // namespace heddle
