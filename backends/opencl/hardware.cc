#include "heddle/backends/opencl/hardware.h"

#include <CL/cl_ext.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "heddle/backends/opencl/api.h"
#include "heddle/ir/status_macros.h"

namespace heddle::opencl {
namespace {

// Asks many things of a device, and keeps the first failure.
struct Questions {
  template <typename T>
  T Value(cl_device_info key) {
    T value = {};
    status.Update(Get("clGetDeviceInfo", cl().GetDeviceInfo, id, key, value));
    return value;
  }

  int64_t Bytes(cl_device_info key) {
    return static_cast<int64_t>(Value<cl_ulong>(key));
  }

  std::string Text(cl_device_info key) {
    const auto text = GetText("clGetDeviceInfo", cl().GetDeviceInfo, id, key);
    status.Update(text.status());
    return text.value_or("");
  }

  cl_device_id id;
  absl::Status status;
};

std::string DefectOf(Questions& ask, const DeviceInfo& device) {
  const std::string version = ask.Text(CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    return "is older than OpenCL 1.2";
  }
  if (!ask.Value<cl_bool>(CL_DEVICE_AVAILABLE)) {
    return "is not available";
  }
  if (!ask.Value<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE)) {
    return "has no compiler";
  }
  if (!ask.Value<cl_bool>(CL_DEVICE_ENDIAN_LITTLE)) {
    return "is big-endian";
  }
  // The embedded profile requires none of the rest.
  constexpr cl_device_fp_config kIeee = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  if ((ask.Value<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & kIeee) !=
      kIeee) {
    return "does not round to nearest, or has no infinities and NaNs";
  }
  const bool has_longs = ask.Text(CL_DEVICE_PROFILE) == "FULL_PROFILE" ||
                         device.Has("cles_khr_int64");
  return has_longs ? "" : "has no 64-bit integers";
}

// `list` is as clGetPlatformIDs, and gives `none` if there are none.
template <typename Id, typename List>
absl::StatusOr<std::vector<Id>> ListIds(std::string_view call, cl_int none,
                                        const List& list) {
  cl_uint count = 0;
  const cl_int code = list(0, nullptr, &count);
  if (code == none) {
    return std::vector<Id>();
  }
  HEDDLE_RETURN_IF_ERROR(ToStatus(code, call));
  std::vector<Id> ids(count);
  if (count > 0) {
    HEDDLE_RETURN_IF_ERROR(ToStatus(list(count, ids.data(), nullptr), call));
  }
  return ids;
}

absl::Status AddDevices(cl_platform_id platform, size_t number,
                        std::vector<DeviceInfo>& devices) {
  const auto list = [&](cl_uint room, cl_device_id* ids, cl_uint* count) {
    return cl().GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, ids, count);
  };
  HEDDLE_ASSIGN_OR_RETURN(
      const std::vector<cl_device_id> ids,
      ListIds<cl_device_id>("clGetDeviceIDs", CL_DEVICE_NOT_FOUND, list));
  for (size_t i = 0; i < ids.size(); ++i) {
    HEDDLE_ASSIGN_OR_RETURN(DeviceInfo device, Describe(ids[i]));
    device.number = absl::StrCat(number, ".", i);
    devices.push_back(std::move(device));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<DeviceInfo>> FindDevices() {
  HEDDLE_RETURN_IF_ERROR(CheckApi());
  const auto platforms = ListIds<cl_platform_id>(
      "clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR, cl().GetPlatformIDs);
  absl::Status status = platforms.status();
  std::vector<DeviceInfo> devices;
  // One broken driver does not hide the others.
  for (size_t i = 0; platforms.ok() && i < platforms->size(); ++i) {
    status.Update(AddDevices((*platforms)[i], i, devices));
  }
  if (!devices.empty()) {
    return devices;
  }
  return absl::UnavailableError(!status.ok() ? status.message()
                                : platforms->empty()
                                    ? "error: OpenCL finds no driver"
                                    : "error: OpenCL's drivers find no device");
}

cl_device_type TypeNamed(std::string_view variant) {
  constexpr std::pair<std::string_view, cl_device_type> kTypes[] = {
      {"", CL_DEVICE_TYPE_ALL},
      {kGeneric, CL_DEVICE_TYPE_ALL},
      {"cpu", CL_DEVICE_TYPE_CPU},
      {"gpu", CL_DEVICE_TYPE_GPU},
      {"accelerator", CL_DEVICE_TYPE_ACCELERATOR}};
  for (const auto& [name, type] : kTypes) {
    if (name == variant) {
      return type;
    }
  }
  return 0;
}

// "1" or "1.0". More digits are a name, such as a model's.
bool IsNumber(std::string_view variant) {
  const std::vector<std::string_view> parts = absl::StrSplit(variant, '.');
  return parts.size() <= 2 && std::ranges::all_of(parts, [](auto part) {
           return !part.empty() && part.size() <= 2 &&
                  part.find_first_not_of("0123456789") == part.npos;
         });
}

bool Allows(std::string_view variant, const DeviceInfo& device) {
  if (IsNumber(variant)) {
    return (device.number + ".").starts_with(absl::StrCat(variant, "."));
  }
  if (!IsName(variant)) {
    return (device.type & TypeNamed(variant)) != 0;
  }
  return absl::StrContainsIgnoreCase(device.name, variant) ||
         absl::StrContainsIgnoreCase(device.platform_name, variant);
}

// The lowest is the best.
int RankOf(const DeviceInfo& device) {
  if (!device.defect.empty()) {
    return 3;
  }
  if ((device.type & CL_DEVICE_TYPE_GPU) != 0) {
    return 0;
  }
  return (device.type & CL_DEVICE_TYPE_ACCELERATOR) != 0 ? 1 : 2;
}

}  // namespace

bool DeviceInfo::Has(std::string_view extension) const {
  return std::ranges::count(extensions, extension) > 0;
}

absl::Status DeviceInfo::Require(std::span<const std::string> needed,
                                 std::string_view user) const {
  for (const std::string& extension : needed) {
    if (Has(extension)) {
      continue;
    }
    const bool is_f64 = extension == kF64Extension;
    return absl::UnimplementedError(absl::StrCat(
        "error: `", user, "` needs ", is_f64 ? "`f64`, " : "",
        "the OpenCL extension ", extension, ", which the device `", name,
        "` lacks\nhelp: ", is_f64 ? "compute in `f32`, or " : "",
        "choose another device; `heddle targets` lists them"));
  }
  return absl::OkStatus();
}

absl::StatusOr<DeviceInfo> Describe(cl_device_id id) {
  Questions ask = {id};
  const auto width = ask.Value<cl_uint>(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  DeviceInfo device = {
      .platform = ask.Value<cl_platform_id>(CL_DEVICE_PLATFORM),
      .id = id,
      .name = ask.Text(CL_DEVICE_NAME),
      .driver_version = ask.Text(CL_DRIVER_VERSION),
      .type = ask.Value<cl_device_type>(CL_DEVICE_TYPE),
      .extensions = absl::StrSplit(ask.Text(CL_DEVICE_EXTENSIONS), ' ',
                                   absl::SkipEmpty()),
      .rounds_division =
          (ask.Value<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) &
           CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
      .vector_bytes = width > 1 ? 4 * static_cast<int>(width) : 0,
      .threads = static_cast<int64_t>(
          ask.Value<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE)),
      .shared_bytes = ask.Bytes(CL_DEVICE_LOCAL_MEM_SIZE),
      .memory_bytes = ask.Bytes(CL_DEVICE_GLOBAL_MEM_SIZE),
      .buffer_bytes = ask.Bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      .argument_bytes = static_cast<int64_t>(
          ask.Value<size_t>(CL_DEVICE_MAX_PARAMETER_SIZE))};
  // A device may have more than three dimensions.
  const auto along =
      ask.Value<std::array<size_t, 32>>(CL_DEVICE_MAX_WORK_ITEM_SIZES);
  std::copy_n(along.begin(), 3, device.threads_along.begin());
  device.defect = DefectOf(ask, device);
  HEDDLE_RETURN_IF_ERROR(ask.status);
  HEDDLE_ASSIGN_OR_RETURN(device.platform_name,
                          GetText("clGetPlatformInfo", cl().GetPlatformInfo,
                                  device.platform, CL_PLATFORM_NAME));
  return device;
}

const absl::StatusOr<std::vector<DeviceInfo>>& AllDevices() {
  static const absl::NoDestructor devices(FindDevices());
  return *devices;
}

bool IsName(std::string_view variant) {
  return TypeNamed(variant) == 0 && !IsNumber(variant);
}

absl::StatusOr<const DeviceInfo*> Choose(std::string_view variant,
                                         std::span<const DeviceInfo> devices) {
  const DeviceInfo* best = nullptr;
  std::vector<std::string> known;
  for (const DeviceInfo& device : devices) {
    known.push_back(absl::StrCat(kTarget, ":", device.number));
    if (Allows(variant, device) &&
        (best == nullptr || RankOf(device) < RankOf(*best))) {
      best = &device;
    }
  }
  if (best == nullptr) {
    return absl::UnavailableError(absl::StrCat(
        "error: no OpenCL device here matches `", variant,
        "`; `heddle targets` describes ", absl::StrJoin(known, ", ")));
  }
  if (!best->defect.empty()) {
    return absl::UnavailableError(absl::StrCat("error: the OpenCL device `",
                                               best->name, "` ", best->defect));
  }
  return best;
}

absl::StatusOr<const DeviceInfo*> Choose(std::string_view variant) {
  const absl::StatusOr<std::vector<DeviceInfo>>& devices = AllDevices();
  return devices.ok() ? Choose(variant, *devices) : devices.status();
}

}  // namespace heddle::opencl
