// A piece of memory that the loop IR may access, and that knows its own bounds.

#ifndef HEDDLE_BACKENDS_INTERP_REGION_H_
#define HEDDLE_BACKENDS_INTERP_REGION_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/backends/interp/race_detector.h"
#include "heddle/backends/interp/view.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/type.h"

namespace heddle::interp {

class Region {
 public:
  // An argument's memory.
  Region(View view, bool writable);
  // `count` elements of garbage. Fails if they cannot be had.
  static absl::StatusOr<Region> Allocate(const std::string& name,
                                         Scalar element, int64_t count);

  const View& view() const { return view_; }
  bool writable() const { return writable_; }
  void MakeReadOnly() { writable_ = false; }
  RaceDetector::History& history() const { return history_; }

  // The element that is `offset` elements from the first, or null if there is
  // none of that type.
  std::byte* Find(Scalar element, int64_t offset) const;

 private:
  struct Release {
    void operator()(std::byte* data) const { std::free(data); }
  };

  View view_;
  bool writable_;
  // For each place in the span, whether it is an element. Empty if all are.
  std::vector<bool> is_element_;
  std::unique_ptr<std::byte, Release> owned_;
  mutable RaceDetector::History history_;
};

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_REGION_H_
