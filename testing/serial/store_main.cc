// Writes the stored files of the current format version, beside their sources:
//
//   tools/bazel run //testing/serial:store
//
// Run it only for a version that no release has written. The files of the
// others are the record of what users have, and never change.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <variant>

#include "absl/strings/str_cat.h"
#include "heddle/backends/backend.h"
#include "heddle/heddle.h"
#include "heddle/ir/serial/serial.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/artifact_file.h"
#include "heddle/testing/serial/files.h"
#include "heddle/testing/trials.h"

namespace heddle::test {
namespace {

// The buffer `twice` is kept in blocks of 8, within which this permutes.
void SwizzleBlocks(Function& function) {
  ForEachStmt(function.body, [](Stmt& stmt) {
    auto* allocate = std::get_if<Allocate>(&stmt);
    if (allocate != nullptr && allocate->buffer.symbol.name() == "twice") {
      allocate->buffer.swizzle = {.bits = 1, .base = 1, .shift = -1};
    }
  });
}

absl::Status Store(const std::string& path) {
  auto write = [&](const char* kind, const absl::StatusOr<std::string>& bytes) {
    HEDDLE_RETURN_IF_ERROR(bytes.status());
    const auto name = std::filesystem::path(path).replace_extension(
        absl::StrCat(kind, ".pb"));
    return std::ofstream(name, std::ios::binary) << *bytes << std::flush
               ? absl::OkStatus()
               : absl::UnavailableError("cannot write " + name.string());
  };
  const Source source = {path, ReadAll(path)};
  HEDDLE_ASSIGN_OR_RETURN(const Module module, Parse(source));
  HEDDLE_RETURN_IF_ERROR(write("module", Serialize(module)));
  const Kernel& kernel = module.kernels[0];
  if (module.schedules[0].name != "stored") {
    return write("schedule", Serialize(Schedule::Naive(kernel.name)));
  }
  HEDDLE_ASSIGN_OR_RETURN(const Trials trials, Trials::Parse(source.text));
  const bool for_device =
      source.text.find("# target: opencl") != std::string::npos;
  const CompileOptions options = {
      .target = for_device ? "opencl" : "cpu:x86-64", .strict = trials.strict};
  HEDDLE_ASSIGN_OR_RETURN(Function function,
                          LowerToLoops(kernel, module.schedules[0], options));
  SwizzleBlocks(function);
  HEDDLE_RETURN_IF_ERROR(write("loops", Serialize(function)));
  HEDDLE_ASSIGN_OR_RETURN(function, LowerForTarget(function, options));
  HEDDLE_RETURN_IF_ERROR(write("lowered", Serialize(function)));
  HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(options.target));
  HEDDLE_ASSIGN_OR_RETURN(const Artifact artifact, backend->Compile(function));
  return write("artifact", SerializeArtifact(artifact));
}

}  // namespace
}  // namespace heddle::test

int main() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  if (const char* root = std::getenv("BUILD_WORKSPACE_DIRECTORY")) {
    std::filesystem::current_path(root);
  }
  const std::string folder =
      absl::StrCat(heddle::test::kStoredFolder, "/v", heddle::kIrFormatVersion);
  int code = 0;
  for (const std::string& path : heddle::test::FilesUnder(folder, ".hd")) {
    if (const absl::Status status = heddle::test::Store(path); !status.ok()) {
      std::cerr << status.message() << '\n';
      code = 1;
    }
  }
  return code;
}
