// Runs a few lines of PTX, as they are or with a mistake put in.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_MATRIX_TESTING_H_
#define HEDDLE_BACKENDS_CUDA_SIM_MATRIX_TESTING_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/sim/test_kernel.h"

namespace heddle::cuda::sim {

// Besides what TestModule gives, the body has %r0 to %r199, its warp in %w, and
// 16 KiB of shared memory at %s. What it leaves in %r0 is its result.
struct Snippet {
  Snippet With(std::string_view from, std::string_view to) const {
    EXPECT_NE(body.find(from), body.npos) << from;
    return {target, threads, absl::StrReplaceAll(body, {{from, to}})};
  }
  Snippet Without(std::string_view text) const { return With(text, ""); }

  // Runs two blocks, so that what one leaves behind would show.
  TestOutcome Run() const {
    return RunBody(absl::StrCat(R"({
          .reg .b32 %r<200>, %w, %s, %block;
          .shared .align 1024 .b8 room[16384];
          shr.u32 %w, %t, 5;
          mov.u32 %s, room;
        )",
                                body, R"(
          mov.u32 %block, %ctaid.x;
          mad.wide.u32 %mine, %block, 4096, %mine;
          st.global.b32 [%mine], %r0;
        })"),
                   {.threads = threads, .blocks = 2, .target = target});
  }

  // Empty if there is none.
  std::string Fault() const { return std::string(Run().status.message()); }
  std::vector<uint32_t> Results() const {
    TestOutcome outcome = Run();
    EXPECT_EQ(outcome.verdict(), "OK");
    outcome.words.resize(threads);
    return outcome.words;
  }

  std::string target;
  uint32_t threads = 32;
  std::string body;
};

// "{%r4, %r5}"
inline std::string Registers(int first, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    absl::StrAppend(&text, i == 0 ? "{" : ", ", "%r", first + i);
  }
  return text + "}";
}

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_MATRIX_TESTING_H_
