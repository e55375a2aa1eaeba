#include "heddle/passes/lower/fit_layout.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/layout/collision.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::lower {
namespace {

using layout::Layout;
using sched::Producer;
using sched::Quote;

template <typename... Parts>
Diagnostic Cannot(const Producer& producer, const Parts&... reason) {
  return Diagnostic(
      producer.layout_at,
      absl::StrCat("cannot lay out ", Quote(producer.name()), ": ", reason...));
}

absl::Status CheckCapacity(const Producer& producer, int dimension,
                           std::optional<int64_t> extent) {
  const int64_t capacity = LayoutCapacity(producer, dimension);
  if (extent && *extent <= capacity) {
    return absl::OkStatus();
  }
  Diagnostic error =
      Cannot(producer, "mode ", dimension, " holds ", capacity,
             capacity == 1 ? " value of " : " values of ",
             Quote(producer.source.indices[dimension].name()), ", but ",
             extent ? absl::StrCat("up to ", *extent, " are stored")
                    : "the part that is stored has no constant bound");
  if (!extent) {
    error.Help("compute it in a tile of its consumer, or `assume` a bound");
  }
  return error.status();
}

// The digits that the first `extent` values of a dimension use.
absl::StatusOr<Layout> Leading(const Producer& producer, int dimension,
                               int64_t extent) {
  layout::Digits digits;
  for (const sched::StorageDigit& digit : producer.layout) {
    if (digit.dimension == dimension && extent > 1) {
      digits.push_back({std::min(digit.extent, extent), digit.stride});
      extent = (extent - 1) / digit.extent + 1;
    }
  }
  HEDDLE_ASSIGN_OR_RETURN(const Layout mode, Layout::Flat(digits));
  return Coalesce(mode);
}

absl::StatusOr<Layout> Leading(const Producer& producer,
                               std::span<const int64_t> extents) {
  layout::Nested<layout::Digit> modes;
  for (int d = 0; d < producer.rank(); ++d) {
    HEDDLE_ASSIGN_OR_RETURN(const Layout mode,
                            Leading(producer, d, extents[d]));
    modes.Append(mode.tree());
  }
  return Layout::Make(std::move(modes));
}

}  // namespace

int64_t LayoutCapacity(const Producer& producer, int dimension) {
  Int128 capacity = 1;
  for (const sched::StorageDigit& digit : producer.layout) {
    if (digit.dimension == dimension) {
      capacity = std::min<Int128>(capacity * digit.extent, kSizeLimit);
    }
  }
  return static_cast<int64_t>(capacity);
}

absl::StatusOr<std::vector<sched::StorageDigit>> FitLayout(
    const Producer& producer, std::span<const std::optional<int64_t>> extents) {
  std::vector<int64_t> limits;
  for (int d = 0; d < producer.rank(); ++d) {
    HEDDLE_RETURN_IF_ERROR(CheckCapacity(producer, d, extents[d]));
    limits.push_back(std::max<int64_t>(extents[d].value_or(1), 1));
  }
  const absl::StatusOr<Layout> used = Leading(producer, limits);
  if (!used.ok() || used->cosize() > kSizeLimit) {
    return Cannot(producer, "it would span more than ", kSizeLimit, " elements")
        .status();
  }
  std::vector<sched::StorageDigit> digits;
  for (int d = 0; d < producer.rank(); ++d) {
    for (const auto [extent, stride] : used->mode(d).digits()) {
      if (stride < 0) {
        return Cannot(producer, "the stride ", stride,
                      " would put elements before the start of its storage")
            .status();
      }
      digits.push_back({.dimension = d, .extent = extent, .stride = stride});
    }
  }
  const auto search = FindCollision(*used, limits);
  if (!search.ok()) {
    return Cannot(producer, search.status().message()).status();
  }
  if (const std::optional<layout::Collision>& found = *search) {
    return Cannot(producer, "the elements [", absl::StrJoin(found->first, ", "),
                  "] and [", absl::StrJoin(found->second, ", "),
                  "] would both be at offset ", found->offset)
        .Note({}, absl::StrCat("they count from the start of the stored part, "
                               "which is up to ",
                               absl::StrJoin(limits, " x ")))
        .status();
  }
  return digits;
}

}  // namespace heddle::lower
