// Gives each parser the inputs that are kept for it: seeds, which it must
// accept, and what the fuzzers have found.

#include "heddle/testing/parsers/parsers.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "gtest/gtest.h"
#include "heddle/large_stack.h"

namespace heddle::test {
namespace {

TEST(ParsersTest, SurviveTheKeptInputs) {
  for (const Parser& parser : Parsers()) {
    int seeds = 0;
    for (const auto& entry : std::filesystem::directory_iterator(
             std::filesystem::path("testing/parsers/inputs") / parser.name)) {
      std::ostringstream bytes;
      bytes << std::ifstream(entry.path(), std::ios::binary).rdbuf();
      bool accepted = false;
      RunOnLargeStack([&] { accepted = parser.accepts(bytes.view()); });
      if (entry.path().filename().string().starts_with("seed")) {
        EXPECT_TRUE(accepted) << entry.path();
        ++seeds;
      }
    }
    EXPECT_GT(seeds, 0) << parser.name;
  }
}

}  // namespace
}  // namespace heddle::test
