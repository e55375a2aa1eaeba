#include "heddle/testing/guarded_tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "heddle/backends/dlpack_type.h"

namespace heddle::test {
namespace {

constexpr std::byte kPattern{0xA5};

size_t PageBytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

bool HoldsPattern(const std::byte* begin, const std::byte* end) {
  return std::all_of(begin, end, [](std::byte b) { return b == kPattern; });
}

}  // namespace

GuardedTensor::GuardedTensor(Scalar element, std::vector<int64_t> shape,
                             Placement placement)
    : element_(element),
      shape_(std::move(shape)),
      strides_(shape_.size()),
      row_(shape_.empty() ? 1 : shape_.back()),
      row_padding_(placement.row_padding) {
  int64_t stride = 1;
  for (size_t d = shape_.size(); d-- > 0;) {
    strides_[d] = stride;
    stride *= shape_[d] + (d + 1 == shape_.size() ? row_padding_ : 0);
    size_ *= shape_[d];
  }
  const int64_t span =
      size_ == 0 ? 0 : size_ + (size_ / row_ - 1) * row_padding_;
  const auto bytes = static_cast<size_t>(span * Type(element).bytes());

  const size_t page = PageBytes();
  const size_t usable = (bytes + page - 1) / page * page;
  void* mapping = mmap(nullptr, usable + 2 * page, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ABSL_PCHECK(mapping != MAP_FAILED);
  usable_ = {static_cast<std::byte*>(mapping) + page, usable};
  ABSL_PCHECK(mprotect(usable_.data(), usable, PROT_READ | PROT_WRITE) == 0);
  std::ranges::fill(usable_, kPattern);

  tensor_ = {
      .data = usable_.data() + (placement.guard_before ? 0 : usable - bytes),
      .device = {kDLCPU, 0},
      .ndim = static_cast<int32_t>(shape_.size()),
      .dtype = ToDlpack(element),
      .shape = shape_.data(),
      .strides = row_padding_ == 0 ? nullptr : strides_.data()};
}

GuardedTensor::~GuardedTensor() {
  munmap(usable_.data() - PageBytes(), usable_.size() + 2 * PageBytes());
}

std::vector<int64_t> GuardedTensor::IndicesOf(int64_t place) const {
  std::vector<int64_t> indices(shape_.size());
  for (size_t d = shape_.size(); d-- > 0; place /= shape_[d]) {
    indices[d] = place % shape_[d];
  }
  return indices;
}

std::byte* GuardedTensor::Address(int64_t place) const {
  return static_cast<std::byte*>(tensor_.data) +
         (place + place / row_ * row_padding_) * Type(element_).bytes();
}

bool GuardedTensor::SurroundingsAreIntact() const {
  const std::byte* gap = usable_.data();
  for (int64_t place = 0; place < size_; place += row_) {
    if (!HoldsPattern(gap, Address(place))) {
      return false;
    }
    gap = Address(place) + row_ * Type(element_).bytes();
  }
  return HoldsPattern(gap, usable_.data() + usable_.size());
}

}  // namespace heddle::test
