// Ownership of isl's objects. Private to this package.
//
// When isl fails or runs out of budget it returns null, and every function
// passes a null on. So a chain of calls is checked once, at its end.

#ifndef HEDDLE_IR_SETS_ISL_H_
#define HEDDLE_IR_SETS_ISL_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "heddle/ir/expr.h"
#include "isl/aff.h"
#include "isl/constraint.h"
#include "isl/ctx.h"
#include "isl/id.h"
#include "isl/point.h"
#include "isl/set.h"
#include "isl/space.h"
#include "isl/val.h"

namespace heddle::sets {

// Never prints or aborts. Must outlive the objects made in it.
class IslContext {
 public:
  IslContext();

  // Allows `operations` more pivots and allocations, and forgets any failure.
  isl_ctx* Budget(int operations) const;
  bool out_of_budget() const;
  // How many were used since, rounded up. Ends the budget.
  int Spent() const;
  isl_ctx* get() const { return context_.get(); }

 private:
  std::unique_ptr<isl_ctx, void (*)(isl_ctx*)> context_;
};

// How many operations on a small problem take as long as one on a problem of
// that many variables, whose tableau has more rows, columns and digits.
int OperationWeight(size_t variables);

// One counted reference, or null.
template <typename T, T* (*Copy)(T*), T* (*Free)(T*)>
class Handle {
 public:
  Handle() = default;
  explicit Handle(T* object) : object_(object) {}
  Handle(const Handle& other) : object_(other.copy()) {}
  Handle(Handle&& other) noexcept : object_(other.release()) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Handle() { Free(object_); }

  explicit operator bool() const { return object_ != nullptr; }
  // For an __isl_keep parameter.
  T* get() const { return object_; }
  // For an __isl_take parameter.
  T* copy() const { return Copy(object_); }
  T* release() { return std::exchange(object_, nullptr); }

 private:
  T* object_ = nullptr;
};

using Aff = Handle<isl_aff, isl_aff_copy, isl_aff_free>;
using BasicSet = Handle<isl_basic_set, isl_basic_set_copy, isl_basic_set_free>;
using Constraint =
    Handle<isl_constraint, isl_constraint_copy, isl_constraint_free>;
using Point = Handle<isl_point, isl_point_copy, isl_point_free>;
using PwAff = Handle<isl_pw_aff, isl_pw_aff_copy, isl_pw_aff_free>;
using Set = Handle<isl_set, isl_set_copy, isl_set_free>;
using Space = Handle<isl_space, isl_space_copy, isl_space_free>;
using Val = Handle<isl_val, isl_val_copy, isl_val_free>;

inline Int128 Magnitude(Int128 value) { return value < 0 ? -value : value; }

Val MakeVal(isl_ctx* context, Int128 value);
// None for a null, a fraction, or an integer of more than 126 bits.
std::optional<Int128> ToInteger(const Val& value);

// The convex pieces of a set, and the constraints of a piece whose existential
// variables are all explicit quotients. None on failure.
std::optional<std::vector<BasicSet>> PiecesOf(const Set& set);
std::optional<std::vector<Constraint>> ConstraintsOf(const BasicSet& piece);

}  // namespace heddle::sets

#endif  // HEDDLE_IR_SETS_ISL_H_
