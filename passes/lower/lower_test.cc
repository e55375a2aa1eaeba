// What lowering makes of a schedule, and how it refuses one. That the answers
// are right is the business of //testing.

#include "heddle/passes/lower/lower.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/frontend/parse.h"
#include "heddle/ir/printer.h"
#include "heddle/passes/loop/simplify.h"
#include "heddle/passes/pipeline.h"

namespace heddle {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kStencil[] = R"(kernel k(a: f32[H, W]) -> (out: f32[H, W]) {
  func f[y, x] = repeat_edge(a)[y, x] * 2
  out[y, x] = f[y - 1, x] + f[y + 1, x]
}
)";

constexpr char kProduct[] =
    R"(kernel k(a: f32[M, K], b: f32[K, N]) -> (c: f32[M, N]) {
  c[i, j] = sum(k in 0..K: a[i, k] * b[k, j])
}
)";

constexpr char kScan[] = R"(kernel k(inout total: i32[N, M]) {
  for i in 1..N, j in 0..M { total[i, j] += total[i - 1, j] }
}
)";

// The simplified loops, or the refusal.
std::string Loops(const std::string& kernel, const std::string& directives,
                  bool strict = false) {
  const absl::StatusOr<Module> module =
      Parse({"k.hd", absl::StrCat(kernel, "schedule s for k {\n", directives,
                                  "\n}\n")});
  if (!module.ok()) {
    ADD_FAILURE() << module.status();
    return "";
  }
  absl::StatusOr<Function> function =
      Lower(module->kernels[0], module->schedules[0], {.strict = strict});
  if (!function.ok()) {
    return std::string(function.status().message());
  }
  SimplifyFunction(*function);
  return ToString(*function);
}

TEST(LowerTest, TailsAreBoundsNotGuards) {
  EXPECT_THAT(Loops(kStencil, "out.split(x, xo, xi, 8)"),
              AllOf(HasSubstr("for xo in 0..(W + 7) / 8"),
                    HasSubstr("for xi in 0..min(8, W - xo * 8)"),
                    Not(HasSubstr("if ")), Not(HasSubstr("allocate"))));
}

TEST(LowerTest, ReorderRecomputesTriangularBounds) {
  EXPECT_THAT(
      Loops("kernel k(inout a: i32[N, N]) { for i in 0..N, j in 0..i { a[i, j] "
            "= 1 } }\n",
            "a.reorder(j, i)"),
      AllOf(HasSubstr("for j in 0..N - 1"), HasSubstr("for i in j + 1..N")));
}

TEST(LowerTest, ATileHasAConstantSize) {
  EXPECT_THAT(
      Loops(kStencil,
            "out.tile(y, x, yo, xo, yi, xi, 4, 8); f.compute_at(out, xo)"),
      HasSubstr("in stack(6, 8)"));
}

TEST(LowerTest, AWindowSlidesAndFolds) {
  EXPECT_THAT(Loops(kStencil, "f.store_root().compute_at(out, y)"),
              AllOf(HasSubstr("folded 4"), HasSubstr("f.y.new_min")));
  EXPECT_THAT(
      Loops(kStencil, "f.store_root().compute_at(out, y).fold_storage(y, 3)"),
      HasSubstr("folded 3"));
  EXPECT_THAT(
      Loops(kStencil, "out.parallel(y); f.store_root().compute_at(out, y)"),
      Not(HasSubstr("new_min")));
}

TEST(LowerTest, StorageDirectivesShapeTheAllocation) {
  EXPECT_THAT(
      Loops(kStencil,
            "out.tile(y, x, yo, xo, yi, xi, 4, 8); f.compute_at(out, xo)"
            ".split_storage(x, xo, xi, 4).reorder_storage(xo, y, "
            "xi).align_storage(y, 4).pad_storage(xi, 1)"),
      HasSubstr("in stack(2, 8, 5)"));
}

TEST(LowerTest, ALargeAccumulatorLivesInItsTarget) {
  EXPECT_THAT(Loops(kProduct, "c.reorder(k, i, j)"),
              Not(HasSubstr("allocate")));
  EXPECT_THAT(Loops(kProduct, "c.split(j, jo, ji, 8).reorder(k, ji)"),
              HasSubstr("in stack(8)"));
}

TEST(LowerTest, PrefetchLooksAhead) {
  EXPECT_THAT(Loops(kProduct, "c.prefetch(b, k, 8)"), HasSubstr("[k + 8, j]"));
}

TEST(LowerTest, ARefusalShowsTwoIterationsAndANeighbour) {
  EXPECT_EQ(Loops(kScan, "total.parallel(i)"),
            "k.hd:5:7: error: cannot run loop `i` of `total` in parallel\n"
            "    total.parallel(i)\n"
            "          ^~~~~~~~~~~\n"
            "k.hd:2:45: note: iteration i = 2, j = 0 reads total[1, 0], which "
            "iteration i = 1, j = 0 updates\n"
            "help: `j` carries no dependence: try `total.parallel(j)`");
}

