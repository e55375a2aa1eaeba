// The decisions that the autoscheduler makes. That its schedules give the right
// answers is for the conformance suite and the fuzzer.

#include "heddle/passes/autoschedule/autoschedule.h"

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/frontend/parse.h"
#include "heddle/passes/lower/lower.h"

namespace heddle::autoschedule {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

Options Wide() {
  return {{.vector_bytes = 64,
           .vector_registers = 32,
           .second_cache_bytes = 1 << 20}};
}

Options Grid() {
  return {{.cores = 128,
           .has_grid = true,
           .shared_bytes = 99 << 10,
           .atoms = {"cp_async.b128", "mma.m16n8k16.f16.f32",
                     "mma.m16n8k16.bf16.f32", "mma.m16n8k32.s8.s32"}}};
}

std::string Read(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}
std::string Example(std::string_view name) {
  return Read(absl::StrCat("examples/", name, ".hd"));
}
std::string Case(std::string_view name) {
  return Read(absl::StrCat("testing/conformance/cases/auto/", name, ".hd"));
}

// The first proposal, which must lower when it is pasted back; or the error.
std::string Chosen(const std::string& source, const Options& options = Wide(),
                   std::string_view given = "auto()", bool strict = false) {
  const std::string kernel = Parse({"k.hd", source}).value().kernels[0].name;
  const auto module =
      Parse({"k.hd", absl::StrCat(source, "\nschedule s for ", kernel, " {\n",
                                  given, "\n}\n")});
  if (!module.ok()) {
    return std::string(module.status().message());
  }
  const absl::StatusOr<Schedule> proposal =
      Propose(module->kernels[0], module->schedules.back(), options, strict,
              Ambition::kFull);
  if (!proposal.ok()) {
    return std::string(proposal.status().message());
  }
  const std::string text = ToBriefString(*proposal);
  const Module pasted = Parse({"k.hd", source + "\n" + text}).value();
  EXPECT_EQ(ToString(pasted.schedules.back()), ToString(*proposal));
  EXPECT_EQ(Lower(pasted.kernels[0], pasted.schedules.back(),
                  {.strict = strict, .for_grid = options.machine.has_grid})
                .status(),
            absl::OkStatus())
      << text;
  return absl::StrReplaceAll(text, {{"\n    .", "."}});
}

TEST(AutoscheduleTest, EveryExampleGetsThreadsAndTheSameScheduleTwice) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("examples")) {
    const std::string name = entry.path().stem().string();
    if (entry.path().extension() != ".hd") {
      continue;
    }
    SCOPED_TRACE(name);
    ++count;
    const std::string source = Example(name);
    EXPECT_EQ(Chosen(source), Chosen(source));
    EXPECT_THAT(Chosen(source, Grid()),
                testing::ContainsRegex("gpu_tile|thread\\.x"));
    EXPECT_THAT(Chosen(source, {}),
                testing::ContainsRegex("parallel|vectorize"));
  }
  EXPECT_GT(count, 20);
}

TEST(AutoscheduleTest, NamesDoNotMatter) {
  auto rename = [](const std::string& text) {
    return absl::StrReplaceAll(text, {{"rows", "conv"}, {"blur", "matmul"}});
  };
  EXPECT_EQ(Chosen(rename(Example("blur"))), rename(Chosen(Example("blur"))));
}

TEST(AutoscheduleTest, StencilsSlideAndCopiesAreInlined) {
  EXPECT_THAT(Chosen(Example("blur")),
              AllOf(HasSubstr("rows.store_at(out, yo).compute_at(out, yi)"),
                    HasSubstr("parallel(yo).vectorize(x, 32)"),
                    Not(HasSubstr("edge"))));
  EXPECT_THAT(Chosen(Example("blur"), Grid()),
              HasSubstr("rows.compute_at(out, xo).cooperate()"));
}

TEST(AutoscheduleTest, FiltersInterleavedPicturesInPlanes) {
  EXPECT_THAT(Chosen(Case("interleaved")), HasSubstr("img_planes = img.in("));
  Options options = Wide();
  options.sizes = {{"H", 999}, {"W", 999}, {"C", 3}};
  EXPECT_THAT(
      Chosen(absl::StrReplaceAll(Case("interleaved"), {{"W, 3]", "W, C]"}}),
             options),
      AllOf(HasSubstr("img_planes"), HasSubstr("split(c, co, ci, 3)")));
}

TEST(AutoscheduleTest, SmallSizesGetNoThreads) {
  Options options = Wide();
  options.sizes = {{"H", 32}, {"W", 32}};
  EXPECT_THAT(Chosen(Example("blur"), options),
              AllOf(HasSubstr("vectorize"), Not(HasSubstr("parallel"))));
}

