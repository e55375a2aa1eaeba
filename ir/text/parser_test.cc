#include "heddle/ir/text/parser.h"

#include <bit>
#include <cstdint>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/interp/loop_interpreter.h"
#include "heddle/ir/equality.h"
#include "heddle/ir/printer.h"
#include "heddle/runtime/tensor.h"

namespace heddle {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr char kHead[] = R"(heddle ir 1
function f(A: handle, B: handle, n: i64, u: u8, h: f16) {
  size N
  in a: f32[N] of A
  out b: f32[N] of B
)";

std::string WithBody(const std::string& body) {
  return absl::StrCat(kHead, "  ", body, "\n}\n");
}

// The printed text, or the refusal.
std::string Reprinted(const std::string& text) {
  const absl::StatusOr<Function> function = ParseFunction({"f.ir", text});
  EXPECT_TRUE(function.ok() || absl::IsInvalidArgument(function.status()));
  return function.ok() ? ToString(*function)
                       : std::string(function.status().message());
}

std::string Read(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream("ir/text/testdata/" + name).rdbuf();
  return text.str();
}

void ExpectRoundTrip(const Function& function) {
  const std::string text = ToString(function);
  const absl::StatusOr<Function> copy = ParseFunction({"f.ir", text});
  ASSERT_TRUE(copy.ok()) << copy.status().message();
  EXPECT_EQ(FirstDifference(function, *copy), "");
  EXPECT_EQ(ToString(*copy), text);
}

TEST(ParserTest, EveryFormPrintsAsItIsWritten) {
  const std::string text = Read("every_form_v1.ir");
  EXPECT_EQ(Reprinted(text), text);
}

TEST(ParserTest, FilesOfVersionOneStillRun) {
  for (const char* name :
       {"smooth_by_hand_v1.ir", "smooth_loops_v1.ir", "smooth_lowered_v1.ir"}) {
    const absl::StatusOr<Function> function = ParseFunction({name, Read(name)});
    ASSERT_TRUE(function.ok()) << function.status().message();
    const std::vector<int64_t> shape = {6};
    const Tensor in = Tensor::Create({kDLFloat, 32, 1}, shape).value();
    const Tensor out = Tensor::Create({kDLFloat, 32, 1}, shape).value();
    for (int i = 0; i < 6; ++i) {
      in.as<float>()[i] = static_cast<float>(4 * i * i);
    }
    const std::vector<Argument> arguments = {in.get(), out.get()};
    EXPECT_TRUE(interp::RunLoops(*function, arguments).ok()) << name;
    EXPECT_THAT(std::vector(out.as<float>().begin(), out.as<float>().end()),
                ElementsAre(1, 6, 18, 38, 66, 91))
        << name;
  }
}

TEST(ParserTest, FillsInWhatIsLeftOut) {
  const std::pair<const char*, const char*> cases[] = {
      {"let x = 2 * a[0]", "let x: f32 = 2.0 * a[0]"},
      {"let x = u + 0xFF", "let x: u8 = u + 255"},
      {"let x = 1 + 0.5", "let x: f32 = 1.0 + 0.5"},
      {"let x = f64(0.1 * 3)", "let x: f64 = 0.1 * 3.0"},
      {"let x = h * 0.1", "let x: f16 = h * 0.099975586"},
      {"let x = n > 1 or n >= N", "let x: bool = 1 < n or N <= n"},
      {"let x = f32(ramp(n, 1, 4))", "let x: f32x4 = f32x4(ramp(n, 1, 4))"},
      {"let x = min(\n n, # Why not.\n 1,\n)", "let x: i64 = min(n, 1)"},
      {"vector i in 2..6 {}", "vector(4) i in 2..6 {\n  }"},
      {"allocate t: u8[N, 2, 3]",
       "allocate t: u8[N, 2, 3] in heap(N, 2, 3) strides [6, 3, 1]"},
      {"allocate t: u8[n +: 3 folded 4, 5] in stack",
       "allocate t: u8[n +: 3 folded 4, 5] in stack(4, 5) strides [5, 1]"},
      {"if n < 0 {}\nelse if n < 1 { b[0] = 1; }; b[0] = 2",
       "if n < 0 {\n  } else {\n    if n < 1 {\n      b[0] = 1.0\n    }\n  }\n"
       "  b[0] = 2.0"},
  };
  for (const auto& [written, printed] : cases) {
    EXPECT_EQ(Reprinted(WithBody(written)), WithBody(printed));
  }
}

TEST(ParserTest, TakesTextAsEditorsSaveIt) {
  const std::string text = Read("every_form_v1.ir");
  for (const std::string& variant :
       {"\xEF\xBB\xBF" + text, "# Café\n\n" + text + "\n\n# The end",
        text.substr(0, text.size() - 1), text.substr(text.find('\n')),
        absl::StrReplaceAll(text, {{"\n", "\r\n"}}),
        absl::StrReplaceAll(text, {{"\n", "\r"}}),
        absl::StrReplaceAll(text, {{"\n", " \n"}, {"  ", "\t"}})}) {
    EXPECT_TRUE(IsFunctionText(variant));
    EXPECT_EQ(Reprinted(variant), text);
  }
  EXPECT_FALSE(IsFunctionText("# function\nkernel k() {}"));
}

TEST(ParserTest, FloatsKeepTheirBits) {
  Function function = ParseFunction({"f.ir", WithBody("")}).value();
  Context& context = *function.context;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): runs must repeat.
  std::mt19937_64 random(1);
  for (const Scalar type :
       {Scalar::kF16, Scalar::kBf16, Scalar::kF32, Scalar::kF64}) {
    for (int i = 0; i < 2000; ++i) {
      const uint64_t bits = random();
      const double values[] = {
          std::bit_cast<double>(bits),
          std::bit_cast<double>(bits | uint64_t{0x7FF} << 52),
          std::bit_cast<float>(static_cast<uint32_t>(bits)),
          std::bit_cast<float>(static_cast<uint32_t>(bits) & 0x80FFFFFF)};
      function.body.emplace_back(
          Let{context.NewVar("x", type), context.Float(type, values[i % 4])});
    }
  }
  ExpectRoundTrip(function);
}

