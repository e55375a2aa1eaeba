#include "heddle/ir/expr.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/log/absl_check.h"

namespace heddle {
namespace {

// What makes two nodes the same.
struct Key {
  Key(Op op, Type type, std::span<const Expr> operands, int64_t attribute)
      : op(op), type(type), operands(operands), attribute(attribute) {}
  Key(const ExprNode* node)  // NOLINT: lets the table look up by either.
      : Key(node->op, node->type, node->operands, node->attribute) {}

  Op op;
  Type type;
  std::span<const Expr> operands;
  int64_t attribute;
};

struct KeyHash {
  using is_transparent = void;
  size_t operator()(const Key& key) const {
    uint64_t operands = 0;
    for (Expr operand : key.operands) {
      operands = (operands + operand.id()) * 0x9E3779B97F4A7C15;
    }
    return absl::HashOf(key.op, key.type.scalar(), key.type.lanes(), operands,
                        key.attribute);
  }
};

struct KeyEq {
  using is_transparent = void;
  bool operator()(const Key& a, const Key& b) const {
    return a.op == b.op && a.type == b.type && a.attribute == b.attribute &&
           std::ranges::equal(a.operands, b.operands);
  }
};

uint8_t OwnTraits(Op op) {
  switch (op) {
    case Op::kRead:
      return Expr::kHasRead;
    case Op::kCall:
      return Expr::kHasCall;
    case Op::kReduce:
      return Expr::kHasReduce;
    case Op::kLoad:
      return Expr::kHasLoad;
    default:
      return 0;
  }
}

// Rounds to `digits` significant bits, where normal numbers have the frexp
// exponents from `least` to `greatest`.
double RoundToFormat(double value, int digits, int least, int greatest) {
  if (!std::isfinite(value)) {
    return value;
  }
  int exponent = 0;
  std::frexp(value, &exponent);
  const int unit = std::max(exponent, least) - digits;
  const double rounded =
      std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
  return std::abs(rounded) < std::ldexp(1.0, greatest)
             ? rounded
             : std::copysign(std::numeric_limits<double>::infinity(), value);
}

}  // namespace

const char* OpName(Op op) {
  static constexpr const char* kNames[] = {
      "const",     "var",     "cast",       "add",         "sub",     "mul",
      "div",       "mod",     "min",        "max",         "neg",     "abs",
      "shl",       "shr",     "bit_and",    "bit_or",      "bit_xor", "bit_not",
      "eq",        "ne",      "lt",         "le",          "and",     "or",
      "not",       "select",  "floor_div",  "fmin",        "fmax",    "floor",
      "ceil",      "round",   "sqrt",       "rsqrt",       "exp",     "log",
      "pow",       "sin",     "cos",        "tanh",        "erf",     "fma",
      "read",      "call",    "range",      "reduce",      "load",    "ramp",
      "broadcast", "shuffle", "fold_lanes", "tensor_field"};
  static_assert(std::size(kNames) == static_cast<int>(Op::kTensorField) + 1);
  return kNames[static_cast<int>(op)];
}

double Expr::float_value() const { return std::bit_cast<double>(attribute()); }

struct Context::Tables {
  ExprNode& NewNode(Context* context, Op op, Type type) {
    ExprNode& node = nodes.emplace_back();
    node.context = context;
    node.op = op;
    node.type = type;
    node.id = static_cast<uint32_t>(nodes.size());
    return node;
  }

