#include "heddle/tools/cli/layout_picture.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "heddle/ir/floor_division.h"

namespace heddle::cli {
namespace {

// In pixels, for a monospace font of 11.
constexpr int64_t kLetter = 7;
constexpr int64_t kLine = 13;
constexpr int64_t kMargin = 12;

// Neighbours differ in hue, and black text reads on all.
constexpr std::array<std::string_view, 8> kColours = {
    "#a6cee3", "#fdbf6f", "#b2df8a", "#fb9a99",
    "#cab2d6", "#ffff99", "#8dd3c7", "#e5c494"};

// The two lines of a cell. A `+` says that it has more holders.
std::array<std::string, 2> Lines(const Grid& grid, const Grid::Cell& cell) {
  if (cell.holders == 0) {
    return {};
  }
  if (!grid.shows_threads) {
    return {absl::StrCat(cell.number), ""};
  }
  return {absl::StrCat("T", cell.number, cell.holders > 1 ? "+" : ""),
          absl::StrCat("V", cell.value)};
}

int Digits(int64_t number) {
  return static_cast<int>(absl::StrCat(number).size());
}

std::string FormatTable(const Grid& grid) {
  auto label = [&](const Grid::Cell& cell) {
    const auto [first, second] = Lines(grid, cell);
    return first.empty() ? "." : first + second;
  };
  int width = Digits(grid.columns - 1);
  for (const Grid::Cell& cell : grid.cells) {
    width = std::max(width, static_cast<int>(label(cell).size()));
  }
  const int side = Digits(grid.rows - 1);
  std::string text = absl::StrFormat("%s\n%*s |", grid.title, side, "");
  for (int64_t column = 0; column < grid.columns; ++column) {
    absl::StrAppendFormat(&text, " %*d", width, column);
  }
  absl::StrAppend(&text, "\n", std::string(side + 1, '-'), "+",
                  std::string(grid.columns * (width + 1), '-'), "\n");
  for (int64_t row = 0; row < grid.rows; ++row) {
    absl::StrAppendFormat(&text, "%*d |", side, row);
    for (int64_t column = 0; column < grid.columns; ++column) {
      absl::StrAppendFormat(&text, " %*s", width, label(grid.at(row, column)));
    }
    text += "\n";
  }
  return text;
}

class Drawing {
 public:
  // Below those before it.
  void Add(const Grid& grid) {
    size_t letters = Digits(grid.columns - 1);
    for (const Grid::Cell& cell : grid.cells) {
      for (const std::string& line : Lines(grid, cell)) {
        letters = std::max(letters, line.size());
      }
    }
    const int64_t wide =
        std::max<int64_t>(static_cast<int64_t>(letters), 2) * kLetter + 10;
    const int64_t high = grid.shows_threads ? 2 * kLine + 4 : kLine + 9;
    const int64_t left = kMargin + Digits(grid.rows - 1) * kLetter + 6;
    const int64_t top = height_ + 3 * kLine;
    absl::StrAppendFormat(
        &body_, "<text class=\"title\" x=\"%d\" y=\"%d\">%s</text>\n", kMargin,
        height_ + kLine,
        absl::StrReplaceAll(grid.title,
                            {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}}));
    for (int64_t column = 0; column < grid.columns; ++column) {
      Text(left + column * wide + wide / 2, top - 5, absl::StrCat(column));
    }
    for (int64_t row = 0; row < grid.rows; ++row) {
      const int64_t y = top + row * high;
      Text((kMargin + left - 6) / 2, y + high / 2 + 4, absl::StrCat(row));
      for (int64_t column = 0; column < grid.columns; ++column) {
        const Grid::Cell& cell = grid.at(row, column);
        const int64_t x = left + column * wide;
        absl::StrAppendFormat(
            &body_,
            "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>",
            x, y, wide, high,
            cell.holders == 0
                ? "#fff"
                : kColours[FloorRemainder(cell.number, kColours.size())]);
        const auto [first, second] = Lines(grid, cell);
        Text(x + wide / 2, y + (grid.shows_threads ? kLine : kLine + 2), first);
        Text(x + wide / 2, y + 2 * kLine - 1, second);
      }
      body_ += "\n";
    }
    width_ = std::max(
        {width_, left + grid.columns * wide + kMargin,
         static_cast<int64_t>(grid.title.size()) * kLetter + 2 * kMargin});
    height_ = top + grid.rows * high + kMargin;
  }

  std::string Finish() const {
    return absl::StrFormat(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%1$d\" "
        "height=\"%2$d\" viewBox=\"0 0 %1$d %2$d\" font-family=\"monospace\" "
        "font-size=\"11\" text-anchor=\"middle\">\n"
        "<style>rect{stroke:#555;stroke-width:.5} "
        ".title{text-anchor:start;font-weight:bold}</style>\n"
        "<path d=\"M0 0H%1$dV%2$dH0z\" fill=\"#fff\"/>\n%3$s</svg>\n",
        width_, height_, body_);
  }

 private:
  void Text(int64_t x, int64_t y, std::string_view text) {
    if (!text.empty()) {
      absl::StrAppendFormat(&body_, "<text x=\"%d\" y=\"%d\">%s</text>", x, y,
                            text);
    }
  }

  std::string body_;
  int64_t width_ = 0;
  int64_t height_ = kMargin;
};

}  // namespace

std::string FormatTables(std::span<const Grid> grids) {
  std::string text;
  for (const Grid& grid : grids) {
    absl::StrAppend(&text, text.empty() ? "" : "\n", FormatTable(grid));
  }
  return text;
}

std::string FormatSvg(std::span<const Grid> grids) {
  Drawing drawing;
  for (const Grid& grid : grids) {
    drawing.Add(grid);
  }
  return drawing.Finish();
}

}  // namespace heddle::cli
