#include "heddle/ir/layout/algebra.h"

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/floor_division.h"
#include "heddle/ir/layout/collision.h"
#include "heddle/ir/layout/composition.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

using Wide = __int128;

constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

// Appends `digit`, and keeps the digits coalesced.
void Extend(Digits& digits, Digit digit) {
  if (digit.extent == 1) {
    return;
  }
  int64_t extent = 0;
  if (!digits.empty() &&
      Wide{digits.back().extent} * digits.back().stride == digit.stride &&
      !__builtin_mul_overflow(digits.back().extent, digit.extent, &extent)) {
    digits.back().extent = extent;
  } else {
    digits.push_back(digit);
  }
}

Digits Coalesced(const Layout& layout) {
  Digits digits;
  for (const auto& leaf : layout.tree().leaves()) {
    Extend(digits, leaf.value);
  }
  return digits;
}

// A digit, with what one step of it adds to the index.
struct Step {
  int64_t stride;
  int64_t weight;
  int64_t extent;

  friend auto operator<=>(const Step&, const Step&) = default;
};
using Steps = absl::InlinedVector<Step, 8>;

// The coalesced digits that move the offset, by rising stride.
Steps SortedSteps(const Layout& layout) {
  Steps steps;
  int64_t weight = 1;
  for (const auto [extent, stride] : Coalesced(layout)) {
    if (stride != 0) {
      steps.push_back({stride, weight, extent});
    }
    weight *= extent;
  }
  std::sort(steps.begin(), steps.end());
  return steps;
}

// Names two elements in one place, digits of stride 0 aside, if it finds them.
std::optional<std::string> DescribeOverlap(const Layout& layout) {
  const auto collision = FindCollision(*Layout::Make(layout.tree().Map(
      [](const Digit& digit) { return digit.stride == 0 ? Digit{} : digit; })));
  if (!collision.ok()) {
    return std::nullopt;
  }
  const std::optional<Collision>& found = *collision;
  return found ? std::optional(absl::StrCat(
                     "two of its elements are at offset ", found->offset))
               : std::nullopt;
}

absl::Status CheckFactor(int64_t factor) {
  return factor >= 1 ? absl::OkStatus()
                     : Refusal("the factor must be at least 1, not ", factor);
}

// The gaps, and then `copies` periods.
absl::StatusOr<Layout> Repeated(const Layout& layout, Gaps gaps, Wide copies) {
  if (copies > 1) {
    if (gaps.period > kLargest) {
      return Refusal("the complement of ", layout, " overflows 64 bits");
    }
    Extend(gaps.gaps,
           {static_cast<int64_t>(copies), static_cast<int64_t>(gaps.period)});
  }
  return Layout::Flat(gaps.gaps);
}

}  // namespace

Layout Flatten(const Layout& layout) { return *Layout::Flat(layout.digits()); }

Layout Coalesce(const Layout& layout) {
  return *Layout::Flat(Coalesced(layout));
}

absl::StatusOr<Layout> Coalesce(const Layout& layout, const Tuple& profile) {
  if (profile.is_leaf()) {
    return Coalesce(layout);
  }
  const int rank = layout.rank();
  const int reached = profile.rank();
  if (reached > rank) {
    return Refusal("the profile ", ToString(profile), " has more modes than ",
                   layout);
  }
  Nested<Digit> modes;
  for (int i = 0; i < rank; ++i) {
    Layout mode = layout.mode(i);
    if (i < reached) {
      HEDDLE_ASSIGN_OR_RETURN(mode, Coalesce(mode, profile.mode(i)));
    }
    modes.Append(mode.tree());
  }
  return Layout::Make(std::move(modes));
}

Layout Filter(const Layout& layout) {
  Digits digits;
  for (const auto& leaf : layout.tree().leaves()) {
    if (leaf.value.stride != 0) {
      Extend(digits, leaf.value);
    }
  }
  return *Layout::Flat(digits);
}

absl::StatusOr<Gaps> GapsOf(const Layout& layout) {
  Gaps result;
  for (const Step& step : SortedSteps(layout)) {
    if (step.stride < result.period) {
      return Refusal(
          layout, " has no complement: ",
          step.stride < 0
              ? absl::StrCat("it has the negative stride ", step.stride)
              : DescribeOverlap(layout).value_or(
                    absl::StrCat("its stride ", step.stride,
                                 " falls within the period of a shorter one")));
    }
    const auto period = static_cast<int64_t>(result.period);
    Extend(result.gaps, {step.stride / period, period});
    if (step.stride % period != 0 && result.first_hole == 0) {
      result.first_hole = step.stride / period * period;
    }
    result.period = Wide{step.extent} * step.stride;
  }
  return result;
}

absl::StatusOr<Layout> Complement(const Layout& layout, int64_t extent) {
  if (extent < 1) {
    return Refusal("a complement needs an extent of at least 1, not ", extent);
  }
  HEDDLE_ASSIGN_OR_RETURN(const Gaps gaps, GapsOf(layout));
  return Repeated(layout, gaps, CeilQuotient(extent, gaps.period));
}

absl::StatusOr<Layout> Complement(const Layout& layout) {
  return Complement(layout, layout.cosize());
}

