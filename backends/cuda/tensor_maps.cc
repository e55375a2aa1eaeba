#include "heddle/backends/cuda/tensor_maps.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "heddle/ir/status_macros.h"

namespace heddle::cuda {
namespace {

constexpr uint64_t kAlignment = 16;
constexpr uint64_t kStrideLimit = uint64_t{1} << 40;

// On Blackwell, drivers encode a map that may fault if its tensor has gaps and
// lies in an allocation smaller than this. It is a known issue of NVIDIA's.
constexpr int kBlackwell = 100;
constexpr uint64_t kSmallBytes = uint64_t{128} << 10;

// A copy moves bits, so only the size matters.
CUtensorMapDataType TypeOf(int bytes) {
  return bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
         : bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
         : bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                      : CU_TENSOR_MAP_DATA_TYPE_UINT64;
}

CUtensorMapSwizzle SwizzleOf(int bytes) {
  return bytes == 0    ? CU_TENSOR_MAP_SWIZZLE_NONE
         : bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
         : bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                       : CU_TENSOR_MAP_SWIZZLE_128B;
}

}  // namespace

absl::StatusOr<bool> Encode(const Api& api, int capability,
                            const TensorMap& map,
                            std::span<const uint64_t> arguments,
                            CUtensorMap& encoded) {
  const uint64_t address = arguments[map.pointer];
  if (address == 0 || address % kAlignment != 0) {
    return false;
  }
  std::array<cuuint64_t, TensorMap::kMaxRank> extents = {};
  std::array<cuuint64_t, TensorMap::kMaxRank> strides = {};
  std::array<cuuint32_t, TensorMap::kMaxRank> box = {};
  constexpr std::array<cuuint32_t, TensorMap::kMaxRank> kSteps = {1, 1, 1, 1,
                                                                  1};
  const auto element = static_cast<uint64_t>(map.element_bytes);
  uint64_t stride = element;
  bool has_gaps = false;
  uint64_t span = element;  // In bytes; exact only below kSmallBytes.
  for (size_t d = 0; d < map.extents.size(); ++d) {
    extents[d] = arguments[map.extents[d]];
    box[d] = map.box[d];
    // A copy's coordinates are signed, and have 32 bits.
    if (extents[d] == 0 || extents[d] > INT32_MAX) {
      return false;
    }
    if (d == 0) {
      span *= extents[0];
      continue;
    }
    // A negative stride is a huge one here. Each must step over the last.
    const uint64_t elements = arguments[map.strides[d - 1]];
    if (elements >= kStrideLimit / element ||
        elements * element % kAlignment != 0 ||
        elements * element / extents[d - 1] < stride) {
      return false;
    }
    has_gaps |= elements * element != stride * extents[d - 1];
    strides[d - 1] = stride = elements * element;
    span += (extents[d] - 1) * std::min(stride, kSmallBytes);
  }
  if (capability >= kBlackwell && has_gaps && span < kSmallBytes) {
    return false;
  }
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CU(
      api, TensorMapEncodeTiled, &encoded, TypeOf(map.element_bytes),
      map.extents.size(), std::bit_cast<void*>(address), extents.data(),
      strides.data(), box.data(), kSteps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
      SwizzleOf(map.swizzle_bytes), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return true;
}

}  // namespace heddle::cuda
