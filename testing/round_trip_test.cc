// The loop IR of real and random programs, at every stage: its text reads back
// exactly, and passes in any order keep its meaning.
//
// PAIRS in the environment sets the number of random programs, and SEED the
// first.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "heddle/backends/interp/loop_interpreter.h"
#include "heddle/frontend/parse.h"
#include "heddle/ir/equality.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/text/parser.h"
#include "heddle/large_stack.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/passes/pipeline.h"
#include "heddle/passes/runner.h"
#include "heddle/testing/compare.h"
#include "heddle/testing/pair.h"
#include "heddle/testing/random.h"

namespace heddle::test {
namespace {

// Returns what the text reads back as.
Function ExpectRoundTrip(const Function& function) {
  const std::string text = ToString(function);
  const absl::StatusOr<Function> copy = ParseFunction({"exact.ir", text});
  if (!copy.ok()) {
    ADD_FAILURE() << copy.status().message() << "\n" << text;
    return function;
  }
  EXPECT_EQ(FirstDifference(function, *copy), "");
  EXPECT_EQ(ToString(*copy), text);
  return *copy;
}

void ExpectRoundTripsAtEachStage(Function function) {
  ExpectRoundTrip(function);
  const auto observe = [](const Pass& pass, const Function& result, auto) {
    SCOPED_TRACE("after " + pass.name);
    ExpectRoundTrip(result);
  };
  EXPECT_TRUE(
      RunPasses(StandardPipeline(), function, {.observer = observe}).ok());
}

// Goes through the brief text, some passes at random, the exact text, and then
// the standard pipeline.
void ExpectAnyOrderIsRight(const Kernel& kernel, const Function& loops,
                           const Trials& trials, Random& random) {
  absl::StatusOr<Function> function = loops;
  if (random.Percent(50)) {
    function = ParseFunction({"brief.ir", ToBriefString(loops)});
    ASSERT_TRUE(function.ok()) << function.status().message();
  }
  const std::vector<Pass> standard = StandardPipeline();
  std::string order = "after";
  const auto expect_right = [&] {
    const absl::StatusOr<int> compared = CompareWithInterpreter(
        kernel,
        [&](std::span<const Argument> arguments) {
          return interp::RunLoops(*function, arguments);
        },
        trials);
    EXPECT_TRUE(compared.ok()) << order << ": " << compared.status().message();
  };
  for (int left = random.Between(2, 16); left > 0; --left) {
    const Pass pass = random.Pick(standard);
    absl::StrAppend(&order, " ", pass.name);
    const absl::Status status = RunPasses({&pass, 1}, *function);
    ASSERT_TRUE(status.ok() || absl::IsFailedPrecondition(status))
        << order << ": " << status.message();
  }
  expect_right();
  order += " and the rest";
  function = ExpectRoundTrip(*function);
  const absl::Status status =
      RunPasses(standard, *function, {.skips_optional = true});
  ASSERT_TRUE(status.ok()) << order << ": " << status.message();
  EXPECT_TRUE(IsLowered(*function));
  expect_right();
}

// Returns the number of schedules that were accepted.
int Examine(const Source& source, Random& random) {
  const absl::StatusOr<Module> module = Parse(source);
  const absl::StatusOr<Trials> trials = Trials::Parse(source.text);
  if (!module.ok() || !trials.ok()) {
    return 0;
  }
  int accepted = 0;
  for (const Kernel& kernel : module->kernels) {
    std::vector<Schedule> schedules = module->schedules;
    std::erase_if(schedules,
                  [&](const Schedule& s) { return s.kernel != kernel.name; });
    if (schedules.empty()) {
      schedules.push_back(Schedule::Naive(kernel.name));
    }
    for (const Schedule& schedule : schedules) {
      SCOPED_TRACE(source.path + " under " + schedule.name);
      const absl::StatusOr<Function> loops =
          Lower(kernel, schedule, {.strict = trials->strict});
      if (!loops.ok()) {
        continue;
      }
      ++accepted;
      ExpectRoundTripsAtEachStage(*loops);
      // The examples round floats, and say nothing of sizes to try.
      if (!source.path.starts_with("examples")) {
        ExpectAnyOrderIsRight(kernel, *loops, *trials, random);
      }
    }
  }
  return accepted;
}

class FolderTest : public ::testing::TestWithParam<const char*> {};

TEST_P(FolderTest, EachProgram) {
  std::vector<std::filesystem::path> paths(
      std::filesystem::directory_iterator(GetParam()), {});
  std::ranges::sort(paths);
  Random random(1);
  int accepted = 0;
  for (const std::filesystem::path& path : paths) {
    std::ostringstream text;
    if (path.extension() == ".hd" && text << std::ifstream(path).rdbuf()) {
      RunOnLargeStack([&] { accepted += Examine({path, text.str()}, random); });
    }
  }
  EXPECT_GE(accepted, 10);
}

INSTANTIATE_TEST_SUITE_P(Folders, FolderTest,
                         ::testing::Values("examples", "testing/cases"));

uint64_t Setting(const char* name, uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

TEST(RandomTest, EachPair) {
  const uint64_t first = Setting("SEED", 1);
  const uint64_t count = Setting("PAIRS", 20);
  uint64_t accepted = 0;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    RunOnLargeStack([&] {
      const Pair pair = GeneratePair(seed, [](const std::string&) {});
      SCOPED_TRACE(pair.source);
      Random random(seed);
      accepted += Examine({absl::StrCat("seed ", seed), pair.source}, random);
    });
  }
  EXPECT_GE(accepted, count / 2);
}

}  // namespace
}  // namespace heddle::test
