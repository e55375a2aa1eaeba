// The operators, built-ins and reductions of the C++ DSL. Each means what its
// namesake in docs/language.md does, but operators have C++'s precedence.

#ifndef HEDDLE_FRONTEND_DSL_FUNCTIONS_H_
#define HEDDLE_FRONTEND_DSL_FUNCTIONS_H_

#include <string_view>
#include <vector>

#include "heddle/frontend/dsl/expr.h"

namespace heddle::dsl {

Expr operator+(const Operand& a, const Operand& b);
Expr operator-(const Operand& a, const Operand& b);
Expr operator*(const Operand& a, const Operand& b);
Expr operator/(const Operand& a, const Operand& b);
Expr operator%(const Operand& a, const Operand& b);
Expr operator<<(const Operand& a, const Operand& b);
Expr operator>>(const Operand& a, const Operand& b);
Expr operator&(const Operand& a, const Operand& b);
Expr operator|(const Operand& a, const Operand& b);
Expr operator^(const Operand& a, const Operand& b);
Expr operator==(const Operand& a, const Operand& b);
Expr operator!=(const Operand& a, const Operand& b);
Expr operator<(const Operand& a, const Operand& b);
Expr operator<=(const Operand& a, const Operand& b);
Expr operator>(const Operand& a, const Operand& b);
Expr operator>=(const Operand& a, const Operand& b);
Expr operator&&(const Operand& a, const Operand& b);
Expr operator||(const Operand& a, const Operand& b);
Expr operator-(const Operand& a);
Expr operator~(const Operand& a);
Expr operator!(const Operand& a);
Expr operator+(const Operand& a);
Expr FloorDiv(const Operand& a, const Operand& b);  // `a // b`

// The built-in that the language calls `name`.
Expr Builtin(std::string_view name, std::vector<Operand> arguments,
             Place place = Place::current());

template <typename... More>
Expr Min(const Operand& a, const Operand& b, const More&... more) {
  return Builtin("min", {a, b, Operand(more, a.place)...}, a.place);
}
template <typename... More>
Expr Max(const Operand& a, const Operand& b, const More&... more) {
  return Builtin("max", {a, b, Operand(more, a.place)...}, a.place);
}
template <typename... More>
Expr Fmin(const Operand& a, const Operand& b, const More&... more) {
  return Builtin("fmin", {a, b, Operand(more, a.place)...}, a.place);
}
template <typename... More>
Expr Fmax(const Operand& a, const Operand& b, const More&... more) {
  return Builtin("fmax", {a, b, Operand(more, a.place)...}, a.place);
}

Expr Select(const Operand& condition, const Operand& if_true,
            const Operand& if_false);
Expr Clamp(const Operand& x, const Operand& low, const Operand& high);
Expr Fma(const Operand& a, const Operand& b, const Operand& c);
Expr Pow(const Operand& x, const Operand& y);
Expr Abs(const Operand& x);
Expr Floor(const Operand& x);
Expr Ceil(const Operand& x);
Expr Round(const Operand& x);
Expr Sqrt(const Operand& x);
Expr Rsqrt(const Operand& x);
Expr Exp(const Operand& x);
Expr Log(const Operand& x);
Expr Sin(const Operand& x);
Expr Cos(const Operand& x);
Expr Tanh(const Operand& x);
Expr Erf(const Operand& x);
Expr IsNan(const Operand& x);
Expr Saturate(ElementType type, const Operand& x);

// As in `Sum(k.In(0, K), a(i, k) * b(k, j))`.
Expr Sum(const Head& head, const Operand& term);
Expr Product(const Head& head, const Operand& term);
Expr Maximum(const Head& head, const Operand& term);
Expr Minimum(const Head& head, const Operand& term);
Expr Any(const Head& head, const Operand& term);
Expr All(const Head& head, const Operand& term);
Expr ArgMax(const Head& head, const Operand& term);
Expr ArgMin(const Head& head, const Operand& term);

}  // namespace heddle::dsl

#endif  // HEDDLE_FRONTEND_DSL_FUNCTIONS_H_