TEST(LowerTest, NeighboursAreSkewsShiftsAndAtomics) {
  EXPECT_THAT(Loops("kernel k(inout a: i32[N, N]) { for i in 1..N, j in 0..N - "
                    "1 { a[i, j] += a[i - 1, j + 1] } }\n",
                    "a.reorder(j, i)"),
              HasSubstr("try `a.skew(i, j, 1); a.reorder(j, i)`"));
  EXPECT_THAT(Loops("kernel k(inout a: i32[N]) -> (b: i32[N - 2]) { a[i] += 1; "
                    "b[i] = a[i + 2] }\n",
                    "b.compute_with(a, i)"),
              HasSubstr("try `b.shift(i, 2); b.compute_with(a, i)`"));
  EXPECT_THAT(
      Loops(
          "kernel k(a: i32[N]) -> (s: i32[]) { s[] = sum(i in 0..N: a[i]) }\n",
          "s.parallel(i)"),
      HasSubstr("try `s.atomic(); s.parallel(i)`"));
}

TEST(LowerTest, StrictKeepsTheOrderOfFloatReductions) {
  for (const char* directives :
       {"c.vectorize(k, 4)", "c.split(k, ko, ki, 4).reorder(ki, ko)",
        "c.atomic().parallel(k)", "part = c.rfactor(k, u)"}) {
    EXPECT_THAT(Loops(kProduct, directives, true),
                HasSubstr("--strict keeps the order"));
    EXPECT_THAT(Loops(kProduct, directives), Not(HasSubstr("error")));
  }
  EXPECT_THAT(Loops(kProduct, "c.reorder(k, i, j).vectorize(j, 4)", true),
              Not(HasSubstr("error")));
}

TEST(LowerTest, ExplosionsAreRefusedWithTheirSize) {
  EXPECT_THAT(Loops(kProduct, "c.unroll(i, 1000).unroll(j, 1000)"),
              HasSubstr("its 1000 copies would have a size of"));
  EXPECT_THAT(Loops(kProduct, "c.vectorize(j, 5000)"),
              HasSubstr("it would have 5000 lanes"));
  EXPECT_THAT(Loops(R"(kernel k(a: i32[N]) -> (b: i32[N]) {
                         func f0[x] = repeat_edge(a)[x]
                         repeat l in 1..40 { func f$l[x] = f$(l - 1)[2 * x] + f$(l - 1)[2 * x + 1] }
                         b[x] = f39[x % 4]
                       }
                       )",
                    ""),
              AllOf(HasSubstr("inlining would give `b` a size of"),
                    HasSubstr("e+12 operations")));
}

std::string Tile(const std::string& storage) {
  return Loops(kStencil,
               "out.tile(y, x, yo, xo, yi, xi, 6, 20)\n"
               "f.compute_at(out, xo)." +
                   storage);
}

TEST(LowerTest, ASchedulePastALimitIsRefused) {
  const std::string copy =
      "kernel k(a: f32[N]) -> (b: f32[N]) { b[i0] = a[i0] }\n";
  auto times = [&](const std::string& body) {
    return Loops(copy, "w0 = a.in(); repeat l in 0..3000 { " + body + " }");
  };
  EXPECT_THAT(times("b.split(i$l, i$(l + 1), j$l, 1)"),
              HasSubstr("limit, of 40"));
  EXPECT_THAT(times("b.split(i0, o, j, l % 7 + 2).fuse(o, j, i0)"),
              HasSubstr("limit of 1000 terms"));
  EXPECT_THAT(times("b.shift(i0, 1)"), HasSubstr("limit of 1000 terms"));
  EXPECT_THAT(times("specialize(N == l) {}"), HasSubstr("limit of 256"));
  EXPECT_THAT(times("w$(l + 1) = b.cache_write()"), HasSubstr("limit of 2000"));
  EXPECT_THAT(Loops(copy, "repeat l in 0..30 { b.split_at(i0, l + 1) }"),
              HasSubstr("each `split_at` doubles"));
  EXPECT_THAT(Loops(R"(kernel k(a: f32[N]) -> (b: f32[N]) {
                         repeat l in 0..99 { s$l: b[i] += a[i] } }
                    )",
                    "repeat l in 0..99 { s$l.unroll(i, 3000) }"),
              HasSubstr("the limit is 200000"));
}

TEST(LowerTest, TheDependenceTestGivesUpAtItsLimit) {
  auto loops = [](int statements) {
    return Loops(absl::StrCat("const S = ", statements, R"(
        kernel k(a: f32[N]) -> (b: f32[N * S]) {
          for i in 0..N { repeat l in 0..S { s$l: b[i * S + l] += a[i] } } }
        )"),
                 "s0.parallel(i)");
  };
  EXPECT_THAT(loops(32), HasSubstr("parallel i"));
  EXPECT_THAT(loops(2000), HasSubstr("the limit on isl's work"));
}

