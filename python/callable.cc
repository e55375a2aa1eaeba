#include "heddle/python/callable.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/fixed_array.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/kernel_cache.h"
#include "heddle/python/borrowed_array.h"
#include "heddle/python/error.h"

namespace heddle::python {
namespace {

namespace nb = nanobind;

constexpr size_t kMostShapesKept = 256;

[[noreturn]] void Refuse(const std::string& message) {
  throw Error("error: " + message);
}

// The kernel checks that it fits the parameter's type.
Argument NumberOf(nb::handle value, Expr parameter) {
  PyObject* object = value.ptr();
  if (PyBool_Check(object)) {
    return object == Py_True;
  }
  if (PyIndex_Check(object) != 0 && !parameter.type().is_bool()) {
    const nb::object integer = nb::steal(PyNumber_Index(object));
    int64_t small = 0;
    uint64_t large = 0;
    if (integer.is_valid() && nb::try_cast(integer, small)) {
      return small;
    }
    if (integer.is_valid() && nb::try_cast(integer, large)) {
      return large;
    }
    PyErr_Clear();
  }
  const double number = PyFloat_AsDouble(object);
  if (PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    Refuse(absl::StrCat("`", parameter.name(), "` must be a number, not `",
                        Py_TYPE(object)->tp_name, "`"));
  }
  if (parameter.type().is_bool() && (number == 0 || number == 1)) {
    return number == 1;
  }
  return number;
}

}  // namespace

Callable::Callable(Kernel kernel, const Schedule& schedule,
                   const CompileOptions& options, nb::callable maker_of)
    : kernel_(std::move(kernel)), maker_of_(std::move(maker_of)) {
  for (const Parameter& parameter : kernel_.parameters) {
    const Array* array =
        parameter.is_array() ? &kernel_.array(parameter.symbol) : nullptr;
    arrays_.push_back(array);
    inputs_ += array == nullptr || array->role != Array::Role::kOutput ? 1 : 0;
  }
  const KernelCache cache = KernelCache::Default();
  const nb::gil_scoped_release release;
  executable_ = ValueOrRaise(cache.Compile(kernel_, schedule, options));
}

void Callable::SpreadOut(nb::handle out, Handles& values) const {
  const size_t outputs = values.size() - inputs_;
  const bool is_tuple = PyTuple_Check(out.ptr());
  const size_t count = is_tuple ? nb::len(out) : 1;
  if (count != outputs) {
    Refuse(absl::StrCat("`", kernel_.name, "` has ", outputs,
                        outputs == 1 ? " output" : " outputs",
                        ", but `out` has ", count));
  }
  for (size_t i = 0; i < count; ++i) {
    const nb::handle each = is_tuple ? PyTuple_GET_ITEM(out.ptr(), i) : out;
    values[inputs_ + i] = each.is_none() ? nb::handle() : each;
  }
}

Callable::Handles Callable::Gather(const nb::args& args,
                                   const nb::kwargs& kwargs) const {
  auto name = [&](size_t i) -> const std::string& {
    return kernel_.parameters[i].symbol.name();
  };
  if (args.size() > inputs_) {
    Refuse(absl::StrCat("`", kernel_.name, "` takes ", inputs_,
                        inputs_ == 1 ? " input" : " inputs",
                        ", but has been given ", args.size(),
                        "\nhelp: pass outputs as `out=`"));
  }
  Handles values(arrays_.size());
  std::copy(args.begin(), args.end(), values.begin());
  for (const auto [key, value] : kwargs) {
    const std::string_view word = nb::borrow<nb::str>(key).c_str();
    size_t i = 0;
    while (i < values.size() && name(i) != word) {
      ++i;
    }
    if (word == "out" && i >= inputs_ &&
        (i == values.size() || PyTuple_Check(value.ptr()))) {
      if (!value.is_none()) {
        SpreadOut(value, values);
      }
    } else if (i == values.size()) {
      Refuse(
          absl::StrCat("`", kernel_.name, "` has no parameter `", word, "`"));
    } else if (values[i].is_valid()) {
      Refuse(absl::StrCat("`", word, "` is given twice"));
    } else if (i < inputs_ || !value.is_none()) {
      values[i] = value;
    }
  }
  for (size_t i = 0; i < inputs_; ++i) {
    if (!values[i].is_valid()) {
      Refuse(absl::StrCat("`", kernel_.name, "` needs a value for `", name(i),
                          "`"));
    }
  }
  return values;
}

std::shared_ptr<const Callable::Makers> Callable::MakersFor(
    const Handles& values, std::span<const Argument> inputs) {
  nb::handle like = nb::none();
  Key key;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (DLTensor* const* tensor = std::get_if<DLTensor*>(&inputs[i])) {
      const DLTensor& array = **tensor;
      if (like.is_none()) {
        like = values[i];
        key.insert(key.end(),
                   {reinterpret_cast<intptr_t>(like.type().ptr()),
                    array.device.device_type, array.device.device_id});
      }
      key.push_back(array.ndim);
      key.insert(key.end(), array.shape, array.shape + array.ndim);
    } else if (!kernel_.parameters[i].symbol.type().is_float()) {
      const auto* small = std::get_if<int64_t>(&inputs[i]);
      const auto* large = std::get_if<uint64_t>(&inputs[i]);
      const auto* truth = std::get_if<bool>(&inputs[i]);
      key.push_back(small != nullptr   ? *small
                    : large != nullptr ? static_cast<int64_t>(*large)
                                       : truth != nullptr && *truth);
    }
  }
  if (const auto found = makers_.find(key); found != makers_.end()) {
    return found->second;
  }
  // Only the shapes matter, and the interpreter takes only the host's tensors.
  std::vector<Argument> described(inputs.begin(), inputs.end());
  std::vector<DLTensor> tensors(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (DLTensor** tensor = std::get_if<DLTensor*>(&described[i])) {
      tensors[i] = **tensor;
      tensors[i].device = {kDLCPU, 0};
      *tensor = &tensors[i];
    }
  }
  const auto shapes = ValueOrRaise(interp::OutputShapes(kernel_, described));
  Makers makers = {nb::borrow(like.type())};
  for (size_t i = 0; i < shapes.size(); ++i) {
    const nb::object pair = maker_of_(
        like, shapes[i], Type(arrays_[inputs_ + i]->element).ToString());
    makers.each.push_back({pair[0], pair[1]});
  }
  if (makers_.size() >= kMostShapesKept) {
    const auto old = std::exchange(makers_, {});
  }
  return makers_[key] = std::make_shared<Makers>(std::move(makers));
}

