// libFuzzer's entry points. The program's name says which parser it is for.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>

#include "absl/log/absl_check.h"
#include "heddle/large_stack.h"
#include "heddle/testing/parsers/parsers.h"

namespace {

constinit const heddle::test::Parser* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  const auto parsers = heddle::test::Parsers();
  const auto found = std::ranges::find(
      parsers, std::filesystem::path(**argv).filename().string(),
      &heddle::test::Parser::name);
  ABSL_CHECK(found != parsers.end());
  chosen = &*found;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  heddle::RunOnLargeStack(
      [&] { chosen->accepts({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
