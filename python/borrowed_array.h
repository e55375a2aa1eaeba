// A Python array's memory as a DLTensor, for the length of one call.

#ifndef HEDDLE_PYTHON_BORROWED_ARRAY_H_
#define HEDDLE_PYTHON_BORROWED_ARRAY_H_

#include <nanobind/nanobind.h>

#include <cstdint>
#include <string>

#include "absl/container/inlined_vector.h"
#include "dlpack/dlpack.h"

namespace heddle::python {

// Make and destroy it with the GIL held.
class BorrowedArray {
 public:
  BorrowedArray() = default;
  BorrowedArray(const BorrowedArray&) = delete;
  BorrowedArray& operator=(const BorrowedArray&) = delete;
  ~BorrowedArray();

  // Copies nothing. Raises an error that names the parameter.
  DLTensor* Borrow(nanobind::handle array, const std::string& name,
                   bool writes);

 private:
  // The buffer protocol is several times as quick as DLPack, and takes
  // read-only arrays from any version of NumPy.
  bool FromBuffer(nanobind::handle array, const std::string& name);
  void FromDlpack(nanobind::handle array, const std::string& name);

  Py_buffer buffer_ = {};
  nanobind::object capsule_;
  absl::InlinedVector<int64_t, 12> numbers_;  // The shape, then the strides.
  DLTensor tensor_ = {.device = {kDLCPU, 0}};
  bool is_read_only_ = false;
};

}  // namespace heddle::python

#endif  // HEDDLE_PYTHON_BORROWED_ARRAY_H_
