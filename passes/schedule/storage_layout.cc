#include "heddle/passes/schedule/storage_layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/floor_division.h"
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/layout/composition.h"
#include "heddle/ir/layout/expression.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::sched {
namespace {

using layout::Layout;

// A buffer grows to whole blocks of the swizzle, so they must be of some size.
constexpr int kMostSwizzleBits = 30;

absl::Status UseSwizzle(Editor& editor, Producer& producer,
                        const layout::Swizzle& swizzle) {
  if (swizzle.bits() + swizzle.base() + std::abs(swizzle.shift()) >
      kMostSwizzleBits) {
    return editor.Refuse(
        absl::StrCat("a swizzle's bits, base and shift may "
                     "add up to ",
                     kMostSwizzleBits, " at most"));
  }
  producer.swizzle =
      swizzle.bits() == 0
          ? OffsetSwizzle{}
          : OffsetSwizzle{swizzle.bits(), swizzle.base(), swizzle.shift()};
  return absl::OkStatus();
}

absl::StatusOr<layout::SwizzledLayout> Read(const std::string& text) {
  HEDDLE_ASSIGN_OR_RETURN(const layout::Value value, layout::Evaluate(text));
  std::optional<absl::StatusOr<layout::SwizzledLayout>> read =
      layout::AsLayout(value);
  if (!read) {
    return layout::Refusal("this is ", layout::KindOf(value), ", not a layout");
  }
  if (read->ok() && (*read)->offset() != 0) {
    return layout::Refusal("the layout must start at offset 0, not ",
                           (*read)->offset());
  }
  return *std::move(read);
}

// The part of `mode` that `axis` uses: all, unless it is the inside of a block.
absl::StatusOr<Layout> ModeFor(const StorageAxis& axis, const Layout& mode) {
  if (axis.extent == 0) {
    return mode;
  }
  if (mode.size() < axis.extent) {
    return layout::Refusal("the mode ", mode, " holds ", mode.size(),
                           " values of ", Quote(axis.name), ", which has ",
                           axis.extent);
  }
  return Composition(mode, *Layout::Compact(layout::Tuple(axis.extent)));
}

// A digit, with the next longer stride as `room * stride + slack`.
struct Level {
  StorageDigit* digit;
  Int128 room;
  int64_t slack;
};

// The digits that take up room, innermost first.
absl::StatusOr<std::vector<Level>> Unstack(Editor& editor, Producer& producer) {
  std::vector<Level> levels;
  for (StorageDigit& digit : producer.layout) {
    if (digit.stride != 0) {
      levels.push_back({&digit, digit.extent, 0});
    }
  }
  std::ranges::stable_sort(levels, {},
                           [](const Level& l) { return l.digit->stride; });
  for (size_t i = 0; i + 1 < levels.size(); ++i) {
    const int64_t stride = levels[i].digit->stride;
    const int64_t next = levels[i + 1].digit->stride;
    if (stride < 0 || next / stride < levels[i].room) {
      return editor.Refuse(
          absl::StrCat("its layout's strides ", stride, " and ", next,
                       " do not lie one inside the other"),
          "write the strides that you want in the layout");
    }
    levels[i].room = next / stride;
    levels[i].slack = next % stride;
  }
  return levels;
}

absl::Status Restack(Editor& editor, std::span<const Level> levels) {
  if (levels.empty()) {
    return absl::OkStatus();
  }
  Int128 stride = levels[0].digit->stride;
  for (const Level& level : levels) {
    stride = std::min<Int128>(stride, level.digit->stride);
  }
  for (const Level& level : levels) {
    if (stride > kSizeLimit) {
      return editor.Refuse(
          absl::StrCat("a stride of its layout would pass ", kSizeLimit));
    }
    level.digit->stride = static_cast<int64_t>(stride);
    stride = stride * level.room + level.slack;
  }
  return absl::OkStatus();
}

Level* LevelOf(std::span<Level> levels, const StorageDigit& digit) {
  const auto found = std::ranges::find(levels, &digit, &Level::digit);
  return found == levels.end() ? nullptr : &*found;
}

// An axis's digits are neighbours, the least significant first.
std::span<StorageDigit> DigitsOf(Producer& producer, const std::string& axis) {
  const auto first =
      std::ranges::find(producer.layout, axis, &StorageDigit::axis);
  return {first, static_cast<size_t>(std::ranges::count(producer.layout, axis,
                                                        &StorageDigit::axis))};
}

}  // namespace

