// One source file in the making: its dialect, the helpers that its functions
// have called so far, and those functions.

#ifndef HEDDLE_BACKENDS_C_FAMILY_UNIT_H_
#define HEDDLE_BACKENDS_C_FAMILY_UNIT_H_

#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "heddle/backends/c_family/dialect.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/type.h"

namespace heddle::c_family {

inline bool IsHalf(Type type) { return type.is_float() && type.bits() == 16; }

// The unsigned type with the size and the lanes of `type`.
Type UnsignedOf(Type type);

// How an element lies in memory: a bool as a u8, an f16 or bf16 as a u16.
Type StorageOf(Scalar element);

class Unit {
 public:
  explicit Unit(Dialect& dialect) : dialect_(dialect) {}

  Dialect& dialect() const { return dialect_; }

  // For a variable of any value type.
  std::string TypeName(Type type) const;

  // What to call for `name` on `type`: the dialect's builtin, or else a helper,
  // which this defines.
  std::string Function(std::string_view name, Type type);

  // Defines the function `symbol`, unless that is done. To be safe from users'
  // names, it ends in a type, as min_f32 does. In the pattern,
  //   $F is the symbol, $T `type`, $U its unsigned type and $N its bits;
  //   $u32 and the like are those types;
  //   @sqrt is Function("sqrt", type), and @sqrt.f32 that for f32.
  void Define(const std::string& symbol, Type type, std::string_view pattern);

  // What a pointer variable points to. If that is never said, it is bytes, and
  // each access casts.
  void SetElement(Expr pointer, Scalar element);
  Scalar ElementOf(Expr pointer) const;

  // Adds a function or a declaration, after those so far.
  void Append(std::string_view text);

  std::string Text(bool strict) const;

 private:
  std::string Expand(std::string_view word, const std::string& symbol,
                     Type type);

  Dialect& dialect_;
  absl::flat_hash_set<std::string> defined_;
  ExprMap<Scalar> elements_;
  std::string helpers_;
  std::string functions_;
};

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_UNIT_H_
