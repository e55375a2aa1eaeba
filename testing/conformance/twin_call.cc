#include "heddle/testing/conformance/twin_call.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/dlpack_type.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/ir/status_macros.h"
#include "heddle/testing/random.h"

namespace heddle::conformance {
namespace {

// How many bytes a view reaches before its first element, and in all.
struct Reach {
  explicit Reach(const View& view) {
    const int64_t bytes = Type(view.element).bytes();
    int64_t dense = 1;
    int64_t span = 1;
    for (size_t d = view.shape.size(); d-- > 0; dense *= view.shape[d]) {
      const int64_t last = (view.shape[d] - 1) *
                           (view.strides.empty() ? dense : view.strides[d]);
      before += std::max<int64_t>(-last, 0) * bytes;
      span += std::max(last, -last);
    }
    // The memory ends on a page, so spare bytes there misalign the elements.
    total = dense == 0 ? 0 : span * bytes + view.misalignment;
  }

  int64_t before = 0;
  int64_t total = 0;
};

}  // namespace

TwinCall::Tensor::Tensor(View given)
    : view(std::move(given)),
      memory(Scalar::kU8, {Reach(view).total}, {}),
      description{
          .data = memory.size() == 0 ? nullptr
                                     : memory.Address(0) + Reach(view).before -
                                           view.byte_offset,
          .device = {kDLCPU, 0},
          .ndim = static_cast<int32_t>(view.shape.size()),
          .dtype = ToDlpack(view.element),
          .shape = view.shape.data(),
          .strides = view.strides.empty() ? nullptr : view.strides.data(),
          .byte_offset = static_cast<uint64_t>(view.byte_offset)} {}

TwinCall::TwinCall(const std::vector<std::variant<View, int64_t>>& arguments,
                   uint64_t seed) {
  for (Side* side : {&actual_, &expected_}) {
    for (const auto& argument : arguments) {
      if (const View* view = std::get_if<View>(&argument)) {
        side->arguments.emplace_back(
            &side->tensors.emplace_back(*view).description);
      } else {
        side->arguments.emplace_back(std::get<int64_t>(argument));
      }
    }
  }
  Fill(seed);
}

void TwinCall::Fill(uint64_t seed) {
  for (Side* side : {&actual_, &expected_}) {
    test::Random random(seed);
    for (Tensor& tensor : side->tensors) {
      for (int64_t i = 0; i < tensor.memory.size(); ++i) {
        tensor.memory.Set(i, {random.Percent(25) ? 0 : random.Below(256)});
      }
    }
  }
}

absl::Status TwinCall::Compare(const Kernel& kernel) {
  if (!status_.ok()) {
    return absl::InternalError(
        absl::StrCat("the call fails\n", status_.message()));
  }
  HEDDLE_RETURN_IF_ERROR(interp::Run(kernel, expected_.arguments));
  return Difference("differs from the interpreter's");
}

absl::Status TwinCall::Difference(const char* complaint) const {
  for (size_t t = 0; t < actual_.tensors.size(); ++t) {
    const test::GuardedTensor& got = actual_.tensors[t].memory;
    const test::GuardedTensor& wanted = expected_.tensors[t].memory;
    if (!got.SurroundingsAreIntact()) {
      return absl::InternalError(
          absl::StrCat("stray write near tensor ", t + 1));
    }
    for (int64_t i = 0; i < got.size(); ++i) {
      if (got.Get(i) != wanted.Get(i)) {
        return absl::InternalError(absl::StrCat(
            "the memory of tensor ", t + 1, " ", complaint, "\nbyte ", i,
            " is ", got.Get(i).bits, ", not ", wanted.Get(i).bits));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace heddle::conformance
