// `heddle._core`: the compiler, as the Python package needs it. _core.pyi has
// the types.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "heddle/backends/dlpack_type.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/heddle.h"
#include "heddle/ir/layout/expression.h"
#include "heddle/large_stack.h"
#include "heddle/python/callable.h"
#include "heddle/python/error.h"
#include "heddle/tools/cli/layout_picture.h"

namespace heddle::python {
namespace {

namespace nb = nanobind;

using Sizes = std::map<std::string, int64_t>;
using Numbers = std::map<std::string, BoundsQuery::Number>;
using Shapes = std::map<std::string, std::vector<int64_t>>;
using Spans = std::vector<std::pair<int64_t, int64_t>>;

// A thread of Python's may have a small stack.
template <typename Work>
auto Run(const Work& work) {
  decltype(work()) result;
  {
    const nb::gil_scoped_release release;
    RunOnLargeStack([&] { result = work(); });
  }
  return ValueOrRaise(std::move(result));
}

// One kernel of a source text.
class Program {
 public:
  Program(const std::string& path, const std::string& text,
          const std::string& name,
          const std::map<std::string, std::string>& defines)
      : module_(Run([&] { return Parse({path, text}, {.defines = defines}); })),
        kernel_(*ValueOrRaise(FindKernel(module_, name))) {}

  const Kernel& kernel() const { return kernel_; }
  Schedule Find(const std::string& schedule) const {
    return ValueOrRaise(FindSchedule(module_, kernel_, schedule));
  }

  // The name, role, element type and rank of each.
  auto Parameters() const {
    constexpr const char* kRoles[] = {"input", "inout", "output"};
    std::vector<std::tuple<std::string, std::string, std::string, size_t>> all;
    for (const Parameter& parameter : kernel_.parameters) {
      const Expr symbol = parameter.symbol;
      if (!parameter.is_array()) {
        all.emplace_back(symbol.name(), "scalar", symbol.type().ToString(), 0);
        continue;
      }
      const Array& array = kernel_.array(symbol);
      all.emplace_back(symbol.name(), kRoles[static_cast<int>(array.role)],
                       Type(array.element).ToString(), array.shape.size());
    }
    return all;
  }

  std::string ShowStage(const std::string& schedule, const std::string& stage,
                        const std::string& target, bool strict,
                        const Sizes& sizes) const {
    const Schedule chosen = Find(schedule);
    return Run([&] {
      return Show(kernel_, chosen, stage,
                  {.target = target, .strict = strict, .sizes = sizes});
    });
  }

  auto OutputShapes(const Numbers& values, Shapes shapes) const {
    std::vector<Argument> inputs;
    std::deque<DLTensor> tensors;
    for (const Parameter& parameter : kernel_.parameters) {
      const std::string& name = parameter.symbol.name();
      const Array* array =
          parameter.is_array() ? &kernel_.array(parameter.symbol) : nullptr;
      if (array != nullptr && array->role == Array::Role::kOutput) {
        break;
      }
      if (array == nullptr ? !values.contains(name) : !shapes.contains(name)) {
        throw Error("error: `" + name + "` needs a " +
                    (array == nullptr ? "value" : "shape"));
      }
      if (array == nullptr) {
        std::visit([&](auto value) { inputs.emplace_back(value); },
                   values.at(name));
        continue;
      }
      // No element is read, so any address will do.
      tensors.push_back({.data = &inputs,
                         .device = {kDLCPU, 0},
                         .ndim = static_cast<int>(shapes[name].size()),
                         .dtype = ToDlpack(array->element),
                         .shape = shapes[name].data()});
      inputs.emplace_back(&tensors.back());
    }
    return ValueOrRaise(interp::OutputShapes(kernel_, inputs));
  }

  auto Bounds(const Numbers& values, const Shapes& shapes,
              const std::map<std::string, Spans>& outputs) const {
    BoundsQuery query = {.values = values, .shapes = shapes};
    for (const auto& [name, spans] : outputs) {
      IndexBox& box = query.outputs[name];
      for (const auto& [begin, end] : spans) {
        box.push_back({begin, end});
      }
    }
    std::map<std::string, std::optional<Spans>> result;
    for (const auto& [name, box] :
         Run([&] { return InputBounds(kernel_, query); })) {
      std::optional<Spans>& spans = result[name];
      if (box) {
        spans.emplace();
        for (const IndexSpan& span : *box) {
          spans->emplace_back(span.begin, span.end);
        }
      }
    }
    return result;
  }

 private:
  Module module_;
  Kernel kernel_;
};

layout::Value EvaluateLayout(const std::string& text) {
  return Run([&] { return layout::Evaluate(text); });
}

std::vector<cli::Grid> GridsOf(const std::string& text) {
  return ValueOrRaise(cli::GridsOf(EvaluateLayout(text), std::nullopt));
}

void Define(nb::module_& core) {
  // Kernels that a cache holds when Python exits are no leak.
  nb::set_leak_warnings(false);
  nb::exception<Error>(core, "Error").attr("__module__") = "heddle";

  nb::class_<Program>(core, "Program")
      .def(nb::init<const std::string&, const std::string&, const std::string&,
                    const std::map<std::string, std::string>&>())
      .def_prop_ro("name", [](const Program& p) { return p.kernel().name; })
      .def("parameters", &Program::Parameters)
      .def("show", &Program::ShowStage)
      .def("output_shapes", &Program::OutputShapes)
      .def("bounds", &Program::Bounds);

  nb::class_<Callable>(core, "Callable")
      .def("__init__",
           [](Callable* self, const Program& program,
              const std::string& schedule, const std::string& target,
              bool strict, const Sizes& sizes, nb::callable maker_of) {
             new (self)
                 Callable(program.kernel(), program.Find(schedule),
                          {.target = target, .strict = strict, .sizes = sizes},
                          std::move(maker_of));
           })
      .def("__call__", &Callable::Call);

  core.def("evaluate_layout", [](const std::string& text) {
    const layout::Value value = EvaluateLayout(text);
    return std::pair(std::string(KindOf(value)), ToString(value));
  });
  core.def("draw_layout",
           [](const std::string& text) { return FormatSvg(GridsOf(text)); });
  core.def("tabulate_layout",
           [](const std::string& text) { return FormatTables(GridsOf(text)); });
}

}  // namespace
}  // namespace heddle::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's signature.
NB_MODULE(_core, core) { heddle::python::Define(core); }
