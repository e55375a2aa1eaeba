// What the languages of the C family spell differently. As it stands, a Dialect
// is C11; another overrides what differs.

#ifndef HEDDLE_BACKENDS_C_FAMILY_DIALECT_H_
#define HEDDLE_BACKENDS_C_FAMILY_DIALECT_H_

#include <span>
#include <string>
#include <string_view>

#include "heddle/backends/c_family/code.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/type.h"

namespace heddle::c_family {

class Unit;

// A language's own vectors. Whatever they cannot do becomes a loop over lanes.
class Vectors {
 public:
  virtual ~Vectors() = default;

  // The lanes of the widest vector that divides `lanes`, or 1.
  virtual int Width(int lanes) const = 0;

  // Whether the vector node `e` has a spelling with exactly its meaning. For a
  // Load, whether dense loads and stores of its type have one.
  virtual bool Has(Expr e) const = 0;

  // `e` is no Load, and `operands` are the texts of its operands.
  virtual Code Operate(Unit& unit, Expr e,
                       std::span<const Code> operands) const = 0;

  // `address` is aligned only for one element.
  virtual Code Load(Type type, const Code& address) const = 0;
  virtual std::string Store(const Code& value, const Code& address) const = 0;
};

// One object serves one source file, so it may note what that file uses.
class Dialect {
 public:
  struct Style {
    std::string_view u64_suffix = "ull";
    std::string_view before_helper = "static inline ";
    std::string_view before_table = "static ";
    std::string_view table_qualifiers = "const ";
    std::string_view unroll;  // The line before a loop, if there is one.
    // An atomic store of fewer bytes exchanges the aligned word around them.
    int least_atomic_bytes = 1;
    // Whether a volatile read may meet other threads' atomic stores.
    bool volatile_is_atomic = false;
  };

  virtual ~Dialect() = default;

  virtual Style style() const { return {}; }
  virtual const Vectors* vectors() const { return nullptr; }

  // The start of the file, which is asked for last. If `strict`, it forbids
  // fusing a multiply with an add.
  virtual std::string Preamble(bool strict);

  // Never of f16 or bf16, which are computed as f32 and stored as u16.
  virtual std::string TypeName(Type type);

  // The language's own function for `name` on operands of `type`, or nothing,
  // and then a helper is defined. It must have:
  //   sqrt exp log pow sin cos tanh erf fma floor ceil rint fabs fmod copysign
  // It may have any function of helpers.cc, and for integers in memory:
  //   atomic_add atomic_min atomic_max
  virtual std::string Builtin(std::string_view name, Type type);

  // The definition of a helper, as a pattern that Unit::Define takes.
  virtual std::string_view Helper(std::string_view name, Type type) const;

  // Such a pattern for a function of an address and a value that combines the
  // two atomically, where there is no builtin. With none, a loop exchanges.
  virtual std::string_view AtomicHelper(Op, Type) const { return ""; }
};

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_DIALECT_H_
