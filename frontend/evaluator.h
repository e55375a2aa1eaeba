// Gives expressions their meaning: resolves names and expands defs, and leaves
// the rules of types to the builder.

#ifndef HEDDLE_FRONTEND_EVALUATOR_H_
#define HEDDLE_FRONTEND_EVALUATOR_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/builder.h"
#include "heddle/frontend/domain_loops.h"
#include "heddle/frontend/literal.h"
#include "heddle/frontend/scope.h"
#include "heddle/frontend/syntax.h"
#include "heddle/frontend/value.h"
#include "heddle/ir/location.h"

namespace heddle::frontend {

class Evaluator {
 public:
  // `budget` is the number of terms and statements that the file may still
  // expand to.
  Evaluator(KernelBuilder& builder, int64_t& budget)
      : builder_(builder), domains_(builder.context()), budget_(budget) {}

  KernelBuilder& builder() const { return builder_; }
  DomainLoops& domains() { return domains_; }
  // Takes from the budget. Whatever a copy does in proportion to some size must
  // be paid for, or the budget would bound neither time nor memory.
  absl::Status Spend(const Location& location, int64_t terms = 1);
  // For text that is copied or searched, but not evaluated.
  absl::Status SpendOnText(const Location& location, int64_t bytes);

  absl::StatusOr<Name> Spell(const syntax::Identifier& identifier,
                             const Scope& scope);

  absl::StatusOr<Value> ToValue(const syntax::Expression& e,
                                const Scope& scope);
  absl::StatusOr<std::vector<Value>> ToValues(
      std::span<const syntax::Expression> list, const Scope& scope);
  // The members of a tuple, or one value.
  absl::StatusOr<std::vector<Value>> ToTuple(const syntax::Expression& e,
                                             const Scope& scope);
  // These need a value known at compile time. `what` is its role.
  absl::StatusOr<Literal> ToLiteral(const syntax::Expression& e,
                                    const Scope& scope, std::string_view what);
  absl::StatusOr<int64_t> ToInteger(const syntax::Expression& e,
                                    const Scope& scope, std::string_view what);
  // The array or func of that name.
  absl::StatusOr<Expr> ToSymbol(const Name& name, const Scope& scope);

  // Defines the indices of `head` in `inner`, and opens those of domains.
  absl::StatusOr<Domain::Loops> OpenHead(const syntax::LoopHead& head,
                                         Scope& inner);

  // The funcs whose definition is being evaluated, for a better message.
  void set_defining(std::vector<Name> names) { defining_ = std::move(names); }

 private:
  // These fill in `out`, which keeps the frames of the recursion small.
  absl::Status Evaluate(const syntax::Expression& e, const Scope& scope,
                        Meaning& out);
  absl::Status Dispatch(const syntax::Expression& e, const Scope& scope,
                        Meaning& out);
  absl::Status Lookup(const Name& name, const Scope& scope, Meaning& out);
  absl::Status Operators(const syntax::Expression& e, const Scope& scope,
                         Meaning& out);
  absl::Status Call(const syntax::Expression& e, const Scope& scope,
                    Meaning& out);
  absl::Status Expand(const Binding& callee, const syntax::Expression& call,
                      const Scope& scope, Meaning& out);
  absl::Status Bordered(const Name& name, Border border,
                        const syntax::Expression& call, const Scope& scope,
                        Meaning& out);
  absl::Status Index(const syntax::Expression& e, const Scope& scope,
                     Meaning& out);
  absl::Status Reduce(const syntax::Expression& e, const Scope& scope,
                      Meaning& out);
  absl::StatusOr<View> ToView(const syntax::Expression& e, const Scope& scope);
  // Adds the table to the kernel where it is first used.
  absl::StatusOr<Expr> TableSymbol(const Binding& binding, const Table& table,
                                   const Location& use);

  KernelBuilder& builder_;
  DomainLoops domains_;
  int64_t& budget_;
  int nesting_ = 0;
  int expansions_ = 0;                         // The defs being expanded.
  absl::flat_hash_map<int64_t, Expr> tables_;  // By the time of definition.
  std::vector<Name> defining_;
};

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_EVALUATOR_H_
