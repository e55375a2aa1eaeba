// A kernel: what to compute, checked and typed, with no schedule.
//
// The frontend has resolved names, made every conversion a cast, and expanded
// `const`, `def`, `repeat`, `domain`, borders and implicit loops. Every index,
// size and loop bound is an i64. Each variable is bound in one place.

#ifndef HEDDLE_IR_KERNEL_H_
#define HEDDLE_IR_KERNEL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/location.h"
#include "heddle/ir/type.h"

namespace heddle {

// `index in begin..end step step`. The bounds and the step are evaluated once.
// The range is empty if `end <= begin` or `step <= 0`.
struct Range {
  Expr index;
  Expr begin;
  Expr end;
  Expr step;
  bool reverse = false;  // The same values, backwards.
};

// `any` and `all` visit every term: they are not lazy. For `argmax` and
// `argmin` a NaN wins, and so does the first of equals.
enum class Reducer : uint8_t {
  kSum,
  kProd,
  kMax,
  kMin,
  kAny,
  kAll,
  kArgmax,
  kArgmin,
};

// The parts of an Op::kReduce.
struct Reduction {
  Reducer reducer;
  std::vector<Range> ranges;  // Outermost first.
  Expr where;                 // `true` if none was written.
  Expr body;

  static Reduction Of(Expr reduce);
  Expr ToExpr() const;
};

// An element of an array, and a point of a func. `symbol` is a kBuffer.
Expr Read(Expr symbol, Scalar element, std::span<const Expr> indices, int site);
Expr Call(Expr symbol, Scalar element, std::span<const Expr> indices, int site);

// The parts of an Op::kRead or Op::kCall.
inline Expr AccessSymbol(Expr access) { return access.operand(0); }
inline std::span<const Expr> AccessIndices(Expr access) {
  return access.operands().subspan(1);
}
inline int AccessSite(Expr access) {
  return static_cast<int>(access.attribute());
}

struct Array {
  enum class Role : uint8_t { kInput, kInout, kOutput, kTemp, kTable };

  Expr symbol;  // A kBuffer variable, which holds the name.
  Role role = Role::kInput;
  Scalar element = Scalar::kF32;
  std::vector<Expr> shape;   // Of constants, sizes and scalar parameters.
  std::vector<Expr> values;  // A table's constants, in row-major order.
  Location location;
};

namespace kernel {

struct Statement;
using Body = std::vector<Statement>;

// `targets[indices] = values`, or `target = combine(target, value)`. All values
// are computed before any is stored, and have their targets' types.
struct Assign {
  std::string label;  // Empty if it has none.
  // Each an Op::kRead of an array or, in an update, an Op::kCall of the func.
  // Only a tuple has more than one, and they have the same indices.
  std::vector<Expr> targets;
  std::vector<Expr> values;
  // kAdd, kSub, kMul, kDiv, kMin or kMax. Never on a tuple.
  std::optional<Op> combine;
  Location location;
};

// One loop. A `where` is an If inside it.
struct For {
  Range range;
  Body body;
  Location location;
};

struct If {
  Expr condition;
  Body then_body;
  Body else_body;
  Location location;
};

// Evaluates `value` here, for the rest of the body. Funcs may use the lets at
// kernel level.
struct Let {
  Expr var;
  Expr value;
  Location location;
};

// Starts a temp anew, as zeros, for the rest of the body.
struct Temp {
  Expr symbol;
};

struct Statement : std::variant<Assign, For, If, Let, Temp> {
  using variant::variant;
};

}  // namespace kernel

// One top-level statement's worth of a func's updates.
//
// Using a point of the func runs the whole body for that point's coordinates in
// the pure dimensions; an access out of bounds in that run fails the call. What
// the body reads of the func, and a point that it leaves unwritten, use the
// earlier updates in the same way, and at last the definition.
struct Update {
  // For each dimension: its variable if it is pure, else no expression.
  std::vector<Expr> pure;
  // Assigns to this func only, and holds no Temp.
  kernel::Body body;
};

// A function on all integers. A tuple has several symbols and values.
struct Func {
  std::string label;          // Of the definition. Empty if it has none.
  std::vector<Expr> symbols;  // kBuffer variables, which hold the names.
  std::vector<Expr> indices;  // i64 variables.
  std::vector<Expr> values;   // One for each symbol; they give the types.
  std::vector<Update> updates;
  Location location;
};

struct Assumption {
  Expr condition;  // On sizes and scalar parameters.
  Location location;
};

struct Parameter {
  Expr symbol;  // An array's symbol, or a scalar's variable.
  Location location;

  bool is_array() const { return symbol.type() == Scalar::kBuffer; }
};

struct Kernel {
  std::shared_ptr<Context> context;
  std::string name;
  Location location;

  std::vector<Parameter> parameters;  // Inputs, then outputs, as written.
  // i64 variables with the range [0, kSizeLimit). Each stands alone in the
  // shape of some input or inout.
  std::vector<Expr> sizes;
  std::vector<Array> arrays;  // Of every role.
  // Each calls only earlier ones, and itself in its updates. No array that one
  // reads is written between its definition and its last use.
  std::vector<Func> funcs;
  std::vector<Assumption> assumptions;
  kernel::Body body;  // Assigns to arrays only. Outputs start as zeros.

  // Takes linear time. `symbol` must be one of `arrays`.
  const Array& array(Expr symbol) const;
};

}  // namespace heddle

#endif  // HEDDLE_IR_KERNEL_H_
