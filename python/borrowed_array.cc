#include "heddle/python/borrowed_array.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "heddle/python/error.h"

namespace heddle::python {
namespace {

namespace nb = nanobind;

[[noreturn]] void Refuse(const std::string& name, std::string_view complaint) {
  throw Error(absl::StrCat("error: `", name, "` ", complaint));
}

// Of a `struct` format in this machine's byte order.
std::optional<DLDataTypeCode> CodeOf(std::string_view format) {
  if (format.size() == 2 && format.find_first_of("@=<") == 0) {
    format.remove_prefix(1);
  }
  if (format.size() != 1) {
    return std::nullopt;
  }
  switch (format[0]) {
    case '?':
      return kDLBool;
    case 'e':
    case 'f':
    case 'd':
      return kDLFloat;
    case 'b':
    case 'h':
    case 'i':
    case 'l':
    case 'q':
      return kDLInt;
    case 'B':
    case 'H':
    case 'I':
    case 'L':
    case 'Q':
      return kDLUInt;
    default:
      return std::nullopt;
  }
}

bool IsOnCuda(nb::handle array) {
  const nb::object method = nb::getattr(array, "__dlpack_device__", nb::none());
  if (method.is_none()) {
    return false;
  }
  const nb::object type = method()[0];
  return type.equal(nb::int_(static_cast<int>(kDLCUDA)));
}

nb::object Export(nb::handle array) {
  const nb::object method = array.attr("__dlpack__");
  // Heddle's stream waits for CUDA's legacy one, and this has that wait for the
  // array. Unless it is told a stream, PyTorch orders nothing.
  constexpr int kLegacyStream = 1;
  const nb::object stream =
      IsOnCuda(array) ? nb::object(nb::int_(kLegacyStream)) : nb::object();
  const nb::object version = nb::make_tuple(DLPACK_MAJOR_VERSION, 0);
  try {
    return stream.is_valid() ? method(nb::arg("stream") = stream,
                                      nb::arg("max_version") = version)
                             : method(nb::arg("max_version") = version);
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) {
      throw;
    }
  }
  return stream.is_valid() ? method(nb::arg("stream") = stream) : method();
}

}  // namespace

BorrowedArray::~BorrowedArray() { PyBuffer_Release(&buffer_); }

DLTensor* BorrowedArray::Borrow(nb::handle array, const std::string& name,
                                bool writes) {
  if (!FromBuffer(array, name)) {
    FromDlpack(array, name);
  }
  if (writes && is_read_only_) {
    Refuse(name, "is written, but its array is read-only");
  }
  return &tensor_;
}

bool BorrowedArray::FromBuffer(nb::handle array, const std::string& name) {
  if (PyObject_CheckBuffer(array.ptr()) == 0) {
    return false;
  }
  if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return false;
  }
  const std::string_view format =
      buffer_.format != nullptr ? buffer_.format : "B";
  if (format.starts_with('>') || format.starts_with('!')) {
    Refuse(
        name,
        "is big-endian\nhelp: `a.astype(a.dtype.newbyteorder())` converts it");
  }
  const std::optional<DLDataTypeCode> code = CodeOf(format);
  if (!code) {
    return false;
  }
  const int rank = buffer_.ndim;
  numbers_.resize(2 * static_cast<size_t>(rank));
  for (int d = 0; d < rank; ++d) {
    numbers_[d] = buffer_.shape[d];
    if (buffer_.strides == nullptr) {
      continue;
    }
    numbers_[rank + d] = buffer_.strides[d] / buffer_.itemsize;
    if (buffer_.strides[d] % buffer_.itemsize != 0 && buffer_.shape[d] > 1) {
      Refuse(name,
             "has a stride that is no whole number of elements\nhelp: pass a "
             "copy");
    }
  }
  tensor_ = {
      .data = buffer_.buf,
      .device = {kDLCPU, 0},
      .ndim = rank,
      .dtype = {static_cast<uint8_t>(*code),
                static_cast<uint8_t>(8 * buffer_.itemsize), 1},
      .shape = numbers_.data(),
      .strides = buffer_.strides != nullptr ? numbers_.data() + rank : nullptr};
  is_read_only_ = buffer_.readonly != 0;
  return true;
}

// The capsule is never consumed, so its own destructor ends the loan.
void BorrowedArray::FromDlpack(nb::handle array, const std::string& name) {
  if (!nb::hasattr(array, "__dlpack__")) {
    Refuse(name, absl::StrCat("must be an array, not `",
                              Py_TYPE(array.ptr())->tp_name, "`"));
  }
  try {
    capsule_ = Export(array);
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) {
      throw;
    }
    Refuse(name, absl::StrCat("cannot be shared through DLPack: ",
                              nb::str(error.value()).c_str()));
  }
  PyObject* capsule = capsule_.ptr();
  if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
    tensor_ =
        static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"))
            ->dl_tensor;
    return;
  }
  const auto* managed = static_cast<DLManagedTensorVersioned*>(
      PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (managed == nullptr || managed->version.major != DLPACK_MAJOR_VERSION) {
    PyErr_Clear();
    Refuse(name, "gives a DLPack capsule of an unknown version");
  }
  tensor_ = managed->dl_tensor;
  // What is written to a copy would be lost.
  is_read_only_ = (managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY |
                                     DLPACK_FLAG_BITMASK_IS_COPIED)) != 0;
}

}  // namespace heddle::python
