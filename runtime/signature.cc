#include "heddle/runtime/signature.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/core/core.h"
#include "heddle/runtime/half.h"

namespace heddle {
namespace {

using Parameter = Signature::Parameter;
using Int128 = __int128;

static_assert(std::endian::native == std::endian::little,
              "a narrow scalar is kept in its slot's low bits");
static_assert(std::numeric_limits<long double>::digits >= 64,
              "every argument must convert exactly, so as to round only once");

uint64_t EncodeFloat(long double value, DLDataType dtype) {
  if (dtype.bits == 16) {
    return dtype.code == kDLBfloat ? BFloat16(value).bits()
                                   : Float16(value).bits();
  }
  return dtype.bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                          : std::bit_cast<uint64_t>(static_cast<double>(value));
}

absl::Status BindScalar(const Parameter& parameter, const Argument& argument,
                        uint64_t& slot) {
  const DLDataType dtype = parameter.dtype;
  const bool wants_float = dtype.code == kDLFloat || dtype.code == kDLBfloat;
  auto refuse = [&](const std::string& given) {
    return parameter.Error(absl::StrCat("is a scalar of type ",
                                        heddle_type_name(dtype).text,
                                        ", but was given ", given));
  };
  if (std::holds_alternative<DLTensor*>(argument)) {
    return refuse("an array");
  }
  if (const double* real = std::get_if<double>(&argument)) {
    if (!wants_float) {
      return refuse(absl::StrCat("the float ", *real));
    }
    slot = EncodeFloat(*real, dtype);
    return absl::OkStatus();
  }

  Int128 value = 0;
  if (const bool* flag = std::get_if<bool>(&argument)) {
    value = *flag ? 1 : 0;
  } else if (const int64_t* number = std::get_if<int64_t>(&argument)) {
    value = *number;
  } else {
    value = std::get<uint64_t>(argument);
  }
  slot = static_cast<uint64_t>(value);
  if (wants_float) {
    slot = EncodeFloat(
        value < 0 ? static_cast<long double>(static_cast<int64_t>(slot))
                  : static_cast<long double>(slot),
        dtype);
    return absl::OkStatus();
  }
  const Int128 count = Int128{1} << (dtype.code == kDLBool ? 1 : dtype.bits);
  const Int128 least = dtype.code == kDLInt ? -count / 2 : 0;
  if (value < least || value >= least + count) {
    return refuse(absl::StrCat(value < 0 ? "-" : "", value < 0 ? -slot : slot,
                               ", which does not fit"));
  }
  return absl::OkStatus();
}

absl::Status BindTensor(const Parameter& parameter, const Argument& argument,
                        uint64_t& slot) {
  DLTensor* const* tensor = std::get_if<DLTensor*>(&argument);
  if (tensor == nullptr) {
    return parameter.Error("is an array, but was given a scalar");
  }
  slot = reinterpret_cast<uintptr_t>(*tensor);
  return absl::OkStatus();
}

}  // namespace

absl::Status Signature::Parameter::Error(const std::string& complaint) const {
  return absl::InvalidArgumentError(
      absl::StrCat(location, location.empty() ? "" : ": ", "error: `", name,
                   "` ", complaint));
}

Signature Signature::Of(const Artifact& artifact) {
  Signature signature = {.kernel_name = artifact.kernel_name()};
  for (const Artifact::Parameter& parameter : artifact.parameters()) {
    signature.parameters.push_back(
        {.name = parameter.name(),
         .kind = static_cast<Parameter::Kind>(parameter.kind()),
         .dtype = {static_cast<uint8_t>(parameter.type_code()),
                   static_cast<uint8_t>(parameter.type_bits()), 1},
         .rank = parameter.rank(),
         .location = parameter.location()});
  }
  return signature;
}

absl::Status Signature::Fill(std::span<const Argument> arguments,
                             std::span<uint64_t> slots) const {
  if (arguments.size() != parameters.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("error: `", kernel_name, "` takes ", parameters.size(),
                     parameters.size() == 1 ? " argument" : " arguments",
                     ", but was given ", arguments.size()));
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    absl::Status status =
        parameters[i].kind == Parameter::Kind::kScalar
            ? BindScalar(parameters[i], arguments[i], slots[i])
            : BindTensor(parameters[i], arguments[i], slots[i]);
    if (!status.ok()) {
      return status;
    }
  }
  return absl::OkStatus();
}

absl::Status Signature::Bind(std::span<const Argument> arguments,
                             std::span<uint64_t> slots) const {
  if (absl::Status status = Fill(arguments, slots); !status.ok()) {
    return status;
  }
  HeddleCall call;
  call.failed = HEDDLE_OK;
  heddle_check(&call, CoreParameters().data(), std::ssize(parameters),
               slots.data());
  return StatusOf(call);
}

std::vector<HeddleParameter> Signature::CoreParameters() const {
  std::vector<HeddleParameter> described;
  described.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    described.push_back({.name = parameter.name.c_str(),
                         .location = parameter.location.c_str(),
                         .kind = static_cast<int32_t>(parameter.kind),
                         .rank = parameter.rank,
                         .dtype = parameter.dtype});
  }
  return described;
}

absl::Status StatusOf(const HeddleCall& call) {
  if (call.failed == HEDDLE_OK) {
    return absl::OkStatus();
  }
  return call.failed == HEDDLE_ERROR_PROCESSOR
             ? absl::UnavailableError(call.message)
             : absl::InvalidArgumentError(call.message);
}

}  // namespace heddle
