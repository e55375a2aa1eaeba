// Keeps track of which indices of `domain`s have a loop open over them.

#ifndef HEDDLE_FRONTEND_DOMAIN_LOOPS_H_
#define HEDDLE_FRONTEND_DOMAIN_LOOPS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/builder.h"
#include "heddle/frontend/scope.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/location.h"
#include "heddle/ir/sets/domain.h"

namespace heddle::frontend {

class DomainLoops {
 public:
  explicit DomainLoops(Context& context) : context_(context) {}

  // `set` is the text of an integer set.
  absl::Status Declare(const Name& set, Scope& scope);

  // The variable of `index`. Fails if no loop over it is open.
  absl::StatusOr<Expr> Variable(const DomainIndex& index,
                                const Location& location);

  // Opens loops over the indices with no open loop that `evaluate` uses, and
  // begins them in `builder`. A statement's loops must be known before its
  // expressions are built, so it is evaluated once just for this.
  absl::Status BeginUsed(KernelBuilder& builder, const Location& location,
                         absl::FunctionRef<absl::Status()> evaluate);

  // Opens the loop over `index` that the head of a loop or reduction asks for,
  // and adds it to `head`. `index` is null if `name` belongs to no domain.
  absl::Status OpenInHead(const DomainIndex* index, const Name& name,
                          bool reverse, Domain::Loops& head);

  size_t depth() const { return open_.size(); }
  // Closes loops until `depth` are left.
  void Close(size_t depth);

  // Differs whenever Variable might answer differently.
  int64_t epoch() const { return open_.empty() ? 0 : open_.back().epoch; }

 private:
  struct OpenIndex {
    DomainIndex index;
    Expr shadowed;
    int64_t epoch = 0;
  };

  // The indices for BeginUsed, in their sets' order.
  absl::StatusOr<std::vector<DomainIndex>> Probe(
      absl::FunctionRef<absl::Status()> evaluate);
  // Opens loops over `indices`, inside those that are open.
  absl::StatusOr<Domain::Loops> Open(std::span<const DomainIndex> indices,
                                     const Location& location);
  Expr Bind(const DomainIndex& index);
  absl::Status Spend(int64_t work, const Location& location);

  Context& context_;
  std::vector<OpenIndex> open_;
  int64_t epochs_ = 0;
  int64_t work_ = 0;
  bool any_declared_ = false;
  std::vector<DomainIndex>* probed_ = nullptr;
};

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_DOMAIN_LOOPS_H_