absl::StatusOr<Layout> Complement(const Layout& layout, const Tuple& shape) {
  HEDDLE_ASSIGN_OR_RETURN(const Layout whole, Layout::Compact(shape));
  HEDDLE_ASSIGN_OR_RETURN(const Gaps gaps, GapsOf(layout));
  Wide copies = 1;
  Wide rest = gaps.period;
  for (const Digit& digit : whole.digits()) {
    copies *= CeilQuotient(digit.extent, rest);
    rest = CeilQuotient(rest, digit.extent);
  }
  return Repeated(layout, gaps,
                  std::max(copies, CeilQuotient(whole.size(), gaps.period)));
}

Layout RightInverse(const Layout& layout) {
  Digits digits;
  int64_t size = 1;
  for (const Step& step : SortedSteps(layout)) {
    if (step.stride == size) {
      Extend(digits, {step.extent, step.weight});
      size *= step.extent;
    }
  }
  return *Layout::Flat(digits);
}

absl::StatusOr<Layout> LeftInverse(const Layout& layout) {
  const Steps steps = SortedSteps(layout);
  if (!steps.empty() && steps[0].stride < 0) {
    return Refusal(layout,
                   " has no left inverse: its negative offsets are no indices");
  }
  // An offset's digits, in the radix that the strides make, are the layout's
  // own. Each runs up to the next stride, and so takes in any gap below it.
  Digits digits;
  Step below = {.stride = 1, .weight = 0, .extent = 1};
  int64_t place = 1;
  bool is_certain = true;
  for (const Step& step : steps) {
    const int64_t room = step.stride / place;
    Extend(digits, {room, below.weight});
    place *= room;
    is_certain = is_certain && place == step.stride && room >= below.extent;
    below = step;
  }
  Extend(digits, {(layout.cosize() - 1) / place + 1, below.weight});
  absl::StatusOr<Layout> inverse = Layout::Flat(digits);
  if (is_certain) {
    return inverse;
  }
  if (const std::optional<std::string> overlap = DescribeOverlap(layout)) {
    return Refusal(layout, " has no left inverse: ", *overlap);
  }
  // What the strides leave over may still be too little to disturb a digit.
  Digits offsets;
  Digits indices;
  for (const Step& step : steps) {
    offsets.push_back({step.extent, step.stride});
    Extend(indices, {step.extent, step.weight});
  }
  if (inverse.ok()) {
    const absl::StatusOr<Layout> round_trip =
        Composition(*inverse, *Layout::Flat(offsets));
    if (!round_trip.ok() || Coalesced(*round_trip) != indices) {
      return Refusal("cannot find a left inverse of ", layout, ": its strides ",
                     absl::StrJoin(steps, ", ",
                                   [](std::string* out, const Step& step) {
                                     absl::StrAppend(out, step.stride);
                                   }),
                     " do not each divide the next and clear the one before");
    }
  }
  return inverse;
}

Layout MaxCommonLayout(const Layout& a, const Layout& b) {
  const Digits left = RightInverse(a).digits();
  const Digits right = RightInverse(b).digits();
  Digits common;
  for (size_t i = 0; i < std::min(left.size(), right.size()) &&
                     left[i].stride == right[i].stride;
       ++i) {
    common.push_back(
        {std::min(left[i].extent, right[i].extent), left[i].stride});
    if (left[i].extent != right[i].extent) {
      break;
    }
  }
  return *Layout::Flat(common);
}

absl::StatusOr<Layout> Upcast(const Layout& layout, int64_t factor) {
  HEDDLE_RETURN_IF_ERROR(CheckFactor(factor));
  Wide within = 0;  // How far the digits can reach inside one wide element.
  bool straddles = false;
  Nested<Digit> wide = layout.tree().Map([&](const Digit& digit) -> Digit {
    const auto [extent, stride] = digit;
    if (stride % factor == 0) {
      return {extent, stride / factor};
    }
    if (extent == 1) {
      return {1, stride / factor + (stride < 0 ? -1 : 1)};
    }
    straddles = straddles || stride < 0;
    const int64_t merged =
        stride > 0 && factor % stride == 0 ? factor / stride : extent;
    within += Wide{std::min(extent, merged) - 1} * stride;
    return {(extent - 1) / merged + 1, 1};
  });
  if (straddles || within >= factor) {
    return Refusal("cannot upcast ", layout, " by ", factor,
                   ": its steps straddle the wider elements");
  }
  return Layout::Make(std::move(wide));
}

absl::StatusOr<Layout> Downcast(const Layout& layout, int64_t factor) {
  HEDDLE_RETURN_IF_ERROR(CheckFactor(factor));
  const Digit* dense = nullptr;
  for (const auto& leaf : layout.tree().leaves()) {
    if (leaf.value.stride == 1 && (dense == nullptr || dense->extent == 1)) {
      dense = &leaf.value;
    }
  }
  if (dense == nullptr && factor != 1) {
    return Refusal("cannot downcast ", layout,
                   ": no digit has stride 1 to take the narrower elements");
  }
  bool overflows = false;
  Nested<Digit> narrow = layout.tree().Map([&](const Digit& digit) {
    Digit scaled = digit;
    int64_t& part = &digit == dense ? scaled.extent : scaled.stride;
    overflows = __builtin_mul_overflow(part, factor, &part) || overflows;
    return scaled;
  });
  if (overflows) {
    return Refusal("downcasting ", layout, " by ", factor,
                   " overflows 64 bits");
  }
  return Layout::Make(std::move(narrow));
}

}  // namespace heddle::layout