TEST(ParserTest, AnyLabelIsKept) {
  const std::vector<std::string> labels = {
      "x",   "x",     "x.1", "x.1",  "x.",  "",     "if",       "same", "in",
      "let", "f32",   "nan", "else", "at",  "size", "a b",      "`",    "\\",
      "\n",  "größe", "1",   "x..y", "min", "$1",   {"\0.2", 3}};
  Function function = ParseFunction({"f.ir", WithBody("")}).value();
  Context& context = *function.context;
  const Expr yes = context.Bool(true);
  for (const std::string& label : labels) {
    const Expr buffer = context.NewVar(label, Scalar::kBuffer);
    const Expr var = context.NewVar(label, kIndexType);
    function.name = label;
    function.body.insert(
        function.body.end(),
        {Allocate{{buffer, Scalar::kI64}},
         Let{var, Load(buffer, Scalar::kI64, {}, yes)}, If{yes},
         Store{buffer, {}, var - var, yes}, Assert{yes, label + "{}", {var}}});
    ExpectRoundTrip(function);
  }
  const Function copy = ParseFunction({"f.ir", ToString(function)}).value();
  for (size_t i = 0; i < labels.size(); ++i) {
    EXPECT_EQ(std::get<Let>(copy.body[5 * i + 1]).var.name(), labels[i]);
  }
}