TEST(AutoscheduleTest, RegisterTilesFitTheMachine) {
  EXPECT_THAT(Chosen(Example("matmul")),
              AllOf(HasSubstr("store_in(register)"), HasSubstr("b.in("),
                    HasSubstr("unroll(i, 6).vectorize(j, 64)")));
  EXPECT_THAT(Chosen(Example("matmul"), {}),
              HasSubstr("unroll(i, 6).vectorize(j, 16)"));
  EXPECT_THAT(Chosen(Example("matmul_int8")), HasSubstr("dot.u8s8.s32"));
}

TEST(AutoscheduleTest, FindsAProductHoweverItIsWritten) {
  for (const char* name : {"accumulated_product", "buried_product", "gram"}) {
    EXPECT_THAT(Chosen(Case(name)),
                AllOf(HasSubstr("store_in(register)"), HasSubstr("_packed")));
    EXPECT_THAT(Chosen(Case(name), Grid()), HasSubstr("store_in(register)"));
  }
}

TEST(AutoscheduleTest, UsesTensorCoresWhereTheyKeepTheAnswer) {
  EXPECT_THAT(Chosen(Case("half_product"), Grid()),
              AllOf(HasSubstr("mma.m16n8k16.f16.f32"), HasSubstr("pipeline")));
  EXPECT_THAT(Chosen(Case("narrow_product"), Grid()),
              HasSubstr("mma.m16n8k32"));
  EXPECT_THAT(Chosen(Case("half_product"), Grid(), "auto()", true),
              Not(HasSubstr("tensorize")));
  EXPECT_THAT(Chosen(Case("half_product"), {{.has_grid = true}}),
              AllOf(HasSubstr("cooperate"), Not(HasSubstr("tensorize"))));
}

TEST(AutoscheduleTest, FactorsReductionsWithFewResults) {
  EXPECT_THAT(Chosen(Case("whole_sum")), HasSubstr("rfactor"));
  EXPECT_THAT(Chosen(Case("histogram")), HasSubstr("rfactor"));
  EXPECT_THAT(Chosen(Case("histogram"), Grid()), HasSubstr("atomic"));
  const std::string floats =
      absl::StrReplaceAll(Case("whole_sum"), {{"i32", "f32"}});
  EXPECT_THAT(Chosen(floats, Wide(), "auto()", true),
              Not(HasSubstr("rfactor")));
}

TEST(AutoscheduleTest, LeavesCarriedLoopsInOrder) {
  EXPECT_THAT(Chosen(Case("shared_nest")),
              AllOf(HasSubstr("parallel(y"), HasSubstr("vectorize(x"),
                    Not(HasSubstr("(t"))));
  EXPECT_THAT(Chosen(Case("summed_area")), HasSubstr("reorder_storage(x, y)"));
}

TEST(AutoscheduleTest, CompletesWhatTheUserLeaves) {
  const std::string blur = Example("blur");
  EXPECT_THAT(Chosen(Example("softmax"), Wide(), "out.parallel(r, 3); auto()"),
              AllOf(HasSubstr("out.parallel(r, 3)\n"),
                    HasSubstr("scale.compute_root()")));
  EXPECT_EQ(Chosen(blur, Wide(), "edge.compute_at(out, y); auto()"),
            "schedule s for blur {\n  edge.compute_at(out, y)\n}\n");
  EXPECT_THAT(
      Chosen(blur, Wide(), "specialize(W > 99) { auto() }\nout.unroll(x, 2)"),
      AllOf(HasSubstr("rows.store_at"), HasSubstr("}\n  out.unroll(x, 2)")));
}

TEST(AutoscheduleTest, RefusesAMisplacedAuto) {
  const std::string blur = Example("blur");
  EXPECT_THAT(Chosen(blur, Wide(), "auto(); out.parallel(y)"),
              HasSubstr("must be the last directive"));
  EXPECT_THAT(Chosen(blur, Wide(), "out.auto()"), HasSubstr("takes no stage"));
  EXPECT_THAT(Chosen(blur, Wide(), "out.parallel(z); auto()"),
              HasSubstr("has no loop `z`"));
}

TEST(AutoscheduleTest, EveryDepartureLowers) {
  for (const char* name : {"softmax", "matmul", "unsharp"}) {
    Choices choices;
    Options options = Wide();
    options.choices = &choices;
    const std::string usual = Chosen(Example(name), options);
    int different = 0;
    for (const auto& [decision, count] : Choices(choices).offered) {
      choices.taken = {{decision, 1}};
      different += Chosen(Example(name), options) != usual ? 1 : 0;
    }
    EXPECT_GE(different, 3) << name;
  }
}

}  // namespace
}  // namespace heddle::autoschedule
