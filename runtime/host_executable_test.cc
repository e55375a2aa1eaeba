#include "heddle/runtime/host_executable.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "heddle/runtime/tensor.h"

namespace heddle {
namespace {

using Kind = Signature::Parameter::Kind;

constexpr DLDataType kI32 = {kDLInt, 32, 1};

// out += in, for 2 x 3 arrays.
int32_t Accumulate(HeddleCall* /*call*/, const uint64_t* arguments) {
  const DLTensor* tensors[2];
  std::memcpy(static_cast<void*>(tensors), arguments, sizeof tensors);
  auto row = [](const DLTensor* tensor, int64_t y) {
    char* data = static_cast<char*>(tensor->data) + tensor->byte_offset;
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 4, 0);
    return reinterpret_cast<int32_t*>(data) +
           y * heddle_tensor_stride(tensor, 0);
  };
  for (int64_t y = 0; y < tensors[0]->shape[0]; ++y) {
    for (int64_t x = 0; x < 3; ++x) {
      row(tensors[1], y)[x] += row(tensors[0], y)[x];
    }
  }
  return 0;
}

struct TestCall {
  std::string Error() {
    const Signature signature = {"accumulate",
                                 {{"in", Kind::kInput, kI32, 2, "a.hd:1:9"},
                                  {"out", Kind::kInout, kI32, 2}}};
    return std::string(MakeHostExecutable(signature, Accumulate, nullptr)
                           ->Call(arguments)
                           .message());
  }

  std::vector<int32_t> in_data = {1, 2, 3, 4, 5, 6, 0};
  std::vector<int32_t> out_data = {10, 20, 30, 40, 50, 60};
  std::vector<int64_t> shape = {2, 3};
  std::vector<int64_t> strides;
  DLTensor in = {in_data.data(), {kDLCPU, 0}, 2, kI32, shape.data()};
  DLTensor out = {out_data.data(), {kDLCPU, 0}, 2, kI32, shape.data()};
  std::vector<Argument> arguments = {&in, &out};
};

TEST(HostExecutableTest, PacksTransposedReversedAndMisalignedTensors) {
  TestCall call;
  call.strides = {-1, 2};
  call.out.strides = call.strides.data();
  call.out.byte_offset = 4;
  std::memmove(static_cast<char*>(call.in.data) + 1, call.in.data, 24);
  call.in.byte_offset = 1;
  ASSERT_EQ(call.Error(), "");
  EXPECT_EQ(call.out_data, (std::vector<int32_t>{14, 21, 35, 42, 56, 63}));
}

TEST(HostExecutableTest, TakesBroadcastInputsAndEmptyTensorsWithNoData) {
  TestCall call;
  call.strides = {0, 0};
  call.in.strides = call.strides.data();
  ASSERT_EQ(call.Error(), "");
  EXPECT_EQ(call.out_data, (std::vector<int32_t>{11, 21, 31, 41, 51, 61}));
  call.shape[0] = 0;
  call.in.data = call.out.data = nullptr;
  EXPECT_EQ(call.Error(), "");
}

TEST(HostExecutableTest, NamesTheFault) {
  const struct {
    std::function<void(TestCall&)> spoil;
    const char* message;
  } cases[] = {
      {[](TestCall& c) { c.arguments.pop_back(); },
       "error: `accumulate` takes 2 arguments, but was given 1"},
      {[](TestCall& c) { c.arguments[0] = 1.5; },
       "a.hd:1:9: error: `in` is an array, but was given a scalar"},
      {[](TestCall& c) { c.arguments[1] = static_cast<DLTensor*>(nullptr); },
       "error: `out` is a null tensor"},
      {[](TestCall& c) { c.out.data = nullptr; }, "error: `out` has null data"},
      {[](TestCall& c) { c.out.ndim = 1; },
       "error: `out` must have rank 2, but has rank 1"},
      {[](TestCall& c) { c.out.dtype.code = kDLFloat; },
       "error: `out` must have elements of type i32, but has f32"},
      {[](TestCall& c) { c.out.device.device_type = kDLCUDA; },
       "error: `out` must be in host memory, but is on a device of DLPack "
       "type 2"},
      {[](TestCall& c) { c.shape[1] = -1; },
       "a.hd:1:9: error: `in` has the negative extent -1 in dimension 1"},
      {[](TestCall& c) { c.shape[0] = c.shape[1] = INT64_MAX; },
       "a.hd:1:9: error: `in` is larger than any memory"},
      {[](TestCall& c) { c.out.data = &c.in_data[5]; },
       "error: `out` is written, but overlaps `in`"},
      {[](TestCall& c) {
         c.strides = {2, 1};
         c.out.strides = c.strides.data();
       },
       "error: `out` is written, but its strides make it overlap itself"},
  };
  for (const auto& [spoil, message] : cases) {
    TestCall call;
    spoil(call);
    EXPECT_EQ(call.Error(), message);
  }
}

TEST(SignatureTest, ConvertsScalarsOrRefuses) {
  constexpr DLDataType kF16 = {kDLFloat, 16, 1};
  constexpr DLDataType kBf16 = {kDLBfloat, 16, 1};
  constexpr uint64_t kRefused = 0xBAD;
  const struct {
    DLDataType dtype;
    Argument argument;
    uint64_t slot;
  } cases[] = {
      {kF16, -1.0, 0xBC00},
      {kF16, 65519.0, 0x7BFF},
      {kF16, 65520.0, 0x7C00},
      {kF16, 1e300, 0x7C00},
      {kF16, 0x1.00001p-25, 1},
      {kF16, std::nan(""), 0x7FFF},
      {kBf16, int64_t{0x4040000000000001}, 0x5E81},
      {{kDLFloat, 32, 1}, int64_t{-2}, 0xC0000000},
      {{kDLUInt, 64, 1}, UINT64_MAX, UINT64_MAX},
      {{kDLInt, 8, 1}, int64_t{127}, 127},
      {{kDLInt, 8, 1}, int64_t{128}, kRefused},
      {{kDLInt, 64, 1}, UINT64_MAX, kRefused},
      {{kDLUInt, 64, 1}, int64_t{-1}, kRefused},
      {{kDLBool, 8, 1}, true, 1},
      {{kDLBool, 8, 1}, int64_t{2}, kRefused},
      {kI32, 1.0, kRefused},
  };
  for (const auto& [dtype, argument, expected] : cases) {
    const Signature signature = {"k", {{"alpha", Kind::kScalar, dtype}}};
    uint64_t slot = 0;
    const absl::Status status = signature.Bind({&argument, 1}, {&slot, 1});
    EXPECT_EQ(status.ok() ? slot : kRefused, expected);
    EXPECT_TRUE(status.ok() || status.message().starts_with("error: `alpha`"));
  }
}

TEST(TensorTest, IsZeroedAndAlignedOrRefused) {
  const Tensor tensor = Tensor::Create(kI32, {{2, 3}}).value();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.get()->data) % 64, 0);
  EXPECT_EQ(std::vector(tensor.get()->strides, tensor.get()->strides + 2),
            (std::vector<int64_t>{3, 1}));
  EXPECT_EQ(
      std::vector(tensor.as<int32_t>().begin(), tensor.as<int32_t>().end()),
      std::vector<int32_t>(6));
  EXPECT_EQ(Tensor::Create(kI32, {{INT64_MAX, INT64_MAX, 0}})->size(), 0);
  EXPECT_FALSE(Tensor::Create(kI32, {{INT64_MAX, 2}}).ok());
  EXPECT_FALSE(Tensor::Create(kI32, {{0, -1}}).ok());
}

}  // namespace
}  // namespace heddle
