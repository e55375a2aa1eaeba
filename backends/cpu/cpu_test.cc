// Memory accesses and statements against the interpreter, the instructions that
// they become, and targets and artifacts.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "heddle/backends/cpu/test_kernel.h"
#include "heddle/runtime/artifact.pb.h"

namespace heddle::cpu {
namespace {

constexpr Scalar kF32 = Scalar::kF32;
constexpr Scalar kI32 = Scalar::kI32;
constexpr Scalar kI64 = Scalar::kI64;

int Occurrences(std::string_view text, std::string_view word) {
  int count = 0;
  for (size_t at = text.find(word); at != std::string_view::npos;
       at = text.find(word, at + 1)) {
    ++count;
  }
  return count;
}

For Loop(Expr var, Expr end, Block body, LoopKind kind = LoopKind::kSerial) {
  return {.var = var,
          .begin = var.context().Index(0),
          .end = end,
          .kind = kind,
          .body = std::move(body)};
}

Store Update(Op op, Store store, bool atomic = false) {
  store.combine = op;
  store.atomic = atomic;
  return store;
}

Expr NewIndex(TestKernel& k) { return k.context().NewVar("i", kIndexType); }
Expr NewPointer(TestKernel& k) {
  return k.context().NewVar("t", Scalar::kPointer);
}

// Reads and writes an array that holds the first `active` lanes and no more.
void AddStridedCopies(TestKernel& k, Scalar element, int lanes, int64_t stride,
                      int active) {
  const int64_t reach = (active - 1) * (stride < 0 ? -stride : stride);
  const Expr strided = Lanes(k.Index(stride < 0 ? reach : 0), stride, lanes);
  const Expr dense = Lanes(k.Index(0), 1, lanes);
  const Expr mask =
      active == lanes ? Expr() : Lt(dense, Broadcast(k.Opaque(active), lanes));
  const std::string name = "stride " + std::to_string(stride);
  const Expr wide = k.Array(name, element, Count(element, 1, reach + 1));
  const Expr packed =
      k.Array(name + " read", element, Count(element, 50, lanes));
  const Expr loaded = k.context().NewVar("v", Type(element, lanes));
  k.Add(Let{loaded, Get(wide, element, strided, mask)});
  if (stride != 0) {
    k.Add(Put(wide, strided, Get(packed, element, dense), mask));
  }
  k.Add(Put(packed, dense, loaded));
}

TEST(AccessTest, StridesStayBetweenGuardPages) {
  const Type types[] = {{Scalar::kBool, 5}, {Scalar::kU8, 32},
                        {Scalar::kF16, 2},  {kF32, 16},
                        {kI32, 3},          {Scalar::kF64, 4}};
  for (const std::string& target : Runnable({"cpu", "cpu:x86-64-v3"})) {
    for (Type type : types) {
      TestKernel k;
      for (int64_t stride : {0, 1, -1, 2, 3, -4, 8, 11}) {
        for (int active : {type.lanes(), type.lanes() / 2}) {
          AddStridedCopies(k, type.scalar(), type.lanes(), stride, active);
        }
      }
      EXPECT_EQ(k.Differences(target), "") << type.ToString() << " " << target;
    }
  }
}

TEST(AccessTest, AStrideMayBeKnownOnlyAtRunTime) {
  TestKernel k;
  const Expr data = k.Array("data", kI32, Count(kI32, 0, 37));
  const Expr dense = Lanes(k.Index(0), 1, 8);
  const Expr down = Ramp(k.Index(35), k.Opaque(-5), 8);
  const Expr mixed = Ramp(k.Index(0), k.Opaque(2), 8) * 2 + dense;
  const Expr value = Get(data, kI32, down) * Get(data, kI32, mixed + dense % 2);
  k.Add(Put(data, mixed, value));
  k.Add(Update(Op::kAdd, Put(data, down, Cast(kI32, dense))));
  EXPECT_EQ(k.Differences(), "");
}

TEST(AccessTest, AFalseMaskTouchesNothing) {
  for (int lanes : {1, 8}) {
    TestKernel k;
    const Expr in = k.Array("in", kI32, Count(kI32, 1, 4));
    const Expr never = Broadcast(Lt(k.Opaque(1), 0), lanes);
    for (int64_t stride : {0, 1, -2, 100}) {
      const Expr out = k.Array("out", kI32, Count(kI32, 1, lanes));
      const Expr stray = Lanes(k.Opaque(-(1 << 30)), stride, lanes);
      k.Add(Put(out, Lanes(k.Index(0), 1, lanes), Get(in, kI32, stray, never)));
      k.Add(Put(in, stray, Cast(kI32, stray), never));
    }
    k.Add(Prefetch{in, kI32, {k.Opaque(int64_t{1} << 50)}});
    EXPECT_EQ(k.Differences(), "");
  }
}

TEST(AccessTest, CombiningStoresMayShareAddressesAndThreads) {
  for (Scalar element :
       {Scalar::kBool, Scalar::kU8, kI64, Scalar::kF16, kF32}) {
    TestKernel k;
    const Expr i = NewIndex(k);
    const Expr lane = Lanes(i * 4, 1, 4);
    const Expr value = Cast(element, lane % 3);
    const bool is_bool = element == Scalar::kBool;
    Block shared;
    Block alone;
    for (Op op : is_bool ? std::vector{Op::kOr, Op::kAnd}
                         : std::vector{Op::kAdd, Op::kMin, Op::kMax}) {
      for (Expr index : {lane % 5, Broadcast(i % 5, 4), Lanes(i % 2, 1, 4)}) {
        const Expr mask = op == Op::kMin ? Ne(lane % 7, 0) : Expr();
        const Expr a = k.Array("atomic", element, Count(element, 0, 5));
        const Expr b = k.Array("plain", element, Count(element, 0, 5));
        shared.emplace_back(Update(op, Put(a, index, value, mask), true));
        alone.emplace_back(Update(op, Put(b, index, value, mask)));
      }
    }
    k.Add(Loop(i, k.Opaque(1000), shared, LoopKind::kParallel));
    k.Add(Loop(i, k.Opaque(1000), alone));
    EXPECT_EQ(k.Differences(), "") << Type(element).ToString();
  }
}

TEST(StatementTest, NestedParallelLoopsCaptureEveryKindOfValue) {
  TestKernel k;
  const Expr out = k.Array("out", kF32, Values(size_t{7} * 9 * 3));
  const Expr table = NewPointer(k);
  Context& context = k.context();
  k.function().constants.push_back(
      {{table, Scalar::kF16},
       {context.Float(Scalar::kF16, 0.1), context.Float(Scalar::kF16, -3)}});
  const Expr mask = context.NewVar("mask", Type(Scalar::kBool, 3));
  const Expr half = context.NewVar("half", Scalar::kBf16);
  const Expr row = NewPointer(k);
  const Expr y = NewIndex(k);
  const Expr x = NewIndex(k);
  k.Add(Let{mask, Lt(Lanes(k.Opaque(0), 1, 3), 2)});
  k.Add(Let{half, Cast(Scalar::kBf16, k.Opaque(259))});
  const Expr value = Cast(kF32, half) + Get(row, kF32, k.Index(4)) +
                     Cast(kF32, Get(table, Scalar::kF16, x % 2));
  const Store store =
      Put(out, Lanes((y * 9 + x) * 3, 1, 3), Broadcast(value, 3), mask);
  k.Add(Loop(y, k.Opaque(7),
             {Allocate{{row, kF32}, {k.Opaque(5)}},
              Put(row, k.Index(4), Cast(kF32, y)),
              Loop(x, k.Opaque(9), {store}, LoopKind::kParallel)},
             LoopKind::kParallel));
  EXPECT_EQ(k.Differences(), "");
}

TEST(StatementTest, AnAssertInATaskFailsTheCall) {
  TestKernel k;
  const Expr i = NewIndex(k);
  const auto source = std::make_shared<Source>("a{}.hd", "x\n  y");
  k.Add(Loop(i, k.Opaque(1000),
             {Allocate{{NewPointer(k), kF32}, {i}},
              Assert{Ne(i, 777), "%s is {}, not {}", {i, -i}, {source, 4, 5}}},
             LoopKind::kParallel));
  EXPECT_EQ(k.Run(), absl::InvalidArgumentError(
                         "a{}.hd:2:3: error: %s is 777, not -777"));
}

TEST(StatementTest, AnAllocationThatOverflowsFailsTheCall) {
  TestKernel k;
  const Expr huge = k.Opaque(int64_t{1} << 32);
  k.Add(Allocate{{NewPointer(k), kF32}, {huge, huge}});
  EXPECT_EQ(k.Run().message(),
            "error: not enough memory for `t`, which needs 4294967296 x "
            "4294967296 x 4 bytes");
}

TEST(StatementTest, ALargeStackBufferGoesToTheHeap) {
  TestKernel k;
  const Expr out = k.Array("out", kI64, Values(1));
  const Expr t = NewPointer(k);
  const Expr at = k.Opaque(3);
  k.Add(Allocate{{t, kI64}, {k.Index(1 << 22)}, Memory::kStack});
  k.Add(Put(t, at, at));
  k.Add(Put(out, k.Index(0), Get(t, kI64, k.Opaque(3))));
  ASSERT_EQ(k.Run(), absl::OkStatus());
  EXPECT_EQ(k.Result(out), Count(kI64, 3, 1));
}

TEST(StatementTest, TheNestsOfALargeFunctionAreOutlined) {
  TestKernel k;
  const Expr data = k.Array("data", kI64, Count(kI64, 0, 10));
  const Expr size = k.Opaque(10);
  const Expr i = NewIndex(k);
  Expr previous = data;
  for (int stage = 0; stage < 60; ++stage) {
    const Expr next = NewPointer(k);
    k.Add(Allocate{{next, kI64}, {size}});
    k.Add(Loop(i, size, {Put(next, i, Get(previous, kI64, 9 - i) + stage)}));
    if (previous != data) {
      k.Add(Free{previous});
    }
    previous = next;
  }
  k.Add(Loop(i, size, {Put(data, i, Get(previous, kI64, i))}));
  EXPECT_EQ(k.Differences(), "");
  EXPECT_EQ(Occurrences(k.Show("cpu", Listing::kCode), "define "), 62);
}

// The assembly of `out[i] = f(in, i)`, on 16 lanes.
template <typename F>
std::string Assembly(Scalar element, F f, bool strict = false) {
  TestKernel k;
  k.function().strict = strict;
  const Expr in = k.Array("in", element, {});
  const Expr index = Lanes(k.Index(0), 1, 16);
  const Expr value = f([&](Expr at) { return Get(in, element, at); }, index);
  k.Add(Put(k.Array("out", value.type().scalar(), {}), index, value));
  return k.Show("cpu:x86-64-v4", Listing::kAssembly);
}

TEST(InstructionTest, OnlyStrictCodeKeepsMultiplyAndAddApart) {
  auto f = [](auto in, Expr i) { return in(i)*in(i + 1) + in(i + 2); };
  EXPECT_EQ(Occurrences(Assembly(kF32, f), "vfmadd"), 1);
  EXPECT_EQ(Occurrences(Assembly(kF32, f, /*strict=*/true), "vfmadd"), 0);
}

TEST(InstructionTest, MaxWithAConstantIsOneFullWidthInstruction) {
  const std::string text =
      Assembly(kF32, [](auto in, Expr i) { return Max(in(i), 0); });
  EXPECT_EQ(Occurrences(text, "vmaxps"), 1) << text;
  EXPECT_EQ(Occurrences(text, "vcmp"), 0) << text;
  EXPECT_GT(Occurrences(text, "%zmm"), 0) << text;
}

TEST(InstructionTest, SmallStridesAreShuffles) {
  const std::string text =
      Assembly(kF32, [](auto in, Expr i) { return in(i * 3); });
  EXPECT_EQ(Occurrences(text, "gather"), 0) << text;
  EXPECT_EQ(Occurrences(text, "\tvperm"), 2) << text;
}

TEST(InstructionTest, NarrowIndicesMakeOneGather) {
  const std::string text = Assembly(kI32, [](auto in, Expr i) {
    return in(Cast(kI64, in(i)) + (int64_t{1} << 40));
  });
  EXPECT_EQ(Occurrences(text, "vpgatherdd"), 1) << text;
}

TEST(InstructionTest, VectorMathHasNoCallsOrBranches) {
  const std::string text = Assembly(kF32, [](auto in, Expr i) {
    const Expr x = Unary(Op::kErf, Unary(Op::kTanh, in(i)));
    return Binary(Op::kPow, Unary(Op::kLog, x), Unary(Op::kExp, x));
  });
  EXPECT_EQ(Occurrences(text, "\tcall") + Occurrences(text, "\tj"), 0) << text;
}

TEST(InstructionTest, ATileStaysInRegistersEvenWithMasks) {
  TestKernel k;
  k.function().strict = false;
  const Expr a = k.Array("a", kF32, {});
  const Expr b = k.Array("b", kF32, {});
  const Expr c = k.Array("c", kF32, {});
  const Expr tile = NewPointer(k);
  const Expr step = NewIndex(k);
  const Expr tail = Lt(Lanes(k.Index(0), 1, 16), Broadcast(k.Opaque(9), 16));
  k.Add(Allocate{{tile, kF32}, {k.Index(6), k.Index(16)}, Memory::kRegister});
  Block updates;
  Block copies;
  for (int64_t row = 0; row < 6; ++row) {
    const Expr at = Lanes(k.Index(row * 16), 1, 16);
    const Expr product = Broadcast(Get(a, kF32, step * 6 + row), 16) *
                         Get(b, kF32, Lanes(step * 16, 1, 16));
    k.Add(Put(tile, at, k.context().Number(Type(kF32, 16), 0), tail));
    updates.emplace_back(Update(Op::kAdd, Put(tile, at, product, tail)));
    copies.emplace_back(Put(c, at, Get(tile, kF32, at, tail), tail));
  }
  k.Add(Loop(step, k.Opaque(100), updates));
  k.Add(If{k.context().Bool(true), copies});
  const std::string text = k.Show("cpu:x86-64-v4", Listing::kAssembly);
  EXPECT_EQ(Occurrences(text, "vfmadd"), 6) << text;
  EXPECT_EQ(Occurrences(text, "(%rsp)"), 0) << text;
}

TEST(InstructionTest, AnAccumulatorInAnOutputIsStoredOnce) {
  TestKernel k;
  const Expr in = k.Array("in", kF32, {});
  const Expr out = k.Array("out", kF32, {});
  const Expr i = NewIndex(k);
  k.Add(Loop(i, k.Opaque(100),
             {Update(Op::kAdd, Put(out, k.Index(0), Get(in, kF32, i)))}));
  const std::string text = k.Show("cpu", Listing::kCode);
  const size_t loop = text.find("\nloop:");
  ASSERT_NE(loop, std::string::npos) << text;
  const std::string body = text.substr(loop, text.find("\n\n", loop) - loop);
  // The loop may be unrolled: each copy loads its term, and nothing else.
  EXPECT_GT(Occurrences(body, "fadd "), 0) << text;
  EXPECT_EQ(Occurrences(body, "load "), Occurrences(body, "fadd ")) << text;
  EXPECT_EQ(Occurrences(body, "store "), 0) << text;
}

TEST(TargetTest, SuggestsANameOrVariant) {
  EXPECT_EQ(Occurrences(CreateBackend("cpuu").status().message(),
                        "did you mean `cpu`?"),
            1);
  EXPECT_EQ(Occurrences(CreateBackend("cpu:arch64").status().message(),
                        "did you mean `cpu:aarch64`?"),
            1);
}

TEST(TargetTest, KnowsItsVectors) {
  const std::pair<const char*, int> widths[] = {{"cpu:x86-64", 16},
                                                {"cpu:x86-64-v3", 32},
                                                {"cpu:x86-64-v4", 64},
                                                {"cpu:aarch64", 16}};
  for (const auto& [target, bytes] : widths) {
    EXPECT_EQ(CreateBackend(target).value()->capabilities().vector_bytes,
              bytes);
  }
  // No host runs both.
  EXPECT_EQ(Runnable({"cpu:x86-64", "cpu:aarch64"}).size(), 1);
}

TEST(ArtifactTest, LoadsAfterARoundTripUnlessItIsForSomethingElse) {
  TestKernel k;
  k.Add(Assert{Lt(k.Opaque(0), 5), "too large"});
  const std::unique_ptr<Backend> backend = CreateBackend("cpu").value();
  const std::string bytes = backend->Compile(k.function())->SerializeAsString();
  EXPECT_EQ(bytes, backend->Compile(k.function())->SerializeAsString());
  Artifact artifact;
  ASSERT_TRUE(artifact.ParseFromString(bytes));
  const Argument five = int64_t{5};
  EXPECT_EQ(LoadArtifact(artifact).value()->Call({&five, 1}).message(),
            "error: too large");

  artifact.set_requirements(0, "vax");
  EXPECT_TRUE(absl::IsUnavailable(LoadArtifact(artifact).status()));
  artifact.set_format_version(kArtifactVersion + 1);
  EXPECT_TRUE(absl::IsInvalidArgument(LoadArtifact(artifact).status()));
}

}  // namespace
}  // namespace heddle::cpu
