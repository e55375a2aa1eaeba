// What valid programs become: their values, their loops and their directives.

#include "heddle/frontend/parse.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/argument.h"
#include "heddle/runtime/tensor.h"

namespace heddle {
namespace {

struct Case {
  std::string_view text;
  std::string_view expected;
};

absl::StatusOr<Module> ParseBody(std::string_view body, int outputs = 1) {
  return Parse({"t.hd", absl::StrCat("kernel k(a: i32[N]) -> (out: f64[",
                                     outputs, "]) {\n", body, "\n}")});
}

// Runs `body` on a = 10, 20, ..., and lists `out`.
absl::StatusOr<std::string> Outputs(std::string_view body, int outputs,
                                    int64_t size = 3) {
  HEDDLE_ASSIGN_OR_RETURN(const Module module, ParseBody(body, outputs));
  const int64_t count = outputs;
  HEDDLE_ASSIGN_OR_RETURN(const Tensor a,
                          Tensor::Create({kDLInt, 32, 1}, {&size, 1}));
  HEDDLE_ASSIGN_OR_RETURN(const Tensor out,
                          Tensor::Create({kDLFloat, 64, 1}, {&count, 1}));
  int32_t last = 0;
  std::ranges::generate(a.as<int32_t>(), [&] { return last += 10; });
  const Argument arguments[] = {a.get(), out.get()};
  HEDDLE_RETURN_IF_ERROR(interp::Run(module.kernels[0], arguments));
  return absl::StrJoin(out.as<double>(), " ");
}

void ExpectOutputs(std::span<const Case> cases, std::string_view before = "",
                   int64_t size = 3) {
  for (const auto& [text, expected] : cases) {
    const int outputs = static_cast<int>(std::ranges::count(expected, ' ')) + 1;
    const absl::StatusOr<std::string> got =
        Outputs(absl::StrCat(before, text), outputs, size);
    EXPECT_EQ(got.value_or(got.status().ToString()), expected) << text;
  }
}

TEST(ValuesTest, Literals) {
  constexpr Case kCases[] = {
      {"0xFF + 0b11 + 1_000", "1258"},
      {".5 + 1. + 25e-1", "4"},
      {"1 / 3", "0"},
      {"-7 / 2 * 10 + -7 % 2", "-39"},
      {"7 / 0 + 7 % 0", "0"},
      {"-7.5 // 2 + -7.5 % 2", "-3.5"},
      {"1.0 // 0.1", "9"},
      {"(1 << 100) >> 98", "4"},
      {"(-8 >> 200) + (1 << -1)", "-1"},
      {"1 + 2 * 3 << 1 | 1", "15"},
      {"6 & 3 ^ ~0", "-3"},
      {"not 1 > 2 and 1 < 2 <= 2 or false", "1"},
      {"round(2.5) + floor(-0.5) + ceil(7) / 2", "4"},
      {"sqrt(16) / 8 + pow(2, -1)", "1"},
      {"isnan(min(1, nan)) and fmin(1, nan) == 1 and 1e308 < inf", "1"},
      {"u8(300) + u8(1e9) + u8(nan)", "43"},
      {"i8(-3.9)", "-3"},
      {"f16(1e5)", "inf"},
      {"f64(0.1) == 0.1 and f64(f32(0.1)) != 0.1", "1"},
      {"u64(18446744073709551615) % 1000", "615"},
      {"f32((1 << 60) + (1 << 36) + 1) > f32(1 << 60)", "1"},
      {"saturate_u8(300) - saturate_u8(-5)", "255"},
  };
  ExpectOutputs(kCases, "out[0] = ");
}

TEST(ValuesTest, Operators) {
  constexpr Case kCases[] = {
      {"10 < a[i] <= 20", "0 1 0"},
      {"a[i] >= 20", "0 1 1"},
      {"u8(a[i]) * 10", "100 200 44"},
      {"(a[i] > 10) * 5 + u8(253)", "253 2 2"},
      {"select(a[i] > 10, 1, 3) / 2", "1 0 0"},
      {"select(a[i] > 10, 1, 0.5) + select(i == 0, 1, 0)", "1.5 1 1"},
      {"(a[i] > 10) & (a[i] < 30)", "0 1 0"},
      {"(i == 0) | (i == 2)", "1 0 1"},
      {"~((i < 2) ^ (i > 0))", "0 1 0"},
      {"(i < 1) < (i < 2)", "0 1 0"},
      {"i > 0 and a[i - 1] == 10", "0 1 0"},
      {"clamp(u8(a[i]), -1, a[1])", "10 20 20"},
      {"max(a[i], 15, 40 - a[i])", "30 20 30"},
      {"saturate_i8((a[i] - 20) * 20)", "-128 0 127"},
      {"saturate_u64(a[i] - 20)", "0 0 10"},
      {"saturate_i8(u64(a[i] - 20))", "127 0 10"},
      {"bool(a[i] - 20)", "1 0 1"},
      {"pow(u8(1 << i), -1)", "1 0.5 0.25"},
      {"sum(j in 0..i + 1, m in 0..2 where j != 1: a[j])", "20 20 80"},
      {"argmin(j in 0..i reverse: a[j] * 0)", "-1 0 1"},
  };
  ExpectOutputs(kCases, "out[i] = ");
}

TEST(ValuesTest, Borders) {
  constexpr Case kCases[] = {
      {"repeat_edge(a)[i - 2]", "10 10 10 20 30 30"},
      {"wrap(a)[i - 4]", "30 10 20 30 10 20 30 10"},
      {"mirror(a)[i - 5]", "20 10 20 30 20 10 20 30 20 10 20"},
      {"pad(a, -1)[i - 1]", "-1 10 20 30 -1"},
      {"repeat_edge(a)[u64(-1)]", "30"},
      {"wrap(a)[u64(-1) - u64(i)]", "10 30 20"},
      {"pad(a, 7)[u64(-1)]", "7"},
  };
  ExpectOutputs(kCases, "out[i] = ");
  constexpr Case kSingle[] = {
      {"mirror(a)[i - 2] + wrap(a)[i - 2]", "20 20 20 20"}};
  ExpectOutputs(kSingle, "out[i] = ", 1);
  constexpr Case kEmpty[] = {{"pad(a, 7)[i]", "7 7"}};
  ExpectOutputs(kEmpty, "out[i] = ", 0);
  for (const char* border : {"repeat_edge", "mirror", "wrap"}) {
    const std::string body = absl::StrCat("out[i] = ", border, "(a)[i]");
    EXPECT_FALSE(Outputs(body, 1, 0).ok()) << border;
  }
}

TEST(ValuesTest, AccessesThatFail) {
  for (const char* body : {"out[0] = false & (a[N] > 0)",
                           "func f[x] = a[x + 1]\nout[0] = f[u64(-1)]"}) {
    ASSERT_TRUE(ParseBody(body).ok()) << body;
    EXPECT_FALSE(Outputs(body, 1).ok()) << body;
  }
}

TEST(ValuesTest, Statements) {
  constexpr Case kCases[] = {
      {"out[i] = 1 +\r\n\t2 # note\r\nout[\n1] *= 2; out[2] max= 9", "3 6 9"},
      {"for i in 0..3\n{ if i == 0 { out[i] = 5 }\nelse if i == 1 { out[i] = 6 "
       "}"
       "\n\nelse { out[i] = 7 } }",
       "5 6 7"},
      {"for i in 1..9 step N reverse { out[0] = out[0] * 10 + i }", "741"},
      {"let v = 1\nif true { let v = v + 1; out[0] = v }\nout[1] = v", "2 1"},
      {"let max = 2; let sum: f64 = 3; let inf = 1\nout[0] = max(max, sum) + "
       "inf",
       "4"},
      {"let n = N + 1\ntemp t: i64[n, n]\nt[i, i] = i\nout[i] = t[N, i]",
       "0 0 0 3"},
      {"const T: u8[2, 2] = [[1, 2], [3, 4],]\nout[i] = wrap(T)[1, i]",
       "3 4 3"},
      {"const M: bool[1] = [true]\nout[i] = not pad(M, 0)[i]", "0 1"},
      {"const B: u8 = 200\nout[0] = B + B", "144"},
      {"repeat l in 0..5 step 2 reverse { out[0] = out[0] * 10 + l }", "420"},
      {"let g0_x = 1\nrepeat l in 1..4 { let g$(l)_x = g$(l - 1)_x * 2 }\n"
       "out[0] = g3_x",
       "8"},
      {"repeat l in 0..2 { def add$l(x) = x + l }\nout[0] = add0(1) + add1(10)",
       "12"},
      {"def first(x, y) = x\nout[0] = first(u8(1), nonsense) + first(255, "
       "a[9])",
       "0"},
      {"def total(x) = sum(j in 0..2: x + j)\nout[j] = total(total(j))", "3 7"},
      {"def edge(f, x) = f[x - 1]\nout[i] = edge(pad(a, 1), i)", "1 10 20"},
  };
  ExpectOutputs(kCases);
}

TEST(ValuesTest, Funcs) {
  constexpr Case kCases[] = {
      {"func f[x]: f32 = 1\nf[x] /= 4\nout[i] = f[i]", "0.25"},
      {"func f[x] = 0\nfunc g[x] = a[x]\nf[x] += g[x]\nout[i] = f[i]", "10 20"},
      {"func (p, q)[x] = (0, 1)\nfor j in 0..6 { (q, p)[x] = (p[x] + q[x], "
       "q[x]) }"
       "\np[x] += 100\n(p, q)[x] *= (1, 2)\nout[0] = p[0]; out[1] = q[0]",
       "108 26"},
      {"def both(x) = (x, -x)\nfunc (p, q)[x] = both(a[x])\nout[i] = p[i] * "
       "q[i]",
       "-100 -400"},
      {"func f[x] = 0\nfunc g[] = 1\nfor j in 0..N { let v = a[j]\n"
       "if v > 10 { f[x] += v } else { g[] *= v }\nf[y] += 1; out[2] += v }\n"
       "out[0] = f[5]; out[1] = g[]",
       "53 10 60"},
      {"temp t: i32[]\nfunc f[x] = t[]\nif N > 0 { out[i] = f[i]; t[] = 1 }",
       "0"},
  };
  ExpectOutputs(kCases);
}

TEST(ValuesTest, Domains) {
  constexpr Case kCases[] = {
      {"out[i] += a[j]", "10 30 60"},
      {"out[i] = sum(j: a[j])", "10 30 60"},
      {"out[0] += sum(j: a[j]) * (i + 1)", "250"},
      {"out[0] = sum(j: a[j])", "60"},
      {"for i { let v = a[i]; out[j] += v }", "60 50 30"},
      {"for j reverse, i { out[0] = out[0] * 10 + i }", "212012"},
      {"if i != 1 { out[i] = 1 }", "1 0 1"},
      {"for m in 0..i { out[i] += 1 }", "0 1 2"},
      {"def total(x) = sum(j: x) + sum(j: x)\nout[i] = total(a[j])",
       "20 60 120"},
      {"def first(x, y) = x\nout[0] += first(1, i)", "1"},
      {"func f[x] = 0\nf[j] += 1\nout[x] = f[x]", "1 1 1 0"},
      {"const C = 2\nfor t in 0..3 { let s = t + 1\n"
       "domain \"{ [m] :\n 0 <= m < s and m < C }\"\nout[m] += 1 }",
       "3 2 0"},
  };
  ExpectOutputs(kCases, "domain \"{ [i, j] : 0 <= j <= i < N }\"\n");
}

TEST(TypesTest, Expressions) {
  constexpr Case kCases[] = {
      {"1", "i32"},
      {"1 + 0.5", "f32"},
      {"N + 1", "i64"},
      {"u8(1) + i16(1)", "i16"},
      {"u32(1) + i64(1)", "i64"},
      {"i64(1) * f16(1)", "f16"},
      {"bf16(1) * 0.5", "bf16"},
      {"N * 0.5", "f32"},
      {"1 << u8(1)", "u8"},
      {"(N > 0) + u16(1)", "u16"},
      {"(N > 0) + 1", "i32"},
      {"select(N > 0, 1, 0) * i8(1)", "i8"},
      {"select(N > 0, true, false)", "bool"},
      {"select(true, u8(1), f64(1))", "f64"},
      {"sqrt(N)", "f32"},
      {"floor(N)", "i64"},
      {"sum(j in 0..N: u8(j))", "u8"},
      {"argmax(j in 0..N: 1.0)", "i64"},
  };
  for (const auto& [text, expected] : kCases) {
    const absl::StatusOr<Module> module =
        ParseBody(absl::StrCat("let v = ", text));
    ASSERT_TRUE(module.ok()) << module.status();
    const auto& let = std::get<kernel::Let>(module->kernels[0].body[0]);
    EXPECT_EQ(let.value.type().ToString(), expected) << text;
  }
}

// The blocks of `body`, with each leaf by the name that it writes.
std::string Outline(const kernel::Body& body) {
  std::vector<std::string> parts;
  for (const kernel::Statement& statement : body) {
    if (const auto* loop = std::get_if<kernel::For>(&statement)) {
      parts.push_back(loop->range.index.name() + "{" + Outline(loop->body) +
                      "}");
    } else if (const auto* branch = std::get_if<kernel::If>(&statement)) {
      parts.push_back("if{" + Outline(branch->then_body) + "}");
    } else if (const auto* let = std::get_if<kernel::Let>(&statement)) {
      parts.push_back(let->var.name());
    } else if (const auto* assign = std::get_if<kernel::Assign>(&statement)) {
      parts.push_back(AccessSymbol(assign->targets[0]).name());
    }
  }
  return absl::StrJoin(parts, " ");
}

TEST(StructureTest, LoopsGoRoundOneStatement) {
  const absl::StatusOr<Module> module = ParseBody(R"(
    temp t: i64[N, N]
    for r in 0..2, s in 0..2 where r != s { t[y, x] = 1; out[z] = 2 }
    domain "{ [i, j] : 0 <= i, j < N }"
    t[j, i] = 1
    out[j] = 1)");
  ASSERT_TRUE(module.ok()) << module.status();
  EXPECT_EQ(Outline(module->kernels[0].body),
            "r{s{if{y{x{t}} z{out}}}} i{j{t}} j{out}");
}

TEST(StructureTest, SlicesHaveTheirOwnVariablesAndLets) {
  const absl::StatusOr<Module> module = ParseBody(R"(
    func f[x] = 0
    func g[x] = 1
    for j in 0..N { let v = a[j]; let w = v + 1; f[y] += w * g[j]; out[0] += v })");
  ASSERT_TRUE(module.ok()) << module.status();
  const Kernel& kernel = module->kernels[0];
  EXPECT_EQ(Outline(kernel.body), "j{v out}");
  EXPECT_EQ(kernel.funcs[0].symbols[0].name(), "g");
  const Update& update = kernel.funcs[1].updates.at(0);
  EXPECT_EQ(Outline(update.body), "j{v w f}");
  const Expr index = std::get<kernel::For>(update.body[0]).range.index;
  EXPECT_NE(index, std::get<kernel::For>(kernel.body[0]).range.index);
  EXPECT_EQ(update.pure[0].name(), "y");
  EXPECT_LT(update.pure[0].id(), index.id());
}

TEST(StructureTest, Signatures) {
  const absl::StatusOr<Module> module = Parse({"t.hd", R"(
    const TAPS: f32[1] = [later(2)]
    kernel one(a: f32[M + n], inout b: u8[M, 3], n: i32)
      -> (c: f32[]) { assume M % 2 == 0; c[] = TAPS[0] + TAPS[0] }
    kernel two() -> (c: f32[]) { c[] = later(1) }
    def later(x) = x)"});
  ASSERT_TRUE(module.ok()) << module.status();
  const Kernel& one = module->kernels[0];
  std::string names;
  for (const Parameter& parameter : one.parameters) {
    names += parameter.symbol.name();
  }
  EXPECT_EQ(names, "abnc");
  ASSERT_EQ(one.sizes.size(), 1U);
  EXPECT_TRUE(one.sizes[0].range().max == kSizeLimit - 1);
  EXPECT_EQ(one.assumptions.size(), 1U);
  ASSERT_EQ(one.arrays.size(), 4U);
  EXPECT_EQ(one.arrays[3].role, Array::Role::kTable);
  EXPECT_EQ(one.arrays[3].values.at(0).float_value(), 2);
  EXPECT_EQ(module->kernels[1].arrays.size(), 1U);
  EXPECT_NE(one.context, module->kernels[1].context);
}

TEST(StructureTest, Defines) {
  const absl::StatusOr<Module> module = Parse(
      {"t.hd",
       "const A = 1\nconst GAIN = 0.5\n"
       "kernel k() -> (b: f64[]) { const B = 0; b[] = A + B + GAIN / 2 }"},
      {{{"A", "-4"}, {"B", "2.25"}, {"GAIN", "1"}}});
  ASSERT_TRUE(module.ok()) << module.status();
  const auto& assign = std::get<kernel::Assign>(module->kernels[0].body[0]);
  EXPECT_EQ(assign.values[0].float_value(), -1.25);
}

TEST(StructureTest, LargePrograms) {
  std::string sum = "out[0] = 0";
  std::string nested = "a[0]";
  for (int i = 0; i < 4000; ++i) {
    sum += " + a[1]";
  }
  for (int i = 0; i < 100; ++i) {
    nested = absl::StrCat("same(", nested, ")");
  }
  nested = "def same(x) = x + x - x\nout[0] = " + nested;
  EXPECT_EQ(Outputs(sum, 1).value_or(""), "80000");
  EXPECT_TRUE(ParseBody(nested).ok());
  const absl::StatusOr<Module> chain = ParseBody(R"(
    func f0[x] = a[x]
    repeat l in 1..5000 { func f$l[x] = f$(l - 1)[x]; f$l[x] += 1; out[0] += f$l[0] })");
  ASSERT_TRUE(chain.ok()) << chain.status();
  EXPECT_EQ(chain->kernels[0].funcs.size(), 5000U);
}

// The directives of a schedule with that body, as they print.
std::string Printed(std::string_view body) {
  const absl::StatusOr<Module> module =
      Parse({"t.hd", absl::StrCat("const W = 8\ndef half(n) = n / 2\n"
                                  "kernel k() -> (b: f32[]) { const H = 2 }\n"
                                  "schedule s for k {\n",
                                  body, "\n}")});
  if (!module.ok()) {
    return module.status().ToString();
  }
  return absl::StrJoin(module->schedules[0].directives, "; ",
                       [](std::string* out, const Directive& directive) {
                         *out += ToString(directive);
                       });
}

TEST(SchedulesTest, PrintAndParseBack) {
  constexpr Case kCases[] = {
      {"b.split(i, W, ii, half(W) * H, tail=shift)\n  .unroll(W)",
       "b.split(i, W, ii, 8, tail=shift); b.unroll(W)"},
      {"b.bind(i, g.0).bind(j, l.2).bind(m, thread.y).shift(i, -W)",
       "b.bind(i, block.x); b.bind(j, thread.z); b.bind(m, thread.y); "
       "b.shift(i, -8)"},
      {"repeat l in 0..H { f$l.compute_at(f$(l + 1), x) }",
       "f0.compute_at(f1, x); f1.compute_at(f2, x)"},
      {"w = a.inline().in().in(b, c).store_in(shared)",
       "a.inline(); a__in1 = a.in(); w = a__in1.in(b, c); w.store_in(shared)"},
      {"a.clone_in(a__in1).compute_root()",
       "a____clone_in1 = a.clone_in(a__in1); a____clone_in1.compute_root()"},
      {"b.split_at(i, 2 * W * N - (M - W // 2) + -min(N, M, W))",
       "b.split_at(i, 16 * N - (M - 4) + -min(min(N, M), 8))"},
      {"specialize(0 < N <= W or not (M > 1 and on)) { b.specialize(true) {} }",
       "specialize(0 < N and N <= 8 or not (1 < M and on)) {\n"
       "  b.specialize(1) {\n  }\n}"},
      {R"hd(b.layout("(2,\"3)").tensorize(i, m16n8k16))hd",
       R"hd(b.layout("(2,\"3)"); b.tensorize(i, m16n8k16))hd"},
  };
  for (const auto& [text, expected] : kCases) {
    EXPECT_EQ(Printed(text), expected);
    EXPECT_EQ(Printed(expected), expected);
  }
}

}  // namespace
}  // namespace heddle
