#include "heddle/backends/opencl/programs.h"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/plan/binary_cache.h"

namespace heddle::opencl {
namespace {

// The program has an entry for each device of its context, and is built for
// one.
absl::StatusOr<std::string> BinaryOf(cl_program program) {
  cl_uint count = 0;
  HEDDLE_RETURN_IF_ERROR(
      HEDDLE_CL_GET(GetProgramInfo, program, CL_PROGRAM_NUM_DEVICES, count));
  std::vector<size_t> sizes(count);
  HEDDLE_RETURN_IF_ERROR(
      HEDDLE_CL(GetProgramInfo, program, CL_PROGRAM_BINARY_SIZES,
                count * sizeof(size_t), sizes.data(), nullptr));
  const auto built = std::ranges::max_element(sizes);
  if (built == sizes.end() || *built == 0) {
    return absl::UnavailableError("the driver gives no binary");
  }
  std::string binary(*built, '\0');
  std::vector<char*> places(count);
  places[built - sizes.begin()] = binary.data();
  HEDDLE_RETURN_IF_ERROR(HEDDLE_CL(GetProgramInfo, program, CL_PROGRAM_BINARIES,
                                   count * sizeof(char*),
                                   static_cast<void*>(places.data()), nullptr));
  return binary;
}

}  // namespace

Programs::Programs(cl_context context, const DeviceInfo& device)
    : context_(context),
      device_(device),
      // Some drivers count their warnings on stderr.
      options_("-cl-std=CL1.2 -w") {
  // Oclgrind counts them even so, among its reports of races.
  if (device.platform_name == "Oclgrind") {
    options_ += " -fno-caret-diagnostics";
  }
  if (device.rounds_division) {
    options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  if (const char* folder = std::getenv("HEDDLE_OPENCL_CACHE")) {
    folder_ = folder;
  }
}

absl::StatusOr<SharedProgram> Programs::Get(const std::string& source) {
  return recent_.Get(source, [&]() -> absl::StatusOr<SharedProgram> {
    return folder_.empty() ? FromSource(source) : FromFolder(source);
  });
}

absl::StatusOr<Owned<cl_program>> Programs::FromFolder(
    const std::string& source) const {
  const std::string key =
      absl::StrCat(device_.platform_name, "\n", device_.name, "\n",
                   device_.driver_version, "\n", options_, "\n", source);
  if (const std::string kept = plan::FindBinary(folder_, key); !kept.empty()) {
    // A driver may refuse its own binary, say after a part of it has changed.
    if (auto program = FromBinary(kept); program.ok()) {
      return program;
    }
  }
  HEDDLE_ASSIGN_OR_RETURN(Owned<cl_program> program, FromSource(source));
  const absl::StatusOr<std::string> binary = BinaryOf(program.get());
  const absl::Status status =
      binary.ok() ? plan::KeepBinary(folder_, key, *binary) : binary.status();
  if (!status.ok()) {
    std::fprintf(stderr, "warning: HEDDLE_OPENCL_CACHE: %s\n",
                 std::string(status.message()).c_str());
  }
  return program;
}

absl::StatusOr<Owned<cl_program>> Programs::FromSource(
    const std::string& source) const {
  const char* text = source.c_str();
  HEDDLE_ASSIGN_OR_RETURN(
      Owned<cl_program> program,
      HEDDLE_CL_CREATE(CreateProgramWithSource, context_, 1, &text, nullptr));
  HEDDLE_RETURN_IF_ERROR(Build(program.get()));
  return program;
}

absl::StatusOr<Owned<cl_program>> Programs::FromBinary(
    const std::string& binary) const {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  HEDDLE_ASSIGN_OR_RETURN(
      Owned<cl_program> program,
      HEDDLE_CL_CREATE(CreateProgramWithBinary, context_, 1, &device_.id, &size,
                       &bytes, nullptr));
  HEDDLE_RETURN_IF_ERROR(Build(program.get()));
  return program;
}

absl::Status Programs::Build(cl_program program) const {
  const cl_int code = cl().BuildProgram(program, 1, &device_.id,
                                        options_.c_str(), nullptr, nullptr);
  absl::Status status = ToStatus(code, "clBuildProgram");
  if (code != CL_BUILD_PROGRAM_FAILURE) {
    return status;
  }
  const absl::StatusOr<std::string> log =
      GetText("clGetProgramBuildInfo", cl().GetProgramBuildInfo, program,
              device_.id, CL_PROGRAM_BUILD_LOG);
  return absl::InternalError(absl::StrCat(
      status.message(), " on `", device_.name, "`; its build log:\n",
      log.ok() ? *log : log.status().message(),
      "\nhelp: `heddle show --stage code` prints the source"));
}

}  // namespace heddle::opencl
