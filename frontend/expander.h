// The compile-time statements, which files, kernels and schedules have alike:
// `const`, `def` and `repeat`.

#ifndef HEDDLE_FRONTEND_EXPANDER_H_
#define HEDDLE_FRONTEND_EXPANDER_H_

#include <deque>
#include <map>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/evaluator.h"
#include "heddle/frontend/scope.h"
#include "heddle/frontend/syntax.h"

namespace heddle::frontend {

class Expander {
 public:
  using Visitor =
      absl::FunctionRef<absl::Status(const syntax::Statement&, Scope&)>;

  // `defines` override `const` numbers, as in ParseOptions.
  explicit Expander(const std::map<std::string, std::string>& defines)
      : defines_(defines) {}

  // A file's defs may stand in any order, and its consts in written order.
  absl::Status DeclareFile(const syntax::Block& declarations,
                           Evaluator& evaluator, Scope& scope);

  // Carries out the compile-time statements of `block`, and calls `visit` on
  // each copy of the others.
  absl::Status Expand(const syntax::Block& block, Evaluator& evaluator,
                      Scope& scope, Visitor visit);

  // Fails if a define has met no const.
  absl::Status CheckDefinesUsed() const;

 private:
  absl::Status Const(const syntax::Const& declaration, Evaluator& evaluator,
                     Scope& scope);
  absl::StatusOr<Literal> Override(const Name& name, const Literal& written,
                                   Evaluator& evaluator) const;
  absl::Status Repeat(const syntax::Repeat& repeat, Evaluator& evaluator,
                      Scope& scope, Visitor visit);

  const std::map<std::string, std::string>& defines_;
  std::set<std::string> consts_;  // The names of those met.
  std::deque<Scope> scopes_;      // Of the copies that a def refers to.
};

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_EXPANDER_H_
