// Compile-time numbers. They have no type yet: integers are exact, and floats
// are doubles.

#ifndef HEDDLE_FRONTEND_LITERAL_H_
#define HEDDLE_FRONTEND_LITERAL_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/location.h"
#include "heddle/ir/type.h"

namespace heddle::frontend {

struct Literal {
  enum class Kind : uint8_t { kBool, kInteger, kFloat };

  static Literal Bool(bool value) { return {value ? 1 : 0, 0, Kind::kBool}; }
  static Literal Integer(Int128 value) { return {value, 0, Kind::kInteger}; }
  static Literal Float(double value) { return {0, value, Kind::kFloat}; }
  // The value of an Op::kConst.
  static Literal Of(Expr constant);

  bool is_bool() const { return kind == Kind::kBool; }
  bool is_integer() const { return kind == Kind::kInteger; }
  bool is_float() const { return kind == Kind::kFloat; }
  double ToDouble() const {
    return is_float() ? real : static_cast<double>(integer);
  }
  std::string ToString() const;

  // Whether `type` holds it, apart from rounding.
  bool Fits(Type type) const;
  // What a cast gives: it wraps, saturates or rounds.
  Expr CastTo(Context& context, Type type) const;

  Int128 integer = 0;  // Of a bool too.
  double real = 0;
  Kind kind = Kind::kInteger;
};

// Reads `12`, `0xFF`, `0b101`, `1_000`, `2.5` or `1e-3`.
absl::StatusOr<Literal> ParseNumber(std::string_view text,
                                    const Location& location);

// An arithmetic, bitwise, comparing or math `op` on numbers. Bitwise ones need
// integers. Fails if an integer overflows.
absl::StatusOr<Literal> Fold(Op op, std::span<const Literal> operands,
                             const Location& location);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_LITERAL_H_
