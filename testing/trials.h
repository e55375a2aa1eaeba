// The sizes and the data that a source file is tried with. Comments in the file
// give them, so that a file alone reproduces a run; see docs/testing.md.

#ifndef HEDDLE_TESTING_TRIALS_H_
#define HEDDLE_TESTING_TRIALS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace heddle::test {

// What an input holds: whole numbers, both ends included, or any of its type.
struct ValueChoice {
  int least = 0;
  int most = 0;
  bool any = false;
  int divisor = 1;  // Of those numbers, for floats.
};

struct Trials {
  static absl::StatusOr<Trials> Parse(std::string_view source);
  // Comment lines that parse back to the same.
  std::string ToString() const;

  size_t count() const;
  // These trials cut down to one, with the same data.
  Trials Only(size_t trial) const;

  // For sizes and integer scalars. Trial t takes the t-th of each list, going
  // round again in the shorter ones.
  std::map<std::string, std::vector<int64_t>> sizes;
  std::map<std::string, ValueChoice> values;
  // What the elements whose indices are all equal hold instead.
  std::map<std::string, ValueChoice> diagonals;
  // How far a float may be off, as a share of the wanted value or of its
  // array's mean magnitude, whichever is more.
  double tolerance = 0;
  uint64_t seed = 0;  // Trial t makes its data from `seed + t`.
  bool strict = false;
  bool faults = false;  // Whether the kernel may fail in every trial.
};

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_TRIALS_H_
