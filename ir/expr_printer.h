// The printer's half that spells expressions and keeps their names apart.

#ifndef HEDDLE_IR_EXPR_PRINTER_H_
#define HEDDLE_IR_EXPR_PRINTER_H_

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "heddle/ir/expr.h"

namespace heddle {

class ExprPrinter {
 public:
  // Frees, when it ends, the names that were bound since it began.
  class Scope {
   public:
    explicit Scope(ExprPrinter& printer)
        : printer_(printer), size_(printer.bound_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    ExprPrinter& printer_;
    size_t size_;
  };

  // A parser needs odd names quoted, and the types that it cannot infer. A
  // message reads better without.
  explicit ExprPrinter(bool for_parser) : for_parser_(for_parser) {}

  // Gives `var` a name that nothing else in scope has, and returns it.
  std::string Bind(Expr var);
  // Announces one Bind. A variable keeps its name until the last has ended.
  void ExpectBinding(Expr var) { ++bindings_left_[var]; }
  // From here on, accesses to `symbol` need not name this type.
  void DeclareElement(Expr symbol, Scalar element) {
    elements_[symbol] = element;
  }

  // Until the next call, Text spells by a name each subgraph of `roots` that is
  // very deep, or large and used more than once. Returns the definitions, as in
  // "$1 = a * b + c".
  std::vector<std::string> Share(std::span<const Expr> roots);

  // These are for places that give an expression its type.
  std::string Text(Expr e);
  std::string List(std::span<const Expr> exprs);
  // "a[i, j]", or "a[i, j if mask]". There may be no mask.
  std::string Access(Expr symbol, Scalar element, std::span<const Expr> indices,
                     Expr mask);

 private:
  struct Naming {
    std::string text;
    int suffix = 0;
  };

  const std::string& NameOf(Expr var);
  // Whether the text of `e` has only numbers to take a type from.
  bool IsOpen(Expr e) const;
  // For a place that gives no type. With `always`, not even a default one.
  void AppendTyped(Expr e, int precedence, bool always, std::string& out);
  // In parentheses if `e` binds less tightly than `precedence`.
  void Append(Expr e, int precedence, std::string& out);
  void AppendOperation(Expr e, std::string& out);
  void AppendList(std::span<const Expr> exprs, std::string& out);
  void AppendAccess(Expr symbol, Scalar element, std::span<const Expr> indices,
                    Expr mask, std::string& out);
  void AppendReduction(Expr e, std::string& out);

  bool for_parser_;
  absl::flat_hash_map<Expr, Naming> names_;
  absl::flat_hash_set<std::string> taken_;
  // For each label, the least suffix that may be free.
  absl::flat_hash_map<std::string, int> next_suffix_;
  std::vector<Expr> bound_;
  absl::flat_hash_map<Expr, int> bindings_left_;
  absl::flat_hash_set<Expr> resting_;  // Named, and between two bindings.
  absl::flat_hash_map<Expr, Scalar> elements_;
  absl::flat_hash_map<Expr, int> shared_;
  int shared_count_ = 0;
};

}  // namespace heddle

#endif  // HEDDLE_IR_EXPR_PRINTER_H_
