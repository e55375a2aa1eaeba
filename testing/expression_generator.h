// Writes random, well-typed expressions over what is in scope. Their accesses
// stay in bounds wherever no array is empty, unless risks are asked for.

#ifndef HEDDLE_TESTING_EXPRESSION_GENERATOR_H_
#define HEDDLE_TESTING_EXPRESSION_GENERATOR_H_

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/ir/type.h"
#include "heddle/testing/random.h"

namespace heddle::test {

// An index that runs from `low` or more to before `extent - high`.
struct LoopIndex {
  std::string name;
  std::string extent;  // Empty if it is tied to no size.
  int low = 0;
  int high = 0;
};

// An array, a table or a func.
struct Readable {
  std::string name;
  Type type = Scalar::kI32;
  // A func may be read within these too. Empty where it takes any integer.
  std::vector<std::string> shape;
  bool is_func = false;
  bool is_input = false;
};

struct NamedValue {
  std::string name;
  Type type = Scalar::kI32;
};

// What an expression may use. Copy it to open a block.
struct Scope {
  std::vector<LoopIndex> indices;
  std::vector<Readable> readables;
  std::vector<NamedValue> values;
  int long_loops = 0;  // How many of the loops around grow with a size.
};

class ExpressionGenerator {
 public:
  struct Options {
    std::vector<std::string> sizes;
    // Without it, floats stay small whole numbers, and so exact in any order.
    bool strict = false;
    bool takes_risks = false;
    // Keeps to the regular accesses of real pipelines, where the compiler tries
    // hardest: sliding windows, partitioned loops and dense vectors.
    bool is_regular = false;
    bool has_def = false;     // `mix(a, b)`.
    bool has_const = false;   // `C`, a small number.
    bool has_count = false;   // `n`, a small i32 parameter.
    bool has_places = false;  // `at[W]`, an input of small integers.
  };

  // Names each construct that it uses in `constructs`.
  ExpressionGenerator(Random& random, Options options,
                      std::set<std::string>& constructs);

  const Options& options() const { return options_; }
  std::string NewName(std::string_view prefix);

  // The result has exactly that type, and is a single word or in brackets.
  std::string Value(Type type, const Scope& scope, int depth);
  std::string Condition(const Scope& scope, int depth);
  std::string Read(const Readable& source, Type type, const Scope& scope);
  // `a` and `b` joined by an operation through which both show.
  std::string Join(Type type, const std::string& a, const std::string& b);
  // `term` as a value of `type`, where it was read from `source`.
  std::string Convert(const Readable& source, Type type, std::string term);
  // If `source` is given, the terms read it.
  std::string Reduction(Type type, const Scope& scope, int depth,
                        const Readable* source = nullptr);

  // An index for dimension `d` of `source`.
  std::string Index(const Readable& source, size_t d, const Scope& scope);
  // A small index that depends on data, and is below `extent` if there is one.
  std::string DataIndex(const std::string& extent, const Scope& scope);
  // `i in a..b`, over `extent` if there is one. Adds the index to `scope`.
  std::string LoopHead(const std::string& extent, Scope& scope);

  // Notes a construct, and passes its text through.
  std::string Use(const char* construct, std::string text = "");

 private:
  std::string Leaf(Type type, const Scope& scope);
  std::string Literal(Type type);
  std::string IntegerOperation(Type type, const Scope& scope, int depth);
  std::string FloatOperation(Type type, const Scope& scope, int depth);
  std::string GuardedRead(Type type, const Scope& scope);
  std::string Datum(const Scope& scope);
  std::string RegularIndex(size_t from_last, const Scope& scope);
  std::string FreeIndex(size_t from_last, const Scope& scope);
  std::string FittingIndex(const LoopIndex& index, const std::string& extent);
  Readable PickReadable(const Scope& scope);

  Random& random_;
  Options options_;
  std::set<std::string>& constructs_;
  int names_ = 0;
};

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_EXPRESSION_GENERATOR_H_
