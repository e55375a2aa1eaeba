// The examples that claim speed waste nothing that ptxas or the simulator can
// count, on whole tiles, and are right on partial ones.

#include <cstdint>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/heddle.h"
#include "heddle/runtime/meter.h"
#include "heddle/testing/check.h"

namespace heddle::cuda {
namespace {

struct Example {
  std::string name;
  std::string schedule;
  std::string sizes;
};

void PrintTo(const Example& e, std::ostream* out) { *out << e.name; }

class ExampleTest : public ::testing::TestWithParam<Example> {};

TEST_P(ExampleTest, WastesNothing) {
  const std::string path = "examples/" + GetParam().name + ".hd";
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  const Module module = Parse({path, text.str()}).value();
  const Kernel& kernel = module.kernels.front();
  const Schedule schedule =
      FindSchedule(module, kernel, GetParam().schedule).value();

  EXPECT_THAT(Show(kernel, schedule, "asm", {.target = "cuda"}).value(),
              ::testing::EndsWith(" 0 bytes of stack; 0 bytes spill stores, "
                                  "0 bytes spill loads\n"));

  const auto trials =
      test::Trials::Parse("# sizes: " + GetParam().sizes).value();
  const absl::StatusOr<Reading> reading = FindMeter("cuda-sim")([&] {
    return test::CheckSchedule(kernel, schedule, trials, test::kNative,
                               "cuda-sim")
        .status();
  });
  ASSERT_TRUE(reading.ok()) << reading.status().message();
  std::map<std::string, int64_t> totals;
  for (const Count& count : reading->totals) {
    totals[count.name] = count.value;
  }
  EXPECT_GT(totals.at("global_transactions"), 0);
  EXPECT_EQ(totals.at("uncoalesced_transactions"), 0);
  EXPECT_EQ(totals.at("bank_conflicts"), 0);

  const auto ragged =
      test::Trials::Parse("# sizes: M=131 N=137 K=70 H=37 W=70").value();
  EXPECT_EQ(
      test::CheckSchedule(kernel, schedule, ragged, test::kNative, "cuda-sim")
          .value(),
      1);
}

INSTANTIATE_TEST_SUITE_P(
    Examples, ExampleTest,
    ::testing::Values(Example{"gemm_f32", "cuda", "M=128 N=128 K=64"},
                      Example{"gemm_bf16", "mma", "M=128 N=128 K=160"},
                      Example{"gemm_bf16", "wgmma", "M=128 N=256 K=128"},
                      Example{"transpose", "cuda", "H=64 W=96"}),
    [](const auto& test) {
      return test.param.name + "_" + test.param.schedule;
    });

}  // namespace
}  // namespace heddle::cuda
