#include "heddle/backends/interp/point_map.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace heddle::interp {
namespace {

constexpr int kTileBits = 6;

}  // namespace

PointMap::PointMap(size_t rank, size_t cell_bytes)
    : cell_bytes_(cell_bytes), side_bits_(rank), corner_(rank) {
  // A tile is 64, 8 by 8, or 4 by 4 by 4 in the last dimensions.
  const size_t tiled = std::min<size_t>(rank, 3);
  for (size_t d = rank - tiled; d < rank; ++d) {
    side_bits_[d] = kTileBits / static_cast<int>(tiled);
  }
}

PointMap::Cell PointMap::At(std::span<const int64_t> point) {
  bool moved = last_ == nullptr;
  size_t place = 0;
  for (size_t d = 0; d < point.size(); ++d) {
    const int64_t within = point[d] & ((int64_t{1} << side_bits_[d]) - 1);
    place = (place << side_bits_[d]) + within;
    moved |= corner_[d] != point[d] - within;
    corner_[d] = point[d] - within;
  }
  if (moved) {
    if (const auto found = by_corner_.find(absl::MakeConstSpan(corner_));
        found != by_corner_.end()) {
      last_ = found->second;
    } else {
      last_ = &tiles_.emplace_back();
      last_->corner = corner_;
      last_->cells.resize(cell_bytes_ << kTileBits);
      by_corner_.emplace(absl::MakeConstSpan(last_->corner), last_);
    }
  }
  return {&last_->set, uint64_t{1} << place,
          last_->cells.data() + place * cell_bytes_};
}

}  // namespace heddle::interp
