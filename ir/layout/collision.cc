// Looks for a difference in each digit, not all 0, that adds up to no offset.
// From the longest stride down, a difference must leave a sum that the shorter
// strides can reach, and that their greatest common divisor divides.

#include "heddle/ir/layout/collision.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "heddle/ir/floor_division.h"

namespace heddle::layout {
namespace {

using Wide = __int128;

constexpr int64_t kMostSteps = 1 << 20;

// The x with a * x = 1 modulo m, for coprime a and m.
int64_t ModularInverse(int64_t a, int64_t m) {
  Wide x = 1;
  Wide next_x = 0;
  for (int64_t b = m; b != 0; a = std::exchange(b, a % b)) {
    x = std::exchange(next_x, x - a / b * next_x);
  }
  return FloorRemainder(x, m);
}

class Search {
 public:
  Search(const Layout& layout, std::span<const int64_t> limits) {
    for (int m = 0, rank = layout.rank(); m < rank; ++m) {
      const Layout mode = layout.mode(m);
      limits_.push_back(limits.empty() ? mode.size() : limits[m]);
      int64_t weight = 1;
      for (const auto [extent, stride] : mode.digits()) {
        const int64_t most = std::min(extent - 1, (limits_[m] - 1) / weight);
        if (most > 0) {
          levels_.push_back(
              {m, stride < 0 ? -weight : weight, most, std::abs(stride)});
        }
        weight *= extent;
      }
    }
    std::ranges::stable_sort(levels_, {}, &Level::stride);
    int64_t reach = 0;
    int64_t divisor = 0;
    for (Level& level : levels_) {
      level.reach_below = reach;
      level.common = std::gcd(divisor, level.stride);
      if (divisor != 0) {
        level.spacing = divisor / level.common;
        level.inverse =
            ModularInverse(level.stride / level.common, level.spacing);
      }
      reach += level.most * level.stride;
      divisor = level.common;
    }
    found_.first.resize(limits_.size());
    found_.second.resize(limits_.size());
  }

  // The lowest levels first, so that the two coordinates are near the origin.
  std::optional<Collision> Run() {
    for (size_t top = 0; top < levels_.size(); ++top) {
      if (Choose(top, 0, /*least=*/1)) {
        return found_;
      }
    }
    return std::nullopt;
  }

  bool gave_up() const { return steps_ > kMostSteps; }

 private:
  struct Level {
    int mode;
    int64_t weight;  // In its mode's index; negative with the stride.
    int64_t most;    // The greatest difference.
    int64_t stride;  // Its magnitude.
    int64_t reach_below = 0;
    int64_t common = 0;   // The divisor of this stride and those below.
    int64_t spacing = 1;  // Between differences that those below can cancel.
    int64_t inverse = 0;  // Of stride / common, modulo the spacing.
  };

  // Chooses differences from level `at` down that cancel `sum`.
  bool Choose(size_t at, int64_t sum, int64_t least) {
    const Level& level = levels_[at];
    Wide low = least;
    Wide high = level.most;
    if (level.stride != 0) {
      const Wide reach = level.reach_below;
      low = std::max(low, CeilQuotient(-reach - sum, level.stride));
      high = std::min(high, FloorQuotient(reach - sum, level.stride));
      low += FloorRemainder(-Wide{sum / level.common} * level.inverse - low,
                            level.spacing);
    }
    for (; low <= high && ++steps_ <= kMostSteps; low += level.spacing) {
      const auto difference = static_cast<int64_t>(low);
      // An index rises with its digits, so the least pair with these
      // differences has, in each digit, a 0 on one side.
      const int64_t change = difference * level.weight;
      int64_t& index = (change > 0 ? found_.second : found_.first)[level.mode];
      index += std::abs(change);
      if (index < limits_[level.mode] &&
          (at == 0 || Choose(at - 1, sum + difference * level.stride,
                             -levels_[at - 1].most))) {
        return true;
      }
      index -= std::abs(change);
    }
    return false;
  }

  std::vector<int64_t> limits_;
  std::vector<Level> levels_;  // By rising stride.
  Collision found_;
  int64_t steps_ = 0;
};

}  // namespace

absl::StatusOr<std::optional<Collision>> FindCollision(
    const Layout& layout, std::span<const int64_t> limits) {
  ABSL_CHECK(limits.empty() || std::ssize(limits) == layout.rank());
  if (std::ranges::any_of(limits, [](int64_t limit) { return limit < 1; })) {
    return std::nullopt;
  }
  Search search(layout, limits);
  std::optional<Collision> collision = search.Run();
  if (search.gave_up()) {
    return Refusal("the strides of ", layout, " interleave, and ", kMostSteps,
                   " steps did not show whether two elements share a place");
  }
  if (collision) {
    if (collision->second < collision->first) {
      std::swap(collision->first, collision->second);
    }
    for (int m = 0; m < std::ssize(collision->first); ++m) {
      collision->offset += layout.mode(m)(collision->first[m]);
    }
  }
  return collision;
}

}  // namespace heddle::layout
