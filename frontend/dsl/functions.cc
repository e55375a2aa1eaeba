#include "heddle/frontend/dsl/functions.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/frontend/dsl/recording.h"
#include "heddle/ir/expr.h"

namespace heddle::dsl {
namespace {

using frontend::Node;

Expr Operation(Op op, std::vector<Operand> operands, bool swapped = false) {
  const Place place = operands[0].place;
  return Expr(Node::Make({.kind = Node::Kind::kOperation,
                          .place = place,
                          .op = op,
                          .backwards = swapped},
                         std::move(operands)));
}

Expr Reduce(const char* name, const Head& head, const Operand& term) {
  return Expr(Node::Make(
      {.kind = Node::Kind::kReduction, .place = head.use().place, .name = name},
      {head.use(), term}));
}

}  // namespace

Expr Builtin(std::string_view name, std::vector<Operand> arguments,
             Place place) {
  return Expr(Node::Make(
      {.kind = Node::Kind::kBuiltin, .place = place, .name = std::string(name)},
      std::move(arguments)));
}

Expr operator+(const Operand& a, const Operand& b) {
  return Operation(Op::kAdd, {a, b});
}
Expr operator-(const Operand& a, const Operand& b) {
  return Operation(Op::kSub, {a, b});
}
Expr operator*(const Operand& a, const Operand& b) {
  return Operation(Op::kMul, {a, b});
}
Expr operator/(const Operand& a, const Operand& b) {
  return Operation(Op::kDiv, {a, b});
}
Expr operator%(const Operand& a, const Operand& b) {
  return Operation(Op::kMod, {a, b});
}
Expr operator<<(const Operand& a, const Operand& b) {
  return Operation(Op::kShl, {a, b});
}
Expr operator>>(const Operand& a, const Operand& b) {
  return Operation(Op::kShr, {a, b});
}
Expr operator&(const Operand& a, const Operand& b) {
  return Operation(Op::kBitAnd, {a, b});
}
Expr operator|(const Operand& a, const Operand& b) {
  return Operation(Op::kBitOr, {a, b});
}
Expr operator^(const Operand& a, const Operand& b) {
  return Operation(Op::kBitXor, {a, b});
}
Expr operator==(const Operand& a, const Operand& b) {
  return Operation(Op::kEq, {a, b});
}
Expr operator!=(const Operand& a, const Operand& b) {
  return Operation(Op::kNe, {a, b});
}
Expr operator<(const Operand& a, const Operand& b) {
  return Operation(Op::kLt, {a, b});
}
Expr operator<=(const Operand& a, const Operand& b) {
  return Operation(Op::kLe, {a, b});
}
Expr operator>(const Operand& a, const Operand& b) {
  return Operation(Op::kLt, {a, b}, /*swapped=*/true);
}
Expr operator>=(const Operand& a, const Operand& b) {
  return Operation(Op::kLe, {a, b}, /*swapped=*/true);
}
Expr operator&&(const Operand& a, const Operand& b) {
  return Operation(Op::kAnd, {a, b});
}
Expr operator||(const Operand& a, const Operand& b) {
  return Operation(Op::kOr, {a, b});
}
Expr operator-(const Operand& a) { return Operation(Op::kNeg, {a}); }
Expr operator~(const Operand& a) { return Operation(Op::kBitNot, {a}); }
Expr operator!(const Operand& a) { return Operation(Op::kNot, {a}); }
Expr operator+(const Operand& a) { return Expr(a.node); }
Expr FloorDiv(const Operand& a, const Operand& b) {
  return Operation(Op::kFloorDiv, {a, b});
}

Expr Select(const Operand& condition, const Operand& if_true,
            const Operand& if_false) {
  return Builtin("select", {condition, if_true, if_false}, condition.place);
}
Expr Clamp(const Operand& x, const Operand& low, const Operand& high) {
  return Builtin("clamp", {x, low, high}, x.place);
}
Expr Fma(const Operand& a, const Operand& b, const Operand& c) {
  return Builtin("fma", {a, b, c}, a.place);
}
Expr Pow(const Operand& x, const Operand& y) {
  return Builtin("pow", {x, y}, x.place);
}
Expr Abs(const Operand& x) { return Builtin("abs", {x}, x.place); }
Expr Floor(const Operand& x) { return Builtin("floor", {x}, x.place); }
Expr Ceil(const Operand& x) { return Builtin("ceil", {x}, x.place); }
Expr Round(const Operand& x) { return Builtin("round", {x}, x.place); }
Expr Sqrt(const Operand& x) { return Builtin("sqrt", {x}, x.place); }
Expr Rsqrt(const Operand& x) { return Builtin("rsqrt", {x}, x.place); }
Expr Exp(const Operand& x) { return Builtin("exp", {x}, x.place); }
Expr Log(const Operand& x) { return Builtin("log", {x}, x.place); }
Expr Sin(const Operand& x) { return Builtin("sin", {x}, x.place); }
Expr Cos(const Operand& x) { return Builtin("cos", {x}, x.place); }
Expr Tanh(const Operand& x) { return Builtin("tanh", {x}, x.place); }
Expr Erf(const Operand& x) { return Builtin("erf", {x}, x.place); }
Expr IsNan(const Operand& x) { return Builtin("isnan", {x}, x.place); }
Expr Saturate(ElementType type, const Operand& x) {
  return Builtin("saturate_" + frontend::TypeName(type), {x}, x.place);
}

Expr Sum(const Head& head, const Operand& term) {
  return Reduce("sum", head, term);
}
Expr Product(const Head& head, const Operand& term) {
  return Reduce("prod", head, term);
}
Expr Maximum(const Head& head, const Operand& term) {
  return Reduce("max", head, term);
}
Expr Minimum(const Head& head, const Operand& term) {
  return Reduce("min", head, term);
}
Expr Any(const Head& head, const Operand& term) {
  return Reduce("any", head, term);
}
Expr All(const Head& head, const Operand& term) {
  return Reduce("all", head, term);
}
Expr ArgMax(const Head& head, const Operand& term) {
  return Reduce("argmax", head, term);
}
Expr ArgMin(const Head& head, const Operand& term) {
  return Reduce("argmin", head, term);
}

}  // namespace heddle::dsl
