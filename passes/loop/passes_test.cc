// Runs the cases in testdata/, which pass_cases.h explains. To rewrite what
// they expect, and then review the difference:
//
//   UPDATE=1 tools/bazel run //passes/loop:passes_test

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/interp/loop_interpreter.h"
#include "heddle/ir/text/parser.h"
#include "heddle/passes/loop/pass_cases.h"
#include "heddle/passes/loop/test_function.h"
#include "heddle/passes/pipeline.h"
#include "heddle/passes/registry.h"
#include "heddle/passes/runner.h"
#include "heddle/runtime/tensor.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kDirectory[] = "passes/loop/testdata";

fs::path PathOf(const std::string& name) {
  return fs::path(kDirectory) / (name + ".ir");
}

PassCases Read(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(PathOf(name)).rdbuf();
  return PassCases::Parse(text.str());
}

std::vector<std::string> FileNames() {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(kDirectory)) {
    names.push_back(entry.path().stem().string());
  }
  std::ranges::sort(names);
  return names;
}

class CasesTest : public ::testing::TestWithParam<std::string> {};

TEST_P(CasesTest, KeepTheMeaningAndGiveTheShape) {
  const char* workspace = std::getenv("BUILD_WORKSPACE_DIRECTORY");
  const bool updates = workspace != nullptr && std::getenv("UPDATE") != nullptr;
  PassCases file = Read(GetParam());
  ASSERT_FALSE(file.cases.empty());
  for (PassCase& one : file.cases) {
    const absl::StatusOr<std::string> after = file.After(one);
    if (!after.ok()) {
      ADD_FAILURE() << one.title << ": " << after.status().message();
    } else if (updates) {
      one.after = *after;
    } else {
      EXPECT_EQ(*after, one.after) << one.title;
    }
  }
  if (updates) {
    EXPECT_TRUE(std::ofstream(workspace / PathOf(GetParam()))
                << file.ToString());
  }
}

INSTANTIATE_TEST_SUITE_P(Passes, CasesTest, ::testing::ValuesIn(FileNames()),
                         [](const auto& test) { return test.param; });

TEST(VectorizeTest, AssertsReportTheFirstLaneThatFails) {
  const absl::StatusOr<Function> function =
      Read("vectorize")
          .Apply(
              {.before =
                   R"(vector(8) x in 0..min(8, N) { assert x < 5, "x = {} of {}", x, N })",
               .passes = "vectorize"});
  ASSERT_TRUE(function.ok()) << function.status();
  EXPECT_TRUE(TestFunction::Results(*function, 5).ok());
  EXPECT_THAT(TestFunction::Results(*function, 8).status().message(),
              HasSubstr("x = 5 of 8"));
}

TEST(UnpackTest, NamesTheWrongArgument) {
  Function function = ParseFunction({"f.ir", R"(
    function f(a: handle, m: handle, out: handle) {
      size N
      in a.1: i32[N] of a
      in m.1: i32[N, N] of m
      out out.1: i32[N - 2] of out
    })"})
                          .value();
  ASSERT_TRUE(RunPasses(FindPasses({"unpack"}).value(), function).ok());

  auto call = [&](const std::vector<std::vector<int64_t>>& shapes,
                  uint8_t code = kDLInt) {
    std::vector<Tensor> tensors;
    std::vector<Argument> arguments;
    for (const std::vector<int64_t>& shape : shapes) {
      tensors.push_back(Tensor::Create({code, 32, 1}, shape).value());
      arguments.emplace_back(tensors.back().get());
    }
    return std::string(interp::RunLoops(function, arguments).message());
  };
  EXPECT_EQ(call({{3}, {3, 3}, {1}}), "");
  EXPECT_THAT(call({{3}, {3}, {1}}),
              HasSubstr("`m` has rank 1, but must have rank 2"));
  EXPECT_THAT(
      call({{3}, {3, 3}, {1}}, kDLFloat),
      AllOf(HasSubstr("`a` has the DLPack type (code 2, bits 32, lanes 1)"),
            HasSubstr("must have the type i32")));
  EXPECT_THAT(
      call({{3}, {3, 5}, {1}}),
      HasSubstr("`m` has size 5 in dimension 1, but must have size N = 3"));
  EXPECT_THAT(call({{1}, {1, 1}, {0}}),
              HasSubstr("`out` would have size N - 2 = -1 in dimension 0"));
}

TEST(RunnerTest, NamesTheGuiltyPassAndStopsWhereAsked) {
  TestFunction test;
  const std::vector<Pass> passes = {
      {"idle", [](Function&) {}},
      {"stray", [&](Function& f) {
         f.body.push_back(TestFunction::Set(test.out, {test.x}, test.I32(0)));
       }}};
  std::vector<std::string> seen;
  RunPassesOptions options = {"idle", [&](const Pass& pass, auto&, auto) {
                                seen.push_back(pass.name);
                              }};
  EXPECT_TRUE(RunPasses(passes, test.function, options).ok());
  options.stop_after = "idel";
  EXPECT_THAT(RunPasses(passes, test.function, options).message(),
              HasSubstr("no pass `idel`; the passes are idle, stray"));
  EXPECT_THAT(seen, ElementsAre("idle"));
  const absl::Status status = RunPasses(passes, test.function);
  EXPECT_TRUE(absl::IsInternal(status));
  EXPECT_THAT(status.message(), AllOf(HasSubstr("after pass `stray`"),
                                      HasSubstr("`x` is not in scope")));
}

TEST(RegistryTest, FindsPassesInAnyOrder) {
  RegisterPass({"idle", [](Function&) {}});
  std::vector<std::string> names;
  for (const Pass& pass : RegisteredPasses()) {
    EXPECT_THAT(names, ::testing::Not(::testing::Contains(pass.name)));
    names.push_back(pass.name);
  }
  const std::vector<Pass> passes =
      FindPasses({"idle", "standard", "idle", "unroll"}).value();
  ASSERT_EQ(passes.size(), StandardPipeline().size() + 3);
  EXPECT_EQ(passes.front().name, "idle");
  EXPECT_EQ(passes.back().name, "unroll");
  EXPECT_THAT(FindPasses({"idel"}).status().message(),
              HasSubstr("did you mean `idle`"));
}

}  // namespace
}  // namespace heddle
