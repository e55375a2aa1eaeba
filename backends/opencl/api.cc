#include "heddle/backends/opencl/api.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "heddle/runtime/shared_library.h"

namespace heddle::opencl {
namespace {

#define HEDDLE_NAMED(code) {code, #code}
constexpr std::pair<cl_int, const char*> kErrors[] = {
    HEDDLE_NAMED(CL_DEVICE_NOT_FOUND),
    HEDDLE_NAMED(CL_DEVICE_NOT_AVAILABLE),
    HEDDLE_NAMED(CL_COMPILER_NOT_AVAILABLE),
    HEDDLE_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    HEDDLE_NAMED(CL_OUT_OF_RESOURCES),
    HEDDLE_NAMED(CL_OUT_OF_HOST_MEMORY),
    HEDDLE_NAMED(CL_PROFILING_INFO_NOT_AVAILABLE),
    HEDDLE_NAMED(CL_MEM_COPY_OVERLAP),
    HEDDLE_NAMED(CL_IMAGE_FORMAT_MISMATCH),
    HEDDLE_NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
    HEDDLE_NAMED(CL_BUILD_PROGRAM_FAILURE),
    HEDDLE_NAMED(CL_MAP_FAILURE),
    HEDDLE_NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET),
    HEDDLE_NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    HEDDLE_NAMED(CL_COMPILE_PROGRAM_FAILURE),
    HEDDLE_NAMED(CL_LINKER_NOT_AVAILABLE),
    HEDDLE_NAMED(CL_LINK_PROGRAM_FAILURE),
    HEDDLE_NAMED(CL_DEVICE_PARTITION_FAILED),
    HEDDLE_NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE),
    HEDDLE_NAMED(CL_INVALID_VALUE),
    HEDDLE_NAMED(CL_INVALID_DEVICE_TYPE),
    HEDDLE_NAMED(CL_INVALID_PLATFORM),
    HEDDLE_NAMED(CL_INVALID_DEVICE),
    HEDDLE_NAMED(CL_INVALID_CONTEXT),
    HEDDLE_NAMED(CL_INVALID_QUEUE_PROPERTIES),
    HEDDLE_NAMED(CL_INVALID_COMMAND_QUEUE),
    HEDDLE_NAMED(CL_INVALID_HOST_PTR),
    HEDDLE_NAMED(CL_INVALID_MEM_OBJECT),
    HEDDLE_NAMED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
    HEDDLE_NAMED(CL_INVALID_IMAGE_SIZE),
    HEDDLE_NAMED(CL_INVALID_SAMPLER),
    HEDDLE_NAMED(CL_INVALID_BINARY),
    HEDDLE_NAMED(CL_INVALID_BUILD_OPTIONS),
    HEDDLE_NAMED(CL_INVALID_PROGRAM),
    HEDDLE_NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
    HEDDLE_NAMED(CL_INVALID_KERNEL_NAME),
    HEDDLE_NAMED(CL_INVALID_KERNEL_DEFINITION),
    HEDDLE_NAMED(CL_INVALID_KERNEL),
    HEDDLE_NAMED(CL_INVALID_ARG_INDEX),
    HEDDLE_NAMED(CL_INVALID_ARG_VALUE),
    HEDDLE_NAMED(CL_INVALID_ARG_SIZE),
    HEDDLE_NAMED(CL_INVALID_KERNEL_ARGS),
    HEDDLE_NAMED(CL_INVALID_WORK_DIMENSION),
    HEDDLE_NAMED(CL_INVALID_WORK_GROUP_SIZE),
    HEDDLE_NAMED(CL_INVALID_WORK_ITEM_SIZE),
    HEDDLE_NAMED(CL_INVALID_GLOBAL_OFFSET),
    HEDDLE_NAMED(CL_INVALID_EVENT_WAIT_LIST),
    HEDDLE_NAMED(CL_INVALID_EVENT),
    HEDDLE_NAMED(CL_INVALID_OPERATION),
    HEDDLE_NAMED(CL_INVALID_GL_OBJECT),
    HEDDLE_NAMED(CL_INVALID_BUFFER_SIZE),
    HEDDLE_NAMED(CL_INVALID_MIP_LEVEL),
    HEDDLE_NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
    HEDDLE_NAMED(CL_INVALID_PROPERTY),
    HEDDLE_NAMED(CL_INVALID_IMAGE_DESCRIPTOR),
    HEDDLE_NAMED(CL_INVALID_COMPILER_OPTIONS),
    HEDDLE_NAMED(CL_INVALID_LINKER_OPTIONS),
    HEDDLE_NAMED(CL_INVALID_DEVICE_PARTITION_COUNT),
    HEDDLE_NAMED(CL_PLATFORM_NOT_FOUND_KHR),
};
#undef HEDDLE_NAMED

