// The kernels of the C++ DSL: their arrays, funcs and statements.

#ifndef HEDDLE_FRONTEND_DSL_KERNEL_H_
#define HEDDLE_FRONTEND_DSL_KERNEL_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/dsl/expr.h"
#include "heddle/frontend/dsl/stage.h"
#include "heddle/frontend/parse.h"

namespace heddle::frontend {
class Recording;
}  // namespace heddle::frontend

namespace heddle::dsl {

// An assignment that has been recorded, for a Label to name.
class Statement {
 private:
  friend class Access;
  friend class Label;

  std::weak_ptr<frontend::Recording> kernel_;
  size_t position_ = 0;
};

// `f(y, x)`: a value, or the left side of a statement. Only a temporary can be
// assigned, so `auto e = f(x); e = 1;` does not compile.
class Access : public Evaluable {
 public:
  Access(const Access&) = default;

  // The first assignment to a func defines it, and the rest are its updates.
  // A tuple takes `{a, b}`.
  Statement operator=(const Operands& values) &&;
  Statement operator=(const Access& value) &&;
  Statement operator+=(const Operands& values) &&;
  Statement operator-=(const Operands& values) &&;
  Statement operator*=(const Operands& values) &&;
  Statement operator/=(const Operands& values) &&;
  Statement MinAssign(const Operands& values) &&;
  Statement MaxAssign(const Operands& values) &&;

 private:
  friend class View;

  explicit Access(const Handle& node) : Evaluable(node) {}
  Statement Assign(std::optional<Op> combine, const Operands& values) const;
};

// Something to index: an array, perhaps with a border, a func or a tuple.
class View {
 public:
  View() = default;  // Using it is an error.
  explicit View(const Handle& node) : view_(node) {}

  template <typename... More>
  [[nodiscard]] Access operator()(const Operand& first,
                                  const More&... more) const {
    return At({first, Operand(more, first.place)...}, first.place);
  }
  template <typename T>
  [[nodiscard]] Access operator()(const std::vector<T>& indices,
                                  Place place = Place::current()) const {
    return At(Operands(indices, place).list, place);
  }
  [[nodiscard]] Access operator()(Place place = Place::current()) const {
    return At({}, place);
  }

  const Handle& node() const { return view_; }

 private:
  Access At(std::vector<Operand> indices, Place place) const;

  Handle view_;
};

// A parameter, a temp or a table.
class Array : public View, public Stage {
 public:
  Array() = default;
  explicit Array(const Handle& node) : View(node), Stage(node) {}

  // As it was declared.
  std::vector<Expr> shape() const;
};

class Func : public View, public Stage {
 public:
  Func() = default;
  explicit Func(const Handle& node) : View(node), Stage(node) {}
};

// Names a statement for schedules: `count = hist(img(x)) += 1` is the
// language's `count: hist[img[x]] += 1`.
class Label : public Stage {
 public:
  Label() = default;
  explicit Label(const Handle& node) : Stage(node) {}

  const Label& operator=(const Statement& statement) const;
};

View RepeatEdge(const Array& array, Place place = Place::current());
View Mirror(const Array& array, Place place = Place::current());
View Wrap(const Array& array, Place place = Place::current());
View Pad(const Array& array, const Operand& value);

// Funcs that are defined or updated together: `Tuple({m, s})(i) = {a, b}`.
View Tuple(const std::vector<Func>& funcs, Place place = Place::current());

// Records parameters, statements and schedules, in the order of the calls. One
// thread at a time may write to it; handles that outlive it do nothing.
class Kernel {
 public:
  using Block = absl::FunctionRef<void()>;

  explicit Kernel(std::string_view name, Place place = Place::current());
  Kernel(Kernel&&) = default;
  Kernel& operator=(Kernel&&) = default;

  // The parameters, in the order of a call's arguments: outputs come last. A
  // Var that stands alone in the shape of an input or an inout is a size.
  Expr Scalar(std::string_view name, ElementType type,
              Place place = Place::current());
  Array Input(std::string_view name, ElementType type, const Operands& shape,
              Place place = Place::current());
  Array Inout(std::string_view name, ElementType type, const Operands& shape,
              Place place = Place::current());
  Array Output(std::string_view name, ElementType type, const Operands& shape,
               Place place = Place::current());

  // These only make a name. A func stands where it is first assigned.
  dsl::Func Func(std::string_view name, Place place = Place::current());
  dsl::Func Func(std::string_view name, ElementType type,
                 Place place = Place::current());
  dsl::Label Label(std::string_view name, Place place = Place::current());

  // These last until the end of their block.
  Array Temp(std::string_view name, ElementType type, const Operands& shape,
             Place place = Place::current());
  // `values` are in row-major order.
  Array Table(std::string_view name, ElementType type, const Operands& shape,
              const Operands& values, Place place = Place::current());
  Expr Let(std::string_view name, const Operand& value,
           Place place = Place::current());
  Expr Let(std::string_view name, ElementType type, const Operand& value,
           Place place = Place::current());
  // Gives ranges to the Vars that have the names of the set's indices.
  void Domain(std::string_view set, Place place = Place::current());

  void Assume(const Operand& condition);

  // Each block is called once, at once, to record its statements.
  void For(const Head& head, Block body);
  void If(const Operand& condition, Block then_body);
  void If(const Operand& condition, Block then_body, Block else_body);

  // Records a schedule. Directives outside any go to kDefaultSchedule.
  void Schedule(std::string_view name, Block directives,
                Place place = Place::current());
  void Specialize(const Operand& condition, Block directives);
  // As a schedule's last directive, completes the stages that it leaves alone.
  void Auto(Place place = Place::current());

  // The kernel and its schedules, or the first error. It may be called again,
  // and from several threads; the results share nothing.
  absl::StatusOr<Module> Build(Place place = Place::current()) const;

 private:
  std::shared_ptr<frontend::Recording> recording(Place place);

  std::shared_ptr<frontend::Recording> recording_;
};

}  // namespace heddle::dsl

#endif  // HEDDLE_FRONTEND_DSL_KERNEL_H_
