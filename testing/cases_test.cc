// One test for each file in cases/.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "heddle/testing/check.h"

namespace heddle::test {
namespace {

constexpr char kDirectory[] = "testing/cases/";

std::vector<std::string> CaseNames() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kDirectory)) {
    names.push_back(entry.path().stem().string());
  }
  std::ranges::sort(names);
  return names;
}

class CaseTest : public ::testing::TestWithParam<std::string> {};

TEST_P(CaseTest, IsRightOrRefused) {
  const std::string path = kDirectory + GetParam() + ".hd";
  std::ostringstream text;
  ASSERT_TRUE(text << std::ifstream(path).rdbuf());
  const absl::Status status = CheckSource({path, text.str()});
  EXPECT_TRUE(status.ok()) << status.message();
  // A race need not change the answer, so only the interpreter shows it.
  if (GetParam().starts_with("race_")) {
    const absl::Status lowered = CheckSource({path, text.str()}, kLowered);
    EXPECT_TRUE(lowered.ok()) << lowered.message();
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, CaseTest, ::testing::ValuesIn(CaseNames()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace heddle::test
