// The known values of a func: a map from any integer points, kept in small
// dense tiles so that neighbours share a look-up and a key.

#ifndef HEDDLE_BACKENDS_INTERP_POINT_MAP_H_
#define HEDDLE_BACKENDS_INTERP_POINT_MAP_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace heddle::interp {

using Point = absl::InlinedVector<int64_t, 4>;

class PointMap {
 public:
  // The room for one point. It stays valid as long as the map.
  class Cell {
   public:
    bool is_set() const { return (*set_ & bit_) != 0; }
    void MarkSet() const { *set_ |= bit_; }
    std::byte* bytes() const { return bytes_; }

   private:
    friend class PointMap;
    Cell(uint64_t* set, uint64_t bit, std::byte* bytes)
        : set_(set), bit_(bit), bytes_(bytes) {}

    uint64_t* set_;
    uint64_t bit_;
    std::byte* bytes_;
  };

  PointMap(size_t rank, size_t cell_bytes);
  PointMap(const PointMap&) = delete;
  PointMap& operator=(const PointMap&) = delete;

  Cell At(std::span<const int64_t> point);

 private:
  struct Tile {
    Point corner;
    uint64_t set = 0;  // A bit for each cell.
    std::vector<std::byte> cells;
  };

  size_t cell_bytes_;
  std::vector<int> side_bits_;  // The log of a tile's side, by dimension.
  Point corner_;                // Of the point last asked for.
  Tile* last_ = nullptr;        // The tile with that corner.
  std::deque<Tile> tiles_;
  absl::flat_hash_map<absl::Span<const int64_t>, Tile*> by_corner_;
};

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_POINT_MAP_H_
