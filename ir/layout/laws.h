// Holds the operations to their laws, with an evaluator that shares nothing
// with them. It is a library because tests are compiled without optimization.

#ifndef HEDDLE_IR_LAYOUT_LAWS_H_
#define HEDDLE_IR_LAYOUT_LAWS_H_

#include <cstdint>
#include <map>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/core.h"

namespace heddle::layout {

// A small layout is checked at every index, and a refusal is held against a
// search for the answer. A large one is checked at its ends and at random.
// NOLINTNEXTLINE(bugprone-random-generator-seed): runs must repeat.
class Laws {
 public:
  struct Count {
    int64_t answered = 0;
    int64_t refused = 0;
  };

  void Check(const Layout& a);
  void CheckComposition(const Layout& a, const Layout& b);
  // The divide and the products, and the common vector.
  void CheckTiling(const Layout& a, const Layout& b);

  const std::map<std::string_view, Count>& counts() const { return counts_; }
  const std::vector<std::string>& breaches() const { return breaches_; }

 private:
  void CheckForms(const Layout& a);
  void CheckCollisions(const Layout& a);
  void CheckComplement(const Layout& a, int64_t extent);
  void CheckInverses(const Layout& a);
  void CheckCasts(const Layout& a, int64_t factor);
  void CheckDivide(const Layout& a, const Layout& b);
  void CheckProducts(const Layout& a, const Layout& b);

  // Counts an operation's result, and says whether there is one to check.
  bool Answered(std::string_view operation,
                const absl::StatusOr<Layout>& result);
  void Require(bool holds, std::string_view law);
  std::vector<int64_t> Indices(int64_t size);

  std::mt19937_64 random_;
  std::vector<const Layout*> operands_;
  std::string_view operation_;
  std::map<std::string_view, Count> counts_;
  std::vector<std::string> breaches_;  // The first few.
};

// Every flat layout of one rank with these extents and strides.
std::vector<Layout> AllLayouts(int rank, std::span<const int64_t> extents,
                               std::span<const int64_t> strides);

// Nested, and up to the edge of overflow. Most are like real ones: an order of
// digits with some gaps, some padding and some strides of 0.
Layout RandomLayout(std::mt19937_64& random);

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_LAWS_H_
