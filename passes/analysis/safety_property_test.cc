// Safety and dead fills on random kernels, against the reference interpreter at
// every small size. HEDDLE_TEST_SEEDS=n asks for a longer run.

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/passes/analysis/dead_fills.h"
#include "heddle/passes/analysis/kernel_fixture.h"
#include "heddle/passes/analysis/safety.h"
#include "heddle/runtime/tensor.h"

namespace heddle {
namespace {

// Expands the capitals in a template, at random: I is an index, C a condition,
// V a value, R a range and S a statement; X is a variable in scope.
class Generator {
 public:
  Generator(unsigned seed, bool with_data, bool with_products = false)
      : random_(seed), with_data_(with_data), with_products_(with_products) {}

  std::string Text() {
    std::string text =
        "kernel k(a: i32[n], b: i32[m], g: i32[n, m], p: i32) -> (o: i32[n]) "
        "{\ntemp t: i32[n]\n#t\n#o\n";
    for (const unsigned count = random_() % 3; funcs_ < count; ++funcs_) {
      const std::string name = absl::StrCat("f", funcs_);
      text += Expand(absl::StrCat("func ", name, "[x, y] = V\n"), {"x", "y"});
      const std::string_view update =
          Pick({"", "", "", "for u in R { @[u, y] = V + @[I, y] }\n",
                "for u in R { if C { @[I, y] += V } }\n", "@[0, y] = 1\n"});
      // Only the loop's variable may stand in an index that is not pure.
      text += Expand(absl::StrReplaceAll(update, {{"@", name}}), {"u"});
    }
    for (unsigned count = 1 + random_() % 2; count > 0; --count) {
      text += Expand("for i in R { S }\n", {"i"});
    }
    return text + "}";
  }

 private:
  using Vars = std::vector<std::string>;

  std::string_view Pick(std::initializer_list<std::string_view> options) {
    return options.begin()[random_() % options.size()];
  }

  std::string Expand(std::string_view pattern, const Vars& vars) {
    std::string text;
    for (const char c : pattern) {
      if (c == 'X') {
        text += vars[random_() % vars.size()];
      } else if (c == 'F') {
        text += absl::StrCat("f", random_() % funcs_);
      } else if (c >= 'A' && c <= 'Z') {
        ++depth_;
        text += Nonterminal(c, vars);
        --depth_;
      } else {
        text += c;
      }
    }
    return text;
  }

  std::string Nonterminal(char kind, Vars vars) {
    const bool data = with_data_ && depth_ < 4 && random_() % 5 == 0;
    if (kind == 'I' && data && funcs_ > 0 && random_() % 2 == 0) {
      return Expand("F[X, 0]", vars);
    }
    // Their factors are narrow, so that they cannot wrap.
    if (kind == 'I' && with_products_ && random_() % 2 == 0) {
      return Expand(
          Pick({"(X * min(m, 9) + X)", "(X * i8(p) + X)", "(X * i8(p) + 2)",
                "(X * min(X, 9))", "((X - 1) * clamp(1 - X, -9, 9))",
                "(X * min(m, 9) / n)", "(X / p + X)", "(X * i8(p) - X / 2)",
                "max(X * i8(p), X)", "(X ^ 1)", "((X << 1) | 1)"}),
          vars);
    }
    if (kind == 'I') {
      return Expand(
          data ? Pick({"pad(a, 0)[X]", "clamp(pad(b, 0)[X], 0, m - 1)",
                       "(X * X)", "(X / m)", "u8(X - 1)",
                       "argmax(q in 0..n: a[q])", "(X % m)"})
               : Pick({"X", "X", "X", "X", "X", "(X + 1)", "(X - 1)", "0",
                       "(X / 2)", "(n - 1 - X)", "(X + p)", "(X + X)",
                       "(X % 3)", "min(X, m - 1)", "abs(X - 2)"}),
          vars);
    }
    if (kind == 'C') {
      return Expand(data ? "pad(a, 0)[X] > 0"
                         : Pick({"X < m", "X > 0", "0 <= I < n", "X % 2 == 0",
                                 "(X != p or n > 2)", "n <= m"}),
                    vars);
    }
    if (kind == 'R') {
      return std::string(data ? Pick({"0..pad(b, 0)[1]", "0..n step p"})
                              : Pick({"0..n", "0..n", "0..n", "0..m", "1..n",
                                      "0..n - 1", "p..m", "0..n step 2",
                                      "0..n reverse", "1..m step 3", "0..2"}));
    }
    const std::string var = absl::StrCat("j", depth_);
    std::string pattern(kind == 'V' ? ValuePattern() : StatementPattern());
    if (absl::StrContains(pattern, '@')) {
      vars.push_back(var);
    }
    return Expand(absl::StrReplaceAll(pattern, {{"@", var}}), vars);
  }

