// Carries out one vector store a few lanes at a time, or one at a time.

#ifndef HEDDLE_BACKENDS_C_FAMILY_SWEEP_H_
#define HEDDLE_BACKENDS_C_FAMILY_SWEEP_H_

#include <string>

#include "heddle/backends/c_family/dialect.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/traverse.h"

namespace heddle::c_family {

// Takes expressions without shuffles or folds, whose vector variables are
// native. Its methods append their statements to `out`.
class Sweeper {
 public:
  // `native` may be null. With `keeps_stores`, none is taken apart.
  Sweeper(const Vectors* native, bool keeps_stores)
      : native_(native), keeps_stores_(keeps_stores) {}

  void NoteAlias(Expr pointer, Expr of) {
    const Expr origin = OriginOf(of);
    origins_[pointer] = origin;
  }

  void LowerStore(Store store, Block& out);

  // Evaluates `vector` into a new array, and gives the load of that.
  Expr Spill(Expr vector, const std::string& name, Block& out);

  // Whether it is one native vector, which can also be stored for a loop that
  // needs its lanes.
  bool CanBeVariable(Expr vector) const;

 private:
  struct Slice;

  int WidthFor(int lanes) const;
  bool IsNative(Expr root) const;
  bool MakeNative(Store& store) const;
  Expr OriginOf(Expr pointer) const;
  void HoistHazards(Store& store, Block& out);
  Expr Cut(Expr e, Slice& slice);
  bool Sweep(Store store, int width, Block& out);

  const Vectors* native_;
  bool keeps_stores_;
  ExprMap<Expr> origins_;  // Of the pointers that Lets bind.
};

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_SWEEP_H_
