#include "heddle/runtime/signature.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/core/core.h"

namespace heddle {
namespace {

using Parameter = Signature::Parameter;
using Int128 = __int128;

static_assert(std::endian::native == std::endian::little,
              "a narrow scalar is kept in its slot's low bits");
static_assert(std::numeric_limits<long double>::digits >= 64,
              "every argument must convert exactly, so as to round only once");

std::string TypeName(DLDataType dtype) {
  const int bits = dtype.bits;
  std::string name;
  if (dtype.code == kDLBool && bits == 8) {
    name = "bool";
  } else if (dtype.code == kDLInt || dtype.code == kDLUInt) {
    name = absl::StrCat(dtype.code == kDLInt ? "i" : "u", bits);
  } else if (dtype.code == kDLFloat || dtype.code == kDLBfloat) {
    name = absl::StrCat(dtype.code == kDLFloat ? "f" : "bf", bits);
  } else {
    name = absl::StrCat("DLPack type ", int{dtype.code}, " of ", bits, " bits");
  }
  return dtype.lanes == 1 ? name : absl::StrCat(name, "x", dtype.lanes);
}

// The bits of the nearest 16-bit float that has `fraction` bits of fraction.
uint64_t EncodeHalf(long double value, int fraction) {
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const uint64_t infinity = uint64_t{0x7FFF} >> fraction << fraction;
  if (!std::isfinite(value)) {
    return std::isnan(value) ? 0x7FFF : sign | infinity;
  }
  const int least = 2 - (1 << (14 - fraction));
  const int exponent = value == 0 ? least : std::max(std::ilogb(value), least);
  // The leading bit, and a carry from rounding, add to the exponent's field.
  const auto significand = static_cast<uint64_t>(
      std::nearbyint(std::ldexp(std::abs(value), fraction - exponent)));
  const auto field = static_cast<uint64_t>(exponent - least) << fraction;
  return sign | std::min(field + significand, infinity);
}

uint64_t EncodeFloat(long double value, DLDataType dtype) {
  if (dtype.bits == 16) {
    return EncodeHalf(value, dtype.code == kDLBfloat ? 7 : 10);
  }
  return dtype.bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                          : std::bit_cast<uint64_t>(static_cast<double>(value));
}

absl::Status BindScalar(const Parameter& parameter, const Argument& argument,
                        uint64_t& slot) {
  const DLDataType dtype = parameter.dtype;
  const bool wants_float = dtype.code == kDLFloat || dtype.code == kDLBfloat;
  auto refuse = [&](const std::string& given) {
    return parameter.Error(absl::StrCat("is a scalar of type ", TypeName(dtype),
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

absl::Status CheckDescription(const Parameter& parameter,
                              const DLTensor* tensor) {
  if (tensor == nullptr) {
    return parameter.Error("is a null tensor");
  }
  const DLDataType dtype = tensor->dtype;
  if (dtype.code != parameter.dtype.code ||
      dtype.bits != parameter.dtype.bits || dtype.lanes != 1) {
    return parameter.Error(absl::StrCat("must have elements of type ",
                                        TypeName(parameter.dtype), ", but has ",
                                        TypeName(dtype)));
  }
  if (tensor->ndim != parameter.rank) {
    return parameter.Error(absl::StrCat("must have rank ", parameter.rank,
                                        ", but has rank ", tensor->ndim));
  }
  if (tensor->ndim > 0 && tensor->shape == nullptr) {
    return parameter.Error("has a null shape");
  }
  for (int d = 0; d < tensor->ndim; ++d) {
    if (tensor->shape[d] < 0) {
      return parameter.Error(absl::StrCat(
          "has the negative extent ", tensor->shape[d], " in dimension ", d));
    }
  }
  return absl::OkStatus();
}

// The bytes from a tensor's lowest element to its highest.
struct ByteSpan {
  uintptr_t begin;
  uintptr_t end;
  const Parameter* parameter;
};
using ByteSpans = absl::InlinedVector<ByteSpan, 16>;

absl::Status AddSpan(const Parameter& parameter, const DLTensor& tensor,
                     ByteSpans& spans) {
  const int64_t* const shape_end = tensor.shape + tensor.ndim;
  if (std::find<const int64_t*>(tensor.shape, shape_end, 0) != shape_end) {
    return absl::OkStatus();
  }
  if (tensor.data == nullptr) {
    return parameter.Error("has null data");
  }
  // For each dimension that moves: the stride's size, and how far it reaches.
  absl::InlinedVector<std::pair<int64_t, int64_t>, 8> steps;
  Int128 below = 0;
  Int128 above = 1;
  for (int d = tensor.ndim - 1; d >= 0; --d) {
    if (tensor.shape[d] == 1) {
      continue;
    }
    const int64_t stride = heddle_tensor_stride(&tensor, d);
    const Int128 size = stride < 0 ? -Int128{stride} : stride;
    const Int128 reach = size * (tensor.shape[d] - 1);
    (stride < 0 ? below : above) += reach;
    if (below + above > Int128{1} << 56) {
      return parameter.Error("is larger than any memory");
    }
    steps.emplace_back(static_cast<int64_t>(size), static_cast<int64_t>(reach));
  }
  if (parameter.is_written()) {
    std::ranges::sort(steps);
    int64_t covered = 0;
    for (const auto& [size, reach] : steps) {
      if (size <= covered) {
        return parameter.Error(
            "is written, but its strides make it overlap itself");
      }
      covered += reach;
    }
  }
  const uintptr_t origin =
      reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
  const uintptr_t bytes = tensor.dtype.bits / 8U;
  spans.push_back({origin - static_cast<uintptr_t>(below) * bytes,
                   origin + static_cast<uintptr_t>(above) * bytes, &parameter});
  return absl::OkStatus();
}

absl::Status CheckDisjoint(ByteSpans& spans) {
  std::ranges::sort(spans, [](const ByteSpan& a, const ByteSpan& b) {
    return a.begin != b.begin ? a.begin < b.begin : a.parameter < b.parameter;
  });
  // Any earlier span that reaches this one overlaps the one that reaches
  // furthest too, so it is enough to compare with that.
  const ByteSpan* furthest = nullptr;
  for (const ByteSpan& span : spans) {
    if (furthest != nullptr && span.begin < furthest->end) {
      const Parameter* written = span.parameter;
      const Parameter* other = furthest->parameter;
      if (!written->is_written()) {
        std::swap(written, other);
      }
      if (written->is_written()) {
        return written->Error(
            absl::StrCat("is written, but overlaps `", other->name, "`"));
      }
    }
    if (furthest == nullptr || span.end > furthest->end) {
      furthest = &span;
    }
  }
  return absl::OkStatus();
}

absl::Status BindTensor(const Parameter& parameter, const Argument& argument,
                        uint64_t& slot, ByteSpans& spans) {
  DLTensor* const* tensor = std::get_if<DLTensor*>(&argument);
  if (tensor == nullptr) {
    return parameter.Error("is an array, but was given a scalar");
  }
  slot = reinterpret_cast<uintptr_t>(*tensor);
  const absl::Status status = CheckDescription(parameter, *tensor);
  return status.ok() ? AddSpan(parameter, **tensor, spans) : status;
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

absl::Status Signature::Bind(std::span<const Argument> arguments,
                             std::span<uint64_t> slots) const {
  if (arguments.size() != parameters.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("error: `", kernel_name, "` takes ", parameters.size(),
                     parameters.size() == 1 ? " argument" : " arguments",
                     ", but was given ", arguments.size()));
  }
  ByteSpans spans;
  for (size_t i = 0; i < parameters.size(); ++i) {
    absl::Status status =
        parameters[i].kind == Parameter::Kind::kScalar
            ? BindScalar(parameters[i], arguments[i], slots[i])
            : BindTensor(parameters[i], arguments[i], slots[i], spans);
    if (!status.ok()) {
      return status;
    }
  }
  return CheckDisjoint(spans);
}

}  // namespace heddle
