#include "heddle/ir/layout/functions.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/layout/composition.h"
#include "heddle/ir/layout/overload.h"
#include "heddle/ir/layout/tiling.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

using Result = absl::StatusOr<Layout>;
using ByTiler = Result (*)(const Layout&, const Tiler&);
using Recast = absl::StatusOr<SwizzledLayout> (*)(const SwizzledLayout&,
                                                  int64_t);

Result ModeOf(const Layout& layout, int64_t index) {
  if (index < 0 || index >= layout.rank()) {
    return Refusal(layout, " has no mode ", index);
  }
  return layout.mode(static_cast<int>(index));
}

absl::StatusOr<int64_t> SizeOfMode(const Layout& layout, int64_t index) {
  HEDDLE_ASSIGN_OR_RETURN(const Layout mode, ModeOf(layout, index));
  return mode.size();
}

absl::StatusOr<int64_t> Cosize(const SwizzledLayout& layout) {
  if (layout.swizzle().bits() == 0) {
    return layout.layout().cosize();
  }
  for (const Digit& digit : layout.layout().digits()) {
    if (layout.offset() != 0 || (digit.stride < 0 && digit.extent > 1)) {
      return Refusal("a swizzled layout has a cosize only if it starts at 0");
    }
  }
  return layout.swizzle().Room(layout.layout().cosize());
}

// An offset, or a slice if the coordinate has a `_`.
absl::StatusOr<Value> At(const SwizzledLayout& layout,
                         const Coordinate& coordinate) {
  HEDDLE_ASSIGN_OR_RETURN(const Sliced sliced,
                          Slice(layout.layout(), coordinate));
  HEDDLE_ASSIGN_OR_RETURN(
      const SwizzledLayout part,
      SwizzledLayout::Make(layout.swizzle(),
                           __int128{layout.offset()} + sliced.offset,
                           sliced.layout));
  return AsTuple(coordinate) ? Wrap(part(0)) : part;
}

absl::StatusOr<SwizzledLayout> Swizzled(const Swizzle& swizzle,
                                        const SwizzledLayout& layout) {
  if (layout.swizzle().bits() != 0) {
    return Refusal("a layout can have only one swizzle");
  }
  return SwizzledLayout::Make(swizzle, layout.offset(), layout.layout());
}

template <auto kPart, typename Tiled>
Result Partition(const Tiled& tiled, const Layout& data) {
  return tiled.Partition(kPart, data);
}

template <auto kPart, typename Tiled>
absl::StatusOr<Sliced> PartOf(const Tiled& tiled, const Layout& data,
                              int64_t thread) {
  HEDDLE_ASSIGN_OR_RETURN(const Layout all, tiled.Partition(kPart, data));
  return ThreadSlice(all, thread);
}

template <Operand kOperand>
absl::StatusOr<TiledCopy> CopyFor(const CopyAtom& atom, const TiledMma& mma) {
  return TiledCopy::ForOperand(atom, mma, kOperand);
}

