// The program of heddle_conformance_test, which follows Bazel's protocol for
// filters, shards and XML. `--target=` runs the suite on another target of the
// same library, and `--filter=` stands for Bazel's filter.

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <span>
#include <sstream>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "heddle/ir/status_macros.h"
#include "heddle/large_stack.h"
#include "heddle/testing/conformance/suite.h"

namespace heddle::conformance {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// `path` names a file with the target on its first line, and then the known
// failures.
absl::Status Main(const std::string& path, std::span<char* const> flags) {
  SuiteOptions options;
  std::ifstream file(path);
  if (!std::getline(file, options.target)) {
    return absl::InvalidArgumentError("cannot read " + path);
  }
  std::ostringstream rest;
  rest << file.rdbuf();
  HEDDLE_ASSIGN_OR_RETURN(options.known_failures,
                          ParseKnownFailures(rest.str()));
  std::string filter = Variable("TESTBRIDGE_TEST_ONLY");
  for (std::string_view flag : flags) {
    if (absl::ConsumePrefix(&flag, "--target=")) {
      options.target = flag;
    } else if (absl::ConsumePrefix(&flag, "--filter=")) {
      filter = flag;
    } else {
      return absl::InvalidArgumentError("unknown flag " + std::string(flag));
    }
  }
  options.patterns = absl::StrSplit(filter, ',', absl::SkipEmpty());
  if (int count = 0;
      absl::SimpleAtoi(Variable("TEST_TOTAL_SHARDS"), &count) && count > 0 &&
      absl::SimpleAtoi(Variable("TEST_SHARD_INDEX"), &options.shard)) {
    options.shard_count = count;
    std::ofstream(Variable("TEST_SHARD_STATUS_FILE")).flush();
  }

  HEDDLE_ASSIGN_OR_RETURN(const Report report, RunSuite(options));
  std::cout << report.ToText() << std::flush;
  if (const std::string xml = Variable("XML_OUTPUT_FILE");
      !xml.empty() &&
      !(std::ofstream(xml) << report.ToJUnitXml() << std::flush)) {
    return absl::InvalidArgumentError("cannot write " + xml);
  }
  return report.conforms()
             ? absl::OkStatus()
             : absl::InvalidArgumentError("`" + options.target +
                                          "` has not passed the suite");
}

}  // namespace
}  // namespace heddle::conformance

int main(int argc, char** argv) {
  absl::Status status = absl::InvalidArgumentError("run this through Bazel");
  if (argc >= 2) {
    heddle::RunOnLargeStack([&] {
      status = heddle::conformance::Main(argv[1], {argv + 2, argv + argc});
    });
  }
  if (!status.ok()) {
    std::cerr << status.message() << "\n";
  }
  return status.ok() ? 0 : 1;
}
