#include "heddle/backends/cuda/code.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "heddle/backends/cuda/code.pb.h"
#include "heddle/runtime/plan/verifier.h"

namespace heddle::cuda {
namespace {

bool Suits(const TensorMap& map, const plan::Kernel& kernel) {
  const auto is = [&](int n, bool is_pointer) {
    return n >= 0 && n < std::ssize(kernel.parameters) &&
           kernel.parameters[n].is_pointer == is_pointer;
  };
  const auto is_scalar = [&](int n) { return is(n, false); };
  const size_t rank = map.extents.size();
  return rank <= TensorMap::kMaxRank && map.strides.size() + 1 == rank &&
         map.box.size() == rank && is(map.pointer, true) &&
         std::ranges::all_of(map.extents, is_scalar) &&
         std::ranges::all_of(map.strides, is_scalar) &&
         std::has_single_bit(static_cast<unsigned>(map.element_bytes)) &&
         map.element_bytes > 0 && map.element_bytes <= 8 &&
         (map.swizzle_bytes == 0 || map.swizzle_bytes == 32 ||
          map.swizzle_bytes == 64 || map.swizzle_bytes == 128);
}

}  // namespace

absl::StatusOr<Code> Code::Of(const plan::Plan& plan) {
  proto::Code message;
  if (!message.ParseFromString(plan.code) || message.ptx().empty() ||
      message.kernels_size() != std::ssize(plan.kernels)) {
    return plan::Malformed("its kernels are not CUDA code");
  }
  Code code = {std::move(*message.mutable_ptx()),
               std::move(*message.mutable_cubin())};
  for (const proto::Code::Kernel& kernel : message.kernels()) {
    const plan::Kernel& described = plan.kernels[code.maps.size()];
    std::vector<TensorMap>& maps = code.maps.emplace_back();
    for (const proto::Code::TensorMap& in : kernel.maps()) {
      maps.push_back({.pointer = in.pointer(),
                      .extents = {in.extents().begin(), in.extents().end()},
                      .strides = {in.strides().begin(), in.strides().end()},
                      .element_bytes = in.element_bytes(),
                      .box = {in.box().begin(), in.box().end()},
                      .swizzle_bytes = in.swizzle_bytes()});
      if (!Suits(maps.back(), described)) {
        return plan::Malformed("a tensor map does not suit its kernel");
      }
    }
  }
  return code;
}

std::string Code::Serialize() const {
  proto::Code message;
  message.set_ptx(ptx);
  message.set_cubin(cubin);
  for (const std::vector<TensorMap>& of_kernel : maps) {
    proto::Code::Kernel& kernel = *message.add_kernels();
    for (const TensorMap& map : of_kernel) {
      proto::Code::TensorMap& out = *kernel.add_maps();
      out.set_pointer(map.pointer);
      out.mutable_extents()->Add(map.extents.begin(), map.extents.end());
      out.mutable_strides()->Add(map.strides.begin(), map.strides.end());
      out.set_element_bytes(map.element_bytes);
      out.mutable_box()->Add(map.box.begin(), map.box.end());
      out.set_swizzle_bytes(map.swizzle_bytes);
    }
  }
  return message.SerializeAsString();
}

}  // namespace heddle::cuda
