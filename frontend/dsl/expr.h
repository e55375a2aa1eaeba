// The values and indices of the C++ DSL. They are immutable graphs that get
// their types and meaning where a statement uses them.

#ifndef HEDDLE_FRONTEND_DSL_EXPR_H_
#define HEDDLE_FRONTEND_DSL_EXPR_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <source_location>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "heddle/ir/type.h"

namespace heddle::frontend {
struct Node;
}  // namespace heddle::frontend

namespace heddle::dsl {

// Where the caller is. Parameters of this type fill themselves in.
using Place = std::source_location;

// A shared, immutable node. It has no move, so that it is never left empty.
class Handle {
 public:
  Handle() = default;
  explicit Handle(std::shared_ptr<const frontend::Node> node)
      : node_(std::move(node)) {}
  Handle(const Handle&) = default;
  Handle& operator=(const Handle&) = default;

  const frontend::Node* get() const { return node_.get(); }

 private:
  friend struct frontend::Node;

  std::shared_ptr<const frontend::Node> node_;
};

// The base of what can stand in an expression.
class Evaluable {
 public:
  Evaluable() = default;
  explicit Evaluable(const Handle& node) : node_(node) {}

  const Handle& node() const { return node_; }

 private:
  Handle node_;
};

// A C++ number is a literal: it has no type until it meets one.
template <typename T>
concept Number = std::is_arithmetic_v<T> && sizeof(T) <= sizeof(double);

// A value where it is used. An operator has no default arguments, so it learns
// its caller's place from the conversion to this.
struct Operand {
  Operand() = default;
  Operand(const Handle& node, Place place) : node(node), place(place) {}
  Operand(const Evaluable& value, Place place = Place::current())
      : node(value.node()), place(place) {}
  template <Number T>
  Operand(T number, Place place = Place::current()) : place(place) {
    if constexpr (std::is_same_v<T, bool>) {
      node = Literal(number);
    } else if constexpr (std::is_floating_point_v<T>) {
      node = Literal(double{number});
    } else if constexpr (std::is_signed_v<T>) {
      node = Literal(int64_t{number});
    } else {
      node = Literal(uint64_t{number});
    }
  }

  Handle node;
  Place place;

 private:
  static Handle Literal(bool value);
  static Handle Literal(double value);
  static Handle Literal(int64_t value);
  static Handle Literal(uint64_t value);
};

// One value, `{a, b, ...}`, or a vector of values or numbers.
struct Operands {
  Operands(std::initializer_list<Operand> list) : list(list) {}
  Operands(const Evaluable& value, Place place = Place::current())
      : list{Operand(value, place)} {}
  template <Number T>
  Operands(T number, Place place = Place::current())
      : list{Operand(number, place)} {}
  template <typename T>
  Operands(const std::vector<T>& values, Place place = Place::current()) {
    for (const T& value : values) {
      list.emplace_back(value, place);
    }
  }

  std::vector<Operand> list;
};

// Any value. Like an argument of a `def`, it is evaluated where it is used;
// Kernel::Let evaluates one on the spot.
class Expr : public Evaluable {
 public:
  Expr() = default;  // Using it is an error.
  explicit Expr(const Handle& node) : Evaluable(node) {}
  Expr(const Evaluable& value) : Evaluable(value) {}
  template <Number T>
  Expr(T number) : Evaluable(Operand(number).node) {}
  Expr(const Expr&) = default;

  // These change the C++ variable, and are no statements of a kernel.
  Expr& operator=(const Expr&) & = default;
  Expr& operator+=(const Operand& other) &;
  Expr& operator-=(const Operand& other) &;
  Expr& operator*=(const Operand& other) &;
  Expr& operator/=(const Operand& other) &;
};

class Var;

// One index of a loop or a reduction, as in `i.In(0, N).Step(2).Reverse()`.
class Range {
 public:
  // The range that a domain gives the index.
  Range(const Var& index, Place place = Place::current());

  [[nodiscard]] Range Step(const Operand& step) const;
  [[nodiscard]] Range Reverse() const;
  // The condition may use every index of the head that this is in.
  [[nodiscard]] Range Where(const Operand& condition) const;

 private:
  friend class Var;
  friend class Head;

  Operand index_;
  std::vector<Operand> bounds_;
  std::vector<Operand> steps_;
  std::vector<Operand> conditions_;
  bool reverse_ = false;
};

// An index or a size. It belongs to no kernel, and means whatever the innermost
// loop, left side or input shape that holds it makes of it.
class Var : public Evaluable {
 public:
  Var() = default;  // Using it is an error.
  explicit Var(std::string_view name, Place place = Place::current());

  // Half-open.
  [[nodiscard]] Range In(const Operand& begin, const Operand& end) const;
  // For an index of a domain.
  [[nodiscard]] Range Reverse(Place place = Place::current()) const {
    return Range(*this, place).Reverse();
  }
  [[nodiscard]] Range Where(const Operand& condition) const {
    return Range(*this, condition.place).Where(condition);
  }
};

// The head of a loop or a reduction: a range, or several, outermost first.
class Head {
 public:
  Head(const std::vector<Range>& ranges, Place place = Place::current());
  Head(std::initializer_list<Range> ranges, Place place = Place::current())
      : Head(std::vector<Range>(ranges), place) {}
  Head(const Range& range, Place place = Place::current())
      : Head(std::vector<Range>{range}, place) {}
  Head(const Var& index, Place place = Place::current())
      : Head(Range(index, place), place) {}

  const Operand& use() const { return use_; }

 private:
  Operand use_;
};

// A type of values. Calling it casts, as in `u16(x)`.
struct ElementType {
  constexpr ElementType(Scalar scalar) : scalar(scalar) {}
  [[nodiscard]] Expr operator()(const Operand& value) const;

  Scalar scalar;
};

// Spelled as in the language, where C++ allows.
inline constexpr ElementType boolean = Scalar::kBool;
inline constexpr ElementType i8 = Scalar::kI8;
inline constexpr ElementType i16 = Scalar::kI16;
inline constexpr ElementType i32 = Scalar::kI32;
inline constexpr ElementType i64 = Scalar::kI64;
inline constexpr ElementType u8 = Scalar::kU8;
inline constexpr ElementType u16 = Scalar::kU16;
inline constexpr ElementType u32 = Scalar::kU32;
inline constexpr ElementType u64 = Scalar::kU64;
inline constexpr ElementType f16 = Scalar::kF16;
inline constexpr ElementType bf16 = Scalar::kBf16;
inline constexpr ElementType f32 = Scalar::kF32;
inline constexpr ElementType f64 = Scalar::kF64;

}  // namespace heddle::dsl

#endif  // HEDDLE_FRONTEND_DSL_EXPR_H_
