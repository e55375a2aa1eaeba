#include "heddle/backends/interp/loop_interpreter.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace heddle::interp {
namespace {

constexpr Scalar kI64 = Scalar::kI64;

// A function of `a: i64[N]`, which holds 10 to 15, and `b: i64[4]`.
class LoopInterpreterTest : public ::testing::Test {
 protected:
  LoopInterpreterTest() {
    function_.sizes = {n_};
    AddParameter(a_, n_, BufferBinding::Access::kRead);
    AddParameter(b_, I(4), BufferBinding::Access::kWrite);
  }

  void AddParameter(Expr symbol, Expr extent, BufferBinding::Access access) {
    const Expr handle = context_.NewVar(symbol.name(), Scalar::kHandle);
    function_.parameters.push_back(handle);
    function_.buffer_map.push_back(
        {handle, {symbol, kI64, {{I(0), extent}}}, 1, access});
  }

  Expr I(int64_t value) { return context_.Index(value); }
  Expr All(Expr like) {
    return Broadcast(context_.Bool(true), like.type().lanes());
  }
  Expr Get(Expr symbol, Expr index) {
    return Load(symbol, kI64, {&index, 1}, All(index));
  }
  Store Put(Expr symbol, Expr index, Expr value) {
    return {symbol, {index}, value, All(index)};
  }
  Allocate MakeT(Dimension dimension, int64_t elements) {
    return {{t_, kI64, {std::move(dimension)}}, {I(elements)}};
  }

