// HEDDLE_LAYOUT_EFFORT=n widens the small layouts, and multiplies the random
// ones by n cubed.

#include "heddle/ir/layout/laws.h"

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace heddle::layout {
namespace {

int64_t Effort() {
  const char* text = std::getenv("HEDDLE_LAYOUT_EFFORT");
  return text == nullptr ? 1 : std::strtoll(text, nullptr, 10);
}

std::vector<int64_t> Range(int64_t first, int64_t last) {
  std::vector<int64_t> range(last + Effort() - first);
  std::iota(range.begin(), range.end(), first);
  return range;
}

// No law was broken, and no operation got by on refusals.
void ExpectKept(const Laws& laws) {
  EXPECT_THAT(laws.breaches(), ::testing::IsEmpty());
  for (const auto& [operation, count] : laws.counts()) {
    std::cout << operation << ": " << count.answered << " answered, "
              << count.refused << " refused\n";
    EXPECT_GT(count.answered * 10, count.refused) << operation;
  }
}

TEST(LawsTest, HoldForEverySmallLayout) {
  Laws laws;
  for (const int rank : {1, 2, 3}) {
    for (const Layout& a : AllLayouts(rank, Range(1, rank < 3 ? 6 : 3),
                                      Range(-1, rank < 3 ? 13 : 7))) {
      laws.Check(a);
    }
  }
  ExpectKept(laws);
}

TEST(LawsTest, HoldForEverySmallPair) {
  Laws laws;
  const std::vector<Layout> inner = AllLayouts(2, Range(1, 4), Range(-1, 4));
  for (const Layout& a : AllLayouts(2, Range(1, 3), Range(-1, 4))) {
    for (const Layout& b : inner) {
      laws.CheckComposition(a, b);
      laws.CheckTiling(a, b);
    }
  }
  ExpectKept(laws);
}

// It takes three digits for two carries to cancel.
TEST(LawsTest, CompositionAnswersWheneverALayoutIsRight) {
  Laws laws;
  std::vector<Layout> inner = AllLayouts(1, Range(2, 12), Range(1, 12));
  for (const Layout& b : AllLayouts(2, Range(2, 3), Range(1, 7))) {
    inner.push_back(b);
  }
  for (const Layout& a : AllLayouts(3, Range(2, 3), Range(0, 4))) {
    for (const Layout& b : inner) {
      laws.CheckComposition(a, b);
    }
  }
  ExpectKept(laws);
}

TEST(LawsTest, HoldForRandomLargeLayouts) {
  Laws laws;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): runs must repeat.
  std::mt19937_64 random(1);
  for (int64_t i = 0; i < 10000 * Effort() * Effort() * Effort(); ++i) {
    const Layout a = RandomLayout(random);
    const Layout b = RandomLayout(random);
    laws.Check(a);
    laws.CheckComposition(a, b);
    laws.CheckTiling(a, b);
  }
  ExpectKept(laws);
}

}  // namespace
}  // namespace heddle::layout
