// A layout as grids of cells, which are printed as tables or drawn as SVG.

#ifndef HEDDLE_TOOLS_CLI_LAYOUT_PICTURE_H_
#define HEDDLE_TOOLS_CLI_LAYOUT_PICTURE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/value.h"

namespace heddle::cli {

// No grid has more cells.
inline constexpr int64_t kMostCells = 1 << 16;

struct Grid {
  struct Cell {
    int64_t number = 0;  // An offset, or the first thread that holds it.
    int64_t value = 0;   // That thread's value.
    int holders = 0;     // Pairs of thread and value; 2 stands for more too.
  };

  const Cell& at(int64_t row, int64_t column) const {
    return cells[row + rows * column];
  }

  std::string title;
  bool shows_threads = false;
  int64_t rows = 1;
  int64_t columns = 1;
  std::vector<Cell> cells;
};

// A layout gives its offsets, with mode 0 down and the other modes across. With
// a `tile`, it is instead from (thread, value) to an index of that shape.
// A copy gives its two sides, and an MMA its three operands.
absl::StatusOr<std::vector<Grid>> GridsOf(
    const layout::Value& value, const std::optional<layout::Tuple>& tile);

std::string FormatTables(std::span<const Grid> grids);
std::string FormatSvg(std::span<const Grid> grids);

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_LAYOUT_PICTURE_H_