TEST(LowerTest, StorageDirectivesEditALayout) {
  const std::string rows = R"hd(layout("(8,20):(32,1)"))hd";
  EXPECT_THAT(Tile(rows), HasSubstr("in stack(244) strides [32, 1]"));
  EXPECT_THAT(Tile("pad_storage(x, 4)." + rows), HasSubstr("strides [32, 1]"));
  EXPECT_THAT(Tile(rows + ".pad_storage(x, 4)"), HasSubstr("strides [36, 1]"));
  EXPECT_THAT(Tile(rows + ".align_storage(x, 5)"),
              HasSubstr("strides [35, 1]"));
  EXPECT_THAT(Tile(rows + ".reorder_storage(x, y)"),
              HasSubstr("strides [1, 8]"));
  EXPECT_THAT(Tile(rows + ".split_storage(x, o, i, 4).reorder_storage(o, y)"),
              HasSubstr("in stack(160) strides [4, "));
  EXPECT_THAT(Tile("swizzle(2, 3, 2)." + rows), HasSubstr("in stack(256)"));
}

TEST(LowerTest, LayoutsAreRefusedWithTheirNumbers) {
  EXPECT_THAT(
      Tile(R"hd(layout("(7,20):(20,1)"))hd"),
      HasSubstr("mode 0 holds 7 values of `y`, but up to 8 are stored"));
  EXPECT_THAT(Tile(R"hd(layout("(8,20):(6,10)"))hd"),
              HasSubstr("[0, 3] and [5, 0] would both be at offset 30"));
  EXPECT_THAT(Tile(R"hd(layout("(8,20):(20)"))hd"),
              AllOf(HasSubstr("k.hd:7:"), HasSubstr("not nested alike")));
}

TEST(LowerTest, VectorsStayDenseInBlocksAndSwizzledRuns) {
  for (const char* storage :
       {R"hd(compute_at(out, xo).layout("((2,4),(8,4)):((8,64),(1,16))"))hd",
        "compute_at(out, xo).swizzle(2, 3, 2)", "swizzle(3, 3, 3)"}) {
    Module module =
        Parse({"k.hd",
               absl::StrCat(R"(kernel k(a: f32[H, W]) -> (out: f32[H, W]) {
                 func f[y, x] = a[y, x] * 2
                 out[y, x] = f[y, x] + 1
               }
               schedule s for k {
                 out.tile(y, x, yo, xo, yi, xi, 8, 32).vectorize(xi, 8)
                 f.vectorize(x, 8).)",
                            storage, "\n}\n")})
            .value();
    Function function =
        Lower(module.kernels[0], module.schedules[0], {}).value();
    for (const Pass& pass : StandardPipeline()) {
      pass.function(function);
    }
    EXPECT_THAT(ToString(function),
                AllOf(HasSubstr("f[ramp("), Not(ContainsRegex("f\\[[^r]"))))
        << storage;
  }
}

TEST(LowerTest, AFuncWithNoBoundIsInlinedUnlessItIsPlaced) {
  const std::string gather = R"(kernel k(at: i64[N]) -> (b: i64[N]) {
    func f[x] = sum(r in 0..3: x * r)
    b[i] = f[at[i]]
  }
  )";
  EXPECT_THAT(Loops(gather, ""),
              AllOf(Not(HasSubstr("error")), Not(HasSubstr("allocate f"))));
  EXPECT_THAT(Loops(gather, "f.compute_root()"),
              HasSubstr("has no bound in `x`"));
}

TEST(LowerTest, OnlyWhatOtherThreadsWriteIsMasked) {
  auto kernel = [](const char* assignment) {
    return absl::StrCat("kernel k(inout u: f32[H, W]) {\n", assignment,
                        "\n}\n");
  };
  const std::string staged =
      "u.tile(y, x, yo, xo, yi, xi, 8, 8).parallel(yo)\n"
      "near = u.in(u); near.compute_at(u, xo)";
  EXPECT_THAT(Loops(kernel("u[y, x] = u[y, x] * 2 + 1"), staged),
              HasSubstr("near[d0, d1] = u.1[d0, d1]\n"));
  EXPECT_THAT(Loops(kernel("for y in 1..H - 1 step 2, x in 0..W {"
                           " u[y, x] = u[y - 1, x] + u[y + 1, x] }"),
                    staged),
              HasSubstr("near[d0, d1] = u.1[d0, d1 if "));
  // No mask would keep these boxes apart, so none slows the copy.
  EXPECT_THAT(Loops(kernel("u[y, x] = u[y, x] * 2 + 1"),
                    "u.fuse(y, x, f).split(f, fo, fi, 8).parallel(fo)\n"
                    "near = u.in(u); near.compute_at(u, fo)"),
              HasSubstr("near[d0, d1] = u.1[d0, d1]\n"));
}

}  // namespace
}  // namespace heddle
