// Gives the nodes of the C++ DSL their meaning, as Evaluator does for text. It
// does not recurse, and meets a shared node once for each meaning that it has.

#ifndef HEDDLE_FRONTEND_DSL_NODE_EVALUATOR_H_
#define HEDDLE_FRONTEND_DSL_NODE_EVALUATOR_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/builder.h"
#include "heddle/frontend/domain_loops.h"
#include "heddle/frontend/dsl/recording.h"
#include "heddle/frontend/scope.h"

namespace heddle::frontend {

class NodeEvaluator {
 public:
  // How many scopes, bindings and loops over domains there are.
  struct Mark {
    size_t scopes = 0;
    size_t bindings = 0;
    size_t domain_loops = 0;
  };

  NodeEvaluator(const Recording& recording, KernelBuilder& builder);

  DomainLoops& domains() { return domains_; }
  // Nodes are told apart by identity. Their names are kept too, since schedules
  // and domains go by them.
  Scope& scope() { return scopes_.back(); }
  void OpenScope() { scopes_.emplace_back(&scope()); }
  Mark mark() const {
    return {scopes_.size(), order_.size(), domains_.depth()};
  }
  void Restore(const Mark& mark);

  // From here on `node` stands for `target`, under its name.
  absl::Status Define(const Node& node, Expr target);
  absl::Status DefineTable(const Node& node, Table table);
  // The same for a Var, whose name must only differ from its `siblings`'.
  absl::StatusOr<Expr> BindIndex(const dsl::Operand& var, Scope& siblings);
  bool IsBound(const Node& node) const;

  // Results share no access with those of other calls.
  absl::StatusOr<Value> ToValue(const dsl::Operand& use);
  absl::StatusOr<std::vector<Value>> ToValues(
      std::span<const dsl::Operand> uses);
  // The array or func to assign.
  absl::StatusOr<Expr> ToSymbol(const dsl::Operand& use);
  // Leaves the indices bound.
  absl::StatusOr<Domain::Loops> OpenHead(const dsl::Operand& head);

 private:
  struct Bound {
    Expr target;  // None for a table, which is added when it is first used.
    int64_t time = 0;
  };
  // A node, the newest variable that it uses, and the epoch if that matters.
  using Key = std::tuple<const Node*, uint32_t, int64_t>;
  struct Frame {
    const dsl::Operand* use = nullptr;
    Key key;
    Mark mark;
    size_t next = 0;   // The operand to evaluate.
    size_t first = 0;  // Where its operands start in `results_`.
  };
  struct OpenLoops {
    Domain::Loops loops;
    Scope names;
  };

  void Bind(const Node& node, Expr target);
  const Bound* Find(const Node& node) const;
  // Null unless a domain is what gives `var` its meaning.
  const DomainIndex* FindDomainIndex(const Node& var) const;
  Key KeyOf(const Node& node) const;

  absl::StatusOr<Meaning> Evaluate(const dsl::Operand& root);
  absl::Status Start(const dsl::Operand& use);
  absl::StatusOr<Meaning> Leaf(const Node& node, const Location& location);
  absl::Status Unbound(const Node& node, const Location& location) const;
  absl::StatusOr<Meaning> Combine(const Node& node,
                                  std::span<const Meaning> operands);
  absl::Status AddRange(const Node& range, std::span<const Value> bounds);
  absl::Status AddConditions(const Node& head, std::span<const Value> parts);

  const Recording& recording_;
  KernelBuilder& builder_;
  DomainLoops domains_;
  std::deque<Scope> scopes_;
  absl::flat_hash_map<const Node*, std::vector<Bound>>
      bound_;  // Innermost last.
  std::vector<const Node*> order_;
  absl::flat_hash_map<const Node*, std::pair<Table, Expr>> tables_;

  // Of one evaluation.
  std::vector<Frame> frames_;
  std::vector<Meaning> results_;
  std::deque<OpenLoops> heads_;
  absl::flat_hash_map<Key, Meaning> memo_;
};

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_DSL_NODE_EVALUATOR_H_
