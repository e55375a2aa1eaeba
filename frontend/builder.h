// Builds a Kernel statement by statement, and checks every rule of the language
// that does not concern text or names. With operators.h and builtins.h, it is
// all that a way of writing kernels needs.

#ifndef HEDDLE_FRONTEND_BUILDER_H_
#define HEDDLE_FRONTEND_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/borders.h"
#include "heddle/frontend/literal.h"
#include "heddle/frontend/stage_names.h"
#include "heddle/frontend/value.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/location.h"
#include "heddle/ir/traverse.h"

namespace heddle::frontend {

// Something to index: an array, perhaps with a border, or a func.
struct View {
  Expr symbol;
  Border border = Border::kNone;
  Value padding;  // For Border::kPad.
};

// A `const` array. It belongs to no kernel until one uses it.
struct Table {
  Scalar element = Scalar::kF32;
  std::vector<int64_t> shape;
  std::vector<Literal> values;
};

struct FuncDefinition {
  Name label;
  std::vector<Name> names;
  std::vector<Expr> indices;  // From NewIndex.
  std::vector<Scalar> types;  // None, or one for each name.
  std::vector<Value> values;
  Location location;
};

struct Assignment {
  Name label;
  std::vector<Expr> symbols;
  std::vector<Value> indices;
  // For each index: its variable, from NewIndex, if it ranges over its
  // dimension; else no expression.
  std::vector<Expr> ranging;
  Location access;  // Of the left side.
  std::optional<Op> combine;
  std::vector<Value> values;
  Location location;
};

absl::Status CheckRankLimit(size_t rank, const Name& name);
absl::Status CheckExtent(int64_t extent, const Location& location);

// After an error, a builder is of no further use.
class KernelBuilder {
 public:
  explicit KernelBuilder(const Name& name);

  Context& context() const { return *kernel_.context; }

  // Variables come before parameters, since any shape may use any of them.
  Expr NewSize(std::string name);
  Expr NewScalar(std::string name, Scalar type);
  Expr NewIndex(std::string name) const;

  // Parameters are added in their order. A temp starts where it is added.
  void AddScalar(Expr scalar, const Location& location);
  absl::StatusOr<Expr> AddArray(const Name& name, Array::Role role,
                                Scalar element, std::span<const Value> shape);
  Expr AddTable(const Name& name, const Table& table);

  bool IsFunc(Expr symbol) const { return func_of_.contains(symbol); }
  // The funcs that are defined together with `symbol`, itself included. 1 for
  // an array.
  size_t TupleSize(Expr symbol) const;
  absl::Status CheckRank(Expr symbol, size_t indices,
                         const Location& location) const;
  absl::StatusOr<View> WithBorder(const View& view, Border border,
                                  Value padding,
                                  const Location& location) const;
  absl::StatusOr<Value> Access(const View& view, std::span<const Value> indices,
                               const Location& location);

  // Returns the symbols.
  absl::StatusOr<std::vector<Expr>> Define(const FuncDefinition& definition);
  absl::Status Assign(const Assignment& assignment);
  // Returns the variable.
  absl::StatusOr<Expr> Let(const Name& name, std::optional<Scalar> type,
                           const Value& value);
  absl::Status Assume(const Value& condition);

  // Statements go into the innermost block that has begun and not ended.
  absl::Status BeginFor(const Range& range, const Location& location);
  // Outermost first, and then a condition unless `where` is `true`.
  absl::Status BeginLoops(std::span<const Range> ranges, Expr where,
                          const Location& location);
  absl::Status BeginIf(const Value& condition, const Location& location);
  void BeginElse();
  size_t depth() const { return open_.size(); }
  // Ends blocks until `depth` are left.
  absl::Status EndBlocks(size_t depth);

  absl::StatusOr<Kernel> Finish() const;

 private:
  struct OpenBlock {
    kernel::Statement statement;  // A For or an If.
    bool in_else = false;
  };

  absl::Status CountStatement(const Location& location);
  Expr NewArray(Array array);
  const Array& array(Expr symbol) const;
  Scalar ElementType(Expr symbol) const;
  // `e` in terms of sizes and scalars alone. `what` is its role.
  absl::StatusOr<Expr> OfParameters(Expr e, std::string_view what,
                                    const Location& location) const;
  absl::StatusOr<Expr> Extent(const Value& value) const;
  absl::StatusOr<Expr> Target(Expr symbol, const Assignment& assignment);
  absl::Status CheckTargets(const Assignment& assignment) const;
  absl::Status CompleteTuple(kernel::Assign& assign,
                             const Assignment& assignment);
  absl::Status Begin(kernel::Statement block, const Location& location);
  absl::Status Append(kernel::Statement statement);
  absl::Status AppendAtTop(kernel::Statement statement);
  // Notes that funcs other than `user` are used, and take no more updates.
  void Seal(std::span<const Expr> calls, size_t user);

  Kernel kernel_;
  ExprMap<size_t> array_of_;  // By symbol, into `kernel_.arrays`.
  ExprMap<size_t> func_of_;
  absl::flat_hash_set<Expr> parameters_;  // Sizes and scalars.
  ExprMap<Expr> lets_;  // Those that touch no memory, with lets substituted.
  std::vector<OpenBlock> open_;
  // Of the updates in the open blocks, as Slice wants them.
  ExprMap<std::vector<Expr>> pure_;
  // For each func: the top-level statements before it, and its first use.
  std::vector<size_t> func_positions_;
  std::vector<Expr> first_uses_;
  StageNames stage_names_;
  int statements_ = 0;
};

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_BUILDER_H_
