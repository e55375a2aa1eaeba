// The source files that are built into the suite.

#ifndef HEDDLE_TESTING_CONFORMANCE_SOURCES_H_
#define HEDDLE_TESTING_CONFORMANCE_SOURCES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "heddle/ir/location.h"

namespace heddle::conformance {

// Each is "folder/name.hd", a NUL, that file's text and a NUL, for every file.
extern const std::string_view kCaseFiles;
extern const std::string_view kExamples;

inline std::vector<Source> Unbundle(std::string_view bundle) {
  const std::vector<std::string> parts = absl::StrSplit(bundle, '\0');
  std::vector<Source> sources;
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    sources.push_back({parts[i], parts[i + 1]});
  }
  return sources;
}

}  // namespace heddle::conformance

#endif  // HEDDLE_TESTING_CONFORMANCE_SOURCES_H_