std::atomic<bool> is_forked = false;

std::vector<std::string> Candidates() {
  if (dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr) {
    // The program links one, or a tool such as Oclgrind has preloaded its own.
    return {""};
  }
  return {
#ifdef HEDDLE_OPENCL_LOADER  // That of the environment that built the program.
      HEDDLE_OPENCL_LOADER,
#endif
      "libOpenCL.so.1"};
}

absl::StatusOr<Api> Load() {
  SharedLibrary library("OpenCL", "HEDDLE_OPENCL_LIBRARY", Candidates());
  Api api;
#define HEDDLE_FIND(name) library.Find(api.name, "cl" #name);
  HEDDLE_OPENCL_FUNCTIONS(HEDDLE_FIND)
#undef HEDDLE_FIND
  if (!library.status().ok()) {
    return library.status();
  }
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  return api;
}

const absl::StatusOr<Api>& Loaded() {
  static const absl::NoDestructor<absl::StatusOr<Api>> api(Load());
  return *api;
}

template <typename Handle>
void Drop(cl_int (*release)(Handle), Handle handle, const char* call) {
  if (is_forked) {  // The object is the parent's.
    return;
  }
  if (const cl_int code = release(handle); code != CL_SUCCESS) {
    std::fprintf(stderr, "warning: OpenCL's %s failed with %s\n", call,
                 ErrorName(code).c_str());
  }
}

}  // namespace

absl::Status CheckApi() {
  if (is_forked) {
    return absl::UnavailableError(
        "error: cannot use OpenCL in a process that was forked after it "
        "started");
  }
  return Loaded().status();
}

const Api& cl() { return Loaded().value(); }

std::string ErrorName(cl_int code) {
  for (const auto& [known, name] : kErrors) {
    if (known == code) {
      return absl::StrCat(name, " (", code, ")");
    }
  }
  return absl::StrCat("the code ", code);
}

absl::Status ToStatus(cl_int code, std::string_view call) {
  if (code == CL_SUCCESS) {
    return absl::OkStatus();
  }
  const bool lacks_room = code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                          code == CL_OUT_OF_RESOURCES ||
                          code == CL_OUT_OF_HOST_MEMORY;
  return absl::Status(
      lacks_room ? absl::StatusCode::kResourceExhausted
                 : absl::StatusCode::kUnknown,
      absl::StrCat("error: OpenCL's ", call, " failed with ", ErrorName(code)));
}

void Release::operator()(cl_command_queue queue) const {
  Drop(cl().ReleaseCommandQueue, queue, "clReleaseCommandQueue");
}

void Release::operator()(cl_context context) const {
  Drop(cl().ReleaseContext, context, "clReleaseContext");
}

void Release::operator()(cl_device_id device) const {
  Drop(cl().ReleaseDevice, device, "clReleaseDevice");
}

void Release::operator()(cl_event event) const {
  Drop(cl().ReleaseEvent, event, "clReleaseEvent");
}

void Release::operator()(cl_kernel kernel) const {
  Drop(cl().ReleaseKernel, kernel, "clReleaseKernel");
}

void Release::operator()(cl_mem memory) const {
  Drop(cl().ReleaseMemObject, memory, "clReleaseMemObject");
}

void Release::operator()(cl_program program) const {
  Drop(cl().ReleaseProgram, program, "clReleaseProgram");
}

}  // namespace heddle::opencl
