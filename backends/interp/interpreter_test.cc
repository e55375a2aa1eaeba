#include "heddle/backends/interp/interpreter.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/frontend/parse.h"

namespace heddle::interp {
namespace {

struct Ints {
  Ints(std::vector<int32_t> all, std::vector<int64_t> sizes = {})
      : values(std::move(all)), shape(std::move(sizes)) {
    if (shape.empty()) {
      shape = {static_cast<int64_t>(values.size())};
    }
    tensor = {.data = values.data(),
              .device = {kDLCPU, 0},
              .ndim = static_cast<int32_t>(shape.size()),
              .dtype = {kDLInt, 32, 1},
              .shape = shape.data()};
  }

  std::vector<int32_t> values;
  std::vector<int64_t> shape;
  DLTensor tensor;
};

Kernel KernelOf(const std::string& text) {
  const absl::StatusOr<Module> module = Parse({"k.hd", text});
  ABSL_CHECK_OK(module.status());
  return module->kernels[0];
}

std::string FirstLine(const absl::Status& status) {
  return std::string(status.message().substr(0, status.message().find('\n')));
}

// Gives b, or the error.
std::string RunBody(const std::string& body) {
  const Kernel kernel =
      KernelOf("kernel k(a: i32[N]) -> (b: i32[4]) {\n" + body + "\n}");
  Ints a({3, 1, 3, 0, 2});
  Ints b({-9, -9, -9, -9});
  const absl::Status status =
      interp::Run(kernel, std::vector<Argument>{&a.tensor, &b.tensor});
  return status.ok() ? absl::StrJoin(b.values, " ") : FirstLine(status);
}

TEST(InterpreterTest, Programs) {
  const std::pair<const char*, const char*> rows[] = {
      {"b[1] += 5", "0 5 0 0"},
      {"b[i] = a[i] + select(i > 0, b[i - 1], 0)", "3 4 7 7"},
      {"for i in 1..9 step 3 reverse { b[0] = b[0] * 10 + i32(i) }",
       "741 0 0 0"},
      {"b[0] = 2; for i in 0..b[0] { b[0] += 1 }", "4 0 0 0"},
      {"for i in 0..4 { temp t: i32[]; t[] += a[i]; b[i] = t[] }", "3 1 3 0"},
      {"b[0] = 1; let v = b[0]; b[0] = 7; b[1] = v", "7 1 0 0"},
      {"b[i] = i32(i < 1 and a[i + 4] == 2 or i > 2)", "1 0 0 1"},
      {"b[i] = sum(j in 0..i: sum(k in j..i where k != 1: a[j] * a[k]))",
       "0 9 9 30"},
      {"b[i] = max(k in 0..i: -a[k])", "-2147483648 -3 -1 -1"},
      {"b[i] = i32(argmax(k in 0..i: a[k]))", "-1 0 0 0"},
      {"b[0] = i32(argmax(k in 0..N reverse: a[k]))", "2 0 0 0"},
      {"b[0] = i32(argmin(k in 0..N: sqrt(2.0 - f32(a[N - 1 - k]))))",
       "2 0 0 0"},
      {"func h[v] = 10\nfor k in 0..N { h[a[k]] += 1 }\nb[i] = h[i]",
       "11 11 11 12"},
      {"func f[y, x] = i32(y)\nfor k in 1..3 { f[y, k] += f[y, k - 1] }\n"
       "f[2, x] *= 10\nb[i] = f[i, i]",
       "0 2 60 3"},
      {"func (p, q)[x] = (0, 1)\n"
       "for k in 0..5 { (p, q)[x] = (q[x], p[x] + q[x]) }\n"
       "b[0] = p[7]; b[1] = q[-7]",
       "5 8 0 0"},
      {"func f[x] = a[x]\nb[i] = select(i < 2, f[i + 3], 9)", "0 2 9 9"},
      {"b[i] = a[a[i] + 2]",
       "k.hd:2:8: error: index 5 is out of bounds in dimension 0 of `a`, which "
       "has 5 elements"},
      {"b[a[3] - 1] = 1",
       "k.hd:2:1: error: index -1 is out of bounds in dimension 0 of `b`, "
       "which has 4 elements"},
      {"b[0] = i32(any(k in 0..6: a[k] > 0))",
       "k.hd:2:27: error: index 5 is out of bounds in dimension 0 of `a`, "
       "which has 5 elements"}};
  for (const auto& [body, result] : rows) {
    EXPECT_EQ(RunBody(body), result) << body;
  }
}

TEST(InterpreterTest, SharedNodesAreComputedOnce) {
  std::string body = "for i in 0..4 { let v = a[i]\nb[i] = ";
  // A tree of 2^40 leaves.
  for (int i = 0; i < 40; ++i) {
    body += "same(";
  }
  const Kernel kernel = KernelOf(absl::StrCat(
      "def same(x) = max(x, x)\nkernel k(a: i32[N]) -> (b: i32[4]) {\n", body,
      "v", std::string(40, ')'), "}}"));
  Ints a({3, 1, 4, 1});
  Ints b({0, 0, 0, 0});
  ASSERT_TRUE(
      interp::Run(kernel, std::vector<Argument>{&a.tensor, &b.tensor}).ok());
  EXPECT_EQ(b.values, a.values);
}

TEST(InterpreterTest, ALongChainOfFuncsIsMemoizedAndFitsTheStack) {
  EXPECT_EQ(RunBody(R"(func f0[x] = a[x]
      repeat l in 1..20001 { func f$l[x] = max(f$(l - 1)[x], f$(l - 1)[3]) + 1 }
      b[i] = f20000[i])"),
            "20003 20001 20003 20000");
}

class CallTest : public ::testing::Test {
 protected:
  std::string Call() { return FirstLine(interp::Run(kernel_, arguments_)); }

