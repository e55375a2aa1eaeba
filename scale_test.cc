// The whole compiler, with very large arrays and with many threads.

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/heddle.h"

namespace heddle {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;

std::unique_ptr<Executable> MustCompile(const Module& module,
                                        const std::string& schedule) {
  return Compile(module, "", schedule).value();
}

// Pages that are only read share the system's one page of zeros.
TEST(ScaleTest, AnArrayMayHaveMoreElementsThanFitIn32Bits) {
  const Module module = Parse({"t.hd", R"(
    kernel k(inout a: u8[H, W], inout flat: u8[N]) -> (total: i64[], at: i64[]) {
      for x in W - 40..W { a[H - 1, x] += 3 }
      total[] = sum(y in 0..H, x in 0..W: i64(a[y, x]))
      at[] = argmax(i in N - 100..N: flat[i])
    })"})
                            .value();
  constexpr int64_t kHeight = 1 << 16;
  constexpr int64_t kWidth = (1 << 15) + 3;
  constexpr int64_t kLength = (int64_t{1} << 32) + 5;
  constexpr int64_t kBytes = kHeight * kWidth + kLength;
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const absl::Cleanup unmap = [&] { munmap(memory, kBytes); };
  auto* a = static_cast<uint8_t*>(memory);
  uint8_t* flat = a + kHeight * kWidth;
  a[0] = 7;
  flat[kLength - 2] = 1;
  int64_t expected = 7;
  for (const char* schedule : {"naive", "auto"}) {
    int64_t total = 0;
    int64_t at = 0;
    ASSERT_EQ((*MustCompile(module, schedule))(
                  TensorView(a, {kHeight, kWidth}), TensorView(flat, {kLength}),
                  TensorView<int64_t, 0>(&total, {}),
                  TensorView<int64_t, 0>(&at, {})),
              absl::OkStatus());
    EXPECT_EQ(total, expected += 120) << schedule;
    EXPECT_EQ(at, kLength - 2) << schedule;
  }
}

// The threads share one module, and each also has its own. Half of their calls
// fail inside two parallel loops, and leave the other calls alone.
TEST(ScaleTest, ThreadsCompileCallAndFailAtOnce) {
  auto source = [](int addend) {
    return Source{"t.hd", absl::StrCat(R"(
      kernel k(table: i32[T], picks: i32[H, W]) -> (out: i32[H, W]) {
        out[y, x] = table[picks[y, x]] + )",
                                       addend, R"(
      }
      schedule nested for k { out.parallel(y).parallel(x, 8) })")};
  };
  const Module shared = Parse(source(0)).value();
  constexpr int kThreads = 6;
  constexpr int64_t kSize = 40;
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int t = 0; t < kThreads; ++t) {
    threads.emplace_back([&, t] {
      const int32_t table[] = {5, 100};
      std::vector<int32_t> picks(kSize * kSize, 1);
      std::vector<int32_t> out(picks.size());
      for (int round = 0; round < 4; ++round) {
        const int addend = round < 2 ? 0 : t;
        const auto kernel =
            MustCompile(round < 2 ? shared : Parse(source(addend)).value(),
                        round % 2 == 0 ? "nested" : "auto");
        auto call = [&] {
          return (*kernel)(TensorView(table, {2}),
                           TensorView(picks.data(), {kSize, kSize}),
                           TensorView(out.data(), {kSize, kSize}));
        };
        for (int64_t i = 0; i < 20; ++i) {
          picks[i * 77] = 2;
          EXPECT_THAT(call().message(), HasSubstr("`table`"));
          picks[i * 77] = 1;
          ASSERT_EQ(call(), absl::OkStatus());
          ASSERT_THAT(out, Each(100 + addend));
        }
      }
    });
  }
}

}  // namespace
}  // namespace heddle
