// Every construct and directive of the C++ DSL, against its text.

#include "heddle/frontend/dsl.h"

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <limits>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "heddle/frontend/parse.h"
#include "heddle/ir/equality.h"

namespace heddle::dsl {
namespace {

void ExpectSame(const Kernel& kernel, const std::string& text) {
  const absl::StatusOr<Module> built = kernel.Build();
  const absl::StatusOr<Module> parsed = Parse({"t.hd", text});
  ASSERT_TRUE(built.ok()) << built.status();
  ASSERT_TRUE(parsed.ok()) << parsed.status();
  EXPECT_EQ(FirstDifference(built->kernels[0], parsed->kernels[0]), "");
  ASSERT_EQ(built->schedules.size(), parsed->schedules.size());
  for (size_t i = 0; i < built->schedules.size(); ++i) {
    EXPECT_EQ(FirstDifference(built->schedules[i], parsed->schedules[i]), "");
  }
}

std::string Contents(const char* path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

class DslTest : public testing::Test {
 protected:
  const Var N{"N"}, K{"K"}, i{"i"}, j{"j"}, k{"k"};
  const Var io{"io"}, jo{"jo"}, ii{"ii"}, ji{"ji"};
  Kernel t{"t"};
};

TEST_F(DslTest, SharedIndices) {
  Kernel kernel("shared_indices");
  Var k1("k1");
  Array a = kernel.Input("a", f32, {N, N});
  Array b = kernel.Input("b", f32, {N, N});
  Array c = kernel.Output("c", f32, {N, N});
  kernel.Domain("{ [i, j, k, k1] : 0 <= i, j, k, k1 < N }");
  Array t1 = kernel.Temp("t", f32, {N});
  Array t2 = kernel.Temp("t2", f32, {N});
  Label plain = kernel.Label("plain");
  Label scaled = kernel.Label("scaled");
  kernel.Label("fill") = t1(k) = 2.0;
  kernel.Label("twice") = t2(k1) = 2 * t1(k1);
  plain = c(i, j) = Sum(k, a(i, k) * b(k, j));
  scaled = c(i, j) = Sum(k1, t2(k1) * a(i, k1) * b(k1, j));

  auto groups = [&](const Stage& stage) {
    stage.Split(i, io, ii, 16).Bind(io, Axis::kBlockX).Bind(ii, Axis::kThreadX);
  };
  kernel.Schedule("groups", [&] {
    groups(plain);
    groups(scaled);
  });
  kernel.Schedule("one_launch", [&] {
    groups(plain);
    scaled.Split(i, io, ii, 16).ComputeWith(plain, j);
  });
  kernel.Schedule("bad_parallel_sum", [&] { scaled.Parallel(k1); });
  ExpectSame(kernel, Contents("testing/cases/shared_indices.hd"));
}

TEST_F(DslTest, OuterProduct) {
  Kernel kernel("outer_product");
  Array u = kernel.Input("u", f32, {N});
  Array v = kernel.Input("v", f32, {K});
  Array squared = kernel.Output("squared", f32, {N, K});
  Array shifted = kernel.Output("shifted", f32, {N, K});
  Array rectified = kernel.Output("rectified", f32, {N, K});
  Func outer = kernel.Func("outer");
  outer(i, j) = u(i) * v(j);
  squared(i, j) = outer(i, j) * outer(i, j);
  shifted(i, j) = outer(i, j) + 1.0;
  rectified(i, j) = Max(outer(i, j), 0.0);

  auto share = [&](const Stage& copy, const Stage& user, Axis axis) {
    copy.ComputeAt(user, jo).StoreIn(Memory::kShared).Bind("d0", axis);
  };
  kernel.Schedule("preload", [&] {
    squared.GpuTile(i, j, io, jo, ii, ji, 16, 16);
    Stage outer1 = outer.CloneIn(squared).As("outer1");
    Stage u1 = u.In(outer1).As("u1");
    Stage v1 = v.In(outer1).As("v1");
    share(u1, squared, Axis::kThreadX);
    share(v1, squared, Axis::kThreadX);

    shifted.GpuTile(i, j, io, jo, ii, ji, 8, 32);
    Stage outer2 = outer.CloneIn(shifted).As("outer2");
    Stage u2 = u.In(outer2).As("u2");
    Stage v2 = v.In(outer2).As("v2");
    share(u2, shifted, Axis::kThreadY);
    share(v2, shifted, Axis::kThreadX);

    rectified.GpuTile(i, j, io, jo, ii, ji, 16, 16);
    Stage outer3 = outer.CloneIn(rectified).As("outer3");
    share(v.In(outer3).As("v3"), rectified, Axis::kThreadX);
  });
  kernel.Schedule("stored", [&] {
    outer.ComputeRoot().GpuTile(i, j, io, jo, ii, ji, 16, 16);
    for (const Array& output : {squared, shifted, rectified}) {
      output.GpuTile(i, j, io, jo, ii, ji, 16, 16);
    }
  });
  kernel.Schedule("bad_one_place_for_all", [&] {
    squared.GpuTile(i, j, io, jo, ii, ji, 16, 16);
    outer.ComputeAt(squared, jo);
  });
  ExpectSame(kernel, Contents("testing/cases/outer_product.hd"));
}

TEST_F(DslTest, PaddedTile) {
  Kernel kernel("padded_tile");
  Var T("T"), n("t"), r("r"), c("c");
  Array a = kernel.Input("a", f32, {T, 128, 160});
  Array b = kernel.Output("b", f32, a.shape());
  Func tile = kernel.Func("tile");
  tile(n, r, c) = a(n, r, c) + 1.0;
  b(n, r, c) = tile(n, r, 159 - c);

  kernel.Schedule("gaps", [&] {
    b.Parallel(n);
    tile.ComputeAt(b, n).Layout("(1,128,160):(0,256,1)");
  });
  for (const auto& [name, layout] : {
           std::pair("blocked", "(1,(8,16),(32,5)):(0,(32,1280),(1,256))"),
           std::pair("bad_rows_overlap", "(1,128,160):(0,128,1)"),
           std::pair("bad_too_small", "(1,128,128):(0,256,1)"),
       }) {
    kernel.Schedule(name, [&] { tile.ComputeAt(b, n).Layout(layout); });
  }
  ExpectSame(kernel, Contents("frontend/testdata/padded_tile.hd"));
}

TEST_F(DslTest, CloneTwice) {
  Kernel kernel("clone_twice");
  Array pairs = kernel.Input("pairs", f32, {2, N});
  Array squares = kernel.Output("squares", f32, {N});
  Array doubles = kernel.Output("doubles", f32, {N});
  Func product = kernel.Func("product");
  product(k) = pairs(0, k) * pairs(1, k);
  squares(k) = product(k) * product(k);
  doubles(k) = product(k) + product(k);

  kernel.Schedule("two_clones", [&] {
    Stage first = product.CloneIn(squares).As("first");
    Stage second = product.CloneIn(doubles).As("second");
    first.ComputeRoot();
    second.ComputeRoot();
  });
  kernel.Schedule("clones_differ", [&] {
    product.CloneIn(squares).As("first").ComputeRoot().Vectorize(k, 8);
    Stage second = product.CloneIn(doubles).As("second");
    doubles.Split(k, "ko", "ki", 5);
    second.ComputeAt(doubles, "ko").Unroll(k, 5);
  });
  kernel.Schedule("bad_clone_in_stranger", [&] {
    product.CloneIn(squares).As("first").CloneIn(doubles).As("second");
  });
  ExpectSame(kernel, Contents("testing/cases/clone_twice.hd"));
}

TEST_F(DslTest, Parameters) {
  Expr alpha = t.Scalar("alpha", f16);
  Expr n = t.Scalar("n", i32);
  Array late = t.Input("late", boolean, {K + n});
  Array gain = t.Input("gain", bf16, {});
  Array y = t.Inout("y", f32, {N, K});
  Array total = t.Output("total", f64, {});
  t.Assume(N % 16 == 0 && n >= 0);
  y(i, j) *= alpha;
  total() = gain() * late(0);
  ExpectSame(t, R"(
    kernel t(alpha: f16, n: i32, late: bool[K + n], gain: bf16[], inout y: f32[N, K])
        -> (total: f64[]) {
      assume N % 16 == 0 and n >= 0
      y[i, j] *= alpha
      total[] = gain[] * late[0]
    })");
}

TEST_F(DslTest, Expressions) {
  Array bytes = t.Input("a", u8, {N});
  Array floats = t.Input("f", f32, {N});
  Array out = t.Output("out", f64, {N});
  const Expr a = bytes(i);
  const Expr f = floats(i);
  const std::pair<Expr, const char*> cases[] = {
      {(a + 1) * 2 - a / 3 % 4, "(a[i] + 1) * 2 - a[i] / 3 % 4"},
      {(a << 1 >> 2 & 3) | (a ^ ~a), "a[i] << 1 >> 2 & 3 | a[i] ^ ~a[i]"},
      {-f + +f + FloorDiv(f, 2), "-f[i] + +f[i] + f[i] // 2"},
      {(a < 1 && a <= 2) || (a > 3 && !(a >= 4)),
       "a[i] < 1 and a[i] <= 2 or a[i] > 3 and not a[i] >= 4"},
      {(a == 1) != (f != 2), "(a[i] == 1) != (f[i] != 2)"},
      {a * 0.5 + f * 0.1F, "a[i] * 0.5 + f[i] * 0.1"},
      {a + Select(f > 0, 255, 0) + (f < 0) * 200,
       "a[i] + select(f[i] > 0, 255, 0) + (f[i] < 0) * 200"},
      {Expr(1) / 3 + (Expr(1) << 40) + true, "1 / 3 + (1 << 40) + true"},
      {u64(a) + std::numeric_limits<uint64_t>::max(),
       "u64(a[i]) + 0xFFFFFFFFFFFFFFFF"},
      {std::numeric_limits<double>::infinity(), "inf"},
      {i8(i16(i32(i64(u16(u32(-1) + u8(f)))))),
       "i8(i16(i32(i64(u16(u32(-1) + u8(f[i]))))))"},
      {f64(f32(f16(bf16(boolean(a))))), "f64(f32(f16(bf16(bool(a[i])))))"},
      {Saturate(i8, a), "saturate_i8(a[i])"},
      {Min(a, 1, f) + Max(a, 2) + Fmin(f, 3) + Fmax(f, 4, 5),
       "min(a[i], 1, f[i]) + max(a[i], 2) + fmin(f[i], 3) + fmax(f[i], 4, 5)"},
      {Clamp(Abs(Floor(Ceil(Round(f)))), 0, 1),
       "clamp(abs(floor(ceil(round(f[i])))), 0, 1)"},
      {Sqrt(Rsqrt(Exp(Log(Sin(Cos(Tanh(Erf(f)))))))),
       "sqrt(rsqrt(exp(log(sin(cos(tanh(erf(f[i]))))))))"},
      {Fma(Pow(a, -1), IsNan(f), 2), "fma(pow(a[i], -1), isnan(f[i]), 2)"},
      {RepeatEdge(bytes)(i - 1) + Mirror(bytes)(i) + Wrap(bytes)(a) +
           Pad(bytes, f)(i + 1),
       "repeat_edge(a)[i - 1] + mirror(a)[i] + wrap(a)[a[i]] + pad(a, f[i])[i "
       "+ 1]"},
      {Sum({j.In(0, N).Step(2), k.In(0, j).Reverse().Where(j != k)},
           floats(j) * Product(j.In(k, N), floats(j))),
       "sum(j in 0..N step 2, k in 0..j reverse where j != k: f[j] * prod(j in "
       "k..N: f[j]))"},
      {Maximum(i.In(0, i), f) - Minimum(i.In(1, N), f) + f,
       "max(i in 0..i: f[i]) - min(i in 1..N: f[i]) + f[i]"},
      {ArgMax(i.In(0, N), f) + ArgMin(i.In(0, N), a),
       "argmax(i in 0..N: f[i]) + argmin(i in 0..N: a[i])"},
      {Any(i.In(0, N), a > 0) ^ All(i.In(0, N), f > 0),
       "any(i in 0..N: a[i] > 0) ^ all(i in 0..N: f[i] > 0)"},
  };
  std::string text = "kernel t(a: u8[N], f: f32[N]) -> (out: f64[N]) {\n";
  for (const auto& [value, spelling] : cases) {
    out(i) = value;
    text.append("out[i] = ").append(spelling).append("\n");
  }
  ExpectSame(t, text + "}");
}

TEST_F(DslTest, Statements) {
  Array a = t.Inout("a", f32, {N, N});
  t.Table("UNUSED", u8, {1}, {7});
  Array taps = t.Table("TAPS", f16, {2, 2}, std::vector<double>{1, 2.5, 3, 4});
  t.For({i.In(1, N).Step(2).Reverse(), j.In(0, i).Where(i + j < N)}, [&] {
    Expr d = t.Let("d", a(i, i));
    Array row = t.Temp("row", f64, {N + 1});
    row(k) = t.Let("wide", f64, d);
    t.If(
        d > 0, [&] { a(i, j) /= t.Let("e", d); },
        [&] {
          Expr e = t.Let("e", 1);
          t.If(d < 0, [&] { a(i, k) -= taps(i % 2, e); });
        });
    a(j, i).MinAssign(f32(row(j)));
  });
  a(i, i).MaxAssign(0);
  a(std::vector{i, j}) += a(std::vector<Expr>{j, 0});
  a(0, 0) = a(1, 1);
  ExpectSame(t, R"(
    kernel t(inout a: f32[N, N]) {
      const TAPS: f16[2, 2] = [[1, 2.5], [3, 4]]
      for i in 1..N step 2 reverse, j in 0..i where i + j < N {
        let d = a[i, i]
        temp row: f64[N + 1]
        let wide: f64 = d
        row[k] = wide
        if d > 0 { let e = d; a[i, j] /= e } else { let e = 1; if d < 0 { a[i, k] -= TAPS[i % 2, e] } }
        a[j, i] min= f32(row[j])
      }
      a[i, i] max= 0
      a[i, j] += a[j, 0]
      a[0, 0] = a[1, 1]
    })");
}

TEST_F(DslTest, FuncsUpdatesAndTuples) {
  Array a = t.Input("a", u8, {N, K});
  Array out = t.Output("out", f64, {N});
  Func hist = t.Func("hist", u16), m = t.Func("m"), s = t.Func("s", f64),
       one = t.Func("one");
  t.Label("start") = hist(i, j) = 0;
  Tuple({m, s})(i) = {-1.0, 0};
  one() = 1;
  t.For(k.In(0, K), [&] {
    t.Label("count") = hist(i, a(i, k)) += 1;
    Tuple({s, m})(i) = {s(i) + m(i), Max(m(i), a(i, k))};
  });
  Tuple({m, s})(i) *= {2, 3};
  s(0) = 0;
  out(i) = hist(i, 3) + m(i) * s(i) + one();
  ExpectSame(t, R"(
    kernel t(a: u8[N, K]) -> (out: f64[N]) {
      start: func hist[i, j]: u16 = 0
      func (m, s)[i]: (f32, f64) = (-1.0, 0)
      func one[] = 1
      for k in 0..K {
        count: hist[i, a[i, k]] += 1
        (s, m)[i] = (s[i] + m[i], max(m[i], a[i, k]))
      }
      (m, s)[i] *= (2, 3)
      s[0] = 0
      out[i] = hist[i, 3] + m[i] * s[i] + one[]
    })");
}

TEST_F(DslTest, Domains) {
  Array a = t.Input("a", f32, {N, N});
  Array out = t.Output("out", f32, {N, N});
  t.Let("gap", N / 2);
  t.Domain("{ [i, j] : 0 <= j <= i - gap and i < N }");
  Func f = t.Func("f");
  f(j) = a(j, j);
  const Expr row = Sum(j, a(i, j));
  out(i, j) = a(i, j);
  out(i, 0) = row + Sum(i, row) + Sum(j.In(0, 2), f(j));
  t.If(i > 1, [&] { out(i, j) = 1; });
  t.For(i.Reverse().Where(i != 3), [&] { out(i, j) /= t.Let("d", a(i, i)); });
  t.For(k.In(0, j), [&] {
    t.Domain("{ [io] : 0 <= io < k }");
    out(io, k) += 1;
  });
  ExpectSame(t, R"(
    kernel t(a: f32[N, N]) -> (out: f32[N, N]) {
      let gap = N / 2
      domain "{ [i, j] : 0 <= j <= i - gap and i < N }"
      func f[j] = a[j, j]
      out[i, j] = a[i, j]
      out[i, 0] = sum(j: a[i, j]) + sum(i: sum(j: a[i, j])) + sum(j in 0..2: f[j])
      if i > 1 { out[i, j] = 1 }
      for i reverse where i != 3 { let d = a[i, i]; out[i, j] /= d }
      for k in 0..j { domain "{ [io] : 0 <= io < k }"; out[io, k] += 1 }
    })");
}

TEST_F(DslTest, AHelpersVarCapturesNoNamesake) {
  Array a = t.Input("a", f32, {N});
  Array out = t.Output("out", f32, {N});
  auto box = [&](const Expr& at) {
    Var own("i");
    return Sum(own.In(0, 3), Wrap(a)(at + own));
  };
  out(i) = box(i);
  ExpectSame(t, R"(
    def box(f, at) = sum(i in 0..3: wrap(f)[at + i])
    kernel t(a: f32[N]) -> (out: f32[N]) { out[i] = box(a, i) })");
}

TEST_F(DslTest, EveryDirective) {
  Expr n = t.Scalar("n", i32);
  Array a = t.Input("a", f32, {N});
  Array c = t.Output("c", f32, {N});
  Func f = t.Func("f");
  f(i) = a(i);
  c(i) = f(i);

  c.Split(i, io, ii, 4, Tail::kGuard)
      .Tile(i, j, io, jo, ii, ji, 2, 3, Tail::kShift);
  t.Schedule("rest", [&] {
    f.Inline().ComputeRoot().ComputeAt(c, i).StoreRoot().StoreAt(c, j);
    f.FoldStorage(i, 3).ReorderStorage(j, i).SplitStorage(i, io, ii, 4);
    f.AlignStorage(i, 8).PadStorage(i, 1).Layout("4:1").Swizzle(1, 2, 3);
    for (const Memory memory :
         {Memory::kStack, Memory::kHeap, Memory::kRegister, Memory::kTmem}) {
      f.StoreIn(memory);
    }
    a.In().Cooperate().In(c, f).As("both");
    f.CloneIn(std::vector<Stage>{c, f}).CacheWrite().Rfactor(k, "u").Atomic();
    t.Specialize(Min(N, n, 3) > Expr(2) * 4 && !(-N == FloorDiv(n, 2)), [&] {
      c.Specialize(N % 2 != 0, [&] { c.Unroll(i); });
      c.Fission(i);
    });
    c.Tensorize(i, Var("mma")).Tensorize(i, "m16").CopyWith(2).CopyWith("x");
    c.CacheWrite(k).As("sums");
    t.Auto();
  });
  c.Fuse(i, j, k)
      .Reorder(i, "j", k)
      .Reorder(std::vector{j, i})
      .Skew(i, j, -2)
      .Shift(i, 1)
      .SplitAt(i, N - j);
  c.Vectorize(i)
      .Vectorize(i, 8, Tail::kRound)
      .Unroll(i, 2)
      .Parallel(i)
      .Parallel(i, 3);
  c.Bind(i, Axis::kBlockZ).Bind(j, Axis::kThreadZ).GpuTile(i, io, ii, 5);
  c.ComputeWith(f, i).Prefetch(a, i, 8).Pipeline(i, 2);
  ExpectSame(t, R"(
    kernel t(n: i32, a: f32[N]) -> (c: f32[N]) { func f[i] = a[i]; c[i] = f[i] }
    schedule default for t {
      c.split(i, io, ii, 4, tail=guard).tile(i, j, io, jo, ii, ji, 2, 3, tail=shift)
      c.fuse(i, j, k).reorder(i, j, k).reorder(j, i).skew(i, j, -2).shift(i, 1).split_at(i, N - j)
      c.vectorize(i).vectorize(i, 8, tail=round).unroll(i, 2).parallel(i).parallel(i, 3)
      c.bind(i, block.z).bind(j, thread.z).gpu_tile(i, io, ii, 5)
      c.compute_with(f, i).prefetch(a, i, 8).pipeline(i, 2)
    }
    schedule rest for t {
      f.inline().compute_root().compute_at(c, i).store_root().store_at(c, j)
      f.fold_storage(i, 3).reorder_storage(j, i).split_storage(i, io, ii, 4)
      f.align_storage(i, 8).pad_storage(i, 1).layout("4:1").swizzle(1, 2, 3)
      f.store_in(stack).store_in(heap).store_in(register).store_in(tmem)
      both = a.in().cooperate().in(c, f)
      f.clone_in(c, f).cache_write().rfactor(k, u).atomic()
      specialize(min(N, n, 3) > 2 * 4 and not -N == n // 2) {
        c.specialize(N % 2 != 0) { c.unroll(i) }
        c.fission(i)
      }
      c.tensorize(i, mma).tensorize(i, "m16").copy_with(2).copy_with("x")
      sums = c.cache_write(k)
      auto()
    })");

  const absl::StatusOr<Module> module = t.Build();
  ASSERT_TRUE(module.ok());
  std::set<DirectiveKind> kinds = {DirectiveKind::kFission};
  for (const Schedule& schedule : module->schedules) {
    for (const Directive& directive : schedule.directives) {
      kinds.insert(directive.kind);
    }
  }
  EXPECT_EQ(kinds.size(), static_cast<size_t>(DirectiveKind::kAuto) + 1);
}

// As a tree, each of these would have more terms than there are atoms.
TEST_F(DslTest, SharedExpressionsStayShared) {
  Array a = t.Input("a", f32, {N});
  Array out = t.Output("out", f32, {N});
  Expr squares = a(i);
  Expr sums = a(i);
  for (int level = 0; level < 1000; ++level) {
    squares *= squares;
    sums = Sum(k.In(0, 2), sums * a(k)) + Maximum(k.In(0, 3), sums);
  }
  out(i) = squares + sums;
  const absl::StatusOr<Module> module = t.Build();
  ASSERT_TRUE(module.ok()) << module.status();
  EXPECT_EQ(module->kernels[0].context->site_count(), 1003);
}

TEST_F(DslTest, ThousandsOfStages) {
  Array a = t.Input("a", f32, {N});
  Array out = t.Output("out", f32, {N});
  View last = RepeatEdge(a);
  for (int stage = 0; stage < 3000; ++stage) {
    Func f = t.Func("f" + std::to_string(stage));
    f(i) = last(i - 1) + last(i + 1);
    f.ComputeRoot();
    last = f;
  }
  out(i) = last(i);
  ExpectSame(t, R"(
    kernel t(a: f32[N]) -> (out: f32[N]) {
      func f0[i] = repeat_edge(a)[i - 1] + repeat_edge(a)[i + 1]
      repeat s in 1..3000 { func f$s[i] = f$(s - 1)[i - 1] + f$(s - 1)[i + 1] }
      out[i] = f2999[i]
    }
    schedule default for t { repeat s in 0..3000 { f$s.compute_root() } })");
}

}  // namespace
}  // namespace heddle::dsl
