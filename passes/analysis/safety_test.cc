// Ranges, safety and dead fills, on kernels whose answers are known.

#include "heddle/passes/analysis/safety.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/dead_fills.h"
#include "heddle/passes/analysis/kernel_fixture.h"
#include "heddle/passes/analysis/ranges.h"

namespace heddle {
namespace {

struct Case {
  std::string_view body;
  std::string_view expected;
};

std::string Wrap(std::string_view body) {
  return absl::StrCat(
      "const T: i32[3] = [2, 1, 3]\n"
      "kernel k(a: i32[N], b: i32[M], g: i32[N, M], byte: u8[N], lut: i32[256],"
      " flat: i32[N * M], p: i32, wide: i64, big: u64) -> (o: i32[N]) {\n",
      body, "\n}");
}

// The conditions, then each checked access with its dimensions; or the error.
std::string Settle(const std::string& text) {
  const Kernel kernel = ParseWithRanges(text);
  const absl::StatusOr<Safety> safety = SettleSafety(kernel);
  if (!safety.ok()) {
    const std::string_view message = safety.status().message();
    const size_t begin = message.find("error: ");
    return std::string(message.substr(begin, message.find('\n') - begin));
  }
  std::vector<std::string> parts;
  for (const Assert& condition : safety->conditions) {
    parts.push_back(ToString(condition.condition));
  }
  for (int site = 0; site < kernel.context->site_count(); ++site) {
    if (const uint64_t bits = safety->checked[site]; bits != 0) {
      const size_t begin = kernel.context->site(site).begin;
      parts.push_back(absl::StrCat(
          "check ", text.substr(begin, text.find('[', begin) - begin), " ",
          bits));
    }
  }
  return absl::StrJoin(parts, "; ");
}

TEST(SafetyTest, ProvesWhatNeverFails) {
  for (std::string_view body : {
           "o[i] = a[N - 1 - i] + a[i / 2] + a[(7 * i) % N]",
           "o[i] = select(i > 0, a[i - 1], 0) + pad(b, 0)[i - 2]",
           "o[i] = repeat_edge(a)[i - 9] + wrap(a)[a[i]] + mirror(a)[i + p]",
           ("o[i] = i32(i + 1 < N and a[i + 1] > 0) + "
            "i32(i == 0 or a[i - 1] > 0)"),
           "o[i] = select(0 <= a[i] < M, b[a[i]], 0)",
           "o[i] = lut[byte[i]] + lut[a[i] & 255] + lut[clamp(a[i], 0, 255)]",
           "o[i] = lut[T[i % 3] - 1] + a[argmax(k in 0..N: a[k])]",
           "func bin[x] = min(abs(i64(a[x])), N - 1)\n o[i] = a[bin[i]]",
           "for i in 0..N { let j = N - i; o[i] = a[j - 1] }",
           "for i in 0..N step 2 where N % 2 == 0 { o[i + 1] = a[i] }",
           "for i in 0..N, j in 0..i { o[i - j] = a[i - j - 1] }",
           "func f[x] = a[x - 1]\n o[i] = select(i > 0, f[i], 0)",
           "func f[x] = a[x - 1]\n f[0] = 0\n o[i] = f[i]",
           "func unused[x] = a[N]\n if N < 0 { o[-1] = 1 }",
           "func f[x] = select(x % 2 == 0, a[x / 2], a[-1])\n o[i] = f[2 * i]",
       }) {
    EXPECT_EQ(Settle(Wrap(body)), "") << body;
  }
}

TEST(SafetyTest, FindsSizeConditions) {
  const Case cases[] = {
      {"o[i] = b[i] + b[i] * g[i, i]", "not M < N"},
      {"func f[x] = b[x] + b[x - 1]\n o[i] = f[i + 1]",
       "not (M <= N and 0 < N)"},
      {"func f[x] = b[x]\n for x in 1..N { f[x] = f[x - 1] }\n o[i] = f[i]",
       "not (0 == M and 0 < N)"},
      {"o[0] = 1", "not 0 == N"},
      {"o[i] = repeat_edge(b)[i - 1]", "not (0 == M and 0 < N)"},
      {"o[i] = wrap(b)[a[i]]", "not (0 == M and 0 < N)"},
      {"o[i] = mirror(b)[i - 3]", "not (0 == M and 0 < N)"},
      {"func f[x] = b[x % M]\n o[i] = f[a[i]]", "not (0 == M and 0 < N)"},
      {"func f[y, x] = repeat_edge(a)[y] + b[x]\n o[i] = f[a[i], i]",
       "not M < N"},
      {"for i in p..N { o[i] = 1 }", "not i64(p) < 0"},
      {"for i in wide..N { o[i] = 1 }", "not wide < 0"},
      {"o[i] = flat[i]", "not N * M < N"},
      {"o[i] = a[p * 2]",
       "not (i64(p * 2) < 0 and 0 < N or N <= i64(p * 2) and 0 < N)"},
      {"for i in 0..M step 4 { o[0] += b[i + 3] }",
       "not M / 4 * 4 < M; not (0 == N and 0 < M)"},
      {"assume M >= N\n o[i] = b[i]", "N <= M"},
      {"temp t: i32[N - 2]\n t[i] = a[i + 2]",
       "0 <= N - 2 and N - 2 < 281474976710656"},
      {"func f[x] = b[x]\n for x in 1..N { f[x] += f[x - 1] }\n o[i] = f[0]",
       "not M < N"},
  };
  for (const Case& c : cases) {
    EXPECT_EQ(Settle(Wrap(c.body)), c.expected) << c.body;
  }
}

TEST(SafetyTest, FlatIndicesAreSettledAtTheCorners) {
  const Case cases[] = {
      {"o[i] = sum(j in 0..4: b[j * N + i])", "not M < N * 4"},
      {"let v = sum(j in 0..4: b[j * p + 1])",
       "not (i64(p) <= -1 or M <= max(1, i64(p) * 3 + 1))"},
      {"func f[y, x] = b[y * N + x]\n o[i] = f[1, i] + f[2, i]",
       "not M < N * 3"},
      {"func f[x] = 0\n for j in 0..8 step 3 { f[x] += b[j * N + x] }\n"
       "o[i] = f[i]",
       "not M < N * 7"},
  };
  for (const Case& c : cases) {
    EXPECT_EQ(Settle(Wrap(c.body)), c.expected) << c.body;
  }
}

TEST(SafetyTest, ConditionsOnWideScalarsCannotWrap) {
  for (std::string_view body :
       {"o[i] = a[big]", "for i in 0..wide step 3 where i < 9 { o[i] = 1 }",
        "for i in 0..wide where i > N + 5 { o[0] = b[i] }"}) {
    const Kernel kernel = ParseWithRanges(Wrap(body));
    const auto safety = SettleSafety(kernel);
    ASSERT_TRUE(safety.ok()) << safety.status();
    EXPECT_FALSE(safety->conditions.empty()) << body;
    for (const Assert& condition : safety->conditions) {
      Walk(condition.condition, [&](Expr e) {
        EXPECT_FALSE(e.may_wrap()) << body << ": " << ToString(e);
        return true;
      });
    }
  }
}

TEST(SafetyTest, ChecksOnlyWhatDependsOnData) {
  const Case cases[] = {
      {"o[i] = g[i, a[i]]", "check g 2"},
      {"o[i] = a[byte[i]]", "check a 1"},
      {"for i in 0..N { if a[i] > 0 { o[i + 1] = 1 } }", "check o 1"},
      {"o[i] = select(a[i] > 0, b[clamp(i, 0, M - 1)], 0)", "check b 1"},
      {"o[i] = sum(k in 0..a[i]: b[k])", "check b 1"},
      {"func f[x] = b[x]\n o[i] = f[a[i]]", "check b 1"},
      {"o[i] = sum(j in 0..M: flat[i * M + j])", "check flat 1"},  // May wrap.
      {"for i in 0..9, j in 0..i { o[i % N] = b[i * j] }",
       "not 0 == N; check b 1"},
      {"for i in 0..9 { o[i % N] = b[i * (i64(p) - i)] }",
       "not 0 == N; check b 1"},
      {"for i in 0..N { if 0 <= o[i] < M { o[i] = 9; o[i] = b[o[i]] } }",
       "check b 1"},
  };
  for (const Case& c : cases) {
    EXPECT_EQ(Settle(Wrap(c.body)), c.expected) << c.body;
  }
}

TEST(SafetyTest, RejectsWhatAlwaysFails) {
  const Case cases[] = {
      {"o[i] = a[N]", "index N is out of bounds in dimension 0 of `a`"},
      {"o[i] = a[i - 1]", "index -1 is out of bounds in dimension 0 of `a`"},
      {"o[i] = lut[256]", "of `lut`, which has 256 elements"},
      {"func f[x] = a[x]\n func h[x] = f[x + 1]\n o[i] = h[i]", "of `a`"},
      {"o[i] = select(a[i] > 0, g[i, M], 0)", "dimension 1 of `g`"},
      {"func f[x] = a[N + x]\n o[i] = select(a[i] > 0, f[i], 0)", "of `a`"},
      {"if lut[0] > 0 { o[i] = a[i + 1] }", "of `a`"},
      {"o[i] = sum(k in 0..a[i]: b[-1 - k])", "of `b`"},
      {"o[i] = lut[i64(byte[i]) + 256]", "an index is out of bounds"},
      {"assume M < N\n o[i] = b[i]", "of `b`"},
      {"for i in 0..N, j in 0..M { o[i] = g[j + 1, i + 1] }", "of `g`"},
  };
  for (const Case& c : cases) {
    const std::string result = Settle(Wrap(c.body));
    EXPECT_TRUE(absl::StartsWith(result, "error: ") &&
                absl::StrContains(result, c.expected))
        << c.body << "\n"
        << result;
  }
}

TEST(SafetyTest, MessagesNameTheCause) {
  const Kernel kernel = ParseWithRanges(
      Wrap("assume (N % 4 # {}\n == 0)\n temp t: i32[p]\n o[i] = b[i]"));
  const absl::StatusOr<Safety> safety = SettleSafety(kernel);
  ASSERT_TRUE(safety.ok()) << safety.status();
  ASSERT_EQ(safety->conditions.size(), 3);
  const std::string& assumption = safety->conditions[0].message;
  EXPECT_TRUE(absl::StrContains(assumption, "N % 4") &&
              !absl::StrContains(assumption, "{}"))
      << assumption;
  EXPECT_TRUE(absl::StrContains(safety->conditions[1].message, "temp `t`"));
  EXPECT_EQ(safety->conditions[2].message,
            "index {} is out of bounds in dimension 0 of `b`, which has {} "
            "elements");
}

TEST(SafetyTest, ALongChainStillGivesConditions) {
  EXPECT_EQ(Settle(R"(
      kernel k(a: i32[H, W], b: i32[N, M]) -> (o: i32[N, M]) {
        func f0[y, x] = repeat_edge(a)[y, 0] * 0 + 1
        repeat l in 1..1001 {
          func f$l[y, x] = f$(l - 1)[y + 1, x] + f$(l - 1)[y, x + 2]
        }
        o[y, x] = f1000[y, x]
      })"),
            "not (0 == H and 0 < N and 0 < M); "
            "not (0 == W and 0 < N and 0 < M)");
}

std::string Names(const std::vector<Expr>& symbols) {
  return absl::StrJoin(symbols, " ", [](std::string* out, Expr symbol) {
    out->append(symbol.name());
  });
}

TEST(DeadFillsTest, FindsZerosThatNobodySees) {
  const Case cases[] = {
      {"o[i] = a[i]", "o"},
      {"o[i] += a[i]", ""},
      {"o[i] = o[N - 1 - i]", ""},
      {"for i in 1..N { o[i] = 1 }", ""},
      {"for i in 0..N { if a[i] > 0 { o[i] = 1 } }", ""},
      {"for j in 0..M { o[i] = 1 }", ""},
      {"for i in 0..N { o[i] = 1; for j in 0..M { o[i] += b[j] } }", "o"},
      {"for i in 0..N { o[i] = 1; o[i] += o[N - 1] }", ""},
      {"o[0] = 1\n for i in 1..N { o[i] = o[i - 1] }", "o"},
      {"o[0] = 1\n for i in 1..N reverse { o[i] = o[i - 1] }", ""},
      {"for i in 0..N { if i % 2 == 0 { o[i] = 1 } else { o[i] = 2 } }", "o"},
      {"assume N % 2 == 0\n for i in 0..N step 2 { o[i] = 1; o[i + 1] = 2 }",
       "o"},
      {"for i in 0..N { for j in 0..a[i] { temp t: i32[M]; t[k] = 1; "
       "o[i] += t[a[j]] } }",
       "t"},
      {"for i in 0..N { temp t: i32[2]; if i == 0 { t[k] = 1 }; o[i] += t[0] }",
       ""},
      {"temp t: i32[N]\n for i in 1..N { t[i] = 1 }\n"
       "for i in 1..N { o[i] = t[i] }",
       "t"},
      {"temp t: i32[N]\n t[i] = 1\n func f[x] = t[x]\n o[i] += f[i]", "t"},
      {"temp t: i32[N]\n func f[x] = t[x]\n o[i] += f[i]\n t[i] = 1", ""},
  };
  for (const Case& c : cases) {
    EXPECT_EQ(Names(DeadFills(ParseWithRanges(Wrap(c.body)))), c.expected)
        << c.body;
  }
}

TEST(RangesTest, FlowFromConsumersToProducers) {
  const Kernel kernel = ParseWithRanges(Wrap(R"(
      func bin[x] = clamp(i64(a[x]), 0, 9)
      func f[x, y] = 0
      for k in 1..20 { f[k, y] += f[k - 5, y] }
      for i in 2..7 { let v = T[i % 3]; o[i] = f[bin[i + 1], v] })"));
  auto text = [](Expr var) {
    return absl::StrCat(static_cast<int64_t>(var.range().min), " to ",
                        static_cast<int64_t>(var.range().max));
  };
  EXPECT_EQ(text(std::get<kernel::For>(kernel.body[0]).range.index), "2 to 6");
  EXPECT_EQ(text(kernel.funcs[0].indices[0]), "3 to 7");
  EXPECT_EQ(text(kernel.funcs[1].indices[0]), "-4 to 19");
  EXPECT_EQ(text(kernel.funcs[1].updates[0].pure[1]), "0 to 3");
}

TEST(RangesTest, WideScalarsAreThoseThatReachAnIndex) {
  const Case cases[] = {
      {"o[i] = i32(wide) + a[p] + a[i32(big)]", ""},
      {"o[i] = a[i + wide]", "wide"},
      {"let v = i64(big)\n func f[x] = x + v\n o[i] = a[f[i]]", "big"},
      {"if big > 3 { temp t: i32[wide] }", "wide big"},
  };
  for (const Case& c : cases) {
    EXPECT_EQ(Names(WideScalars(ParseKernel(Wrap(c.body)))), c.expected)
        << c.body;
  }
}

}  // namespace
}  // namespace heddle
