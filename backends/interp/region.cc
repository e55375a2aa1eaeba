#include "heddle/backends/interp/region.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"

namespace heddle::interp {
namespace {

// Far from 0 in every type, and never a NaN, which a comparison might excuse.
constexpr int kPoison = 0xCD;

}  // namespace

Region::Region(View view, bool writable)
    : view_(std::move(view)), writable_(writable) {
  const int bytes = Type(view_.element).bytes();
  bool dense = true;
  Int128 stride = bytes;
  for (size_t d = view_.shape.size(); d-- > 0 && dense;) {
    dense = view_.strides[d] == stride;
    stride *= view_.shape[d];
  }
  if (!dense) {
    is_element_.resize((view_.end - view_.begin) / bytes);
    view_.ForEach([&](std::byte* address) {
      is_element_[(address - view_.data - view_.begin) / bytes] = true;
    });
  }
}

absl::StatusOr<Region> Region::Allocate(const std::string& name, Scalar element,
                                        int64_t count) {
  HEDDLE_ASSIGN_OR_RETURN(View view, View::Dense(name, element, {&count, 1}));
  Region region(std::move(view), /*writable=*/true);
  if (const int64_t bytes = region.view_.end; bytes > 0) {
    region.owned_.reset(static_cast<std::byte*>(std::malloc(bytes)));
    if (region.owned_ == nullptr) {
      return absl::InvalidArgumentError(absl::StrCat(
          "error: cannot allocate the ", bytes, " bytes of `", name, "`"));
    }
    region.view_.data = region.owned_.get();
    std::memset(region.view_.data, kPoison, bytes);
  }
  return region;
}

std::byte* Region::Find(Scalar element, int64_t offset) const {
  const int bytes = Type(element).bytes();
  const Int128 at = Int128{offset} * bytes;
  if (element != view_.element || at < view_.begin || at >= view_.end) {
    return nullptr;
  }
  if (!is_element_.empty() && !is_element_[offset - view_.begin / bytes]) {
    return nullptr;
  }
  return view_.data + offset * bytes;
}

}  // namespace heddle::interp
