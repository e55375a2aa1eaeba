// Heddle as C++ sees it: the code of docs/cpp.md, and calls with typed tensors.

#include <cstdint>
#include <numeric>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/cpp_examples.h"

namespace {

using ::heddle::BFloat16;
using ::heddle::Float16;
using ::heddle::TensorView;
using ::heddle::TypedTensor;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

TEST(ManualTest, Blur) {
  const uint16_t pixels[] = {0, 0, 0, 0, 90, 0, 0, 0, 0, 0, 0, 0};
  const absl::StatusOr<Image> result = Blurred(pixels, 4, 3);
  ASSERT_TRUE(result.ok()) << result.status();
  EXPECT_THAT(std::vector(result->data(), result->data() + 12),
              ElementsAre(10, 10, 10, 10, 10, 10, 10, 10, 10, 0, 0, 0));
  EXPECT_EQ(Halo().value_or(heddle::IndexBox()),
            (heddle::IndexBox{{63, 97}, {0, 65}}));
}

TEST(ManualTest, Cholesky) {
  const auto cholesky = heddle::Compile(Cholesky());
  ASSERT_TRUE(cholesky.ok()) << cholesky.status();
  float a[] = {4, 6, 6, 25};
  EXPECT_EQ((**cholesky)(TensorView(a, {2, 2})), absl::OkStatus());
  EXPECT_THAT(a, ElementsAre(2, 3, 0, 4));
}

// Each thread multiplies its own transposed or flipped view of one matrix.
TEST(CallTest, FromManyThreads) {
  constexpr int64_t kSize = 19;
  std::vector<float> elements(kSize * kSize);
  std::iota(elements.begin(), elements.end(), -100.0F);
  const float* first = elements.data();
  const TensorView a(first, {kSize, kSize});
  const TensorView<const float, 2> views[] = {
      a,
      {first, a.shape(), {1, kSize}},
      {&elements.back(), a.shape(), {-kSize, -1}},
      {first, a.shape(), {0, 2}}};
  const auto matmul = heddle::Compile(Matmul(), "tiles");
  ASSERT_TRUE(matmul.ok()) << matmul.status();
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int t = 0; t < 8; ++t) {
    threads.emplace_back([&, b = views[t % 4]] {
      for (int call = 0; call < 20; ++call) {
        auto c = *TypedTensor<float, 2>::Create(a.shape());
        ASSERT_EQ((**matmul)(a, b, c), absl::OkStatus());
        for (int64_t i = 0; i < kSize * kSize; ++i) {
          float sum = 0;
          for (int64_t k = 0; k < kSize; ++k) {
            sum += a(i / kSize, k) * b(k, i % kSize);
          }
          ASSERT_EQ(c.elements()[i], sum);
        }
      }
    });
  }
}

TEST(CallTest, EveryKindOfArgument) {
  Kernel mix("mix");
  Var N("N"), i("i");
  Expr gain = mix.Scalar("gain", f32), flip = mix.Scalar("flip", boolean),
       bias = mix.Scalar("bias", u8);
  Array mask = mix.Input("mask", boolean, {N}), a = mix.Input("a", f16, {N});
  Array one = mix.Input("one", i8, {});
  Array out = mix.Output("out", bf16, {N});
  out(i) = bf16(Select(mask(i) ^ flip, a(i) * gain, bias) + one());

  const bool bits[] = {false, true};
  const Float16 halves[] = {1.5, 7};
  const TensorView flags(bits, {2});
  const TensorView values(halves, {2});
  const DLTensor described = values.ToDlpack();
  const heddle::Tensor untyped = *heddle::Tensor::Create({kDLInt, 8, 1}, {});
  (*TensorView<int8_t, 0>::Of(*untyped.get()))() = 1;
  for (const char* target : {"cpu", "interp"}) {
    const auto compiled = heddle::Compile(mix, "", {.target = target});
    ASSERT_TRUE(compiled.ok()) << compiled.status();
    const heddle::Executable& call = **compiled;
    auto result = *TypedTensor<BFloat16, 1>::Create({2});
    ASSERT_EQ(call(0.5F, true, 9, flags, values, untyped, result),
              absl::OkStatus());
    EXPECT_EQ(float{result(0)}, 1.75F);
    EXPECT_EQ(float{result(1)}, 10.0F);
    ASSERT_EQ(call(Float16(2), false, 3U, flags, &described, untyped.get(),
                   result.ToDlpack()),
              absl::OkStatus());
    EXPECT_EQ(float{result(1)}, 15.0F);

    EXPECT_EQ(call(1, true, 9, flags, values, untyped, std::as_const(result))
                  .message(),
              "error: `out` is written, but its elements are const");
    EXPECT_THAT(call(1, true, 256, flags, values, untyped, result).message(),
                HasSubstr("`bias`"));
    EXPECT_THAT(call(1, true, 9, flags, result, untyped, result).message(),
                HasSubstr("`a`"));
    EXPECT_THAT(call(1, true, 9, flags, nullptr, untyped, result).message(),
                HasSubstr("`a`"));
    EXPECT_THAT(call().message(), HasSubstr("takes 7 arguments"));
    EXPECT_THAT(call(1, 1, 1, 1, 1, 1, 1, flags).message(),
                HasSubstr("takes 7 arguments"));
  }
}

