// What `tensorize` and `copy_with` make of a nest, and how they explain one
// that does not suit the atom.

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/frontend/parse.h"
#include "heddle/ir/printer.h"
#include "heddle/passes/lower/lower.h"

namespace heddle {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kProduct =
    "sum(k in 0..K: f32(a[i, k]) * f32(b[k, j]))";
constexpr std::string_view kMma = R"(.tensorize(ii, "mma.m16n8k16.f16.f32"))";
constexpr std::string_view kTiles =
    "c.tile(i, j, io, jo, ii, ji, 32, 8).split(k, ko, ki, 16).reorder(ko, ii, "
    "ji, ki)";

// The loops of `c[i, j] = value`, or the refusal.
std::string Loops(std::string_view value, std::string_view directives,
                  const LowerOptions& options = {}) {
  const Module module =
      Parse(
          {"k.hd",
           absl::StrCat(
               "kernel k(a: f16[M, K], b: f16[K, N], x: f32[M, N], at: i32[K])"
               " -> (c: f32[M, N]) {\n c[i, j] = ",
               value, "\n}\nschedule s for k {\n", directives, "\n}\n")})
          .value();
  const absl::StatusOr<Function> function =
      Lower(module.kernels[0], module.schedules[0], options);
  return function.ok() ? ToString(*function)
                       : std::string(function.status().message());
}

std::string Tensorized(std::string_view value,
                       const LowerOptions& options = {}) {
  return Loops(value, absl::StrCat(kTiles, kMma), options);
}

TEST(TensorizeTest, OnlyAGridGetsTheAtom) {
  EXPECT_THAT(Tensorized(kProduct, {.for_grid = true}),
              AllOf(HasSubstr("on thread.x"),
                    HasSubstr(R"(atom "mma.m16n8k16.f16.f32")")));
  EXPECT_THAT(Tensorized(kProduct),
              AllOf(HasSubstr("for ko in"), Not(HasSubstr("atom"))));
}

TEST(TensorizeTest, ExplainsTheWrongStage) {
  EXPECT_THAT(
      Tensorized("max(k in 0..K: f32(a[i, k]) * f32(b[k, j]))"),
      AllOf(HasSubstr("k.hd:5:"), HasSubstr("it is no sum of products")));
  EXPECT_THAT(Tensorized("sum(k in 0..K: a[i, k] * b[k, j])"),
              AllOf(HasSubstr("its products are f16, and the atom's are f32"),
                    HasSubstr("f32(a[i, k]) * f32(b[k, j])")));
  EXPECT_THAT(Tensorized("sum(k in 0..K: f32(a[i, k]) * x[i, j])"),
              HasSubstr("a factor is f32, and the atom's are f16"));
  EXPECT_THAT(Tensorized("sum(k in 0..K: f32(a[i, k]) * f32(a[i, k]))"),
              HasSubstr("both factors depend on `ii`"));
  EXPECT_THAT(
      Tensorized("sum(k in 0..K: f32(a[i, k]) * f32(pad(b, 0)[k + i, j]))"),
      HasSubstr("one factor depends on both of `ii`, `ji`"));
  EXPECT_THAT(Tensorized("sum(k in 0..K: f32(a[i, at[k]]) * f32(b[k, j]))"),
              HasSubstr("checked at run time"));
  EXPECT_THAT(Tensorized(kProduct, {.strict = true}), HasSubstr("`--strict`"));
}

TEST(TensorizeTest, ExplainsTheWrongLoops) {
  auto with = [](std::string_view loops) {
    return Loops(kProduct, absl::StrCat(loops, kMma));
  };
  EXPECT_THAT(with("c.tile(i, j, io, jo, ii, ji, 16, 8)"),
              HasSubstr("loop `k` has no constant extent, and as the atom's K "
                        "it needs a multiple of 16"));
  EXPECT_THAT(
      with("c.tile(i, j, io, jo, ii, ji, 16, 12).split(k, ko, ki, 16)"),
      HasSubstr(
          "from there inward are `ii`, `ji`, `ko`, `ki`, with 2 over terms"));
  EXPECT_THAT(with("c.tile(i, j, io, jo, ii, ji, 16, 12).split(k, ko, ki, 16)"
                   ".reorder(ko, ii, ji, ki)"),
              HasSubstr("loop `ji` has 12 iterations, but as the atom's N it "
                        "needs a multiple of 8"));
  EXPECT_THAT(with("c.tile(i, j, io, jo, ii, ji, 256, 256).split(k, ko, ki, 16)"
                   ".reorder(ko, ii, ji, ki)"),
              HasSubstr("more than 256 instructions"));
  EXPECT_THAT(with(absl::StrCat(kTiles, ".vectorize(ji)")),
              HasSubstr("an earlier directive has said how loop `ji` runs"));
  EXPECT_THAT(with(absl::StrCat(kTiles, ".bind(jo, thread.x)")),
              HasSubstr("thread.x"));
}

TEST(TensorizeTest, ExplainsTheWrongAtom) {
  auto with = [](std::string_view atom) {
    return Loops(kProduct, absl::StrCat(kTiles, ".tensorize(ii, ", atom, ")"));
  };
  EXPECT_THAT(with(R"("mma.m16n8k16.f16.f23")"),
              HasSubstr("mma.m16n8k16.f16.f32"));
  EXPECT_THAT(with(R"("copy.b128")"), HasSubstr("not an MMA atom"));
  EXPECT_THAT(with(R"("wgmma.m64n8k8.tf32.f32")"),
              HasSubstr("changes the answer"));
  EXPECT_THAT(with("mma"), HasSubstr("expected a string"));
}

TEST(TensorizeTest, NothingComesBetweenItsLoops) {
  EXPECT_THAT(
      Loops(kProduct, absl::StrCat(kTiles, kMma, "\npart = c.rfactor(ko, u)")),
      HasSubstr("a later directive breaks up these loops of `c`"));
  EXPECT_THAT(Loops(kProduct, absl::StrCat(kTiles, kMma, kMma)),
              HasSubstr("error"));
}

TEST(CopyWithTest, ALayoutDealsTheElementsOut) {
  EXPECT_THAT(
      Loops(
          "x[i, j]",
          R"hd(c.copy_with("make_tiled_copy(copy.b128, (4,8):(8,1), (1,4))"))hd",
          {.for_grid = true}),
      AllOf(HasSubstr("on threads"), HasSubstr("vector")));
}

TEST(CopyWithTest, ExplainsAMismatch) {
  auto with = [](std::string_view stage, std::string_view copy) {
    return Loops("x[i, j] + 1",
                 absl::StrCat("c.gpu_tile(i, j, io, jo, ii, ji, 8, 8)\n"
                              "t = x.in(c)\nt.compute_at(c, jo)\n",
                              stage, ".copy_with(\"", copy, "\")"));
  };
  EXPECT_THAT(with("t", "(4,8):(8,1)"),
              HasSubstr("not a copy atom or a tiled copy"));
  EXPECT_THAT(with("t", "ldmatrix.x4"),
              HasSubstr("moves a product's fragments"));
  EXPECT_THAT(with("c", "cp_async.b128"), HasSubstr("computes nothing"));
  EXPECT_THAT(with("c", "copy.b128"),
              HasSubstr("give a `make_tiled_copy` of it"));
  EXPECT_THAT(
      with("t",
           "make_tiled_copy(copy_atom(copy.b128, 16), (4,8):(8,1), (1,8))"),
      HasSubstr("elements of 16 bits, and the stage's have 32"));
  EXPECT_THAT(with("t", "cp_async.bulk"),
              HasSubstr("not computed and stored at a pipelined loop"));
}

}  // namespace
}  // namespace heddle
