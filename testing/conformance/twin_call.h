// A call whose tensors may lie in memory in any way, and a twin of that memory
// for the interpreter. Every byte is compared, those between elements too.

#ifndef HEDDLE_TESTING_CONFORMANCE_TWIN_CALL_H_
#define HEDDLE_TESTING_CONFORMANCE_TWIN_CALL_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "dlpack/dlpack.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/type.h"
#include "heddle/runtime/argument.h"
#include "heddle/runtime/executable.h"
#include "heddle/testing/guarded_tensor.h"

namespace heddle::conformance {

struct View {
  Scalar element = Scalar::kI32;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  // If empty, the tensor's are null.
  int misalignment = 0;          // In bytes.
  int byte_offset = 0;           // How far before the elements `data` points.
};

class TwinCall {
 public:
  // An empty tensor has null data. The others hold random bytes.
  explicit TwinCall(const std::vector<std::variant<View, int64_t>>& arguments,
                    uint64_t seed = 0);

  // Other bytes, at the same addresses.
  void Fill(uint64_t seed);

  // The target's side, for spoiling.
  std::vector<Argument>& arguments() { return actual_.arguments; }
  DLTensor& tensor(size_t position) {
    return *std::get<DLTensor*>(actual_.arguments[position]);
  }

  void Run(const Executable& executable) {
    status_ = executable.Call(actual_.arguments);
  }
  const absl::Status& status() const { return status_; }

  // After Run: fails unless it succeeded, and did what the interpreter does.
  absl::Status Compare(const Kernel& kernel);
  // After Run: fails if it has written anything.
  absl::Status CheckUntouched() const { return Difference("must not change"); }

 private:
  struct Tensor {
    explicit Tensor(View given);

    View view;
    test::GuardedTensor memory;
    DLTensor description;
  };

  struct Side {
    std::deque<Tensor> tensors;
    std::vector<Argument> arguments;
  };

  absl::Status Difference(const char* complaint) const;

  Side actual_;
  Side expected_;
  absl::Status status_;
};

}  // namespace heddle::conformance

#endif  // HEDDLE_TESTING_CONFORMANCE_TWIN_CALL_H_
