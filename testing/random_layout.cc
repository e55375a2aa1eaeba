#include "heddle/testing/random_layout.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"

namespace heddle::test {

std::string RandomLayout(size_t rank, Random& random) {
  using Strings = std::vector<std::string>;
  std::vector<Strings> shape(rank);
  std::vector<Strings> strides(rank);
  int64_t stride = 1;
  for (size_t left = 2 * rank; left > 0;) {
    if (const size_t d = random.Below(rank); shape[d].size() < 2) {
      const int extent = random.Pick({1, 2, 3, 4, 4, 5, 8});
      const auto at =
          static_cast<std::ptrdiff_t>(random.Below(shape[d].size() + 1));
      shape[d].insert(shape[d].begin() + at, Text({extent}));
      strides[d].insert(strides[d].begin() + at, Text({stride}));
      stride = stride * extent + random.Pick({0, 0, 0, 0, 0, 1, 3, -1});
      --left;
    }
  }
  auto nested = [](const std::vector<Strings>& modes) {
    return absl::StrJoin(modes, ",", [](std::string* out, const Strings& mode) {
      *out += Text({"(", absl::StrJoin(mode, ","), ")"});
    });
  };
  return rank == 0 ? "1:0"
                   : Text({"(", nested(shape), "):(", nested(strides), ")"});
}

}  // namespace heddle::test
