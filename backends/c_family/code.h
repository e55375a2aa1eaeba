// Pieces of C text that know how tightly they bind, so that joining them takes
// only the parentheses that C, or a reader, needs.

#ifndef HEDDLE_BACKENDS_C_FAMILY_CODE_H_
#define HEDDLE_BACKENDS_C_FAMILY_CODE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "heddle/ir/type.h"

namespace heddle::c_family {

// From loosest to tightest.
enum class Precedence : uint8_t {
  kConditional,
  kOr,
  kAnd,
  kBitOr,
  kBitXor,
  kBitAnd,
  kEquality,
  kRelation,
  kShift,
  kSum,
  kProduct,
  kUnary,
  kPrimary,
};

// An expression without effects.
struct Code {
  std::string text;
  // What C takes the text for, which need not be its Expr's type: see
  // operations.h.
  Type type = Scalar::kI32;
  Precedence precedence = Precedence::kPrimary;
};

Code Call(std::string_view function, std::span<const Code> arguments,
          Type type);
// `op` may be a cast, as in "(int)".
Code Prefix(std::string_view op, const Code& a, Type type);
// `op` is one of C's binary operators, other than an assignment.
Code Infix(const Code& a, std::string_view op, const Code& b, Type type);
Code Conditional(const Code& condition, const Code& a, const Code& b,
                 Type type);
Code Subscript(const Code& pointer, const Code& index, Type type);

// A string literal for any bytes.
std::string Quote(std::string_view text);
// A comment of one line, whatever the text holds.
std::string Comment(std::string_view text);

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_CODE_H_
