// The outer layout is linear in the digits of its argument, so it is additive
// until a digit carries. Each leaf of the inner layout is therefore cut into
// runs, each as long as its stride can be added without a carry, and the runs'
// digits must not carry when they are added to each other either. A layout's
// coalesced form is unique, so if these runs are not the answer, nothing is.

#include "heddle/ir/layout/composition.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "heddle/ir/layout/by_mode.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

using Wide = __int128;
using Places = absl::InlinedVector<int64_t, 8>;

constexpr int64_t kMostPointsTried = 1 << 16;

bool Fits(Wide value) { return value == static_cast<int64_t>(value); }

class Composer {
 public:
  Composer(const Layout& outer, const Layout& inner)
      : outer_(outer), inner_(inner) {
    const auto leaves = outer.tree().leaves();
    for (const auto& leaf : leaves) {
      const Digit& digit = leaf.value;
      if (!radix_.empty() &&
          Wide{radix_.back().extent} * radix_.back().stride == digit.stride) {
        radix_.back().extent *= digit.extent;
      } else if (digit.extent != 1 || &leaf == &leaves.back()) {
        radix_.push_back(digit);
      }
    }
    endless_stride_ = radix_.back().stride;
    period_ = outer.size() / radix_.back().extent;
    radix_.pop_back();
    loads_.resize(radix_.size());
  }

  absl::StatusOr<Layout> Compose() {
    Nested<Digit> result;
    for (const auto& leaf : inner_.tree().leaves()) {
      Digits parts;
      if (leaf.value.extent == 1) {
        parts.push_back({1, StrideOfPoint(leaf.value.stride)});
      } else {
        HEDDLE_RETURN_IF_ERROR(CutIntoRuns(leaf.value, parts));
      }
      result.AddInPlaceOf(leaf, parts);
    }
    for (size_t k = 0; k < radix_.size(); ++k) {
      if (loads_[k] >= radix_[k].extent) {
        HEDDLE_RETURN_IF_ERROR(TryPoints(RunsThatCarry()));
        break;
      }
    }
    return Layout::Make(std::move(result));
  }

 private:
  // `count` offsets of the inner layout, `step` apart, that the outer one takes
  // to offsets `stride` apart.
  struct Run {
    int64_t count;
    int64_t step;
    int64_t stride;
  };
  using Runs = absl::InlinedVector<Run, 8>;

  template <typename... Parts>
  absl::Status Refuse(const Parts&... reason) const {
    return Refusal("cannot compose ", outer_, " with ", inner_, ": ",
                   reason...);
  }

  // outer(index), and the digits of `index` but for the endless one.
  Wide Apply(int64_t index, Places& places) const {
    places.resize(radix_.size());
    int64_t offset = 0;
    for (size_t k = 0; k < radix_.size(); ++k) {
      const auto [extent, stride] = radix_[k];
      const int64_t rest = index % extent;
      index = index / extent - (rest < 0 ? 1 : 0);
      places[k] = rest < 0 ? rest + extent : rest;
      offset += places[k] * stride;
    }
    return offset + Wide{index} * endless_stride_;
  }

  Wide Apply(int64_t index) const {
    Places unused;
    return Apply(index, unused);
  }

  // Any stride would do for a leaf of extent 1. This one is CuTe's.
  int64_t StrideOfPoint(int64_t step) const {
    const int64_t rounding = step % period_ == 0 ? 0 : (step < 0 ? -1 : 1);
    const Wide stride = Wide{step / period_ + rounding} * endless_stride_;
    return Fits(stride) ? static_cast<int64_t>(stride) : 0;
  }

  absl::Status CutIntoRuns(Digit rest, Digits& parts) {
    for (Places places;;) {
      const Wide stride = Apply(rest.stride, places);
      if (!Fits(stride)) {
        return Refuse("the offsets overflow 64 bits");
      }
      int64_t count = rest.extent;
      for (size_t k = 0; k < radix_.size(); ++k) {
        if (places[k] != 0) {
          count = std::min(count, (radix_[k].extent - 1) / places[k] + 1);
        }
      }
      // Two carries can cancel. What is linear for a whole period stays so.
      while (count < rest.extent &&
             Apply(count * rest.stride) == count * stride) {
        HEDDLE_RETURN_IF_ERROR(SpendPoint());
        count = count >= period_ ? rest.extent : count + 1;
      }
      if (rest.extent % count != 0) {
        return Refuse("of ", rest.extent, " steps by ", rest.stride,
                      ", the first ", count, " are evenly spaced, and ", count,
                      " does not divide ", rest.extent);
      }
      for (size_t k = 0; k < radix_.size(); ++k) {
        loads_[k] += Wide{count - 1} * places[k];
      }
      runs_.push_back({count, rest.stride, static_cast<int64_t>(stride)});
      parts.push_back({count, runs_.back().stride});
      if (count == rest.extent) {
        return absl::OkStatus();
      }
      rest = {rest.extent / count, rest.stride * count};
    }
  }

  // Those that add to a digit which may give or take a carry.
  Runs RunsThatCarry() const {
    Runs found;
    Places places;
    for (Run run : runs_) {
      Apply(run.step, places);
      Wide carry = 0;
      for (size_t k = 0; k < radix_.size(); ++k) {
        const Wide next = (loads_[k] + carry) / radix_[k].extent;
        if (places[k] != 0 && (carry != 0 || next != 0)) {
          run.count = std::min(run.count, period_);
          found.push_back(run);
          break;
        }
        carry = next;
      }
    }
    return found;
  }

  // Starts from the far corner, which has the most carries, so that the first
  // point nearly always settles it.
  absl::Status TryPoints(std::span<const Run> runs) {
    int64_t points = 1;
    for (const Run& run : runs) {
      points *= run.count;
    }
    for (int64_t point = points - 1; point > 0; --point) {
      HEDDLE_RETURN_IF_ERROR(SpendPoint());
      int64_t index = 0;
      Wide sum = 0;
      int64_t rest = point;
      for (const Run& run : runs) {
        index += rest % run.count * run.step;
        sum += Wide{rest % run.count} * run.stride;
        rest /= run.count;
      }
      const Wide offset = Apply(index);
      if (!Fits(offset) || !Fits(sum)) {
        return Refuse("the offsets overflow 64 bits");
      }
      if (offset != sum) {
        return Refuse("index ", index, " is at offset ",
                      static_cast<int64_t>(offset),
                      ", but the steps that lead to it add up to ",
                      static_cast<int64_t>(sum));
      }
    }
    return absl::OkStatus();
  }

  absl::Status SpendPoint() {
    return ++points_tried_ <= kMostPointsTried
               ? absl::OkStatus()
               : Refuse("its digits carry, and trying ", kMostPointsTried,
                        " points did not show whether the carries cancel");
  }

  const Layout& outer_;
  const Layout& inner_;
  Digits radix_;  // The outer layout, coalesced, without its last digit.
  int64_t endless_stride_;
  int64_t period_;                      // The product of the radix's extents.
  absl::InlinedVector<Wide, 8> loads_;  // The most that runs add to each digit.
  Runs runs_;
  int64_t points_tried_ = 0;
};

}  // namespace

absl::StatusOr<Layout> Composition(const Layout& outer, const Layout& inner) {
  return Composer(outer, inner).Compose();
}

absl::StatusOr<Layout> Composition(const Layout& outer, const Tiler& tiler) {
  return ByMode(Composition, outer, tiler, OtherModes::kDropped);
}

}  // namespace heddle::layout
