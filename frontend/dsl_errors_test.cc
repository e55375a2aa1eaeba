// Each misuse of the C++ DSL gives an error at its own line.

#include <functional>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/frontend/dsl.h"

namespace heddle::dsl {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string Line(Place place, int below = 0) {
  return std::string(__FILE__) + ":" + std::to_string(place.line() + below) +
         ":";
}

class DslErrorsTest : public testing::Test {
 protected:
  // `write` gets a kernel with the arrays and the func below. Its error must be
  // that many lines below the call.
  void Expect(int below, const char* message,
              const std::function<void()>& write,
              Place place = Place::current()) {
    t = Kernel("t");
    a = t.Input("a", u8, {N});
    out = t.Output("out", u8, {N});
    f = t.Func("f");
    write();
    const std::string error(t.Build().status().message());
    EXPECT_THAT(error, StartsWith(Line(place, below)));
    EXPECT_THAT(error, HasSubstr(message)) << Line(place);
  }

  const Var N{"N"}, i{"i"}, j{"j"};
  Kernel t{"t"};
  Array a, out;
  Func f;
};

// The lines are part of the tests.
// clang-format off

TEST_F(DslErrorsTest, PointAtTheExpression) {
  Expect(1, "cannot mix u8 and i8", [&] {
    const Expr mixed = a(i) + i8(1);
    out(i) = mixed;
  });
  Expect(2, "256 does not fit u8", [&] {
    out(i) = a(i) +
             256;
  });
  Expect(2, "cannot assign an f32 to `out`", [&] {
    const Expr half = a(i) * 0.5;
    out(i) = half;
  });
  Expect(1, "a condition must be a bool", [&] {
    t.If(a(0), [] {});
    out(i) = 300;
  });
}

TEST_F(DslErrorsTest, PointAtTheDirectiveInAChain) {
  Expect(2, "unknown memory", [&] {
    f.ComputeRoot()
     .StoreIn(static_cast<Memory>(9));
  });
  Expect(2, "default-constructed", [&] {
    f.ComputeRoot()
     .StoreAt(Stage(), i);
  });
}

TEST_F(DslErrorsTest, TheRulesOfTheLanguage) {
  Expect(0, "has 1 dimension, but is given 2", [&] { out(i) = a(i, i); });
  Expect(0, "which is an input", [&] { a(i) = 0; });
  Expect(0, "at kernel level", [&] { t.If(N > 0, [&] { f(i) = 0; }); });
  Expect(0, "after it is used", [&] { f(i) = u8(0); out(i) = f(i); f(0) = 1; });
  Expect(0, "but the right side has 2", [&] { out(i) = {1, 2}; });
  Expect(0, "step must be positive", [&] { t.For(i.In(0, N).Step(0), [] {}); });
  Expect(0, "always false", [&] { t.Assume(false); });
  Expect(0, "`j` has no range", [&] { out(i) = Sum(j, 1); });
  Expect(0, "`M`", [&] { t.Domain("{ [i] : 0 <= i < M }"); });
  Expect(0, "does not fit u8", [&] { t.Table("T", u8, {1}, {256}); });
  Expect(0, "known at compile time", [&] { t.Table("T", u8, {N}, {}); });
  Expect(0, "2 elements, but is given 1", [&] { t.Table("T", u8, {2}, {1}); });
  Expect(0, "at least 0", [&] { t.Table("T", u8, {-1, -1}, {1}); });
  Expect(0, "unknown function", [&] { out(i) = Saturate(f32, 1); });
}

TEST_F(DslErrorsTest, WhatOnlyCppCanWrite) {
  Expect(0, "does not chain", [&] { out(i) = 0 <= i < N; });
  Expect(0, "does not chain", [&] { t.Specialize(0 < N < 4, [] {}); });
  Expect(0, "with the outputs last", [&] { t.Scalar("late", f32); });
  Expect(0, "no type of values", [&] { t.Temp("h", Scalar::kHandle, {}); });
  Expect(0, "used before it is defined", [&] { out(i) = f(i); });
  Expect(0, "used before it is defined", [&] { f(i) = f(i - 1); });
  Expect(0, "used before it is defined", [&] { f(i) += 1; });
  Expect(0, "each index must be a Var", [&] { f(i + 1) = 0; });
  Expect(0, "not assigned", [&] { Mirror(out)(i) = 0; });
  Expect(0, "not read", [&] { f(i) = 0; out(i) = Tuple({f})(i); });
  Expect(0, "at least one func", [&] { Tuple({})(i) = a(i); });
  Expect(0, "a step needs a range", [&] { t.For(Range(i).Step(2), [] {}); });
  Expect(0, "from 1 to 32", [&] { t.For(std::vector<Range>(), [] {}); });
  Expect(0, "cannot use an element", [&] { out.SplitAt(i, a(0)); });
  Expect(0, "must be an integer", [&] { out.SplitAt(i, N * 0.5); });
  Expect(0, "unknown axis", [&] { out.Bind(i, static_cast<Axis>(9)); });
  Expect(0, "unknown tail", [&] { out.Unroll(i, static_cast<Tail>(9)); });
  Expect(0, "take 0 arguments", [&] { out.Reorder(std::vector<Var>()); });
  Expect(0, "has a name already", [&] { out.As("other"); });
  Expect(2, "inside another", [&] {
    t.Schedule("outer", [&] {
      t.Schedule("inner", [] {});
    });
  });
}

TEST_F(DslErrorsTest, Names) {
  Expect(0, "\"a b\\n\" is no name", [&] { t.Temp("a b\n", u8, {}); });
  Expect(0, "is no name", [&] { out(Var("")) = 0; });
  Expect(0, "is no name", [&] { out.Unroll("1x"); });
  Expect(0, "is no name", [&] { a.In().As("x.y"); });
  Expect(0, "is no name", [&] { t = Kernel("../k"); });
  Expect(0, "reserved word", [&] { t.Func("in")(i) = 0; });
  Expect(0, "reserved word", [&] { t.Label("for") = out(i) = 0; });
  Expect(0, "`a` is defined twice", [&] { t.Func("a")(i) = 0; });
  Expect(0, "`N` is defined twice", [&] { t.Let("N", 1); });
  Expect(0, "`i` is defined twice", [&] { f(i, i) = 0; });
  Expect(0, "`f` is defined twice", [&] { f(i) = 0; t.Func("f")(i) = 1; });
  Expect(0, "is not that Var", [&] { out(i) = u8(Var("N")); });
  Expect(0, "auto` already", [&] { t.Schedule("auto", [] {}); });
  Expect(2, "defined twice", [&] {
    out.Unroll(i);
    t.Schedule("default", [] {});
  });
  Expect(1, "not the `i` that is in scope", [&] {
    t.For(i.In(0, N), [&] { out(Var("i")) = 0; });
  });
  Expect(3, "used twice", [&] {
    const Label first = t.Label("first");
    first = out(i) = 0;
    first = out(i) = 1;
  });
  Expect(1, "has a label already", [&] {
    const Statement statement = out(i) = 0;
    t.Label("one") = statement;
    t.Label("two") = statement;
  });
}

TEST_F(DslErrorsTest, OutsideTheirBlock) {
  Expect(2, "`i` has no range or value here", [&] {
    t.For(i.In(0, N), [&] { out(i) = 1; });
    out(0) = a(i);
  });
  Expect(3, "`v` is used where it does not exist", [&] {
    Expr v;
    t.If(N > 0, [&] { v = t.Let("v", a(0)); },
         [&] { out(0) = v; });
  });
  Expect(3, "`row` is used where it does not exist", [&] {
    Array row;
    t.For(i.In(0, N), [&] { row = t.Temp("row", u8, {N}); });
    row(0) = 1;
  });
  Expect(3, "belongs to another schedule", [&] {
    Stage copy;
    t.Schedule("one", [&] { copy = a.In(); });
    t.Schedule("two", [&] { a.In(); copy.ComputeRoot(); });
  });
}

TEST_F(DslErrorsTest, StrayHandles) {
  const char* const kEmpty = "default-constructed";
  Expect(0, kEmpty, [&] { out(i) = Expr() + 1; });
  Expect(0, kEmpty, [&] { out(Var()) = 1; });
  Expect(0, kEmpty, [&] { f(Var()) = 1; });
  Expect(0, kEmpty, [&] { Array()(i) = a(i); });
  Expect(0, kEmpty, [&] { out(i) = Pad(Array(), 0)(i); });
  Expect(0, kEmpty, [&] { Tuple({f, Func()})(i) = {0, 0}; });
  Expect(0, kEmpty, [&] { Label() = out(i) = 0; });
  Expect(0, kEmpty, [&] { t.Temp("u", u8, {Var()}); });
  Expect(0, kEmpty, [&] { t.For(Var().In(0, 1), [] {}); });
  Expect(0, kEmpty, [&] { t.For(Var(), [] {}); });
  Expect(0, kEmpty, [&] { Func().ComputeAt(out, i); });
  Expect(0, kEmpty, [&] { a.In(Stage()); });

  Kernel other("other");
  const Array living = other.Output("x", u8, {4});
  const Array dead = Kernel("gone").Output("x", u8, {4});
  for (const Array& x : {living, dead}) {
    Expect(0, "`x` belongs to another kernel", [&] { out(i) = x(i); });
    Expect(0, "`x` belongs to another kernel", [&] { f.ComputeAt(x, i); });
  }
  Expect(0, "`x` belongs to another kernel", [&] { dead(i) = a(i); });
  dead(i) = 1;
  dead.In().As("copy").Specialize(true, [] {});
  EXPECT_TRUE(other.Build().ok());
}

TEST_F(DslErrorsTest, Limits) {
  Expect(2, "chain of more operations than the limit", [&] {
    Expr sum = a(i);
    for (int n = 0; n < 200000; ++n) { sum += 1; }
    out(i) = sum;
  });
  Expect(2, "more terms than the limit", [&] {
    Expr size = N;
    for (int n = 0; n < 100; ++n) { size += size; }
    out.SplitAt(i, size);
  });
  Expect(2, "nested deeper than the limit", [&] {
    const std::function<void(int)> nest = [&](int n) {
      if (n < 400) { t.Specialize(N > n, [&] { nest(n + 1); }); }
    };
    nest(0);
  });
}

// clang-format on

// NOLINTBEGIN(bugprone-use-after-move,performance-move-const-arg)
TEST_F(DslErrorsTest, Moves) {
  Array first = t.Output("out", u8, {4});
  const Array second = std::move(first);
  Kernel moved = std::move(t);
  first(i) = second(0);
  const absl::StatusOr<Module> module = moved.Build();
  ASSERT_TRUE(module.ok());
  EXPECT_EQ(module->kernels[0].body.size(), 1U);

  EXPECT_THAT(t.Build().status().message(), HasSubstr("moved from"));
  t.Output("out", u8, {4})(i) = 0;
  EXPECT_THAT(t.Build().status().message(), HasSubstr("moved from"));
}
// NOLINTEND(bugprone-use-after-move,performance-move-const-arg)

TEST_F(DslErrorsTest, BuildInsideABlock) {
  absl::Status status;
  t.If(true, [&] { status = t.Build().status(); });
  EXPECT_THAT(status.message(), HasSubstr("inside one of its own blocks"));
}

}  // namespace
}  // namespace heddle::dsl
