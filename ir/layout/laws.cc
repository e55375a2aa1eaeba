#include "heddle/ir/layout/laws.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <numeric>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/ir/floor_division.h"
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/layout/collision.h"
#include "heddle/ir/layout/composition.h"
#include "heddle/ir/layout/notation.h"
#include "heddle/ir/layout/tiling.h"

namespace heddle::layout {
namespace {

using Wide = __int128;
using Offsets = std::vector<int64_t>;

constexpr int64_t kSmall = 512;
constexpr size_t kMostBreaches = 10;

// The last leaf has no end.
Wide At(const Layout& layout, Wide index) {
  Wide offset = 0;
  const auto leaves = layout.tree().leaves();
  for (const auto& leaf : leaves.first(leaves.size() - 1)) {
    const Wide next = FloorQuotient(index, leaf.value.extent);
    offset += (index - next * leaf.value.extent) * leaf.value.stride;
    index = next;
  }
  return offset + index * leaves.back().value.stride;
}

bool IsSmall(const Layout& layout) {
  return layout.size() <= kSmall && layout.cosize() <= kSmall * kSmall;
}

// Sorted, with repeats.
Offsets Image(const Layout& layout) {
  Offsets image(layout.size());
  for (int64_t i = 0; i < layout.size(); ++i) {
    image[i] = static_cast<int64_t>(At(layout, i));
  }
  std::ranges::sort(image);
  return image;
}

Offsets Distinct(Offsets sorted) {
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return sorted;
}

bool HasRepeats(const Offsets& sorted) {
  return std::ranges::adjacent_find(sorted) != sorted.end();
}

// Of the digits that move the offset, by stride: whether each is a multiple of
// the period before it, or, if not `exactly`, at least that.
bool Nests(Digits digits, bool exactly) {
  std::ranges::sort(digits, {}, &Digit::stride);
  Wide period = 1;
  for (const auto [extent, stride] : digits) {
    if (extent > 1 && stride != 0) {
      if (stride < period || (exactly && stride % period != 0)) {
        return false;
      }
      period = Wide{extent} * stride;
    }
  }
  return true;
}

// Whether f, from 0 to n - 1, is some layout: by trying every first extent.
bool IsLayout(const std::function<Wide(int64_t)>& f, int64_t n) {
  for (int64_t first = 2; first <= n; ++first) {
    bool fits = n % first == 0;
    for (int64_t i = 0; fits && i < n; ++i) {
      fits = f(i) == i % first * f(1) + f(i - i % first);
    }
    if (fits && IsLayout([&](int64_t i) { return f(i * first); }, n / first)) {
      return true;
    }
  }
  return n == 1;
}

bool CanCompose(const Layout& a, const Layout& b) {
  const Digits digits = b.digits();
  for (int64_t i = 0; i < b.size(); ++i) {
    Wide sum = 0;
    int64_t rest = i;
    for (const auto [extent, stride] : digits) {
      sum += At(a, Wide{rest % extent} * stride);
      rest /= extent;
    }
    if (sum != At(a, At(b, i))) {
      return false;
    }
  }
  return std::ranges::all_of(digits, [&](const Digit& digit) {
    return IsLayout([&](int64_t i) { return At(a, Wide{i} * digit.stride); },
                    digit.extent);
  });
}

// Whether `fine` has the shape of `coarse`, with some leaves split.
bool Refines(const Layout& fine, const Layout& coarse) {
  if (coarse.tree().is_leaf() || fine.rank() != coarse.rank()) {
    return coarse.tree().is_leaf() && fine.size() == coarse.size();
  }
  for (int i = 0; i < coarse.rank(); ++i) {
    if (!Refines(fine.mode(i), coarse.mode(i))) {
      return false;
    }
  }
  return true;
}

// `index` with its digits of stride 0 set to 0.
int64_t Representative(const Layout& layout, int64_t index) {
  int64_t weight = 1;
  int64_t result = 0;
  for (const auto [extent, stride] : layout.digits()) {
    result += stride == 0 ? 0 : index / weight % extent * weight;
    weight *= extent;
  }
  return result;
}

}  // namespace

bool Laws::Answered(std::string_view operation,
                    const absl::StatusOr<Layout>& result) {
  operation_ = operation;
  Count& count = counts_[operation];
  ++(result.ok() ? count.answered : count.refused);
  return result.ok();
}

void Laws::Require(bool holds, std::string_view law) {
  if (!holds && breaches_.size() < kMostBreaches) {
    std::string& text = breaches_.emplace_back(operation_);
    for (const Layout* operand : operands_) {
      absl::StrAppend(&text, " ", *operand);
    }
    absl::StrAppend(&text, " breaks: ", law);
  }
}

std::vector<int64_t> Laws::Indices(int64_t size) {
  std::vector<int64_t> indices(size <= kSmall ? size : 24);
  std::iota(indices.begin(), indices.end(), 0);
  for (size_t i = 2; size > kSmall && i < indices.size(); ++i) {
    indices[i] =
        size - 1 - (i == 2 ? 0 : static_cast<int64_t>(random_() % size));
  }
  return indices;
}

void Laws::Check(const Layout& a) {
  operands_ = {&a};
  CheckForms(a);
  CheckCollisions(a);
  CheckInverses(a);
  for (const int64_t extent : {int64_t{1}, int64_t{37}, a.cosize()}) {
    CheckComplement(a, extent);
  }
  for (const int64_t factor : {2, 3, 4}) {
    CheckCasts(a, factor);
  }
}

void Laws::CheckForms(const Layout& a) {
  const absl::StatusOr<Layout> read = ParseLayout(ToString(a));
  Require(Answered("notation", read) && *read == a, "reads back");

  const Layout merged = Coalesce(a);
  Answered("coalesce", merged);
  Require(merged.size() == a.size() && merged.tree().depth() <= 1, "is flat");
  const Digits digits = merged.digits();
  for (size_t k = 1; k < digits.size(); ++k) {
    const auto [extent, stride] = digits[k - 1];
    Require(extent > 1 && digits[k].extent > 1 &&
                Wide{extent} * stride != digits[k].stride,
            "has the fewest digits");
  }
  Coordinate row;
  for (int m = 0; m < a.rank(); ++m) {
    row.Append(
        Coordinate(m == 0 ? std::optional<int64_t>() : a.mode(m).size() - 1));
  }
  const Sliced last = *Slice(a, row);
  for (const int64_t i : Indices(a.size())) {
    Require(At(merged, i) == At(a, i) && a(i) == At(a, i), "keeps offsets");
    const int64_t j = i % last.layout.size();
    Require(last.offset + At(last.layout, j) ==
                At(a, a.size() - last.layout.size() + j),
            "a slice keeps offsets");
  }
  if (IsSmall(a)) {
    const Offsets image = Image(a);
    Answered("filter", Filter(a));
    Require(Distinct(Image(Filter(a))) == Distinct(image), "keeps the image");
    Require(a.cosize() == image.back() - image.front() + 1, "cosize spans it");
  }
}

void Laws::CheckCollisions(const Layout& a) {
  for (const int64_t less : {0, 1}) {
    std::vector<int64_t> limits(a.rank());
    for (int m = 0; m < a.rank(); ++m) {
      limits[m] = std::max<int64_t>(a.mode(m).size() - less, 1);
    }
    const auto search = FindCollision(a, limits);
    if (!Answered("collision",
                  search.ok() ? absl::StatusOr<Layout>(a) : search.status())) {
      Require(!IsSmall(a), "decides small layouts");
    } else if (const auto found = search.value_or(std::nullopt)) {
      for (const auto* coordinate : {&found->first, &found->second}) {
        Wide offset = 0;
        for (int m = 0; m < a.rank(); ++m) {
          offset += At(a.mode(m), (*coordinate)[m]);
          Require((*coordinate)[m] < limits[m], "is within the limits");
        }
        Require(offset == found->offset, "is at its offset");
      }
      Require(found->first != found->second, "is of two elements");
    } else if (IsSmall(a)) {
      Offsets image = {0};
      for (int m = 0; m < a.rank(); ++m) {
        const Layout mode = a.mode(m);
        for (const int64_t offset : std::exchange(image, {})) {
          for (int64_t i = 0; i < limits[m]; ++i) {
            image.push_back(offset + static_cast<int64_t>(At(mode, i)));
          }
        }
      }
      std::ranges::sort(image);
      Require(!HasRepeats(image), "finds any that there is");
    }
  }
}

void Laws::CheckInverses(const Layout& a) {
  const Layout right = RightInverse(a);
  Answered("right_inverse", right);
  for (const int64_t i : Indices(right.size())) {
    Require(At(right, i) < a.size() && At(a, At(right, i)) == i, "a(R(i)) = i");
  }
  if (IsSmall(a) && Nests(a.digits(), false)) {
    Require(!std::ranges::binary_search(Image(a), right.size()), "is longest");
  }

  const absl::StatusOr<Layout> left = LeftInverse(a);
  if (!Answered("left_inverse", left)) {
    Require(!IsSmall(a) || !Nests(a.digits(), true), "answers if a nests");
    return;
  }
  for (const int64_t i : Indices(a.size())) {
    const Wide offset = At(a, i);
    Require(offset >= 0 && offset < left->size() &&
                At(*left, offset) == Representative(a, i),
            "R(a(i)) = i");
  }
}

void Laws::CheckComplement(const Layout& a, int64_t extent) {
  const absl::StatusOr<Layout> rest = Complement(a, extent);
  if (!Answered("complement", rest)) {
    Require(!IsSmall(a) || !Nests(a.digits(), false), "answers if a nests");
    return;
  }
  for (const int64_t i : Indices(rest->size() - 1)) {
    Require(At(*rest, i) < At(*rest, i + 1), "rises");
  }
  Digits both = Filter(a).digits();
  std::ranges::copy(rest->digits(), std::back_inserter(both));
  Require(Nests(both, false), "has no two elements in one place");
  if (Nests(a.digits(), true)) {
    const Wide size = Wide{Filter(a).size()} * rest->size();
    Require(size >= extent && size == Wide{a.cosize()} + rest->cosize() - 1,
            "covers the extent, with no holes");
  }
}

void Laws::CheckCasts(const Layout& a, int64_t factor) {
  const absl::StatusOr<Layout> wide = Upcast(a, factor);
  if (Answered("upcast", wide) && IsSmall(a)) {
    Offsets wanted = Image(a);
    for (int64_t& offset : wanted) {
      offset = static_cast<int64_t>(FloorQuotient(offset, factor));
    }
    Require(Distinct(Image(*wide)) == Distinct(wanted), "divides the offsets");
  }
  const absl::StatusOr<Layout> narrow = Downcast(a, factor);
  if (!Answered("downcast", narrow)) {
    return;
  }
  const absl::StatusOr<Layout> back = Upcast(*narrow, factor);
  Require(back.ok() && Coalesce(*back) == Coalesce(a), "upcast undoes it");
  if (IsSmall(a)) {
    Offsets wanted;
    for (const int64_t offset : Image(a)) {
      for (int64_t r = 0; r < factor; ++r) {
        wanted.push_back(offset * factor + r);
      }
    }
    std::ranges::sort(wanted);
    Require(Image(*narrow) == wanted, "splits each element");
  }
}

void Laws::CheckComposition(const Layout& a, const Layout& b) {
  operands_ = {&a, &b};
  const absl::StatusOr<Layout> result = Composition(a, b);
  if (!Answered("composition", result)) {
    Require(!IsSmall(a) || !IsSmall(b) || !CanCompose(a, b),
            "answers if any layout is right");
    return;
  }
  Require(Refines(*result, b), "has b's shape");
  for (const int64_t i : Indices(b.size())) {
    Require(At(*result, i) == At(a, At(b, i)), "R(i) = a(b(i))");
  }
}

void Laws::CheckTiling(const Layout& a, const Layout& b) {
  operands_ = {&a, &b};
  CheckDivide(a, b);
  CheckProducts(a, b);
  const Layout common = MaxCommonLayout(a, b);
  Answered("max_common_layout", common);
  for (const int64_t i : Indices(common.size())) {
    const Wide index = At(common, i);
    Require(index < std::min(a.size(), b.size()) && At(a, index) == i &&
                At(b, index) == i,
            "a(R(i)) = b(R(i)) = i");
  }
}

void Laws::CheckDivide(const Layout& a, const Layout& b) {
  const absl::StatusOr<Layout> tiles = LogicalDivide(a, b);
  if (!Answered("divide", tiles)) {
    return;
  }
  const Layout both = *Layout::Join({b, *Complement(b, a.size())});
  Require(Refines(*tiles, both), "is (tile, rest)");
  for (const int64_t i : Indices(both.size())) {
    Require(At(*tiles, i) == At(a, At(both, i)), "is a composition");
  }
  if (IsSmall(both) && IsSmall(a)) {
    const Offsets reached = Distinct(Image(both));
    Require(std::ssize(reached) >= a.size() &&
                reached[a.size() - 1] == a.size() - 1,
            "leaves no index out");
  }
}

void Laws::CheckProducts(const Layout& a, const Layout& b) {
  const absl::StatusOr<Layout> product = LogicalProduct(a, b);
  if (!Answered("product", product)) {
    return;
  }
  const Layout copies = product->mode(1);
  Require(product->mode(0) == a && Refines(copies, b), "is (block, places)");
  if (IsSmall(*product)) {
    Require(Distinct(Image(*product)).size() ==
                Distinct(Image(a)).size() * Distinct(Image(b)).size(),
            "copies do not overlap");
  }
  const std::vector<int64_t> indices = Indices(b.size());
  for (size_t k = 1; k < indices.size(); ++k) {
    const int64_t i = indices[k - 1];
    const int64_t j = indices[k];
    Require((At(copies, i) <=> At(copies, j)) == (At(b, i) <=> At(b, j)),
            "copies lie in the order of their places");
  }
  const int rank = std::max(a.rank(), b.rank());
  const Layout block = Padded(a, rank);
  const Layout places =
      Padded(b.tree().is_leaf() ? *Layout::Join({copies}) : copies, rank);
  const Layout blocked = *BlockedProduct(a, b);
  const Layout raked = *RakedProduct(a, b);
  for (int m = 0; m < rank; ++m) {
    const Layout x = block.mode(m);
    const Layout y = places.mode(m);
    Require(Coalesce(blocked.mode(m)) == Coalesce(*Layout::Join({x, y})) &&
                Coalesce(raked.mode(m)) == Coalesce(*Layout::Join({y, x})),
            "blocked and raked pair the modes");
  }
}

std::vector<Layout> AllLayouts(int rank, std::span<const int64_t> extents,
                               std::span<const int64_t> strides) {
  std::vector<Digits> all(1);
  for (int m = 0; m < rank; ++m) {
    for (const Digits& shorter : std::exchange(all, {})) {
      for (const int64_t extent : extents) {
        for (const int64_t stride : strides) {
          all.emplace_back(shorter).push_back({extent, stride});
        }
      }
    }
  }
  std::vector<Layout> layouts;
  layouts.reserve(all.size());
  for (const Digits& digits : all) {
    layouts.push_back(*Layout::Flat(digits));
  }
  return layouts;
}

Layout RandomLayout(std::mt19937_64& random) {
  constexpr int64_t kExtents[] = {1,  2,  2,  2,   3,   4,   4,    5,    8,
                                  16, 32, 96, 128, 160, 409, 4096, 65536};
  for (;;) {
    Digits digits(1 + random() % 5);
    std::vector<size_t> order(digits.size());
    for (size_t i = 0; i < order.size(); ++i) {
      order[i] = i;
      std::swap(order[i], order[random() % (i + 1)]);
    }
    uint64_t stride = 1;  // It may wrap: any stride will do.
    for (const size_t i : order) {
      const int64_t extent = kExtents[random() % std::size(kExtents)];
      const uint64_t kind = random() % 40;
      stride =
          kind < 6 ? stride << (random() % 9) : stride + (kind < 8 ? kind : 0);
      const uint64_t odd[] = {0, 0, -stride, random() % 1000,
                              random() >> (random() % 64)};
      digits[i] = {extent,
                   static_cast<int64_t>(kind < 35 ? stride : odd[kind - 35])};
      stride *= extent;
    }
    Nested<Digit> modes;
    for (std::span<const Digit> rest = digits; !rest.empty();) {
      const size_t count = 1 + random() % rest.size();
      modes.Append(count == 1 ? Nested<Digit>(rest[0])
                              : Nested<Digit>::Of(rest.first(count)));
      rest = rest.subspan(count);
    }
    if (const absl::StatusOr<Layout> layout = Layout::Make(modes);
        layout.ok()) {
      return *layout;
    }
  }
}

}  // namespace heddle::layout
