#include "heddle/ir/layout/value.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"

namespace heddle::layout {
namespace {

std::string Spelling(const CopyAtom& atom) {
  return absl::StrCat("copy_atom(", atom.name, ",", atom.element_bits, ")");
}

}  // namespace

std::string ToString(const Value& value) {
  return std::visit(
      absl::Overload{
          [](const CopyAtom& atom) { return Spelling(atom); },
          [](const MmaAtom& atom) { return atom.name; },
          [](const TiledCopy& copy) {
            return absl::StrCat("make_tiled_copy_tv(", Spelling(copy.atom()),
                                ",", copy.thread_values(), ",",
                                ToString(copy.tiler()), ")");
          },
          [](const TiledMma& mma) {
            return absl::StrCat("make_tiled_mma(", mma.atom().name, ",",
                                mma.groups(), ",<", mma.tile(0), ",",
                                mma.tile(1), ",", mma.tile(2), ">)");
          },
          [](const BankUse& use) {
            return absl::StrCat(use.conflicts(), " conflicts: ", use.wavefronts,
                                " wavefronts for ", use.phases,
                                " phases, at worst ", use.worst, "-way");
          },
          [](const auto& other) { return ToString(other); }},
      value);
}

std::string_view KindOf(const Value& value) {
  if (const auto* coordinate = std::get_if<Coordinate>(&value)) {
    return !AsTuple(value)         ? "a coordinate with `_`"
           : coordinate->is_leaf() ? "a number"
                                   : "a tuple";
  }
  if (const auto* layout = std::get_if<SwizzledLayout>(&value)) {
    return layout->is_plain() ? "a layout"
                              : "a layout with a swizzle or an offset";
  }
  constexpr std::string_view kOthers[] = {
      "a tiler",      "a swizzle",   "a copy atom",         "an MMA atom",
      "a tiled copy", "a tiled MMA", "a count of conflicts"};
  return kOthers[value.index() - 2];
}

std::optional<Tuple> AsTuple(const Value& value) {
  const auto* coordinate = std::get_if<Coordinate>(&value);
  if (coordinate == nullptr ||
      std::ranges::any_of(coordinate->leaves(),
                          [](const auto& leaf) { return !leaf.value; })) {
    return std::nullopt;
  }
  return coordinate->Map(
      [](std::optional<int64_t> number) { return number.value_or(0); });
}

std::optional<absl::StatusOr<SwizzledLayout>> AsLayout(const Value& value) {
  if (const auto* layout = std::get_if<SwizzledLayout>(&value)) {
    return *layout;
  }
  if (const std::optional<Tuple> shape = AsTuple(value)) {
    return absl::StatusOr<SwizzledLayout>(Layout::Compact(*shape));
  }
  return std::nullopt;
}

std::optional<absl::StatusOr<Tiler>> AsTiler(const Value& value) {
  if (const auto* tiler = std::get_if<Tiler>(&value)) {
    return *tiler;
  }
  if (const auto* shape = std::get_if<Coordinate>(&value)) {
    return TilerOf(*shape);
  }
  if (const auto* layout = std::get_if<SwizzledLayout>(&value);
      layout != nullptr && layout->is_plain()) {
    return Tiler(layout->layout());
  }
  return std::nullopt;
}

Value ValueOf(const Tuple& tuple) {
  return tuple.Map([](int64_t number) { return std::optional(number); });
}

}  // namespace heddle::layout
