// Checks the instructions and the answers of the schedules in cases/.

#include "gtest/gtest.h"
#include "heddle/testing/claims.h"

namespace heddle::test {
namespace {

class CaseTest : public ::testing::TestWithParam<Claims> {};

TEST_P(CaseTest, MeetsItsClaims) {
  EXPECT_EQ(CheckClaims(GetParam(), "cpu").message(), "");
}

INSTANTIATE_TEST_SUITE_P(Cases, CaseTest,
                         ::testing::ValuesIn(ReadClaims("backends/cpu/cases")),
                         [](const auto& test) { return test.param.name(); });

}  // namespace
}  // namespace heddle::test