  const Kernel kernel_ = KernelOf(R"(
      kernel k(a: i32[H, W], n: i8) -> (b: i32[W - n]) {
        assume H < 3
        b[x] = a[H - 1, x]
      })");
  Ints a_ = Ints({1, 2, 3, 4, 5, 6}, {2, 3});
  Ints b_ = Ints({0, 0});
  std::vector<Argument> arguments_ = {&a_.tensor, int64_t{1}, &b_.tensor};
};

TEST_F(CallTest, TakesAnyStrides) {
  int64_t strides[] = {1, -2};
  a_.tensor.strides = strides;
  a_.tensor.byte_offset = 16;
  EXPECT_EQ(Call(), "");
  EXPECT_EQ(b_.values, (std::vector<int32_t>{6, 4}));
}

TEST_F(CallTest, ChecksScalars) {
  const std::pair<Argument, const char*> rows[] = {
      {int64_t{128}, "error: `n` has the type i8, which cannot hold 128"},
      {1.0, "error: `n` has the type i8, which cannot hold the float 1"},
      {&a_.tensor, "error: `n` is a scalar, but an array was given"},
      {int64_t{0}, "error: `b` must have the shape [3], but has [2]"},
      {int64_t{4},
       "error: `b` has the size -1 in dimension 0, which is negative"}};
  for (const auto& [argument, message] : rows) {
    arguments_[1] = argument;
    EXPECT_EQ(Call(), message);
  }
}

TEST_F(CallTest, ChecksTensors) {
  // Each fault is found before those made earlier.
  b_.tensor.data = &a_.values[4];
  EXPECT_EQ(Call(), "error: `b` is written, and overlaps `a`");
  a_.shape[0] = 3;
  EXPECT_TRUE(Call().ends_with("this assumption does not hold for `H` = 3"));
  a_.tensor.dtype.code = kDLFloat;
  EXPECT_EQ(Call(), "error: `a` must have the type i32, but has f32");
  a_.tensor.ndim = 1;
  EXPECT_EQ(Call(), "error: `a` must have rank 2, but has the shape [3]");
  a_.shape[0] = kSizeLimit;
  EXPECT_TRUE(Call().ends_with("but sizes must be below 2^48"));
  arguments_[0] = true;
  EXPECT_EQ(Call(), "error: `a` is an array, but a number was given");
  arguments_.pop_back();
  EXPECT_EQ(Call(), "error: `k` takes 3 arguments, but was given 2");
}

TEST_F(CallTest, TakesPinnedMemoryAsTheHostsOwn) {
  a_.tensor.device.device_type = kDLCUDAHost;
  b_.tensor.device.device_type = kDLCUDA;
  EXPECT_EQ(Call(), "error: `b` is not in host memory");
}

TEST_F(CallTest, WorksOutShapes) {
  arguments_.pop_back();
  EXPECT_EQ(*OutputShapes(kernel_, arguments_),
            std::vector<std::vector<int64_t>>{{2}});

  const Expr size = kernel_.array(kernel_.parameters[2].symbol).shape[0];
  std::vector<Binding> bindings = {{kernel_.sizes[1], int64_t{10}}};
  EXPECT_EQ(FirstLine(EvaluateSize(size, bindings).status()),
            "error: `n` has no value");
  bindings.push_back({kernel_.parameters[1].symbol, int64_t{-3}});
  EXPECT_EQ(*EvaluateSize(size, bindings), 13);
}

}  // namespace
}  // namespace heddle::interp