// Of those with one name, the first that suits the arguments is called.
std::vector<Overload> MakeOverloads() {
  using L = const Layout&;
  using S = const SwizzledLayout&;
  using T = const Tuple&;
  using enum Operand;
  using enum Side;
  // clang-format off
  return {
      {"size(layout)", +[](L l) { return l.size(); }, 0},
      {"size(layout, mode)", SizeOfMode, 0},
      {"cosize(layout)", Cosize},
      {"rank(layout)", +[](L l) -> int64_t { return l.rank(); }, 0},
      {"depth(layout)", +[](L l) -> int64_t { return l.tree().depth(); }, 0},
      {"shape(layout)", +[](L l) { return l.shape(); }, 0},
      {"stride(layout)", +[](L l) { return l.stride(); }},
      {"get(layout, mode)", ModeOf, 0},
      {"at(layout, coordinate)", At},
      {"at(swizzle, offset)", +[](const Swizzle& s, int64_t o) { return s(o); }},
      {"slice(coordinate, layout)", +[](const Coordinate& c, S l) { return At(l, c); }},
      {"slice(layout, coordinate)", At},
      {"crd2idx(coordinate, layout)", +[](const Coordinate& c, S l) { return At(l, c); }},
      {"idx2crd(index, shape)", +[](int64_t i, L l) { return CoordinateOf(l, i); }},
      {"make_layout(shape)", Layout::Compact},
      {"make_layout(shape, stride)", +[](T shape, T stride) { return Layout::Make(shape, stride); }},
      {"make_layout(layout, layout)", +[](L a, L b) { return Layout::Join({a, b}); }},
      {"make_layout(layout, layout, layout)", +[](L a, L b, L c) { return Layout::Join({a, b, c}); }},
      {"make_layout(layout, layout, layout, layout)", +[](L a, L b, L c, L d) { return Layout::Join({a, b, c, d}); }},
      {"make_ordered_layout(shape, order)", Layout::Ordered},
      {"flatten(layout)", Flatten, 0},
      {"coalesce(layout)", +[](L l) { return Coalesce(l); }, 0},
      {"coalesce(layout, profile)", +[](L l, T profile) { return Coalesce(l, profile); }, 0},
      {"filter(layout)", Filter, 0},
      {"composition(layout, tiler)", ByTiler{Composition}, 0},
      {"composition(swizzle, layout)", Swizzled},
      {"composition(swizzle, offset, layout)", +[](const Swizzle& s, int64_t o, L l) { return SwizzledLayout::Make(s, o, l); }},
      {"complement(layout)", +[](L l) { return Complement(l); }},
      {"complement(layout, shape)", +[](L l, T shape) { return Complement(l, shape); }},
      {"right_inverse(layout)", RightInverse},
      {"left_inverse(layout)", LeftInverse},
      {"logical_divide(layout, tiler)", ByTiler{LogicalDivide}, 0},
      {"zipped_divide(layout, tiler)", ZippedDivide, 0},
      {"tiled_divide(layout, tiler)", TiledDivide, 0},
      {"flat_divide(layout, tiler)", FlatDivide, 0},
      {"logical_product(layout, tiler)", ByTiler{LogicalProduct}, 0},
      {"zipped_product(layout, tiler)", ZippedProduct, 0},
      {"tiled_product(layout, tiler)", TiledProduct, 0},
      {"flat_product(layout, tiler)", FlatProduct, 0},
      {"blocked_product(layout, layout)", BlockedProduct, 0},
      {"raked_product(layout, layout)", RakedProduct, 0},
      {"tile_to_shape(layout, shape)", +[](L l, T shape) { return TileToShape(l, shape); }, 0},
      {"tile_to_shape(layout, shape, order)", TileToShape, 0},
      {"upcast(layout, factor)", Recast{Upcast}},
      {"upcast(factor, layout)", +[](int64_t n, S l) { return Upcast(l, n); }},
      {"downcast(layout, factor)", Recast{Downcast}},
      {"downcast(factor, layout)", +[](int64_t n, S l) { return Downcast(l, n); }},
      {"max_common_vector(layout, layout)", +[](S a, S b) { return MaxCommonVector(a, b); }},
      {"max_common_layout(layout, layout)", MaxCommonLayout},
      {"swizzle(bits, base, shift)", Swizzle::Make},

      {"copy_atom(atom, element_bits)", +[](const CopyAtom& a, int64_t bits) { return a.WithElementBits(bits); }},
      {"make_tiled_copy(atom, threads)", +[](const CopyAtom& a, L threads) { return TiledCopy::Make(a, threads, {}); }},
      {"make_tiled_copy(atom, threads, values)", TiledCopy::Make},
      {"make_tiled_copy_tv(atom, thread_values, tiler)", TiledCopy::FromThreadValues},
      {"make_cotiled_copy(atom, offsets, layout)", TiledCopy::Cotiled},
      {"make_tmem_copy(atom, layout)", TiledCopy::ForTensorMemory},
      {"make_tiled_mma(atom)", +[](const MmaAtom& a) { return TiledMma::Make(a, {}); }},
      {"make_tiled_mma(atom, groups)", +[](const MmaAtom& a, L groups) { return TiledMma::Make(a, groups); }},
      {"make_tiled_mma(atom, groups, tiler)", TiledMma::Make},
      {"make_tiled_copy_A(atom, mma)", CopyFor<kA>},
      {"make_tiled_copy_B(atom, mma)", CopyFor<kB>},
      {"make_tiled_copy_C(atom, mma)", CopyFor<kC>},
      {"partition_S(copy, layout)", Partition<kSource, TiledCopy>, 1},
      {"partition_S(copy, layout, thread)", PartOf<kSource, TiledCopy>, 1},
      {"partition_D(copy, layout)", Partition<kDestination, TiledCopy>, 1},
      {"partition_D(copy, layout, thread)", PartOf<kDestination, TiledCopy>, 1},
      {"partition_A(mma, layout)", Partition<kA, TiledMma>, 1},
      {"partition_A(mma, layout, thread)", PartOf<kA, TiledMma>, 1},
      {"partition_B(mma, layout)", Partition<kB, TiledMma>, 1},
      {"partition_B(mma, layout, thread)", PartOf<kB, TiledMma>, 1},
      {"partition_C(mma, layout)", Partition<kC, TiledMma>, 1},
      {"partition_C(mma, layout, thread)", PartOf<kC, TiledMma>, 1},
      {"bank_conflicts(layout, copy)", CountBankConflicts},
  };
  // clang-format on
}