  std::string_view ValuePattern() {
    if (funcs_ > 0 && random_() % 2 == 0) {
      return Pick({"F[I, I]", "F[I, 0]", "(F[I, X] + F[I, X])"});
    }
    if (depth_ > 3) {
      return Pick({"i32(X)", "b[I]"});
    }
    return Pick({"i32(X)", "a[I]", "b[I]", "g[I, I]", "select(C, V, V)",
                 "select(C, V, 1)", "i32(C and V > 0)", "sum(@ in R: V)",
                 "repeat_edge(b)[I]", "pad(a, 3)[I]"});
  }

  std::string_view StatementPattern() {
    if (depth_ > 2) {
      return "o[X] = V";
    }
    return Pick({"o[i] = V", "o[i] = V", "o[I] += V", "t[i] = V; o[i] = t[I]",
                 "t[i] = i32(i)", "o[i] = pad(o, 1)[I] + pad(t, 1)[I]",
                 "if C { S } else { S }", "if C { S }", "for @ in R { S }",
                 "let @ = n - i; S"});
  }

  std::mt19937 random_;
  const bool with_data_;
  const bool with_products_;
  unsigned funcs_ = 0;
  int depth_ = 0;
};

struct Sizes {
  int64_t n;
  int64_t m;
  int64_t p;
};

// The output, or why the call failed.
absl::StatusOr<std::vector<int32_t>> Interpret(const Kernel& kernel,
                                               Sizes sizes) {
  const std::vector<int64_t> shapes[] = {
      {sizes.n}, {sizes.m}, {sizes.n, sizes.m}, {sizes.n}};
  std::minstd_rand random(1 + sizes.n + 7 * sizes.m + 49 * (sizes.p + 1));
  std::vector<Tensor> tensors;
  for (const std::vector<int64_t>& shape : shapes) {
    tensors.push_back(*Tensor::Create({kDLInt, 32, 1}, shape));
    for (int32_t& element : tensors.back().as<int32_t>()) {
      element = static_cast<int32_t>(random() % 5) - 1;
    }
  }
  const Argument arguments[] = {tensors[0].get(), tensors[1].get(),
                                tensors[2].get(), sizes.p, tensors[3].get()};
  if (absl::Status status = interp::Run(kernel, arguments); !status.ok()) {
    return status;
  }
  const std::span<int32_t> output = tensors[3].as<int32_t>();
  return std::vector(output.begin(), output.end());
}

interp::Value Evaluate(Expr e, Sizes sizes) {
  if (e.is_var()) {
    const int64_t size = e.name() == "n" ? sizes.n : sizes.m;
    return interp::Value::Int(e.name() == "p" ? sizes.p : size);
  }
  if (e.is_const()) {
    return interp::Value::Of(e);
  }
  std::vector<interp::Value> values;
  for (Expr operand : e.operands()) {
    values.push_back(Evaluate(operand, sizes));
  }
  values.resize(3);
  const Type type = e.operands().back().type();
  return e.op() == Op::kCast
             ? interp::Convert(type, e.type(), values[0])
             : interp::Apply(e.op(), type, values[0], values[1], values[2]);
}

bool IsChecked(const Kernel& kernel, const Safety& safety,
               std::string_view error) {
  const int d = absl::StrContains(error, "in dimension 1") ? 1 : 0;
  for (int site = 0; site < kernel.context->site_count(); ++site) {
    if ((safety.checked[site] >> d & 1) != 0 &&
        absl::StartsWith(error, kernel.context->site(site).ToString() + ":")) {
      return true;
    }
  }
  return false;
}

// `text`, with the arrays whose fills are dead starting as something else.
std::string Poison(std::string text, const Kernel& kernel) {
  for (Expr symbol : DeadFills(kernel)) {
    absl::StrReplaceAll({{"#" + symbol.name(), symbol.name() + "[z] = 12345"}},
                        &text);
  }
  return text;
}

// Returns whether some size met all the conditions, and another did not.
bool ExpectAgreement(const std::string& text, const Kernel& kernel,
                     const Safety& safety) {
  const Kernel poisoned = ParseKernel(Poison(text, kernel));
  bool seen[2] = {};
  for (int i = 0; i < 5 * 5 * 3; ++i) {
    const Sizes sizes = {i % 5, i / 5 % 5, i / 25 - 1};
    SCOPED_TRACE(absl::StrCat("n=", sizes.n, " m=", sizes.m, " p=", sizes.p));
    const auto result = Interpret(kernel, sizes);
    bool refused = false;
    for (const Assert& condition : safety.conditions) {
      if (refused || Evaluate(condition.condition, sizes).as_bool()) {
        continue;
      }
      refused = true;
      EXPECT_FALSE(result.ok()) << condition.location.ToString();
      if (condition.values.size() == 2) {
        const int64_t index = Evaluate(condition.values[0], sizes).as_int();
        EXPECT_TRUE(index < 0 ||
                    index >= Evaluate(condition.values[1], sizes).as_int());
      }
    }
    seen[refused ? 1 : 0] = true;
    if (result.ok()) {
      EXPECT_EQ(Interpret(poisoned, sizes), result);
    } else if (!refused) {
      EXPECT_TRUE(IsChecked(kernel, safety, result.status().message()))
          << result.status();
    }
  }
  return seen[0] && seen[1];
}

unsigned SeedCount() {
  unsigned seeds = 0;
  const char* asked = std::getenv("HEDDLE_TEST_SEEDS");
  return asked != nullptr && absl::SimpleAtoi(asked, &seeds) ? seeds : 150;
}

TEST(SafetyPropertyTest, ProductsAgreeWithTheInterpreter) {
  const unsigned seeds = SeedCount();
  unsigned conditional = 0;
  for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
    const std::string text =
        Generator(seed, /*with_data=*/false, /*with_products=*/true).Text();
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", text));
    const Kernel kernel = ParseWithRanges(text);
    if (const absl::StatusOr<Safety> safety = SettleSafety(kernel);
        safety.ok()) {
      conditional += ExpectAgreement(text, kernel, *safety) ? 1 : 0;
    }
  }
  EXPECT_GT(conditional, seeds / 4);
}

TEST(SafetyPropertyTest, AgreesWithTheInterpreter) {
  const unsigned seeds = SeedCount();
  unsigned conditional = 0;
  unsigned rejected = 0;
  unsigned checked_without_data = 0;
  for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
    const bool with_data = seed % 2 == 1;
    const std::string text = Generator(seed, with_data).Text();
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", text));
    const Kernel kernel = ParseWithRanges(text);
    const absl::StatusOr<Safety> safety = SettleSafety(kernel);
    if (!safety.ok()) {
      ++rejected;
      bool fails = with_data;
      for (int i = 0; i < 9 * 9 * 9 && !fails; ++i) {
        fails = !Interpret(kernel, {i % 9, i / 9 % 9, i / 81 - 4}).ok();
      }
      EXPECT_TRUE(fails) << safety.status();
      continue;
    }
    conditional += ExpectAgreement(text, kernel, *safety) ? 1 : 0;
    const std::vector<uint64_t> none(safety->checked.size());
    checked_without_data += !with_data && safety->checked != none ? 1 : 0;
  }
  EXPECT_GT(conditional, seeds / 4);
  EXPECT_GT(rejected, seeds / 50);
  EXPECT_LE(checked_without_data, seeds / 100);  // For want of budget.
}

}  // namespace
}  // namespace heddle
