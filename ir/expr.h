// Expressions: interned, immutable graphs that belong to a Context.
//
// Equal expressions are one node, so `==` compares pointers and a traversal
// can memoize. Building an expression never simplifies it: the reference
// interpreter must see what the user wrote.

#ifndef HEDDLE_IR_EXPR_H_
#define HEDDLE_IR_EXPR_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "heddle/ir/location.h"
#include "heddle/ir/type.h"

namespace heddle {

// Operands have the result's type unless noted. Arithmetic means what
// docs/language.md says, so it is total: integers wrap, x / 0 is 0, and so on.
enum class Op : uint8_t {
  kConst,  // A scalar.
  kVar,
  kCast,  // From any value type with the same lanes.

  kAdd,
  kSub,
  kMul,
  kDiv,  // Integers round down. True division for floats.
  kMod,  // Has the divisor's sign, for floats too.
  kMin,
  kMax,
  kNeg,
  kAbs,

  // Integers only.
  kShl,
  kShr,
  kBitAnd,
  kBitOr,
  kBitXor,
  kBitNot,

  // Two operands of one type give a bool.
  kEq,
  kNe,
  kLt,
  kLe,

  // In a kernel these evaluate only the operands that they need, left to right.
  // In the loop IR they evaluate all, and masks keep the loads safe.
  kAnd,
  kOr,
  kNot,
  kSelect,  // (condition, if_true, if_false), all with the same lanes.

  // Floats only.
  kFloorDiv,  // NumPy's `//`.
  kFmin,
  kFmax,
  kFloor,
  kCeil,
  kRound,
  kSqrt,
  kRsqrt,
  kExp,
  kLog,
  kPow,
  kSin,
  kCos,
  kTanh,
  kErf,
  kFma,

  // Kernels only; kernel.h builds and reads them.
  kRead,    // (array, i64 indices...). The attribute is a site.
  kCall,    // (func, i64 arguments...). The attribute is a site.
  kRange,   // (index, begin, end, step). The attribute is 1 for `reverse`.
  kReduce,  // (body, where, ranges...). The attribute is a Reducer.

  // Loop IR only; function.h builds and reads them.
  kLoad,         // (buffer or pointer, mask, i64 indices...).
  kRamp,         // Integer scalars (base, stride): base + lane * stride.
  kBroadcast,    // (scalar).
  kShuffle,      // (vector, i32 constant for each lane of the result...).
  kFoldLanes,    // (vector) to a scalar, in any order. The attribute is an Op.
  kTensorField,  // (handle, constant dimension). The attribute: TensorField.
};

// The name that printed IR uses, as in "add".
const char* OpName(Op op);

using Int128 = __int128;

// The integers from `min` to `max`, both included.
struct ValueRange {
  Int128 min = 0;
  Int128 max = 0;

  // All values of an integer or bool type.
  static ValueRange Of(Type type);
  bool Contains(const ValueRange& other) const {
    return min <= other.min && other.max <= max;
  }
};

class Context;
struct ExprNode;

// A handle to a node, valid as long as its Context. Pass it by value.
class Expr {
 public:
  // What a graph holds somewhere, cached so that traversals can skip it.
  enum Trait : uint8_t {
    kHasRead = 1,
    kHasCall = 2,
    kHasReduce = 4,
    kHasLoad = 8,
    kTouchesMemory = kHasRead | kHasCall | kHasLoad,
  };

  Expr() = default;  // No expression.
  explicit operator bool() const { return node_ != nullptr; }

  Op op() const;
  Type type() const;
  std::span<const Expr> operands() const;
  Expr operand(int i) const { return operands()[i]; }
  int64_t attribute() const;
  Context& context() const;
  // Counts up as nodes are made, so operands come before their users. Order by
  // this, never by address.
  uint32_t id() const;
  // Whether any of the Trait bits is set.
  bool Has(int traits) const;
  // The longest path to a leaf.
  int depth() const;

  bool is_var() const { return op() == Op::kVar; }
  // A variable's label. Two variables may have the same one.
  const std::string& name() const;
  // The greatest id of a variable in the graph, or 0 if it has none.
  uint32_t newest_var() const;
  // Bit `id % 64` is set for each variable in the graph.
  uint64_t var_bits() const;

  bool is_const() const { return op() == Op::kConst; }
  // An integer or bool constant. A u64 from 2^63 up is negative here.
  int64_t int_value() const { return attribute(); }
  // A float constant. It is exact in its type.
  double float_value() const;
  // Whether this is the integer or bool constant `value`.
  bool Is(int64_t value) const {
    return is_const() && !type().is_float() && int_value() == value;
  }

  // For integers and bools: holds every lane's value, as long as each variable
  // is within the range that it was made with.
  const ValueRange& range() const;
  // Whether this node's own operation may overflow. If not, it can be read as
  // exact arithmetic on its operands.
  bool may_wrap() const;

  friend bool operator==(Expr, Expr) = default;
  template <typename H>
  friend H AbslHashValue(H state, Expr e) {
    return H::combine(std::move(state), e.node_);
  }

 private:
  friend class Context;
  explicit Expr(const ExprNode* node) : node_(node) {}

