// The interpreters' checked picture of one argument.

#ifndef HEDDLE_BACKENDS_INTERP_VIEW_H_
#define HEDDLE_BACKENDS_INTERP_VIEW_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/ir/type.h"
#include "heddle/runtime/argument.h"

namespace heddle::interp {

// An array in host memory, with any strides.
struct View {
  // Checks that `argument` is a well-formed tensor. `name` is its parameter's.
  static absl::StatusOr<View> Of(std::string_view name,
                                 const Argument& argument);
  // Row-major, with no data yet. Fails if a size is negative or too large.
  static absl::StatusOr<View> Dense(std::string_view name, Scalar element,
                                    std::span<const int64_t> shape);

  absl::Status ExpectType(Scalar wanted, size_t rank) const;
  absl::Status ExpectShape(std::span<const int64_t> wanted) const;

  // Visits the elements in row-major order.
  void ForEach(absl::FunctionRef<void(std::byte*)> visit) const;

  std::string name;
  Scalar element = Scalar::kF32;
  std::byte* data = nullptr;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  // In bytes.
  // The elements lie in the bytes from `data + begin` to before `data + end`.
  int64_t begin = 0;
  int64_t end = 0;
};

// Fails if the bytes that `written` spans meet those of `other`.
absl::Status ExpectApart(const View& written, const View& other);

// The value that `argument` gives the scalar parameter `variable`.
absl::StatusOr<Value> ScalarArgument(Expr variable, const Argument& argument);

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_VIEW_H_
