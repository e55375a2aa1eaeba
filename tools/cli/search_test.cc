#include "heddle/tools/cli/search.h"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <optional>
#include <set>
#include <string>

#include "gtest/gtest.h"
#include "heddle/tools/cli/isolated.h"

namespace heddle::cli {
namespace {

TEST(SearchTest, TriesSingleChangesFirstAndEachCombinationOnce) {
  Search search;
  search.MoveTo({}, {{"a", 2}, {"b", 3}});
  std::set<Search::Decisions> seen;
  while (const std::optional<Search::Decisions> next = search.Next()) {
    EXPECT_EQ(next->size(), seen.size() < 3 ? 1 : 2);
    EXPECT_TRUE(seen.insert(*next).second);
  }
  EXPECT_EQ(seen.size(), 5);
}

TEST(IsolatedTest, SurvivesAHangAndACrash) {
  auto always = [] { return true; };
  auto hang = []() -> std::string {
    while (true) {
      pause();
    }
  };
  const std::string large(1 << 20, 'x');
  EXPECT_EQ(
      RunIsolated([&] { return std::string(large); }, Deadline::max(), always),
      large);
  EXPECT_FALSE(RunIsolated([]() -> std::string { std::abort(); },
                           Deadline::max(), always));
  EXPECT_FALSE(RunIsolated(
      hang, std::chrono::steady_clock::now() + std::chrono::milliseconds(50),
      always));
  EXPECT_FALSE(RunIsolated(hang, Deadline::max(), [] { return false; }));
}

}  // namespace
}  // namespace heddle::cli
