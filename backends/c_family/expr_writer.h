// The text of one function: its lines, scopes, variables and expressions.
//
// An expression is a graph, and C has only trees. So a part that is repeated or
// long gets a line and a name of its own. If it reads no memory, later
// statements of the scope use that name too.

#ifndef HEDDLE_BACKENDS_C_FAMILY_EXPR_WRITER_H_
#define HEDDLE_BACKENDS_C_FAMILY_EXPR_WRITER_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/backends/c_family/code.h"
#include "heddle/backends/c_family/names.h"
#include "heddle/backends/c_family/unit.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"

namespace heddle::c_family {

struct Declaration {
  std::string type;
  std::string name;

  std::string ToString() const { return type + " " + name; }
};

class ExprWriter {
 public:
  explicit ExprWriter(Unit& unit) : unit_(unit) {}

  Unit& unit() const { return unit_; }
  const std::string& text() const { return text_; }

  // Appends an indented line.
  void Line(std::string_view line);
  // Writes "head {", and starts a scope.
  void Open(std::string_view head);
  // Ends the scope. With a head, as "else", it opens the next on that line.
  void Close(std::string_view head = "");
  // Ends it with `tail` after the brace, as the ";" of a lambda's definition.
  void CloseWith(std::string_view tail);

  // An identifier that nothing else in scope has.
  std::string NewName(std::string_view label) { return names_.New(label); }

  // Gives `var` a name and a type, which the caller writes. A pointer's type
  // starts with `qualifiers`, as in "__global const ".
  Declaration Declare(Expr var, std::string_view qualifiers = "");

  // Declares `var`, with the value that `stored` has as an element in memory.
  void DefineFromStorage(Expr var, const Code& stored);

  // The value of `e`, which may first write the lines that name its parts.
  Code Print(Expr e);

 protected:
  // Finds what the statements of `block` repeat, to the end of this scope.
  void NoteRepeats(std::span<const Stmt> block);
  // Memory may have changed.
  void BeginStatement();
  // Has later statements work out anew what earlier ones have named.
  void ForgetTemporaries();

  // Writes the declaration of `var`, with `value`.
  void Define(Expr var, Expr value);
  // The same, but only where `var` is used, and anew once temporaries are
  // forgotten. `value` reads no memory.
  void DefineOnUse(Expr var, Expr value);
  // Opens the scope of a loop, whose variable is a `counter`.
  void OpenLoop(Expr var, Type counter, const Code& begin, const Code& end);
  // Writes an allocation of one element, as a plain variable that is zero.
  void DefineCell(Expr pointer);
  // If that is still the last line, and `value` is a constant or a variable,
  // puts it in the place of the zero.
  bool InitializeCell(Expr pointer, Expr value);

  // As Print, but maybe unfinished: see operations.h.
  Code Spell(Expr e);
  // `e` as it lies in memory. A half that is only moved keeps its bits.
  Code SpellStored(Expr e);
  // Names `e`, unless its text is short and reads no memory.
  void EvaluateOnce(Expr e);

  // The element that an access starts at, as it is stored, and its address.
  Code Element(Expr pointer, Scalar element, Expr index);
  Code Address(Expr pointer, Scalar element, Expr index);
  std::string QualifiersOf(Expr pointer) const;

  // Has its elements accessed through whole words: see atomics.h.
  void SetWordwise(Expr pointer) { wordwise_.insert(pointer); }
  bool IsWordwise(Expr pointer) const { return wordwise_.contains(pointer); }

 private:
  struct Pointer {
    std::string qualifiers;
    std::string cell;     // The variable that is its one element, if any.
    size_t cell_end = 0;  // Of that variable's declaration, in the text.
  };

  struct Scope {
    size_t names = 0;
    std::vector<Expr> temporaries;
    absl::flat_hash_set<Expr> repeated;
  };

  void EndScope();
  Code SpellNode(Expr e);
  Code SpellLoad(Expr load);
  Code SpellField(Expr field);
  std::string NewTemporaryName();
  Code Name(Expr e, Code code);
  void Remember(Expr e, const Code& name);
  Code Base(Expr pointer, Scalar element);

  Unit& unit_;
  Names names_;
  std::string text_;
  std::vector<Scope> scopes_ = {{}};
  int temporary_count_ = 0;

  ExprMap<Code> variables_;
  ExprMap<Expr> on_use_;
  ExprMap<Pointer> pointers_;
  absl::flat_hash_set<Expr> wordwise_;
  ExprMap<Code> temporaries_;  // Those in scope that read no memory.
  ExprMap<Code> spelled_;      // In this statement.
};

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_EXPR_WRITER_H_
