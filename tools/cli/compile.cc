#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/c_header.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/serial/serial.h"
#include "heddle/library.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/artifact_file.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/cli/commands.h"
#include "heddle/tools/cli/console.h"
#include "heddle/tools/cli/program.h"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;

struct File {
  std::string path;
  std::string bytes;
};

absl::Status Write(std::vector<File> files, const Options& options) {
  std::vector<arrays::FileContents> contents;
  for (File& file : files) {
    HEDDLE_ASSIGN_OR_RETURN(arrays::Destination destination,
                            PrepareProduct(file.path, options));
    contents.push_back({std::move(destination), std::move(file.bytes)});
  }
  return arrays::WriteFiles(contents);
}

// Makes the folder if it is missing, and takes it away again on failure.
absl::Status WriteInFolder(std::vector<File> files, const Options& options) {
  const fs::path folder = options.product;
  for (File& file : files) {
    file.path = folder / file.path;
  }
  std::error_code error;
  std::vector<fs::path> missing;
  for (fs::path at = folder;
       at.has_relative_path() &&
       fs::symlink_status(at, error).type() == fs::file_type::not_found;
       at = at.parent_path()) {
    missing.push_back(at);
  }
  fs::create_directories(folder, error);
  const absl::Status status =
      error ? ErrorAt({}, absl::StrCat("cannot write ", folder.string(), ": ",
                                       error.message()))
            : Write(std::move(files), options);
  if (!status.ok()) {
    for (const fs::path& made : missing) {
      rmdir(made.c_str());
    }
  }
  return status;
}

// The kernel, with the schedule that was chosen, or else with all of its own.
absl::StatusOr<std::string> KernelBytes(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(const Contents contents, LoadContents(options));
  const auto* module = std::get_if<Module>(&contents);
  if (module == nullptr) {
    return ErrorAt({}, options.file + " holds loop IR, which has no kernel");
  }
  HEDDLE_ASSIGN_OR_RETURN(const Kernel* kernel,
                          FindKernel(*module, options.kernel));
  if (!options.schedule.empty()) {
    HEDDLE_RETURN_IF_ERROR(
        FindSchedule(*module, *kernel, options.schedule).status());
  }
  Module chosen = {.kernels = {*kernel}};
  for (const Schedule& schedule : module->schedules) {
    if (schedule.kernel == kernel->name &&
        (options.schedule.empty() || schedule.name == options.schedule)) {
      chosen.schedules.push_back(schedule);
    }
  }
  return Serialize(chosen);
}

absl::StatusOr<Function> LoadLoops(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(const Program program, LoadProgram(options));
  HEDDLE_RETURN_IF_ERROR(CheckHints(program, options));
  return LoopsOf(program, options);
}

absl::StatusOr<std::string> ArtifactBytes(Function function,
                                          const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(
      const Artifact artifact,
      CompileArtifact(std::move(function), CompileOptionsOf(options)));
  return SerializeArtifact(artifact);
}

absl::StatusOr<std::string> FileBytes(const Options& options) {
  if (options.emit == "kernel") {
    return KernelBytes(options);
  }
  HEDDLE_ASSIGN_OR_RETURN(Function function, LoadLoops(options));
  if (options.emit == "ir") {
    HEDDLE_ASSIGN_OR_RETURN(
        function,
        LowerForTarget(std::move(function), CompileOptionsOf(options)));
    return Serialize(function);
  }
  return ArtifactBytes(std::move(function), options);
}

bool WritesFolder(const Options& options) {
  return options.emit.empty() || options.emit == "library";
}

// A library; or, if none was asked for by name and the target has none, an
// artifact.
absl::Status CompileToFolder(const Options& options) {
  HEDDLE_ASSIGN_OR_RETURN(Function function, LoadLoops(options));
  absl::StatusOr<Library> library = CompileLibrary(
      function, CompileOptionsOf(options), options.function_name);
  if (library.ok()) {
    return WriteInFolder(
        {{library->name + ".h", std::move(library->header)},
         {"lib" + library->name + ".a", std::move(library->archive)}},
        options);
  }
  if (!options.emit.empty() || !absl::IsUnimplemented(library.status())) {
    return library.status();
  }
  // CompileLibrary has checked that it is an identifier.
  const std::string name =
      (options.function_name.empty() ? function.name : options.function_name) +
      ".pb";
  HEDDLE_ASSIGN_OR_RETURN(std::string bytes,
                          ArtifactBytes(std::move(function), options));
  HEDDLE_RETURN_IF_ERROR(WriteInFolder({{name, std::move(bytes)}}, options));
  Note(absl::StrCat("`", options.target, "` has no libraries; ",
                    (fs::path(options.product) / name).string(),
                    " is an artifact, for LoadSerializedArtifact"));
  return absl::OkStatus();
}

absl::Status CheckUsage(const Options& options) {
  const std::vector<std::string> kinds = {"library", "ir", "kernel",
                                          "artifact"};
  if (!options.emit.empty() && std::ranges::count(kinds, options.emit) == 0) {
    return Diagnostic({}, absl::StrCat("cannot emit `", options.emit, "`"))
        .Suggest(options.emit, kinds)
        .Help("`--emit` takes " + absl::StrJoin(kinds, ", "))
        .status();
  }
  const bool is_library = WritesFolder(options);
  if (options.product.empty() || (is_library && options.product == "-")) {
    return ErrorAt({}, absl::StrCat("`heddle compile` needs `-o ",
                                    is_library ? "FOLDER`" : "FILE`"));
  }
  if (options.target == kInterpreterTarget && options.emit != "kernel") {
    return ErrorAt({}, "`interp` has no code; choose a target such as `cpu`");
  }
  if (options.function_name.empty()) {
    return absl::OkStatus();
  }
  return is_library ? CheckCName(options.function_name)
                    : ErrorAt({}, "only a library has a `--name`");
}

absl::Status CompileToFiles(const Options& options) {
  if (absl::Status status = CheckUsage(options); !status.ok()) {
    return WrongUsage(std::move(status));
  }
  if (WritesFolder(options)) {
    return CompileToFolder(options);
  }
  HEDDLE_ASSIGN_OR_RETURN(std::string bytes, FileBytes(options));
  return Write({{options.product, std::move(bytes)}}, options);
}

}  // namespace

Command CompileCommand() {
  return {
      .name = "compile",
      .summary = "writes a kernel as a C header and a static library",
      .details =
          R"(Writes FOLDER/KERNEL.h and FOLDER/libKERNEL.a, which need no part of Heddle:

  heddle compile examples/blur.hd -s cpu -o out
  cc main.c -Iout out/libblur.a -lpthread -lm

The code is for this machine's processor, unless -t names another. With
`-t cpu:multi` it runs on any x86-64, in the best version for each. A target
that has no libraries, as a GPU, writes its artifact as FOLDER/KERNEL.pb.

--emit chooses what -o gets:

  library   those two files (default)
  ir        the loop IR that the backend gets, as protobuf
  kernel    the kernel and its schedules, or only that of -s, as protobuf
  artifact  the compiled code, for LoadSerializedArtifact
)",
      .takes = Command::kProgram | Command::kProduct | Command::kHints,
      .run = CompileToFiles,
  };
}

}  // namespace heddle::cli
