// Makes identifiers of labels. A label keeps its spelling unless that is no
// identifier, is in use, or means something in C, C++, OpenCL C or CUDA.

#ifndef HEDDLE_BACKENDS_C_FAMILY_NAMES_H_
#define HEDDLE_BACKENDS_C_FAMILY_NAMES_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace heddle::c_family {

// The names of one function. None starts with "heddle_", which a backend may
// use for its own.
class Names {
 public:
  // "a.stride0" gives a_stride0, "int" gives int_, and a second "x" gives x_2.
  std::string New(std::string_view label);

  // Names made since there were `count` may be given out again.
  size_t count() const { return made_.size(); }
  void ReleaseTo(size_t count);

 private:
  struct Made {
    std::string name;
    std::string stem;  // The name that was wanted.
  };

  // For each name in use, the last number that was tried after it.
  absl::flat_hash_map<std::string, int> taken_;
  std::vector<Made> made_;
};

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_NAMES_H_
