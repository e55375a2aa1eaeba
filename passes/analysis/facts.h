// What is known at a point of a program, filed for the prover.

#ifndef HEDDLE_PASSES_ANALYSIS_FACTS_H_
#define HEDDLE_PASSES_ANALYSIS_FACTS_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/linear_form.h"

namespace heddle {

// Says that `form` is at least 0. Facts are linked from newest to oldest.
struct Fact {
  LinearForm form;
  const Fact* next = nullptr;
};

// A value is `residue` plus a multiple of `modulus`.
struct Congruence {
  int64_t modulus = 1;
  int64_t residue = 0;
};

// What is known of one atom or condition.
struct Knowledge {
  ValueRange range;  // A condition's too.
  // The facts whose last atom this is, by the side on which they bound it.
  const Fact* lower = nullptr;
  const Fact* upper = nullptr;
  const Fact* definition = nullptr;  // An integer variable equals this form.
  Expr condition;                    // A bool variable equals this.
  Expr product;    // The newest product with this factor that bounds something.
  Expr expansion;  // An index variable's value, with older ones substituted.
  Congruence congruence;
};

// Forms here are read as Reading::kAnyInteger, and have their variables'
// definitions substituted. Pushing and popping cost only what was added.
class Facts {
 public:
  // A constant bound beyond this comes from a type or from kSizeLimit, and is
  // not worth combining with anything.
  static constexpr int64_t kLarge = int64_t{1} << 40;

  // Pop forgets all that was said since the matching Push.
  void Push();
  void Pop();

  // Ignores vectors and loads.
  void Assume(Expr condition, bool truth = true);
  void Define(Expr var, Expr value);
  void SetExpansion(Expr var, Expr value) { Change(var).expansion = value; }

  // Equal epochs mean equal facts.
  uint64_t epoch() const { return epoch_; }

  Knowledge About(Expr e) const;
  LinearForm FormOf(Expr e) const;
  // Substitutes the definitions, and looks into casts and shifts.
  LinearForm Resolve(LinearForm form) const;
  // The form of `b - a + offset`.
  std::optional<LinearForm> Difference(Expr b, Expr a, int64_t offset) const;

  // From the atoms' constant ranges. None if a coefficient is past kLarge.
  std::optional<ValueRange> RangeOf(const LinearForm& form) const;
  // The result's modulus divides `modulus`, which is positive.
  Congruence CongruenceOf(const LinearForm& form, int64_t modulus) const;
  // The linear fact that bounds `quotient`, a division by the constant
  // `divisor`, from below or from above.
  std::optional<LinearForm> QuotientBound(Expr quotient, int64_t divisor,
                                          bool lower) const;

 private:
  struct Mark {
    size_t changes;
    size_t facts;
    uint64_t epoch;
  };

  Knowledge& Change(Expr e);
  void AssumeComparison(Expr comparison, bool truth);
  void AssumeEqual(Expr a, Expr b);
  void AssumeUnequal(Expr a, Expr b);
  // Files `form >= 0`, and as many consequences as `fuel` allows.
  void File(std::optional<LinearForm> form, int& fuel);
  bool Record(const LinearForm& form);
  void FileConsequences(const LinearForm& form, int& fuel);

  ExprMap<Knowledge> known_;
  std::deque<Fact> facts_;
  std::vector<std::pair<Expr, Knowledge>> changes_;  // With the old values.
  std::vector<Mark> marks_;
  uint64_t epoch_ = 1;
  uint64_t last_epoch_ = 1;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_FACTS_H_