  // Gives b, or the error.
  std::string Call(Block body, Races races = Races::kIgnore) {
    function_.body = std::move(body);
    std::vector<int64_t> values[] = {{10, 11, 12, 13, 14, 15}, {0, 0, 0, 0}};
    int64_t sizes[] = {6, 4};
    DLTensor a = {values[0].data(), {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &sizes[0]};
    DLTensor b = {values[1].data(), {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &sizes[1]};
    const absl::Status status =
        RunLoops(function_, std::vector<Argument>{&a, &b}, races);
    return status.ok() ? absl::StrJoin(values[1], " ")
                       : absl::StrCat(absl::IsInternal(status) ? "bug: " : "",
                                      status.message());
  }

  Function function_ = {.context = std::make_shared<Context>()};
  Context& context_ = *function_.context;
  const Expr a_ = context_.NewVar("a", Scalar::kBuffer);
  const Expr b_ = context_.NewVar("b", Scalar::kBuffer);
  const Expr t_ = context_.NewVar("t", Scalar::kBuffer);
  const Expr n_ = context_.NewVar("N", kI64);
  const Expr i_ = context_.NewVar("i", kI64, {0, 5});
};

TEST_F(LoopInterpreterTest, RunsVectors) {
  const Expr lanes = Ramp(I(0), I(1), 4);
  const Expr odd = Ramp(I(1), I(2), 4);
  const Expr masked = Load(a_, kI64, {&odd, 1}, Lt(odd, Broadcast(n_, 4)));
  EXPECT_EQ(Call({Put(b_, lanes, masked)}), "11 13 15 0");
  EXPECT_EQ(Call({Put(b_, lanes, Shuffle(masked, std::vector{2, 2, 0, 1}))}),
            "15 15 11 13");
  EXPECT_EQ(Call({Put(b_, I(1), FoldLanes(Op::kAdd, masked))}), "0 39 0 0");

  Store shared = Put(b_, lanes / 3, masked + 1);
  shared.combine = Op::kAdd;
  EXPECT_EQ(Call({shared}), "42 1 0 0");
  // Every lane is loaded before one is stored.
  EXPECT_EQ(Call({Put(b_, lanes, lanes), Put(b_, lanes, Get(b_, 3 - lanes))}),
            "3 2 1 0");
}

TEST_F(LoopInterpreterTest, FollowsStorageMaps) {
  const Stmt fill = For{.var = i_,
                        .begin = I(1),
                        .end = I(5),
                        .body = {Put(t_, i_, Get(a_, i_))}};
  const Stmt copy = Put(b_, Ramp(I(0), I(1), 4), Get(t_, Ramp(I(1), I(1), 4)));
  EXPECT_EQ(Call({MakeT({I(1), I(4), 3, {{I(3), I(1)}}}, 3), fill, copy}),
            "14 12 13 14");
  const Dimension blocked = {I(1), I(4), 0, {{I(2), I(3)}, {I(2), I(1)}}};
  EXPECT_EQ(Call({MakeT(blocked, 5), fill, copy}), "11 12 13 14");
  EXPECT_EQ(Call({MakeT(blocked, 4), fill}),
            "bug: a store to `t` finds no i64 at offset 4");
}

TEST_F(LoopInterpreterTest, FollowsPointers) {
  const Expr p = context_.NewVar("p", Scalar::kPointer);
  const Expr handle = function_.parameters[1];
  const Stmt unpack = Let{p, ReadTensor(handle, TensorField::kData)};
  EXPECT_EQ(
      Call({unpack, Put(p, I(3), ReadTensor(handle, TensorField::kDtype))}),
      "0 0 0 81920");
  EXPECT_EQ(Call({unpack, Put(p, I(-1), I(0))}),
            "bug: a store to `p` finds no i64 at offset -1");
  EXPECT_EQ(Call({Put(ReadTensor(handle, TensorField::kData), I(9), I(0))}),
            "bug: a store to `" + handle.name() + "` finds no i64 at offset 9");
}

TEST_F(LoopInterpreterTest, ShowsRelianceOnZerosAndOnOrder) {
  EXPECT_EQ(Call({MakeT({I(0), I(1), 0, {{I(1), I(1)}}}, 1),
                  Put(b_, I(0), Get(t_, I(0)) % 65536)}),
            "52685 0 0 0");
  EXPECT_EQ(
      Call({For{i_, I(1), I(4), LoopKind::kParallel, 0, {Put(b_, I(0), i_)}}}),
      "1 0 0 0");
}

TEST_F(LoopInterpreterTest, ReportsRaces) {
  auto each = [&](Expr var, Block body) {
    return For{var, I(0), I(2), LoopKind::kParallel, 0, std::move(body)};
  };
  const Expr j = context_.NewVar("j", kI64, {0, 1});
  Store add = Put(b_, I(3), I(1));
  add.combine = Op::kAdd;
  add.atomic = true;
  const Stmt own = Put(b_, i_, Get(b_, i_) + 1);
  const Stmt make = MakeT({I(0), I(1), 0, {{I(1), I(1)}}}, 1);
  const std::pair<Block, const char*> rows[] = {
      {{each(i_, {own, add}), each(i_, {Put(b_, 1 - i_, Get(b_, I(3)))})},
       "2 2 0 2"},
      {{each(i_, {make, Put(t_, I(0), i_), each(j, {add}), own})}, "1 1 0 4"},
      {{each(i_, {Put(b_, I(0), I(0))})},
       "bug: a store to `b` races with another iteration of loop `i`"},
      {{each(i_, {Let{j, Get(b_, I(1)) % 2}, own})},
       "bug: a load from `b` races with another iteration of loop `i`"},
      {{each(i_, {each(j, {Put(b_, i_ * 2 + j, Get(b_, j))})})},
       "bug: a store to `b` races with another iteration of loop `i`"},
      {{each(i_, {each(j, {add, Put(b_, j, Get(b_, I(3)))})})},
       "bug: a store to `b` races with another iteration of loop `j`"}};
  for (const auto& [body, result] : rows) {
    EXPECT_EQ(Call(body, Races::kReport), result);
  }
}

TEST_F(LoopInterpreterTest, ReportsFaultsAndBrokenPromises) {
  const Stmt make = MakeT({I(0), I(1), 0, {{I(1), I(1)}}}, 1);
  const Expr no = context_.Bool(false);
  const std::pair<Block, const char*> rows[] = {
      {{Assert{Lt(n_, 3), "{} is not below {}", {n_, I(3)}}},
       "error: 6 is not below 3"},
      {{Put(b_, I(0), Select(no, Get(a_, n_), I(0)))},
       "bug: index 6 strays from dimension 0 of `a`, which holds 6 from 0"},
      {{Put(a_, I(0), I(0))}, "bug: a store to `a` writes an input"},
      {{make, Free{t_}, Put(t_, I(0), I(0))},
       "bug: a store to `t` comes after its end"},
      {{Let{i_, n_}}, "bug: `i` is bound to 6, outside its range of 0 to 5"},
      {{If{Not(no), {Let{i_, I(0)}}}, Put(b_, i_, i_)},
       "bug: `i` is not bound"},
      {{For{i_, I(0), n_, LoopKind::kUnrolled, 4}},
       "bug: loop `i` is longer than its bound of 4"},
      {{MakeT({I(0), I(1)}, -1)}, "bug: `t` is allocated with the factor -1"}};
  for (const auto& [body, message] : rows) {
    EXPECT_EQ(Call(body), message);
  }
}

}  // namespace
}  // namespace heddle::interp
