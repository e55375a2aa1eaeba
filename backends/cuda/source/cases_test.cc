// Holds each schedule in cases/ to the comments above it:
//
//   # sm_80: mma.sync !wgmma    Its PTX has the one and lacks the other, and
//                               gives the right answer on the simulator.
//   # sm_90a refuses: TEXT      It is refused there, with that text.
//
// Either way it must be right on the CPU, where it is plain loops.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/heddle.h"
#include "heddle/testing/check.h"

namespace heddle::cuda {
namespace {

using ::testing::HasSubstr;

constexpr char kDirectory[] = "backends/cuda/source/cases/";

struct Case {
  heddle::Source source;
  std::string kernel;
  std::string schedule;
  std::vector<std::string> claims;
};

void PrintTo(const Case& c, std::ostream* out) { *out << c.source.path; }

std::vector<Case> Cases() {
  std::vector<std::filesystem::path> paths(
      std::filesystem::directory_iterator(kDirectory), {});
  std::ranges::sort(paths);
  std::vector<Case> cases;
  for (const std::filesystem::path& path : paths) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    const heddle::Source source = {path.string(), text.str()};
    std::vector<std::string> claims;
    for (const std::string_view line : absl::StrSplit(source.text, '\n')) {
      if (line.starts_with("# sm_")) {
        claims.emplace_back(line.substr(2));
      } else if (line.starts_with("schedule ")) {
        const std::vector<std::string> words = absl::StrSplit(line, ' ');
        cases.push_back(
            {source, words[3], words[1], std::exchange(claims, {})});
      }
    }
  }
  return cases;
}

class CaseTest : public ::testing::TestWithParam<Case> {};

TEST_P(CaseTest, MeetsItsClaims) {
  const Module module = Parse(GetParam().source).value();
  const Kernel& kernel = *FindKernel(module, GetParam().kernel).value();
  const Schedule schedule =
      FindSchedule(module, kernel, GetParam().schedule).value();
  const auto trials = test::Trials::Parse(GetParam().source.text).value();
  auto expect_right = [&](std::string_view target) {
    const absl::StatusOr<int> compared =
        test::CheckSchedule(kernel, schedule, trials, test::kNative, target);
    EXPECT_GT(compared.value_or(0), 0)
        << target << ": " << compared.status().message();
  };
  expect_right("cpu");

  ASSERT_FALSE(GetParam().claims.empty());
  for (const std::string& claim : GetParam().claims) {
    SCOPED_TRACE(claim);
    auto [architecture, rest] = std::pair<std::string_view, std::string_view>(
        absl::StrSplit(claim, absl::MaxSplits(": ", 1)));
    const bool refuses = absl::ConsumeSuffix(&architecture, " refuses");
    const std::string target = absl::StrCat("cuda-sim:", architecture);
    const absl::StatusOr<std::string> ptx =
        Show(kernel, schedule, "asm", {.target = target});
    if (refuses) {
      EXPECT_THAT(test::VetRefusal(ptx.status(), schedule).message(),
                  HasSubstr(rest));
      EXPECT_NE(test::VetRefusal(ptx.status(), schedule).code(),
                absl::StatusCode::kInternal);
      continue;
    }
    ASSERT_TRUE(ptx.ok()) << ptx.status().message();
    for (std::string_view opcode : absl::StrSplit(rest, ' ')) {
      const bool lacks = absl::ConsumePrefix(&opcode, "!");
      EXPECT_EQ(ptx->find(opcode) == std::string::npos, lacks) << opcode;
    }
    expect_right(target);
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, CaseTest, ::testing::ValuesIn(Cases()),
                         [](const auto& test) {
                           return test.param.kernel + "_" + test.param.schedule;
                         });

}  // namespace
}  // namespace heddle::cuda
