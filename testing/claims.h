// Holds each schedule in a backend's own cases to the comments above it:
//
//   # on sm_80: mma.sync !wgmma    For that variant, its assembly has the one
//                                  and lacks the other. Where the variant can
//                                  run, it gives the right answer.
//   # on sm_90a refuses: TEXT      It is refused there, with that text.
//
// Either way it must be right on the default target.

#ifndef HEDDLE_TESTING_CLAIMS_H_
#define HEDDLE_TESTING_CLAIMS_H_

#include <ostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "heddle/ir/location.h"

namespace heddle::test {

struct Claims {
  std::string name() const { return kernel + "_" + schedule; }
  friend void PrintTo(const Claims& claims, std::ostream* out) {
    *out << claims.source.path;
  }

  Source source;
  std::string kernel;
  std::string schedule;
  std::vector<std::string> lines;  // Each from its variant on.
};

// For each schedule of each file in the folder.
std::vector<Claims> ReadClaims(const std::string& folder);

// The message lists every claim that is false.
absl::Status CheckClaims(const Claims& claims, const std::string& backend);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_CLAIMS_H_