TEST(ParserTest, DeepAndSharedExpressionsStaySmall) {
  Function function = ParseFunction({"f.ir", WithBody("")}).value();
  const Expr n = function.parameters[2];
  Expr deep = n;
  Expr shared = n;
  Expr numbers = function.context->Int(Scalar::kI8, 1);
  for (int i = 0; i < 3000; ++i) {
    deep = n - -deep;
    shared = shared * shared;
    numbers = numbers + 1;
  }
  const Expr value = deep + shared + Cast(Scalar::kI64, numbers);
  function.body = {Let{function.context->NewVar("x", kIndexType), value}};
  EXPECT_LT(ToString(function).size(), 200'000U);
  ExpectRoundTrip(function);
}

TEST(ParserTest, PointsAtTheFault) {
  EXPECT_EQ(Reprinted(WithBody("let total = 1\n  b[0] = f32(totl)")),
            "f.ir:7:14: error: unknown name `totl`\n"
            "    b[0] = f32(totl)\n"
            "               ^~~~\n"
            "help: did you mean `total`?");
  const std::pair<const char*, const char*> cases[] = {
      {"paralel i in 0..N {}", "did you mean `parallel`"},
      {"let x = sqr(h)", "did you mean `sqrt`"},
      {"let x: f33 = 1", "did you mean `f32`"},
      {"let x = n + h", "takes two numbers of one type"},
      {"let x = min(n)", "takes two values"},
      {"let x = u + 256", "does not fit u8"},
      {"let x = n + 0.5", "does not fit i64"},
      {"let x = h * 1e9", "does not fit f16"},
      {"let x = 1e999", "does not fit f32"},
      {"let x = 99999999999999999999", "at most 64 bits"},
      {"let x = 12abc", "not a number"},
      {"let x = 0 < n < 2", "do not chain"},
      {"let x = x0(n)", "lanes"},
      {"let x = ramp(n, 1)", "a number of lanes"},
      {"let x = $1", "is not defined"},
      {"let x = u within 0..257", "no part of u8"},
      {"let n = 1", "already in scope"},
      {"let same x = 1", "no `x` comes before"},
      {"if true { let x = 1 }; let y = x", "`x` is not in scope"},
      {"B[0] = 1", "this is a handle"},
      {"let p = data(A); let x = p[0]", "what this points to"},
      {"b[0] = n", "the store takes f32, but this is i64"},
      {"b[0] = 1 b[1] = 2", "expected the end of the statement"},
      {"b[0] = 1; size M", "declarations come before"},
      {"if n {}", "must be bool"},
      {"vector i in 0..N {}", "as in `vector(8)`"},
      {"allocate t: *f32", "needs a size"},
      {"allocate t: f32[65] swizzle(3, 3, 3)", "needs a size"},
      {"allocate t: f32[2] in stack(2) strides [1, 1]", "has rank 1"},
      {"assert true, \"open", "not closed"},
      {"assert true, \"\\q\"", "escape"},
      {"b[0] = 1 \xE2\x88\x92 2", "write `-`"},
      {"b[0] = \xC3\xA9", "stray byte 0xc3"},
      // The verifier finds these.
      {"a[0] = 1", "read-only"},
      {"data(A)[f32: 0] = 1", "read-only"},
      {"let p = data(A); let q = p; q[f32: 0] = 1", "read-only"},
      {"b[0, 0] = 1", "each dimension"},
      {"allocate t: f32[]; free t; t[] = 1", "freed"},
      {"if true { unrolled(2) i in 0..3 {} }", "longer"},
      {"const t: u8[2] = [1]", "a value for each element"},
  };
  for (const auto& [body, complaint] : cases) {
    const std::string message = Reprinted(WithBody(body));
    EXPECT_THAT(message, StartsWith("f.ir:6:")) << body;
    EXPECT_THAT(message, HasSubstr(complaint)) << body;
  }
}

TEST(ParserTest, RefusesNewerAndEndlessText) {
  EXPECT_THAT(Reprinted("heddle ir 2\n@ new syntax"),
              StartsWith("f.ir:1:11: error: this text has format version 2"));
  const auto many = [](const std::string& part) {
    std::string text;
    for (int i = 0; i < 110'000; ++i) {
      text += part;
    }
    return text;
  };
  for (const std::string& body :
       {"let x = " + many("("), "let x = " + many("-"), "let x = " + many("a["),
        "let x = " + many("abs("), "let x = " + many("1 + "),
        "let x = " + many("n + "), many("if true {"),
        many("if true {} else ")}) {
    EXPECT_THAT(Reprinted(WithBody(body)), HasSubstr(" deep"))
        << body.substr(0, 20);
  }
}

TEST(ParserTest, DamagedTextIsRefusedOrReadsBack) {
  const std::string text = Read("every_form_v1.ir");
  for (size_t size = 0; size + 1 < text.size(); ++size) {
    ASSERT_THAT(Reprinted(text.substr(0, size)), HasSubstr(": error: "));
  }
  // NOLINTNEXTLINE(bugprone-random-generator-seed): runs must repeat.
  std::mt19937_64 random(1);
  for (int i = 0; i < 1500; ++i) {
    std::string damaged = text;
    damaged.replace(random() % text.size(), random() % 6,
                    text.substr(random() % text.size(), random() % 6));
    if (const auto function = ParseFunction({"f.ir", damaged}); function.ok()) {
      ExpectRoundTrip(*function);
    }
  }
}

}  // namespace
}  // namespace heddle
