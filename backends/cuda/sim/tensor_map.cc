#include "heddle/backends/cuda/sim/tensor_map.h"

#include <algorithm>
#include <bit>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace heddle::cuda::sim {
namespace {

constexpr size_t kMaxRank = 5;
constexpr uint64_t kMagic = 0x7061'6D72'6F73'6E74;

struct Packed {
  uint64_t magic;
  uint64_t address;
  uint64_t extents[kMaxRank];
  uint64_t strides[kMaxRank - 1];
  uint32_t box[kMaxRank];
  uint16_t element_strides[kMaxRank];
  uint16_t rank;
  uint32_t element_bytes;
  uint32_t swizzle_bytes;
};

template <typename T>
bool AreWithin(const std::vector<T>& values, uint64_t most) {
  return std::all_of(values.begin(), values.end(),
                     [&](T value) { return value > 0 && value <= most; });
}

// The rule that the tensor breaks, or nothing.
std::string_view BrokenRule(const TiledTensor& tensor) {
  const size_t rank = tensor.extents.size();
  if (rank == 0 || rank > kMaxRank || tensor.strides.size() != rank - 1 ||
      tensor.box.size() != rank ||
      (!tensor.element_strides.empty() &&
       tensor.element_strides.size() != rank)) {
    return "1 to 5 dimensions, each described in full";
  }
  const auto element = static_cast<uint32_t>(tensor.element_bytes);
  if (!std::has_single_bit(element) || element > 8) {
    return "elements of 1, 2, 4 or 8 bytes";
  }
  if (tensor.address == 0 || tensor.address % 16 != 0) {
    return "an address that is a multiple of 16";
  }
  if (!AreWithin(tensor.extents, uint64_t{1} << 32)) {
    return "extents from 1 to 2^32";
  }
  for (const uint64_t stride : tensor.strides) {
    if (stride % 16 != 0 || stride >= uint64_t{1} << 40) {
      return "strides that are multiples of 16, below 2^40";
    }
  }
  if (!AreWithin(tensor.box, 256)) {
    return "a box of 1 to 256 elements each way";
  }
  if (!AreWithin(tensor.element_strides, 8)) {
    return "element strides from 1 to 8";
  }
  const uint32_t row = tensor.box[0] * element;
  if (row % 16 != 0) {
    return "a box whose rows are a multiple of 16 bytes";
  }
  const auto swizzle = static_cast<uint32_t>(tensor.swizzle_bytes);
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128) {
    return "a swizzle of 0, 32, 64 or 128 bytes";
  }
  if (swizzle != 0 && row > swizzle) {
    return "a box whose rows are no wider than its swizzle";
  }
  return "";
}

}  // namespace

absl::StatusOr<TensorMap> EncodeTensorMap(const TiledTensor& tensor) {
  if (const std::string_view rule = BrokenRule(tensor); !rule.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("a tensor map needs ", rule));
  }
  Packed packed = {
      .magic = kMagic,
      .address = tensor.address,
      .element_strides = {1, 1, 1, 1, 1},
      .rank = static_cast<uint16_t>(tensor.extents.size()),
      .element_bytes = static_cast<uint32_t>(tensor.element_bytes),
      .swizzle_bytes = static_cast<uint32_t>(tensor.swizzle_bytes)};
  std::copy(tensor.extents.begin(), tensor.extents.end(), packed.extents);
  std::copy(tensor.strides.begin(), tensor.strides.end(), packed.strides);
  std::copy(tensor.box.begin(), tensor.box.end(), packed.box);
  std::copy(tensor.element_strides.begin(), tensor.element_strides.end(),
            packed.element_strides);
  return std::bit_cast<TensorMap>(packed);
}

std::optional<TiledTensor> DecodeTensorMap(const TensorMap& map) {
  const auto packed = std::bit_cast<Packed>(map);
  const size_t rank = packed.rank;
  if (packed.magic != kMagic || rank == 0 || rank > kMaxRank) {
    return std::nullopt;
  }
  TiledTensor tensor = {
      .address = packed.address,
      .element_bytes = static_cast<int>(packed.element_bytes),
      .extents = {packed.extents, packed.extents + rank},
      .strides = {packed.strides, packed.strides + rank - 1},
      .box = {packed.box, packed.box + rank},
      .element_strides = {packed.element_strides,
                          packed.element_strides + rank},
      .swizzle_bytes = static_cast<int>(packed.swizzle_bytes)};
  if (!BrokenRule(tensor).empty()) {
    return std::nullopt;
  }
  return tensor;
}

}  // namespace heddle::cuda::sim