absl::Status SetLayout(Editor& editor, Producer& producer) {
  editor.Attempt("lay out " + Quote(producer.name()));
  const absl::StatusOr<layout::SwizzledLayout> read =
      Read(editor.argument(0).text);
  if (!read.ok()) {
    return editor.Refuse(std::string(read.status().message()));
  }
  // A func of one dimension needs no parentheses round its one mode.
  const Layout& given = read->layout();
  const int parts = static_cast<int>(producer.axes.size());
  const bool by_parts = parts != producer.rank() && given.rank() == parts;
  const bool is_whole = !by_parts && producer.rank() <= 1;
  if (!by_parts && !is_whole && given.rank() != producer.rank()) {
    return editor.Refuse(absl::StrCat(
        given, " has ", given.rank(), given.rank() == 1 ? " mode" : " modes",
        ", and it needs one for each of the ", producer.rank(), " dimensions"));
  }
  if (!by_parts) {
    producer.axes.clear();
    for (int d = 0; d < producer.rank(); ++d) {
      producer.axes.push_back(
          {.name = producer.source.indices[d].name(), .dimension = d});
    }
  }
  std::vector<int> order(producer.axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) {
    return std::pair(producer.axes[i].dimension, producer.axes[i].significance);
  });
  producer.layout.clear();
  for (const int i : order) {
    const StorageAxis& axis = producer.axes[i];
    const absl::StatusOr<Layout> mode =
        ModeFor(axis, is_whole ? given : given.mode(i));
    if (!mode.ok()) {
      return editor.Refuse(std::string(mode.status().message()));
    }
    for (const auto [extent, stride] : Coalesce(*mode).digits()) {
      producer.layout.push_back({axis.name, axis.dimension, extent, stride});
    }
  }
  producer.layout_at = editor.directive().location;
  return read->swizzle().bits() == 0
             ? absl::OkStatus()
             : UseSwizzle(editor, producer, read->swizzle());
}

absl::Status SetSwizzle(Editor& editor, Producer& producer) {
  editor.Attempt("swizzle " + Quote(producer.name()));
  const absl::StatusOr<layout::Swizzle> swizzle =
      layout::Swizzle::Make(editor.argument(0).value, editor.argument(1).value,
                            editor.argument(2).value);
  return swizzle.ok() ? UseSwizzle(editor, producer, *swizzle)
                      : editor.Refuse(std::string(swizzle.status().message()));
}

absl::Status ReorderLayout(Editor& editor, Producer& producer,
                           std::span<const std::string> axes) {
  editor.Attempt("reorder the storage of " + Quote(producer.name()));
  HEDDLE_ASSIGN_OR_RETURN(std::vector<Level> levels, Unstack(editor, producer));
  std::vector<Level> moved;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    std::ranges::copy_if(
        levels, std::back_inserter(moved),
        [&](const Level& l) { return l.digit->axis == *axis; });
  }
  auto next = moved.begin();
  for (Level& level : levels) {
    if (std::ranges::count(axes, level.digit->axis) != 0) {
      level = *next++;
    }
  }
  return Restack(editor, levels);
}

absl::Status SplitLayout(Editor& editor, Producer& producer,
                         const std::string& axis, const std::string& outer,
                         const std::string& inner, int64_t factor) {
  if (producer.layout.empty()) {
    return absl::OkStatus();
  }
  editor.Attempt(absl::StrCat("split ", Quote(axis), " of ",
                              Quote(producer.name()), " by ", factor));
  const std::span<StorageDigit> digits = DigitsOf(producer, axis);
  for (StorageDigit& digit : digits) {
    digit.axis = outer;
  }
  // Whole digits go inside, up to the one that the factor cuts.
  StorageDigit* cut = digits.data();
  for (; cut != &digits.back() && factor % cut->extent == 0; ++cut) {
    factor /= cut->extent;
    cut->axis = inner;
  }
  factor = cut == &digits.back() ? std::min(factor, cut->extent) : factor;
  if (cut->extent % factor != 0) {
    if (cut != &digits.back()) {
      return editor.Refuse(absl::StrCat("that cuts a block of ", cut->extent,
                                        " in its layout into parts of ",
                                        factor));
    }
    HEDDLE_ASSIGN_OR_RETURN(std::vector<Level> levels,
                            Unstack(editor, producer));
    if (cut->extent > kSizeLimit) {
      return editor.Refuse("its layout is too large");
    }
    cut->extent += factor - cut->extent % factor;
    if (Level* level = LevelOf(levels, *cut)) {
      level->room = std::max<Int128>(level->room, cut->extent);
    }
    HEDDLE_RETURN_IF_ERROR(Restack(editor, levels));
  }
  const StorageDigit inside = {inner, cut->dimension, factor,
                               factor == 1 ? 0 : cut->stride};
  cut->extent /= factor;
  if (__builtin_mul_overflow(cut->stride, cut->extent == 1 ? 0 : factor,
                             &cut->stride)) {
    return editor.Refuse("its layout is too large");
  }
  // An axis keeps a digit even if it has only one value.
  if (factor != 1 || cut == digits.data()) {
    producer.layout.insert(
        producer.layout.begin() + (cut - producer.layout.data()), inside);
  }
  return absl::OkStatus();
}

absl::Status PadLayout(Editor& editor, Producer& producer,
                       const std::string& axis, int64_t multiple,
                       int64_t extra) {
  if (producer.layout.empty()) {
    return absl::OkStatus();
  }
  editor.Attempt("pad " + Quote(axis) + " of " + Quote(producer.name()));
  HEDDLE_ASSIGN_OR_RETURN(std::vector<Level> levels, Unstack(editor, producer));
  const std::span<StorageDigit> digits = DigitsOf(producer, axis);
  if (Level* level = LevelOf(levels, digits.back())) {
    for (const StorageDigit& digit : digits.first(digits.size() - 1)) {
      multiple /= std::gcd(multiple, digit.extent);
      extra = static_cast<int64_t>(CeilQuotient(extra, digit.extent));
    }
    if (multiple > 1) {
      const Int128 room = level->room + (std::exchange(level->slack, 0) != 0);
      level->room = CeilQuotient(room, multiple) * multiple;
    }
    level->room += extra;
  }
  return Restack(editor, levels);
}

}  // namespace heddle::sched
