#include <gtest/gtest.h>

#include "heddle/testing/fuzzer.h"

namespace heddle::test {
namespace {

TEST(FuzzTest, RandomSchedulesAreRightOrRefused) {
  const FuzzSummary summary =
      Fuzz({.seed = 1, .count = 150, .jobs = 2, .shrink_seconds = 10});
  SCOPED_TRACE(summary.ToString());
  EXPECT_EQ(summary.Count("pairs", "all"), 150);
  EXPECT_EQ(summary.Count("pairs", "failed"), 0);
  EXPECT_GE(summary.Count("pairs", "accepted"), 75);
  EXPECT_GT(summary.Count("pairs", "refused"), 0);
  EXPECT_GE(summary.Count("calls", "with values compared"), 250);
}

TEST(FuzzTest, GridSchedulesUseWhatThreadsShare) {
  const FuzzSummary summary = Fuzz({.seed = 1,
                                    .count = 30,
                                    .jobs = 2,
                                    .style = ScheduleStyle::kGrid,
                                    .shrink_seconds = 10});
  SCOPED_TRACE(summary.ToString());
  EXPECT_EQ(summary.Count("pairs", "accepted"), 30);
  for (const char* directive :
       {"bind", "gpu_tile", "compute_at", "cooperate", "atomic",
        "store_in(shared)", "store_in(register)"}) {
    EXPECT_GT(summary.Count("directives in accepted pairs", directive), 0)
        << directive;
  }
}

TEST(FuzzTest, AutoIsAlwaysRight) {
  for (const auto style : {ScheduleStyle::kAuto, ScheduleStyle::kCompleted}) {
    const FuzzSummary summary = Fuzz({.seed = 1,
                                      .count = 30,
                                      .jobs = 2,
                                      .style = style,
                                      .shrink_seconds = 10});
    SCOPED_TRACE(summary.ToString());
    EXPECT_EQ(summary.Count("pairs", "failed"), 0);
    EXPECT_GE(summary.Count("pairs", "accepted"),
              style == ScheduleStyle::kAuto ? 30 : 15);
  }
}

}  // namespace
}  // namespace heddle::test