std::span<const Overload> Overloads() {
  static const absl::NoDestructor<std::vector<Overload>> all(MakeOverloads());
  return *all;
}

IfSuited<Value> Try(const Overload& overload,
                    std::span<const Value> arguments) {
  const int at = overload.through_swizzle;
  const auto* whole = at != Overload::kNone && at < std::ssize(arguments)
                          ? std::get_if<SwizzledLayout>(&arguments[at])
                          : nullptr;
  if (whole == nullptr || whole->is_plain()) {
    return overload.call(arguments);
  }
  std::vector<Value> plain(arguments.begin(), arguments.end());
  plain[at] = SwizzledLayout(whole->layout());
  IfSuited<Value> result = overload.call(plain);
  const auto* part =
      result && result->ok() ? std::get_if<SwizzledLayout>(&**result) : nullptr;
  return part == nullptr
             ? result
             : Wrap(SwizzledLayout::Make(
                   whole->swizzle(), __int128{whole->offset()} + part->offset(),
                   part->layout()));
}

}  // namespace

absl::StatusOr<Value> Call(std::string_view function,
                           std::span<const Value> arguments) {
  std::vector<std::string_view> forms;
  for (const Overload& overload : Overloads()) {
    if (overload.name() == function) {
      if (IfSuited<Value> result = Try(overload, arguments)) {
        return *std::move(result);
      }
      forms.push_back(overload.form);
    }
  }
  if (forms.empty()) {
    return absl::NotFoundError(
        absl::StrCat("there is no function `", function, "`"));
  }
  const std::string given = absl::StrJoin(
      arguments, " and ",
      [](std::string* out, const Value& v) { out->append(KindOf(v)); });
  return Refusal("`", function, "` cannot take ",
                 given.empty() ? "nothing" : given, ": write `",
                 absl::StrJoin(forms, "` or `"), "`");
}

std::vector<std::string> FunctionForms() {
  std::vector<std::string> forms;
  for (const Overload& overload : Overloads()) {
    forms.emplace_back(overload.form);
  }
  return forms;
}

}  // namespace heddle::layout
