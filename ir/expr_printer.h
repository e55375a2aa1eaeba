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

  // Gives `var` a name that nothing else in scope has, and returns it.
  std::string Bind(Expr var);

  // Until the next call, Text spells each large subgraph that `roots` use more
  // than once by a name. Returns the definitions, as in "$1 = a * b + c".
  std::vector<std::string> Share(std::span<const Expr> roots);

  std::string Text(Expr e);
  std::string List(std::span<const Expr> exprs);
  // "a[i, j]", or "a[i, j if mask]". There may be no mask.
  std::string Access(Expr symbol, std::span<const Expr> indices, Expr mask);

 private:
  struct Binding {
    Expr var;
    int suffix;
  };

  int NameVariable(Expr var);
  // In parentheses if `e` binds less tightly than `precedence`.
  void Append(Expr e, int precedence, std::string& out);
  void AppendOperation(Expr e, std::string& out);
  void AppendList(std::span<const Expr> exprs, std::string& out);
  void AppendAccess(Expr symbol, std::span<const Expr> indices, Expr mask,
                    std::string& out);
  void AppendReduction(Expr e, std::string& out);

  absl::flat_hash_map<Expr, std::string> names_;
  absl::flat_hash_set<std::string> taken_;
  // For each label, the least suffix that may be free.
  absl::flat_hash_map<std::string, int> next_suffix_;
  std::vector<Binding> bound_;
  absl::flat_hash_map<Expr, int> shared_;
  int shared_count_ = 0;
};

}  // namespace heddle

#endif  // HEDDLE_IR_EXPR_PRINTER_H_