  std::deque<ExprNode> nodes;
  std::deque<std::string> names;
  std::deque<Location> sites;
  absl::flat_hash_set<const ExprNode*, KeyHash, KeyEq> interned;
};

Context::Context() : tables_(std::make_unique<Tables>()) {}
Context::~Context() = default;

Expr Context::Int(Type type, int64_t value) {
  ABSL_CHECK(!type.is_vector() && (type.is_integer() || type.is_bool()));
  if (type.is_bool()) {
    value = value != 0 ? 1 : 0;
  } else if (const int spare = 64 - type.bits(); spare > 0) {
    const uint64_t top = static_cast<uint64_t>(value) << spare;
    value = type.is_signed() ? static_cast<int64_t>(top) >> spare
                             : static_cast<int64_t>(top >> spare);
  }
  return Make(Op::kConst, type, {}, value);
}

Expr Context::Float(Type type, double value) {
  ABSL_CHECK(!type.is_vector() && type.is_float());
  if (type == Scalar::kF16) {
    value = RoundToFormat(value, 11, -13, 16);
  } else if (type == Scalar::kBf16) {
    value = RoundToFormat(value, 8, -125, 128);
  } else if (type == Scalar::kF32) {
    value = RoundToFormat(value, 24, -125, 128);
  }
  return Make(Op::kConst, type, {}, std::bit_cast<int64_t>(value));
}

Expr Context::Number(Type type, int64_t value) {
  const Expr scalar = type.is_float()
                          ? Float(type.element(), static_cast<double>(value))
                          : Int(type.element(), value);
  return type.is_vector() ? Make(Op::kBroadcast, type, {&scalar, 1}) : scalar;
}

Expr Context::NewVar(std::string name, Type type) {
  return NewVar(std::move(name), type, ValueRange::Of(type));
}

Expr Context::NewVar(std::string name, Type type, ValueRange range) {
  ExprNode& node = tables_->NewNode(this, Op::kVar, type);
  node.name = &tables_->names.emplace_back(std::move(name));
  // An empty range belongs to a variable that is never bound: any will do.
  const ValueRange all = ValueRange::Of(type);
  node.range.min = std::clamp(range.min, all.min, all.max);
  node.range.max = std::clamp(range.max, node.range.min, all.max);
  node.newest_var = node.id;
  node.var_bits = uint64_t{1} << (node.id % 64);
  return Expr(&node);
}

Expr Context::Make(Op op, Type type, std::span<const Expr> operands,
                   int64_t attribute) {
  const auto found = tables_->interned.find(Key(op, type, operands, attribute));
  if (found != tables_->interned.end()) {
    return Expr(*found);
  }
  ABSL_CHECK(op != Op::kVar);
  ExprNode& node = tables_->NewNode(this, op, type);
  node.operands.assign(operands.begin(), operands.end());
  node.attribute = attribute;
  node.traits = OwnTraits(op);
  for (Expr operand : operands) {
    ABSL_CHECK(&operand.context() == this);
    node.traits |= operand.node_->traits;
    node.var_bits |= operand.var_bits();
    node.newest_var = std::max(node.newest_var, operand.newest_var());
    node.depth = std::max(node.depth, operand.depth() + 1);
  }
  const ValueRange all = ValueRange::Of(type);
  node.range = all;
  if (type.is_integer() || type.is_bool()) {
    const ValueRange exact = ExactRange(Expr(&node));
    node.may_wrap = !all.Contains(exact);
    node.range = node.may_wrap ? all : exact;
  }
  tables_->interned.insert(&node);
  return Expr(&node);
}

int Context::NewSite(Location location) {
  tables_->sites.push_back(std::move(location));
  return site_count() - 1;
}

const Location& Context::site(int site) const { return tables_->sites[site]; }

int Context::site_count() const {
  return static_cast<int>(tables_->sites.size());
}

Expr Unary(Op op, Expr a) { return a.context().Make(op, a.type(), {&a, 1}); }

Expr Binary(Op op, Expr a, Expr b) {
  ABSL_CHECK(a.type() == b.type())
      << OpName(op) << " of " << a.type().ToString() << " and "
      << b.type().ToString();
  const bool compares = Op::kEq <= op && op <= Op::kLe;
  const Expr operands[] = {a, b};
  return a.context().Make(
      op, compares ? Type(Scalar::kBool, a.type().lanes()) : a.type(),
      operands);
}

Expr Fma(Expr a, Expr b, Expr c) {
  ABSL_CHECK(a.type() == b.type() && a.type() == c.type());
  const Expr operands[] = {a, b, c};
  return a.context().Make(Op::kFma, a.type(), operands);
}

Expr Select(Expr condition, Expr if_true, Expr if_false) {
  const Type type = if_true.type();
  ABSL_CHECK(if_false.type() == type);
  ABSL_CHECK(condition.type() == Type(Scalar::kBool, type.lanes()));
  const Expr operands[] = {condition, if_true, if_false};
  return condition.context().Make(Op::kSelect, type, operands);
}

Expr Cast(Scalar scalar, Expr a) {
  const Type type(scalar, a.type().lanes());
  return a.type() == type ? a : a.context().Make(Op::kCast, type, {&a, 1});
}

Expr WithOperands(Expr e, std::span<const Expr> operands) {
  return std::ranges::equal(e.operands(), operands)
             ? e
             : e.context().Make(e.op(), e.type(), operands, e.attribute());
}

Expr Operand::Apply(Op op, Operand a, Operand b) {
  const Expr typed = a.expr_ ? a.expr_ : b.expr_;
  ABSL_CHECK(typed);
  auto resolve = [&](Operand side) {
    return side.expr_ ? side.expr_
                      : typed.context().Number(typed.type(), side.number_);
  };
  const Expr left = resolve(a);
  return Binary(op, left, resolve(b));
}

Expr And(Expr a, Expr b) {
  if (a.Is(1) || b.Is(1)) {
    return a.Is(1) ? b : a;
  }
  return Binary(Op::kAnd, a, b);
}

Expr Or(Expr a, Expr b) {
  if (a.Is(0) || b.Is(0)) {
    return a.Is(0) ? b : a;
  }
  return Binary(Op::kOr, a, b);
}

Expr Not(Expr a) {
  return a.is_const() ? a.context().Bool(a.Is(0)) : Unary(Op::kNot, a);
}

}  // namespace heddle
