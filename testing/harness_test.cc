// The fuzzer's own parts must notice what they are there to notice.

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "heddle/backends/interp/interpreter.h"
#include "heddle/frontend/parse.h"
#include "heddle/testing/child.h"
#include "heddle/testing/compare.h"
#include "heddle/testing/kernel_generator.h"
#include "heddle/testing/schedule_generator.h"
#include "heddle/testing/shrink.h"

namespace heddle::test {
namespace {

std::string FirstLine(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

// Compares a kernel with itself, once `tamper` has seen the output and status.
std::string CompareTampered(
    const std::function<void(int32_t*, absl::Status&)>& tamper,
    int64_t size = 4) {
  const absl::StatusOr<Module> module =
      Parse({"k.hd", "kernel k(a: i32[N]) -> (b: i32[4]) { b[i] = a[i] }"});
  const Kernel& kernel = module->kernels[0];
  auto runner = [&](std::span<const Argument> arguments) {
    absl::Status status = interp::Run(kernel, arguments);
    tamper(static_cast<int32_t*>(std::get<DLTensor*>(arguments[1])->data),
           status);
    return status;
  };
  return FirstLine(
      CompareWithInterpreter(kernel, runner, {.sizes = {{"N", {size}}}})
          .status()
          .message());
}

TEST(CompareTest, NamesEachKindOfDifference) {
  auto nothing = [](int32_t*, absl::Status&) {};
  EXPECT_EQ(CompareTampered(nothing), "");
  EXPECT_EQ(CompareTampered(nothing, 3), "");
  EXPECT_EQ(CompareTampered([](int32_t* b, absl::Status&) { b[3] ^= 1; }),
            "wrong answer");
  EXPECT_EQ(CompareTampered([](int32_t*, absl::Status& s) { s = {}; }, 3),
            "missed fault");
  EXPECT_EQ(CompareTampered([](int32_t*, absl::Status& s) {
              s = absl::InvalidArgumentError("no");
            }),
            "false fault");
}

TEST(CompareTest, AStrayWriteFaultsOnOneSideAndShowsOnTheOther) {
  std::set<std::string> seen;
  for (int place : {-1, 4}) {
    Child child(10, [&](Child::Send send) {
      send(CompareTampered([&](int32_t* b, absl::Status&) { b[place] = 0; }));
    });
    const std::optional<std::string> message = child.Receive();
    seen.insert(message ? *message : child.Death().substr(0, 5));
  }
  EXPECT_EQ(seen, (std::set<std::string>{"crash", "stray write"}));
}

TEST(ChildTest, TellsHowItEnded) {
  Child calm(10, [](Child::Send send) { send("hello"); });
  EXPECT_EQ(calm.Receive(), "hello");
  EXPECT_EQ(calm.Receive(), std::nullopt);
  EXPECT_EQ(calm.Death(), "");

  Child failing(10, [](Child::Send) { std::_Exit(3); });
  EXPECT_EQ(FirstLine(failing.Death()), "crash: exit status 3");

  Child spinning(1, [](Child::Send) {
    for (volatile bool forever = true; forever;) {
    }
  });
  EXPECT_EQ(spinning.Death(), "hang");
}

TEST(ChildTest, OneThatIsStuckHangsButOneThatIsStarvedDoesNot) {
  Child stuck(1, [](Child::Send) {
    while (true) {
      pause();
    }
  });
  // It gets a tenth of a processor, for longer than the other may wait.
  Child starved(1, [](Child::Send) {
    for (int turn = 0; turn < 40; ++turn) {
      const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 100;
      while (std::clock() < end) {
      }
      usleep(90'000);
    }
  });
  EXPECT_EQ(stuck.Death(), "hang");
  EXPECT_EQ(starved.Death(), "");
}

TEST(TrialsTest, ReadsWhatItWrites) {
  const std::string text =
      "# sizes: M=-4 N=0,1,37\n# values: a=any b=-1..5\n# seed: 9\n# strict\n";
  const absl::StatusOr<Trials> trials = Trials::Parse(text + "kernel ...");
  ASSERT_TRUE(trials.ok());
  EXPECT_EQ(trials->ToString(), text);
  EXPECT_EQ(trials->count(), 3);
  EXPECT_FALSE(Trials::Parse("# sizes: N=1,x").ok());
  EXPECT_FALSE(Trials::Parse("# values: a=5..1").ok());
}

TEST(ShrinkTest, KeepsOnlyWhatTheFailureNeeds) {
  const std::string source = R"(# sizes: N=0,9,2
kernel k(a: i32[N], c: i32[N]) -> (b: i32[N]) {
  func f[x] = (repeat_edge(c)[x + 1] * 3)
  for i in 0..N step 2 reverse {
    if (i > 2) {
      s: b[i] = (max(f[i], (a[i] / 7)) + 5)
    } else {
      t: b[i] = 4
    }
  }
}
schedule s for k {
  s.unroll(i, 4)
}
)";
  const std::string shrunk = Shrink(source, [](const std::string& text) {
    const absl::StatusOr<Trials> trials = Trials::Parse(text);
    return Parse({"k.hd", text}).ok() &&
           text.find("a[i] /") != std::string::npos &&
           std::ranges::max(trials->sizes.at("N")) >= 5;
  });
  EXPECT_EQ(shrunk, R"(# sizes: N=5
# seed: 1
kernel k(a: i32[N]) -> (b: i32[N]) {
      b[i] = a[i] / 0
}
)");
}

TEST(GeneratorTest, PairsParseAndMostCallsSucceed) {
  constexpr int kPairs = 300;
  int calls = 0;
  int succeeded = 0;
  for (uint64_t seed = 0; seed < kPairs; ++seed) {
    Random random(seed);
    const GeneratedKernel generated = GenerateKernel(random);
    SCOPED_TRACE(generated.text);
    const absl::StatusOr<Module> module = Parse({"k.hd", generated.text});
    ASSERT_TRUE(module.ok()) << module.status().message();
    const Kernel& kernel = module->kernels[0];
    const std::string schedule =
        GenerateSchedule(kernel, random, [](const auto&) { return true; });
    ASSERT_EQ(Parse({"k.hd", generated.text + schedule}).status().message(),
              "");

    const absl::StatusOr<int> compared = CompareWithInterpreter(
        kernel, std::bind_front(interp::Run, kernel), generated.trials);
    ASSERT_TRUE(compared.ok()) << compared.status().message();
    calls += static_cast<int>(generated.trials.count());
    succeeded += *compared;
  }
  EXPECT_GT(succeeded, calls * 8 / 10);
  EXPECT_LT(succeeded, calls);
}

}  // namespace
}  // namespace heddle::test
