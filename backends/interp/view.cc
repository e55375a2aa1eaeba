#include "heddle/backends/interp/view.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/dlpack_type.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/core/core.h"

namespace heddle::interp {
namespace {

// No array spans more bytes, so offsets cannot overflow.
constexpr Int128 kSpanLimit = Int128{1} << 62;

template <typename... Parts>
absl::Status Fault(std::string_view name, const Parts&... parts) {
  return absl::InvalidArgumentError(
      absl::StrCat("error: `", name, "` ", parts...));
}

std::string ShapeText(std::span<const int64_t> shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
}

// `strides` counts elements, and is null for row-major.
absl::StatusOr<View> Describe(std::string_view name, Scalar element,
                              std::span<const int64_t> shape,
                              const int64_t* strides) {
  View view = {.name = std::string(name),
               .element = element,
               .shape = {shape.begin(), shape.end()},
               .strides = std::vector<int64_t>(shape.size())};
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] < 0 || shape[d] >= kSizeLimit) {
      return Fault(name, "has the size ", shape[d], " in dimension ", d,
                   shape[d] < 0 ? ", which is negative"
                                : ", but sizes must be below 2^48");
    }
  }
  if (std::ranges::find(shape, 0) != shape.end()) {
    return view;
  }
  const int bytes = Type(element).bytes();
  Int128 begin = 0;
  Int128 end = bytes;
  for (size_t d = shape.size(); d-- > 0;) {
    const Int128 stride = strides != nullptr ? Int128{strides[d]} * bytes : end;
    (stride < 0 ? begin : end) += stride * (shape[d] - 1);
    if (end - begin > kSpanLimit) {
      return Fault(name, "is too large: its shape is ", ShapeText(shape));
    }
    view.strides[d] = static_cast<int64_t>(stride);
  }
  view.begin = static_cast<int64_t>(begin);
  view.end = static_cast<int64_t>(end);
  return view;
}

void Visit(const View& view, size_t dimension, std::byte* address,
           absl::FunctionRef<void(std::byte*)> visit) {
  if (dimension == view.shape.size()) {
    visit(address);
    return;
  }
  for (int64_t i = 0; i < view.shape[dimension]; ++i) {
    Visit(view, dimension + 1, address + i * view.strides[dimension], visit);
  }
}

}  // namespace

absl::StatusOr<View> View::Of(std::string_view name, const Argument& argument) {
  DLTensor* const* held = std::get_if<DLTensor*>(&argument);
  if (held == nullptr) {
    return Fault(name, "is an array, but a number was given");
  }
  if (*held == nullptr) {
    return Fault(name, "is null");
  }
  const DLTensor& tensor = **held;
  if (!heddle_is_on_host(tensor.device.device_type)) {
    return Fault(name, "is not in host memory");
  }
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) {
    return Fault(name, "has no shape");
  }
  const std::optional<Scalar> element = FromDlpack(tensor.dtype);
  if (!element) {
    return Fault(name, "has an element type that Heddle does not know");
  }
  HEDDLE_ASSIGN_OR_RETURN(
      View view,
      Describe(name, *element, {tensor.shape, static_cast<size_t>(tensor.ndim)},
               tensor.strides));
  if (view.begin != view.end) {
    if (tensor.data == nullptr) {
      return Fault(name, "has no data");
    }
    view.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  }
  return view;
}

absl::StatusOr<View> View::Dense(std::string_view name, Scalar element,
                                 std::span<const int64_t> shape) {
  return Describe(name, element, shape, nullptr);
}

absl::Status View::ExpectType(Scalar wanted, size_t rank) const {
  if (shape.size() != rank) {
    return Fault(name, "must have rank ", rank, ", but has the shape ",
                 ShapeText(shape));
  }
  if (element != wanted) {
    return Fault(name, "must have the type ", Type(wanted).ToString(),
                 ", but has ", Type(element).ToString());
  }
  return absl::OkStatus();
}

absl::Status View::ExpectShape(std::span<const int64_t> wanted) const {
  if (!std::ranges::equal(shape, wanted)) {
    return Fault(name, "must have the shape ", ShapeText(wanted), ", but has ",
                 ShapeText(shape));
  }
  return absl::OkStatus();
}

void View::ForEach(absl::FunctionRef<void(std::byte*)> visit) const {
  if (begin != end) {
    Visit(*this, 0, data, visit);
  }
}

absl::Status ExpectApart(const View& written, const View& other) {
  auto at = [](const View& view, int64_t offset) {
    return Int128{reinterpret_cast<uintptr_t>(view.data)} + offset;
  };
  if (std::max(at(written, written.begin), at(other, other.begin)) <
      std::min(at(written, written.end), at(other, other.end))) {
    return Fault(written.name, "is written, and overlaps `", other.name, "`");
  }
  return absl::OkStatus();
}

absl::StatusOr<Value> ScalarArgument(Expr variable, const Argument& argument) {
  const Type type = variable.type();
  Type given = Scalar::kI64;
  Value value;
  if (const auto* number = std::get_if<double>(&argument)) {
    given = Scalar::kF64;
    value = Value::Float(*number);
  } else if (const auto* natural = std::get_if<uint64_t>(&argument)) {
    given = Scalar::kU64;
    value = {*natural};
  } else if (const auto* integer = std::get_if<int64_t>(&argument)) {
    value = Value::Int(*integer);
  } else if (const auto* truth = std::get_if<bool>(&argument)) {
    value = Value::Bool(*truth);
  } else {
    return Fault(variable.name(), "is a scalar, but an array was given");
  }
  const Value converted = Convert(given, type, value);
  if (!type.is_float() &&
      (given.is_float() || Exact(type, converted) != Exact(given, value))) {
    return Fault(variable.name(), "has the type ", type.ToString(),
                 ", which cannot hold ", given.is_float() ? "the float " : "",
                 ToString(given, value));
  }
  return converted;
}

}  // namespace heddle::interp
