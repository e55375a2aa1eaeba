#include "heddle/tools/cli/search.h"

#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <new>
#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "heddle/runtime/sanitizers.h"
#include "heddle/tools/cli/console.h"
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
      RunIsolated([&] { return std::string(large); }, Deadline::max(), always)
          .value(),
      large);
  const auto soon =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  EXPECT_TRUE(absl::IsAborted(RunIsolated([]() -> std::string { std::abort(); },
                                          Deadline::max(), always)
                                  .status()));
  EXPECT_TRUE(absl::IsAborted(RunIsolated(hang, soon, always).status()));
  EXPECT_TRUE(absl::IsAborted(
      RunIsolated(hang, Deadline::max(), [] { return false; }).status()));
}

TEST(IsolatedTest, TellsALackOfMemoryFromACrash) {
  const auto fail = [] {
    HandleFatalErrors();
    std::get_new_handler()();
    return std::string();
  };
  EXPECT_TRUE(absl::IsResourceExhausted(
      RunIsolated(fail, Deadline::max(), [] { return true; }).status()));
}

#ifndef HEDDLE_TSAN  // It hides errno from signal handlers.
TEST(IsolatedTest, AnAbortAfterAFailedAllocationIsALackOfMemory) {
  for (const int error : {0, ENOMEM}) {
    const auto fail = [&]() -> std::string {
      HandleFatalErrors();
      errno = error;
      std::abort();
    };
    EXPECT_EQ(
        absl::IsResourceExhausted(
            RunIsolated(fail, Deadline::max(), [] { return true; }).status()),
        error == ENOMEM);
  }
}
#endif

}  // namespace
}  // namespace heddle::cli
