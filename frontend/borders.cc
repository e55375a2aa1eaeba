#include "heddle/frontend/borders.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

// In the order of Border, after kNone.
constexpr std::string_view kNames[] = {"repeat_edge", "mirror", "wrap", "pad"};

// In an empty dimension this is 0, and so out of bounds.
Expr Clamp(Expr index, Expr extent) { return Max(Min(index, extent - 1), 0); }

}  // namespace

std::optional<Border> FindBorder(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) {
    return std::nullopt;
  }
  return static_cast<Border>(found - std::begin(kNames) + 1);
}

std::vector<std::string> BorderNames() {
  return {std::begin(kNames), std::end(kNames)};
}

absl::StatusOr<Expr> BorderIndex(Border border, const Value& index,
                                 Expr extent) {
  HEDDLE_ASSIGN_OR_RETURN(const Expr i,
                          ToIndex(extent.context(), index, "an index"));
  if (border == Border::kNone || border == Border::kPad) {
    return i;
  }
  if (border == Border::kRepeatEdge) {
    return Clamp(i, extent);
  }
  // A mirror of one element has the period 0, and x % 0 is 0.
  const Expr period = border == Border::kWrap ? extent : extent * 2 - 2;
  // `i` has lost the phase of a large u64.
  Expr far = index.type() == Scalar::kU64
                 ? Cast(Scalar::kI64, index.expr() % Cast(Scalar::kU64, period))
                 : i % period;
  if (border == Border::kMirror) {
    far = Min(far, period - far);
  }
  // The clamp changes no value, but makes the bounds evident to intervals.
  far = Clamp(far, extent);
  return Select(Inside(i, extent), i, far);
}

Expr Inside(Expr index, Expr extent) {
  const Expr from_start = Le(0, index);
  return And(from_start, Lt(index, extent));
}

}  // namespace heddle::frontend
