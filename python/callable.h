// A compiled kernel that Python calls. All of a call is here, in C++, since a
// few lines of Python would take longer than a small kernel does.

#ifndef HEDDLE_PYTHON_CALLABLE_H_
#define HEDDLE_PYTHON_CALLABLE_H_

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "heddle/heddle.h"

namespace heddle::python {

class Callable {
 public:
  // `maker_of(like, shape, type)` gives two functions: one makes an output for
  // a caller whose first array is `like`; the other, if any, finishes it.
  Callable(Kernel kernel, const Schedule& schedule,
           const CompileOptions& options, nanobind::callable maker_of);

  // The inputs go by position or by name. `out` is an array, or a tuple of
  // them.
  nanobind::object Call(const nanobind::args& args,
                        const nanobind::kwargs& kwargs);

 private:
  using Handles = absl::InlinedVector<nanobind::handle, 8>;
  using Key = absl::InlinedVector<int64_t, 16>;
  struct Maker {
    nanobind::object make;
    nanobind::object finish;
  };
  struct Makers {
    nanobind::object kind;  // Its address is in the key, so it must stay alive.
    std::vector<Maker> each;
  };

  // One for each parameter; none for an output that is to be made.
  Handles Gather(const nanobind::args& args,
                 const nanobind::kwargs& kwargs) const;
  void SpreadOut(nanobind::handle out, Handles& values) const;
  std::shared_ptr<const Makers> MakersFor(const Handles& values,
                                          std::span<const Argument> inputs);

  Kernel kernel_;
  std::vector<const Array*> arrays_;  // By parameter; null for a scalar.
  size_t inputs_ = 0;
  std::unique_ptr<Executable> executable_;
  nanobind::callable maker_of_;
  // By the inputs' shapes and integers, and the kind of array. The GIL guards
  // it.
  absl::flat_hash_map<Key, std::shared_ptr<const Makers>> makers_;
};

}  // namespace heddle::python

#endif  // HEDDLE_PYTHON_CALLABLE_H_
