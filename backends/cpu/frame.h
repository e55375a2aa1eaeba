// The state of one LLVM function while it is being emitted.

#ifndef HEDDLE_BACKENDS_CPU_FRAME_H_
#define HEDDLE_BACKENDS_CPU_FRAME_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "heddle/backends/cpu/access_groups.h"
#include "heddle/backends/cpu/builder.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"

namespace heddle::cpu {

// The function's first argument is the HeddleCall. If it has a parent, the
// second is a closure: a variable of the parent's is captured when first used.
class Frame {
 public:
  Frame(llvm::Function* function, const Machine& machine, bool strict);
  Frame(llvm::Function* function, Frame& parent);

  Builder& builder() { return builder_; }
  Value* call() const { return function_->getArg(0); }

  // What is bound or remembered in a scope is forgotten at its end.
  size_t BeginScope() const { return scoped_.size(); }
  void EndScope(size_t mark);
  // Moves the variables bound since `mark` to memory, to be loaded at each use,
  // and forgets the other values. LLVM's code generator takes time in the
  // product of live values and blocks, which this keeps linear.
  void Spill(size_t mark);
  // Forgets the values that depend on memory. `groups` are those of its block,
  // if it has one here.
  void BeginStatement(const Stmt& stmt, const AccessGroups* groups) {
    loaded_.clear();
    statement_ = &stmt;
    groups_ = groups;
  }
  // Of a load in the current statement, or with none, of its store.
  GroupMember GroupOf(Expr load = {}) const {
    return groups_ != nullptr ? groups_->Find(*statement_, load)
                              : GroupMember();
  }

  // An output that may be written past the caches, unless a variable is 1.
  struct Stream {
    Expr pointer;
    Expr is_small;
  };
  std::vector<Stream>& streams() { return streams_; }

  // `definition`, if any, is free of loads, so it may stand in for `var`.
  void Bind(Expr var, Value* value, Expr definition = {});
  Value* ValueOf(Expr var);
  // `e`, with variables at its top replaced by their definitions.
  Expr Resolve(Expr e) const;

  // Says how many elements a bound pointer has, where that is a constant, or
  // how many dimensions a handle has.
  void SetCount(Expr var, int64_t count) { bindings_.at(var).count = count; }
  // That, or 0.
  int64_t CountOf(Expr e) const {
    e = Resolve(e);
    return e.is_var() ? FindBinding(e)->count : 0;
  }

  void Remember(Expr e, Value* value);
  Value* Recall(Expr e) const;  // Or null.

  // Stores what `child` captured, and returns the closure.
  Value* MakeClosure(const Frame& child);

  llvm::AllocaInst* NewLocal(llvm::Type* type, uint64_t alignment);
  // Space for the arguments of the next call. All calls share it.
  Value* Scratch(uint64_t bytes);

  // Tells LLVM that an access through `pointer` touches no other buffer. Each
  // buffer is a type of its own to the type-based alias analysis, which unlike
  // alias scopes costs the same however many buffers there are.
  void Tag(llvm::Instruction* access, Expr pointer);

  // Unwritten local memory reads as `undef`, which may differ at each use. That
  // is harmless in a float, until it is compared or becomes an integer.
  void NoteUndefinedFloats() { has_undefined_floats_ = true; }
  bool has_undefined_floats() const { return has_undefined_floats_; }

 private:
  struct Binding {
    Value* value;
    Expr definition;
    llvm::AllocaInst* slot = nullptr;  // If spilled.
    int64_t count = 0;
  };

  const Binding* FindBinding(Expr var) const;

  llvm::Function* function_;
  Frame* parent_ = nullptr;
  Builder builder_;
  Builder prologue_;

  ExprMap<Binding> bindings_;  // Of variables and of load-free expressions.
  std::vector<Expr> scoped_;   // The keys of `bindings_`, oldest first.
  ExprMap<Value*> loaded_;
  const Stmt* statement_ = nullptr;
  const AccessGroups* groups_ = nullptr;
  std::vector<Stream> streams_;

  ExprMap<Value*> captured_;
  std::vector<std::pair<Expr, uint64_t>> closure_;  // Variables and offsets.
  uint64_t closure_bytes_ = 0;

  llvm::AllocaInst* scratch_ = nullptr;
  uint64_t scratch_bytes_ = 0;
  ExprMap<llvm::MDNode*> tags_;
  bool has_undefined_floats_ = false;
};

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_FRAME_H_