nb::object Callable::Call(const nb::args& args, const nb::kwargs& kwargs) {
  Handles values = Gather(args, kwargs);
  const size_t count = values.size();
  absl::FixedArray<BorrowedArray, 6> borrowed(count);
  absl::FixedArray<Argument, 8> arguments(count);
  absl::FixedArray<nb::object, 4> results(count - inputs_);
  std::shared_ptr<const Makers> makers;
  for (size_t i = 0; i < count; ++i) {
    const Expr symbol = kernel_.parameters[i].symbol;
    if (arrays_[i] == nullptr) {
      arguments[i] = NumberOf(values[i], symbol);
      continue;
    }
    nb::handle array = values[i];
    if (i >= inputs_) {
      if (!array.is_valid() && makers == nullptr) {
        makers = MakersFor(values, {arguments.data(), inputs_});
      }
      array = results[i - inputs_] = array.is_valid()
                                         ? nb::borrow(array)
                                         : makers->each[i - inputs_].make();
    }
    arguments[i] = borrowed[i].Borrow(array, symbol.name(),
                                      arrays_[i]->role != Array::Role::kInput);
  }
  {
    const nb::gil_scoped_release release;
    Raise(executable_->Call(arguments));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!values[inputs_ + i].is_valid() && !makers->each[i].finish.is_none()) {
      results[i] = makers->each[i].finish(results[i]);
    }
  }
  if (results.size() <= 1) {
    return results.empty() ? nb::none() : results[0];
  }
  nb::list all;
  for (const nb::object& result : results) {
    all.append(result);
  }
  return nb::tuple(all);
}

}  // namespace heddle::python
