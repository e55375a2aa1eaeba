// The points of each func that are used, as integer sets.

#ifndef HEDDLE_PASSES_ANALYSIS_USED_POINTS_H_
#define HEDDLE_PASSES_ANALYSIS_USED_POINTS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/sets/point_set.h"
#include "heddle/passes/analysis/accesses.h"

namespace heddle {

// Holds every point, and perhaps more.
struct Superset {
  PointSet set;
  // Whether it was widened for want of time, and not only for unknown data.
  bool is_coarse = false;
};

// Holds only points that are there, whatever the data, if the dimensions whose
// bits are in `vague` are ignored.
struct Subset {
  PointSet set;
  uint64_t vague = 0;
};

// A set of points that may depend on data.
struct Points {
  Superset may;
  Subset must;
  bool is_exact = false;  // Both are the set itself.
};

class UsedPoints {
 public:
  UsedPoints(Context& context, Accesses& accesses);

  const PointSet& origin() const { return origin_; }

  // Works out only the stages that lead to this one, each once.
  const Points& Of(size_t stage);

  // The values of `outputs` where `guard` holds, as a stage's indices range
  // over `from`.
  Points Image(size_t stage, const Points& from, Expr guard,
               std::span<const Expr> outputs);

  // The iterations of `read`'s loops, each followed by an element, such that
  // `write` has surely stored that element earlier. Both are in `stage`.
  PointSet WrittenBefore(size_t stage, const Accesses::Access& read,
                         const Accesses::Access& write);

 private:
  using Call = std::pair<size_t, const Accesses::Access*>;

  Points Demanded(size_t stage);
  void Tidy(size_t rank, Points& points);
  PointSet Overwritten(size_t update, bool surely);
  bool HasKnownWrites(size_t update);
  PointSet NotYetWritten(size_t update, const Accesses::Access& read);
  PointSet Everything(size_t rank, bool inhabited = true);

  Context& context_;
  Accesses& accesses_;
  const PointSet origin_;
  std::vector<std::vector<Call>> callers_;  // By stage.
  std::vector<Points> points_;
  std::vector<bool> done_;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_USED_POINTS_H_
