// The stored files and their sources, as the tests here read them.

#ifndef HEDDLE_TESTING_SERIAL_FILES_H_
#define HEDDLE_TESTING_SERIAL_FILES_H_

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/absl_check.h"

namespace heddle::test {

inline constexpr char kStoredFolder[] = "testing/serial";

// The files at any depth under `folder` whose names end so, sorted.
inline std::vector<std::string> FilesUnder(const std::string& folder,
                                           std::string_view ending) {
  std::vector<std::string> paths;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().string().ends_with(ending)) {
      paths.push_back(entry.path().string());
    }
  }
  ABSL_CHECK(!paths.empty()) << folder << " has no " << ending;
  std::ranges::sort(paths);
  return paths;
}

inline std::string ReadAll(const std::string& path) {
  std::ostringstream bytes;
  ABSL_CHECK(bytes << std::ifstream(path, std::ios::binary).rdbuf()) << path;
  return bytes.str();
}

// "v1/storage.hd" for "v1/storage.loops.pb".
inline std::string SourcePathOf(const std::string& path) {
  return path.substr(0, path.find('.', path.rfind('/'))) + ".hd";
}

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_SERIAL_FILES_H_
