// What names mean, block by block.

#ifndef HEDDLE_FRONTEND_SCOPE_H_
#define HEDDLE_FRONTEND_SCOPE_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "heddle/frontend/builder.h"
#include "heddle/frontend/literal.h"
#include "heddle/frontend/syntax.h"
#include "heddle/frontend/value.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/location.h"
#include "heddle/ir/sets/domain.h"

namespace heddle::frontend {

class Scope;

// What an expression stands for. Several values are a tuple.
using Meaning = std::variant<Value, View, std::vector<Value>>;

// A `const` number, or the index of a `repeat`.
struct Constant {
  Literal literal;
  std::optional<Scalar> type;
};

struct Definition {
  const syntax::Def* def = nullptr;
  const Scope* scope = nullptr;
  // The def sees the names that were defined before this time.
  int64_t horizon = 0;
};

// A def's argument, which is evaluated when it is first used.
struct Argument {
  const syntax::Expression* expression = nullptr;
  const Scope* scope = nullptr;
  mutable std::optional<Meaning> meaning;
  // `meaning` holds while the indices of domains have the same variables.
  mutable int64_t domain_epoch = 0;
};

struct DomainState {
  Domain set;
  Location location;
  int64_t time = 0;  // Of its declaration.
  // For each index: the variable of the loop that is open over it, if any.
  std::vector<Expr> bound;
};

struct DomainIndex {
  std::shared_ptr<DomainState> domain;
  size_t position = 0;

  Expr& variable() const { return domain->bound[position]; }
  const std::string& name() const { return domain->set.names()[position]; }
  friend bool operator==(const DomainIndex&, const DomainIndex&) = default;
};

struct Binding {
  // An Expr is a variable, or the symbol of an array or func.
  using Target =
      std::variant<Expr, Constant, Table, Definition, Argument, DomainIndex>;

  Name name;
  Target target;
  int64_t time = 0;
};

// A call is told by its `(`, so it sees through values to defs, and a value
// sees through defs.
enum class NameUse : uint8_t { kValue, kCall };

class Scope {
 public:
  static constexpr int64_t kNoHorizon = std::numeric_limits<int64_t>::max();

  Scope() = default;
  // A block that sees what `parent` had before the time `horizon`.
  explicit Scope(const Scope* parent, int64_t horizon = kNoHorizon);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  // Makes this one copy of a `repeat`: it keeps the names that it has, and
  // later ones go to `block`.
  void ForwardTo(Scope* block) { forward_ = block; }

  absl::Status Define(const Name& name, Binding::Target target);
  // Null if there is none.
  const Binding* Find(std::string_view name, NameUse use) const;
  // What Find would find, innermost first.
  std::vector<std::string> Names(NameUse use) const;

  // Time counts the definitions in all related scopes.
  int64_t now() const { return *clock_; }

 private:
  const Scope* parent_ = nullptr;
  Scope* forward_ = nullptr;
  int64_t horizon_ = kNoHorizon;
  std::shared_ptr<int64_t> clock_ = std::make_shared<int64_t>(0);
  absl::flat_hash_map<std::string_view, std::unique_ptr<Binding>> bindings_;
};

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_SCOPE_H_
