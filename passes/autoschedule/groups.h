// Fusion: which funcs are computed in the tiles of which consumer.
//
// Each stage at root, consumers first, tries some tiles. Under a tile it takes
// in every func whose users it holds already, and for which recomputing the
// tile's margin costs less than a trip through memory. The best tile wins.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_GROUPS_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_GROUPS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/autoschedule/shape.h"
#include "heddle/passes/autoschedule/tile.h"

namespace heddle::autoschedule {

struct Member {
  enum class Level : uint8_t {
    kTile,
    kRow,
    kWindow,  // Computed for a row, and kept for the tile.
  };

  const Node* node = nullptr;
  Level level = Level::kTile;
  Box box;  // That it computes at once.
};

struct Group {
  const Node* anchor = nullptr;
  Tile tile;  // If it has members. Then it has just one step.
  std::vector<Member> members;
  bool is_worth_threads = false;
};

// Every node in memory is in one. `shapes` are by step.
std::vector<Group> FindGroups(const Graph& graph,
                              std::span<const Shape> shapes);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_GROUPS_H_
