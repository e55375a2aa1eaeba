// Expressions as linear constraints on integer columns. Private to this
// package.
//
// An unknown gets a column. So does each quotient, min, max and select, with a
// formula that defines it. Definitions are total, so they can be conjoined with
// any formula, whatever the polarity of their uses.

#ifndef HEDDLE_IR_SETS_ENCODER_H_
#define HEDDLE_IR_SETS_ENCODER_H_

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/sets/isl.h"

namespace heddle::sets {

// The greatest range bound that is stated to isl unasked.
inline constexpr Int128 kSmallBound = Int128{1} << 24;

// constant + sum of coefficient * column
struct Affine {
  struct Term {
    int column;
    Int128 coefficient;
  };

  std::vector<Term> terms;  // By column.
  Int128 constant = 0;
};

// In negation normal form. Formulas are named by their numbers.
struct Formula {
  enum class Kind : uint8_t { kNonNegative, kZero, kAll, kAny };

  Kind kind;
  Affine affine;           // For kNonNegative and kZero.
  std::vector<int> parts;  // For kAll and kAny.
};

// Formulas that all hold, sorted by kind.
struct Conjunction {
  std::vector<int> atoms;
  std::vector<int> choices;  // Each a kAny.
};

class Encoder {
 public:
  struct Column {
    Expr unknown;  // No expression if the definition fixes the value.
    ValueRange range;
    int definition = kTrue;  // For an unknown: what is known of it.
    // For a min (1) or a max (-1) of `operands`.
    int extremum = 0;
    Affine operands[2];
  };

  static constexpr int kTrue = 0;
  static constexpr int kFalse = 1;

  Encoder();

  // `e` is an integer or a bool.
  Affine Value(Expr e);
  int Holds(Expr condition, bool truth = true);
  Affine NewColumn(ValueRange range, Expr unknown = {});

  // Up to `splits` nested mins and maxes give way to their operands.
  int NonNegative(Affine affine, int splits);
  // a + gap <= b
  int LessEqual(const Affine& a, const Affine& b, Int128 gap = 0);
  int Equal(const Affine& a, const Affine& b);
  int All(std::vector<int> parts);
  int Any(std::vector<int> parts);

  // `root`, with the definitions and the small range bounds of the columns that
  // it or `values` needs. `needed` gets those columns, in order. Large bounds
  // are left out because they push isl off its machine integers.
  int Close(int root, std::span<const Affine> values, std::vector<int>& needed);

  // Adds the conjuncts of `formula`.
  void Conjoin(int formula, Conjunction& conjunction) const;

  // The points of `space` where `atoms` hold. `positions` gives each column's
  // place among the space's parameters and then its dimensions.
  BasicSet ToBasicSet(std::span<const int> atoms, const Space& space,
                      std::span<const int> positions) const;

  const Formula& formula(int number) const { return formulas_[number]; }
  const Column& column(int number) const { return columns_[number]; }
  int formula_count() const { return static_cast<int>(formulas_.size()); }
  int column_count() const { return static_cast<int>(columns_.size()); }
  // Whether a quasi-affine node became an unknown, for its huge coefficients.
  bool overflowed() const { return overflowed_; }

 private:
  std::optional<Affine> ExactValue(Expr e);
  Affine Unknown(Expr e);
  int KnownOfDivision(Expr e, const Affine& value);
  Affine Quotient(Expr dividend, Int128 divisor);
  Affine Masked(Expr e, Int128 mask);
  Affine Extremum(int sign, const Affine& a, const Affine& b, ValueRange range);
  Affine Choice(Expr condition, const Affine& a, const Affine& b,
                ValueRange range);
  int Encode(Expr condition, bool truth);
  int Junction(Formula::Kind kind, std::vector<int> parts);
  int Add(Formula formula);

  std::vector<Column> columns_;
  std::vector<Formula> formulas_;
  absl::flat_hash_map<Expr, Affine> values_;
  absl::flat_hash_map<std::pair<Expr, bool>, int> conditions_;
  absl::flat_hash_map<std::pair<Expr, int64_t>, Affine> quotients_;
  bool overflowed_ = false;
};

inline Affine Constant(Int128 value) { return {.constant = value}; }
// x + factor * y
Affine Plus(const Affine& x, Int128 factor, const Affine& y);

}  // namespace heddle::sets

#endif  // HEDDLE_IR_SETS_ENCODER_H_
