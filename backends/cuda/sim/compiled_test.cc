// Expressions must give the same by NVRTC and the simulator as on the host.
// NVIDIA's math library leans on exact rounding modes and bit tricks, so it
// shows up small mistakes in many instructions.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/nvrtc.h"
#include "heddle/backends/cuda/sim/machine.h"

namespace heddle::cuda::sim {
namespace {

template <typename T>
struct Expression {
  std::string_view text;
  T (*on_host)(T, T);
  int ulps = 0;
};

#define EXPRESSION(text, ...)                                              \
  Expression<T> {                                                          \
    #text, [](T a, [[maybe_unused]] T b) { return static_cast<T>(text); }, \
        __VA_ARGS__                                                        \
  }

constexpr size_t kValues = 64;
constexpr size_t kPairs = kValues * kValues;

template <typename T>
std::vector<T> Values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {0,
                           1,
                           2,
                           static_cast<T>(-1),
                           Limits::min(),
                           Limits::max(),
                           Limits::lowest()};
  // NOLINTNEXTLINE(bugprone-random-generator-seed): runs must repeat.
  std::mt19937_64 random(1);
  if constexpr (std::is_floating_point_v<T>) {
    values.insert(values.end(), {-0.0, 0.5, -2.5, 1e30, Limits::denorm_min(),
                                 Limits::infinity(), Limits::quiet_NaN()});
  }
  while (values.size() < kValues) {
    const auto bits = static_cast<int64_t>(random());
    if constexpr (std::is_floating_point_v<T>) {
      values.push_back(std::ldexp(bits, static_cast<int>(random() % 16) - 70));
    } else {
      values.push_back(static_cast<T>(bits >> random() % 64));
    }
  }
  return values;
}

template <typename T>
bool IsWithin(T actual, T expected, int ulps) {
  if constexpr (std::is_floating_point_v<T>) {
    for (; ulps > 0 && std::isfinite(actual); --ulps) {
      actual = std::nextafter(actual, expected);
    }
    if (std::isnan(expected)) {
      return std::isnan(actual);
    }
  }
  return actual == expected;
}

// On all pairs of values. Later architectures get another code generator.
template <typename T>
void Check(std::string_view type, std::initializer_list<Expression<T>> all) {
  std::string source = absl::StrCat("using T = ", type, R"(;
    using U = unsigned long long;
    extern "C" __global__ void k(const T* in, T* out) {
      const T a = in[blockIdx.x], b = in[threadIdx.x];
      out += blockIdx.x * blockDim.x + threadIdx.x;)");
  for (const Expression<T>& each : all) {
    absl::StrAppend(&source, "*out = ", each.text, "; out += ", kPairs, ";\n");
  }
  source += "}";
  const std::vector<T> values = Values<T>();
  for (const char* architecture : {"sm_80", "sm_100a"}) {
    const absl::StatusOr<Compiled> compiled =
        CompileSource(source, {.architecture = architecture, .strict = true});
    ASSERT_TRUE(compiled.ok()) << compiled.status();
    Machine machine;
    const absl::StatusOr<Module> module = machine.Load(compiled->ptx);
    ASSERT_TRUE(module.ok()) << module.status();
    std::vector<T> results(all.size() * kPairs);
    const size_t size = results.size() * sizeof(T);
    const uint64_t arrays[] = {machine.Allocate(kValues * sizeof(T)).value(),
                               machine.Allocate(size).value()};
    ASSERT_TRUE(
        machine.Write(arrays[0], values.data(), kValues * sizeof(T)).ok());
    const absl::StatusOr<Profile> profile = machine.Run(
        module->kernels[0], {.grid = {kValues, 1, 1},
                             .block = {kValues, 1, 1},
                             .parameters = std::as_bytes(std::span(arrays))});
    ASSERT_TRUE(profile.ok()) << profile.status();
    ASSERT_TRUE(machine.Read(results.data(), arrays[1], size).ok());
    for (const Expression<T>& each : all) {
      for (size_t i = 0; i < kPairs; ++i) {
        const T a = values[i / kValues];
        const T b = values[i % kValues];
        const T actual = results[(&each - all.begin()) * kPairs + i];
        if (!IsWithin(actual, each.on_host(a, b), each.ulps)) {
          ADD_FAILURE() << architecture << ": " << each.text << " is "
                        << +actual << ", not " << +each.on_host(a, b)
                        << ", for " << type << " " << +a << " and " << +b;
          break;
        }
      }
    }
  }
}

template <typename T>
void CheckIntegers(std::string_view type) {
  using U = uint64_t;
  Check<T>(type, {EXPRESSION(U(a) + U(b)), EXPRESSION(U(a) * U(b) - 3),
                  EXPRESSION((U(a) * U(b)) >> 32),
                  EXPRESSION(b > 0 ? a / b : 0), EXPRESSION(b > 0 ? a % b : 0),
                  EXPRESSION(a / 7), EXPRESSION(a % 10),
                  EXPRESSION(U(a) << (b & 63)), EXPRESSION(a >> (b & 7)),
                  EXPRESSION((a >> 3) & 15), EXPRESSION(U(a) << 5 | U(a) >> 59),
                  EXPRESSION((a & 0xFF) | (U(b) << 8)), EXPRESSION(~a ^ b),
                  EXPRESSION(a < b ? a : b), EXPRESSION(a > 0 ? U(a) : -U(a)),
                  EXPRESSION((a < b) - (a > b)), EXPRESSION(float(a) / 4),
                  EXPRESSION(double(a) * 0.375)});
}

TEST(CompiledTest, Integers) {
  CheckIntegers<int8_t>("signed char");
  CheckIntegers<uint8_t>("unsigned char");
  CheckIntegers<int16_t>("short");
  CheckIntegers<uint16_t>("unsigned short");
  CheckIntegers<int32_t>("int");
  CheckIntegers<uint32_t>("unsigned");
  CheckIntegers<int64_t>("long long");
  CheckIntegers<uint64_t>("unsigned long long");
}

// The allowances cover the errors of both libraries.
template <typename T>
void CheckFloats(std::string_view type) {
  using std::atan2, std::cbrt, std::ceil, std::copysign, std::cos, std::erf,
      std::exp, std::floor, std::fma, std::fmax, std::fmod, std::log,
      std::log1p, std::log2, std::pow, std::rint, std::round, std::sin,
      std::sqrt, std::tan, std::tanh;
  Check<T>(type, {EXPRESSION(a * b + a),      EXPRESSION(fma(a, b, a)),
                  EXPRESSION(a / b),          EXPRESSION(sqrt(a)),
                  EXPRESSION(fmod(a, b)),     EXPRESSION(fmax(a, b)),
                  EXPRESSION(copysign(a, b)), EXPRESSION(!(a < b)),
                  EXPRESSION(float(a)),       EXPRESSION(floor(a)),
                  EXPRESSION(ceil(a)),        EXPRESSION(rint(a)),
                  EXPRESSION(round(a)),       EXPRESSION(exp(a), 3),
                  EXPRESSION(log(a), 2),      EXPRESSION(log2(a), 2),
                  EXPRESSION(log1p(a), 2),    EXPRESSION(pow(a, b), 5),
                  EXPRESSION(cbrt(a), 4),     EXPRESSION(sin(a), 3),
                  EXPRESSION(cos(a), 3),      EXPRESSION(tan(a), 5),
                  EXPRESSION(atan2(a, b), 4), EXPRESSION(tanh(a), 4),
                  EXPRESSION(erf(a), 3)});
}

TEST(CompiledTest, SinglePrecision) { CheckFloats<float>("float"); }
TEST(CompiledTest, DoublePrecision) { CheckFloats<double>("double"); }

}  // namespace
}  // namespace heddle::cuda::sim
