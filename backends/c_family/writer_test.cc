// The text that is written. What it means is the conformance suite's to test.

#include "heddle/backends/c_family/writer.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "heddle/backends/c_family/names.h"
#include "heddle/ir/text/parser.h"

namespace heddle::c_family {
namespace {

class PlainWriter final : public Writer {
 public:
  using Writer::Writer;

 private:
  void WriteFailure(const Assert&) override { Line("return;"); }
};

struct Written {
  std::string body;
  std::string helpers;
};

// The statements may use the parameters below, and the arrays p and q.
Written Write(std::string_view statements) {
  const absl::StatusOr<Function> function = ParseFunction(
      {"test.ir",
       absl::StrCat("function f(n: i64 within 0..2**48, k: i64 within 0..32, "
                    "s: i64, a: i32, b: i32, u: u8, x: f32, h: f16) {\n"
                    "allocate p: *f32 in stack(4096)\n"
                    "allocate q: *f32 in stack(4096)\n",
                    statements, "\n}")});
  if (!function.ok()) {
    ADD_FAILURE() << function.status().message();
    return {};
  }
  Dialect c11;
  Unit unit(c11);
  PlainWriter writer(unit);
  for (Expr parameter : function->parameters) {
    writer.Declare(parameter);
  }
  writer.WriteBody(function->body);
  constexpr std::string_view kArrays = "float p[4096];\nfloat q[4096];\n";
  return {writer.text().substr(kArrays.size()),
          unit.Text(false).substr(c11.Preamble(false).size())};
}

std::string Body(std::string_view statements) {
  return "\n" + Write(statements).body;
}

std::string Value(std::string_view expression) {
  const std::string line = Write(absl::StrCat("let v = ", expression)).body;
  const size_t begin = line.find("= ") + 2;
  return line.substr(begin, line.size() - begin - 2);
}

TEST(NamesTest, KeepsWhatIsSafeAndChangesTheRest) {
  Names names;
  for (const char* name : {"x", "sum", "Sum", "N", "CI", "row_2"}) {
    EXPECT_EQ(names.New(name), name);
  }
  for (const char* name :
       {"int", "float4", "class", "threadIdx", "sqrtf", "NULL", "M_PIf",
        "size_t", "min_f32", "get_local_id"}) {
    EXPECT_EQ(names.New(name), absl::StrCat(name, "_"));
  }
  EXPECT_EQ(names.New("__global"), "global_");
  EXPECT_EQ(names.New("a.stride0"), "a_stride0");
  EXPECT_EQ(names.New("1 */ \"\n"), "v1");
  EXPECT_EQ(names.New("\xe8\xa1\x8c"), "v");
  EXPECT_EQ(names.New("heddle_runtime"), "vheddle_runtime");
}

TEST(NamesTest, NumbersClashesUntilTheirScopeEnds) {
  Names names;
  EXPECT_EQ(names.New("x_2"), "x_2");
  EXPECT_EQ(names.New("x"), "x");
  const size_t outer = names.count();
  EXPECT_EQ(names.New("x"), "x_3");
  EXPECT_EQ(names.New("x_3"), "x_3_2");
  names.ReleaseTo(outer);
  EXPECT_EQ(names.New("x"), "x_3");
}

TEST(CodeTest, TextStaysText) {
  EXPECT_EQ(Quote("a\"\\\n7?\?/\xff"), R"("a\"\\\0127?\?/\377")");
  EXPECT_EQ(Comment("a\nb?\?/\\"), "// a_b__/_");
}

TEST(WriterTest, HasOnlyTheParenthesesThatHelp) {
  EXPECT_EQ(Value("x * x + x - (x - x)"), "x * x + x - (x - x)");
  EXPECT_EQ(Value("-(-x) * (x + 1.5)"), "-(-x) * (x + 1.5f)");
  EXPECT_EQ(Value("a < b or (b < a and not (a == 1))"),
            "a < b || (b < a && !(a == 1))");
  EXPECT_EQ(Value("k + -1"), "k - 1");
}

TEST(CodeTest, ABitwiseConditionHasParentheses) {
  const Code both = Infix({"m"}, "&", {"n"}, Scalar::kI32);
  EXPECT_EQ(Conditional(both, {"a"}, {"b"}, Scalar::kI32).text,
            "(m & n) ? a : b");
}

TEST(WriterTest, WrapsOnlyWhatMayOverflow) {
  EXPECT_EQ(Value("n * 4 + k"), "n * 4 + k");
  EXPECT_EQ(Value("n * s + k"), "(int64_t)((uint64_t)n * s + k)");
  EXPECT_EQ(Value("a * b - a"), "(int32_t)((uint32_t)a * b - a)");
  EXPECT_EQ(Value("u + u"), "(uint8_t)(u + u)");
}

TEST(WriterTest, UsesRanges) {
  EXPECT_EQ(Body("let v = k * 100"), "\nconst int32_t v = k * 100;\n");
  EXPECT_EQ(Value("k * 1000000000"), "(int64_t)k * 1000000000");
  EXPECT_EQ(Value("n / 3 + n % 8"), "n / 3 + (n & 7)");
  EXPECT_EQ(Value("s / 3"), "div_i64(s, 3)");
  EXPECT_EQ(Value("n >> k"), "n >> k");
  EXPECT_EQ(Value("n >> s"), "shr_i64(n, s)");
}

TEST(WriterTest, DefinesOnlyTheHelpersThatItCalls) {
  EXPECT_EQ(Write("p[n] = sqrt(x) * x").helpers, "");
  EXPECT_EQ(Write("let v = min(min(a, b), 3)").helpers,
            "\nstatic inline int32_t min_i32(int32_t a, int32_t b) "
            "{ return a < b ? a : b; }\n");
  EXPECT_EQ(Value("h * h + h"), "round_f16(round_f16(h * h) + h)");
}

TEST(WriterTest, NamesWhatIsRepeatedButReadsMemoryAgain) {
  EXPECT_EQ(Body("p[0] = q[n * 64 + k * 2] * q[n * 64 + k * 2]\n"
                 "p[n * 64 + k * 2] += q[n * 64 + k * 2]"),
            R"(
const int64_t t1 = n * 64 + k * 2;
p[0] = q[t1] * q[t1];
p[t1] += q[t1];
)");
}

TEST(WriterTest, GrowsWithTheGraphAndNotTheTree) {
  std::string statements = "$0 = x\n";
  for (int i = 1; i <= 200; ++i) {
    absl::StrAppend(&statements, "$", i, " = $", i - 1, " * $", i - 1, "\n");
  }
  EXPECT_LT(Body(statements + "p[0] = $200").size(), 200 * 40);
}

TEST(ScalarizeTest, AVectorIsALoop) {
  EXPECT_EQ(Body("let m = ramp(0, 1, 1024) < x1024(n)\n"
                 "p[ramp(k, 1, 1024) if m] = q[ramp(0, 2, 1024) if m]"),
            R"(
for (int32_t lane = 0; lane < 1024; ++lane) {
  if (lane < n) {
    p[k + lane] = q[lane * 2];
  }
}
)");
}

TEST(ScalarizeTest, LoadsComeBeforeTheStoresThatTheyMightSee) {
  EXPECT_EQ(Body("p[ramp(1, 1, 4)] = p[ramp(0, 1, 4)] + p[ramp(1, 1, 4)]"), R"(
{
  float old[4] = {0};
  for (int32_t lane = 0; lane < 4; ++lane) {
    old[lane] = p[lane];
  }
  for (int32_t lane = 0; lane < 4; ++lane) {
    p[1 + lane] = old[lane] + p[1 + lane];
  }
}
)");
}

TEST(ScalarizeTest, FoldsLanes) {
  EXPECT_EQ(Body("p[0] = fold_add(q[ramp(0, 1, 8)])"), R"(
float folded = -0.0f;
for (int32_t lane = 0; lane < 8; ++lane) {
  folded += q[lane];
}
p[0] = folded;
)");
  EXPECT_EQ(Value("fold_and(ramp(k, 1, 8) < x8(n))"), "k + 7 < n");
  EXPECT_EQ(Value("fold_or(ramp(k, 1, 8) < x8(n))"), "k < n");
}

}  // namespace
}  // namespace heddle::c_family