TEST(CallTest, FaultsPointAtTheCpp) {
  auto at = [](int line) { return __FILE__ ":" + std::to_string(line) + ":"; };
  Kernel scan("scan");
  Var N("N"), i("i");
  Array a = scan.Inout("a", i32, {N});
  const int statement = __LINE__ + 1;
  scan.For(i.In(1, N), [&] { a(i) += a(a(i - 1)); });
  // clang-format off
  const int directive = __LINE__ + 3;
  scan.Schedule("bad", [&] {
    a.Split(i, "io", "ii", 4)
        .Parallel("io");
  });
  // clang-format on
  EXPECT_THAT(heddle::Compile(scan, "bad").status().message(),
              StartsWith(at(directive)));
  EXPECT_THAT(heddle::Compile(scan, "bda").status().message(),
              HasSubstr("did you mean `bad`?"));
  const auto compiled = heddle::Compile(scan);
  ASSERT_TRUE(compiled.ok()) << compiled.status();
  int32_t data[] = {5, 0};
  EXPECT_THAT((**compiled)(TensorView(data, {2})).message(),
              StartsWith(at(statement)));
}

TEST(TypedTensorTest, OwnersAndViews) {
  using Matrix = TypedTensor<int16_t, 2>;
  using Rows = TensorView<const int16_t, 2>;
  EXPECT_FALSE(Matrix::Create({2, -1}).ok());
  Matrix first = *Matrix::Create({2, 3});
  first(1, 2) = 7;
  const Matrix second = std::move(first);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(first.elements().empty() && first.data() == nullptr);
  EXPECT_EQ(second.elements()[5], 7);

  DLTensor described = second.ToDlpack();
  described.strides = nullptr;
  described.byte_offset = 4;
  EXPECT_EQ((*Rows::Of(described))(1, 0), 7);
  EXPECT_FALSE((TensorView<uint16_t, 2>::Of(described).ok()));
  EXPECT_FALSE((TensorView<int16_t, 1>::Of(described).ok()));
  described.byte_offset = 1;
  EXPECT_FALSE(Rows::Of(described).ok());
}

TEST(HalfTest, RoundsToNearestEvenAndKeepsEveryValue) {
  EXPECT_EQ(Float16(2049).bits(), 0x6800);
  EXPECT_EQ(Float16(2051).bits(), 0x6802);
  EXPECT_EQ(Float16(65520).bits(), 0x7C00);
  EXPECT_EQ(float{Float16::FromBits(0x8001)}, -0x1p-24F);
  EXPECT_EQ(BFloat16(1.5).bits(), 0x3FC0);
  for (int bits = 0; bits <= 0xFFFF; ++bits) {
    const float half = Float16::FromBits(bits);
    const float brain = BFloat16::FromBits(bits);
    ASSERT_EQ(Float16(half).bits(), (bits & 0x7FFF) > 0x7C00 ? 0x7FFF : bits);
    ASSERT_EQ(BFloat16(brain).bits(), (bits & 0x7FFF) > 0x7F80 ? 0x7FFF : bits);
  }
}

}  // namespace