  const ExprNode* node_ = nullptr;
};

// Orders ordered containers and sorts, deterministically.
struct ById {
  bool operator()(Expr a, Expr b) const { return a.id() < b.id(); }
};

// Owns expressions. Not thread-safe.
class Context {
 public:
  Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // An integer or bool. `value` is wrapped into the type.
  Expr Int(Type type, int64_t value);
  Expr Index(int64_t value) { return Int(kIndexType, value); }
  Expr Bool(bool value) { return Int(Scalar::kBool, value ? 1 : 0); }
  // `value` is rounded to the type, to nearest even.
  Expr Float(Type type, double value);
  // `value` in any value type, broadcast if that is a vector.
  Expr Number(Type type, int64_t value);

  // A variable unlike any other. Whoever binds it promises to keep it in range.
  Expr NewVar(std::string name, Type type);
  Expr NewVar(std::string name, Type type, ValueRange range);

  // Any other node. Prefer the functions below, which check types.
  Expr Make(Op op, Type type, std::span<const Expr> operands,
            int64_t attribute = 0);

  // A site identifies one access in a kernel. Sites count up from 0.
  int NewSite(Location location);
  const Location& site(int site) const;
  int site_count() const;

 private:
  // The range of `e`'s operation on its operands' ranges, before it wraps.
  static ValueRange ExactRange(Expr e);

  struct Tables;
  std::unique_ptr<Tables> tables_;
};

// Operations whose result type follows from their operands.
Expr Unary(Op op, Expr a);
Expr Binary(Op op, Expr a, Expr b);
Expr Fma(Expr a, Expr b, Expr c);
Expr Select(Expr condition, Expr if_true, Expr if_false);
// Keeps the lanes. Returns `a` if it has that type already.
Expr Cast(Scalar scalar, Expr a);
// The same node over other operands.
Expr WithOperands(Expr e, std::span<const Expr> operands);

// One side of a binary operation. A number takes the other side's type.
class Operand {
 public:
  Operand(Expr e) : expr_(e) {}                 // NOLINT: implicit by design.
  Operand(int64_t number) : number_(number) {}  // NOLINT: implicit by design.

  static Expr Apply(Op op, Operand a, Operand b);

 private:
  Expr expr_;
  int64_t number_ = 0;
};

inline Expr operator+(Operand a, Operand b) {
  return Operand::Apply(Op::kAdd, a, b);
}
inline Expr operator-(Operand a, Operand b) {
  return Operand::Apply(Op::kSub, a, b);
}
inline Expr operator*(Operand a, Operand b) {
  return Operand::Apply(Op::kMul, a, b);
}
inline Expr operator/(Operand a, Operand b) {
  return Operand::Apply(Op::kDiv, a, b);
}
inline Expr operator%(Operand a, Operand b) {
  return Operand::Apply(Op::kMod, a, b);
}
inline Expr operator-(Expr a) { return Unary(Op::kNeg, a); }
inline Expr Min(Operand a, Operand b) { return Operand::Apply(Op::kMin, a, b); }
inline Expr Max(Operand a, Operand b) { return Operand::Apply(Op::kMax, a, b); }
inline Expr Eq(Operand a, Operand b) { return Operand::Apply(Op::kEq, a, b); }
inline Expr Ne(Operand a, Operand b) { return Operand::Apply(Op::kNe, a, b); }
inline Expr Lt(Operand a, Operand b) { return Operand::Apply(Op::kLt, a, b); }
inline Expr Le(Operand a, Operand b) { return Operand::Apply(Op::kLe, a, b); }

// These three drop a constant that changes nothing, as in `true and b`, so that
// conditions can be folded up from `true` or `false`.
Expr And(Expr a, Expr b);
Expr Or(Expr a, Expr b);
Expr Not(Expr a);

// Use it through Expr.
struct ExprNode {
  ValueRange range;
  Context* context = nullptr;
  std::vector<Expr> operands;
  const std::string* name = nullptr;
  int64_t attribute = 0;
  uint64_t var_bits = 0;
  uint32_t id = 0;
  uint32_t newest_var = 0;
  int depth = 0;
  Type type = Scalar::kBool;
  Op op = Op::kConst;
  uint8_t traits = 0;
  bool may_wrap = false;
};

inline Op Expr::op() const { return node_->op; }
inline Type Expr::type() const { return node_->type; }
inline std::span<const Expr> Expr::operands() const { return node_->operands; }
inline int64_t Expr::attribute() const { return node_->attribute; }
inline Context& Expr::context() const { return *node_->context; }
inline uint32_t Expr::id() const { return node_->id; }
inline bool Expr::Has(int traits) const {
  return (node_->traits & traits) != 0;
}
inline int Expr::depth() const { return node_->depth; }
inline const std::string& Expr::name() const { return *node_->name; }
inline uint32_t Expr::newest_var() const { return node_->newest_var; }
inline uint64_t Expr::var_bits() const { return node_->var_bits; }
inline const ValueRange& Expr::range() const { return node_->range; }
inline bool Expr::may_wrap() const { return node_->may_wrap; }

}  // namespace heddle

#endif  // HEDDLE_IR_EXPR_H_
