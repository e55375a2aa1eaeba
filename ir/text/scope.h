// What each name in the loop IR's text stands for, at the place being read.

#ifndef HEDDLE_IR_TEXT_SCOPE_H_
#define HEDDLE_IR_TEXT_SCOPE_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/text/token_reader.h"

namespace heddle::text {

class Scope {
 public:
  absl::StatusOr<Expr> Find(const VariableName& name) const;

  // Gives the name to a new variable. It must not be in scope.
  absl::Status Add(const VariableName& name, Expr var);
  // Brings back the variable that last had the name, as `same` does.
  absl::StatusOr<Expr> AddAgain(const VariableName& name);

  // A parameter's pointer is named by the header, and then bound by a `let`.
  void Await(const VariableName& name) { names_[name.spelling].awaited = true; }
  // That pointer, the first time that it is asked for. Else no expression.
  Expr TakeAwaited(const VariableName& name);

  // To end a block, give Leave the size from its start.
  size_t size() const { return visible_.size(); }
  void Leave(size_t size);

  void SetElement(Expr symbol, Scalar element) { elements_[symbol] = element; }
  std::optional<Scalar> ElementOf(Expr symbol) const;

 private:
  struct Entry {
    Expr var;
    Location location;
    bool is_visible = false;
    bool awaited = false;
  };

  absl::flat_hash_map<std::string, Entry> names_;
  std::vector<std::string> visible_;
  absl::flat_hash_map<Expr, Scalar> elements_;
};

}  // namespace heddle::text

#endif  // HEDDLE_IR_TEXT_SCOPE_H_
