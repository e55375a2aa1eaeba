// OpenCL's functions, found at run time, so that a program starts without them.

#ifndef HEDDLE_BACKENDS_OPENCL_API_H_
#define HEDDLE_BACKENDS_OPENCL_API_H_

#include <CL/cl.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define HEDDLE_OPENCL_FUNCTIONS(F) \
  F(BuildProgram)                  \
  F(CreateBuffer)                  \
  F(CreateCommandQueue)            \
  F(CreateContext)                 \
  F(CreateKernel)                  \
  F(CreateProgramWithBinary)       \
  F(CreateProgramWithSource)       \
  F(EnqueueMigrateMemObjects)      \
  F(EnqueueNDRangeKernel)          \
  F(EnqueueReadBuffer)             \
  F(EnqueueWriteBuffer)            \
  F(Finish)                        \
  F(GetCommandQueueInfo)           \
  F(GetDeviceIDs)                  \
  F(GetDeviceInfo)                 \
  F(GetEventInfo)                  \
  F(GetKernelWorkGroupInfo)        \
  F(GetMemObjectInfo)              \
  F(GetPlatformIDs)                \
  F(GetPlatformInfo)               \
  F(GetProgramBuildInfo)           \
  F(GetProgramInfo)                \
  F(ReleaseCommandQueue)           \
  F(ReleaseContext)                \
  F(ReleaseDevice)                 \
  F(ReleaseEvent)                  \
  F(ReleaseKernel)                 \
  F(ReleaseMemObject)              \
  F(ReleaseProgram)                \
  F(RetainCommandQueue)            \
  F(RetainContext)                 \
  F(RetainDevice)                  \
  F(SetKernelArg)

// Calls the function `cl##name`, and gives its result as a status.
#define HEDDLE_CL(name, ...)                                           \
  ::heddle::opencl::ToStatus(::heddle::opencl::cl().name(__VA_ARGS__), \
                             "cl" #name)

// For a function that makes an object, and whose last parameter is for a code.
// Gives an absl::StatusOr<Owned<...>>.
#define HEDDLE_CL_CREATE(name, ...) \
  ::heddle::opencl::Create("cl" #name, ::heddle::opencl::cl().name, __VA_ARGS__)

// For a clGet...Info of a fixed size: sets `result`, and gives a status.
#define HEDDLE_CL_GET(name, object, key, result)                              \
  ::heddle::opencl::Get("cl" #name "(" #key ")", ::heddle::opencl::cl().name, \
                        object, key, result)

namespace heddle::opencl {

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define HEDDLE_DECLARE(name) decltype(&cl##name) name = nullptr;
  HEDDLE_OPENCL_FUNCTIONS(HEDDLE_DECLARE)
#undef HEDDLE_DECLARE
};

// Opens the library, the first time. kUnavailable if there is none, or if this
// process was forked from one that had opened it: a driver's threads are gone
// then, and waiting for them would never end.
absl::Status CheckApi();

// Once CheckApi has succeeded.
const Api& cl();

// "CL_OUT_OF_RESOURCES (-5)", and the like.
std::string ErrorName(cl_int code);

// A lack of memory is kResourceExhausted, and any other failure kUnknown.
absl::Status ToStatus(cl_int code, std::string_view call);

// A failure has no caller to go to, so it is a warning on stderr.
struct Release {
  void operator()(cl_command_queue queue) const;
  void operator()(cl_context context) const;
  void operator()(cl_device_id device) const;
  void operator()(cl_event event) const;
  void operator()(cl_kernel kernel) const;
  void operator()(cl_mem memory) const;
  void operator()(cl_program program) const;
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

template <typename Handle, typename... Parameters, typename... Arguments>
absl::StatusOr<Owned<Handle>> Create(std::string_view call,
                                     Handle (*create)(Parameters...),
                                     Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  Handle handle = create(arguments..., &code);
  if (code != CL_SUCCESS) {
    return ToStatus(code, call);
  }
  return Owned<Handle>(handle);
}

template <typename Function, typename Object, typename T>
absl::Status Get(std::string_view call, Function get, Object object,
                 cl_uint key, T& result) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some results are handles.
  const size_t bytes = sizeof(T);
  return ToStatus(get(object, key, bytes, static_cast<void*>(&result), nullptr),
                  call);
}

// For a clGet...Info of a string. `keys` are its first arguments.
template <typename Function, typename... Keys>
absl::StatusOr<std::string> GetText(std::string_view call, Function get,
                                    Keys... keys) {
  size_t size = 0;
  cl_int code = get(keys..., 0, nullptr, &size);
  std::string text(size, '\0');
  if (code == CL_SUCCESS && size > 0) {
    code = get(keys..., size, text.data(), nullptr);
  }
  if (code != CL_SUCCESS) {
    return ToStatus(code, call);
  }
  text.erase(text.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return text;
}

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_API_H_
