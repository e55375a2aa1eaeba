// What a run of the conformance suite has found, and the ways to show it.

#ifndef HEDDLE_TESTING_CONFORMANCE_REPORT_H_
#define HEDDLE_TESTING_CONFORMANCE_REPORT_H_

#include <cstdint>
#include <string>
#include <vector>

namespace heddle::conformance {

enum class Verdict : uint8_t {
  kPassed,
  kUnsupported,  // The target lacks what the case needs, and has said so.
  kKnownFailure,
  kFailed,
  kUnexpectedPass,  // Of a known failure.
};

struct Result {
  bool is_fault() const { return verdict >= Verdict::kFailed; }

  std::string name;  // "feature/...".
  Verdict verdict = Verdict::kPassed;
  std::string message;
  std::string log;  // What its batch wrote to stderr, if it is the first there.
  double seconds = 0;  // Its share of its batch's time.
};

struct Report {
  int Count(Verdict verdict) const;
  // Whether the device is there, and no result is a fault.
  bool conforms() const;

  // The faults and the logs, and then a table by feature.
  std::string ToText() const;
  std::string ToJUnitXml() const;

  std::string target;
  std::string missing_device;  // If no case could run: why.
  std::vector<Result> results;
};

}  // namespace heddle::conformance

#endif  // HEDDLE_TESTING_CONFORMANCE_REPORT_H_
