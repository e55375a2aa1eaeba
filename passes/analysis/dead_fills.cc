#include "heddle/passes/analysis/dead_fills.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <vector>

#include "absl/algorithm/container.h"
#include "heddle/ir/sets/point_set.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/accesses.h"
#include "heddle/passes/analysis/used_points.h"

namespace heddle {
namespace {

using Access = Accesses::Access;

constexpr int kEnd = std::numeric_limits<int>::max();

// How many pairs of a read and a write one array may bring to isl.
constexpr int kMaxPairs = 1000;
constexpr int kOperationsPerPair = 1000;

// What the kernel does with one array.
struct History {
  std::vector<const Access*> writes;
  std::vector<Access> reads;
};

class FillAnalysis {
 public:
  explicit FillAnalysis(const Kernel& kernel)
      : context_(*kernel.context),
        accesses_(kernel),
        points_(context_, accesses_),
        assumed_(context_.Bool(true)) {
    for (const Assumption& assumption : kernel.assumptions) {
      assumed_ = And(assumed_, assumption.condition);
    }
    // What a func reads does not change while the func is in use. So it counts
    // as read in full, before the first statement that uses the func.
    const std::vector<Accesses::Stage>& stages = accesses_.stages();
    std::vector<int> first_use(stages.size(), kEnd);
    for (size_t s = 0; s < stages.size(); ++s) {
      if (s > 0 && accesses_.IsUpdate(s - 1)) {
        first_use[s] = first_use[s - 1];
      }
      for (const Access& access : stages[s].accesses) {
        if (access.is_call()) {
          int& first = first_use[accesses_.Callee(s, access)];
          first = std::min(first, s == 0 ? access.statement : first_use[s]);
        } else if (s > 0) {
          int& first =
              read_in_full_.emplace(access.symbol(), kEnd).first->second;
          first = std::min(first, first_use[s]);
        } else if (access.reads) {
          histories_[access.symbol()].reads.push_back(access);
        }
        // Adding to an element is a read of it, which must be covered itself.
        if (s == 0 && !access.reads) {
          histories_[access.symbol()].writes.push_back(&access);
        }
      }
    }
  }

  bool IsDead(const Array& array) {
    History& history = histories_[array.symbol];
    const auto by_func = read_in_full_.find(array.symbol);
    if (by_func != read_in_full_.end() || array.role == Array::Role::kOutput) {
      Access all = {
          .scope = {.guard = context_.Bool(true)},
          .statement = by_func != read_in_full_.end() ? by_func->second : kEnd};
      for (size_t d = 0; d < array.shape.size(); ++d) {
        all.indices.push_back(context_.NewVar("element", kIndexType));
      }
      history.reads.push_back(std::move(all));
    }
    const Access* first = history.writes.empty() ? nullptr : history.writes[0];
    const bool starts_full = first != nullptr && AssignsAll(array, *first);
    int pairs = kMaxPairs;
    return std::ranges::all_of(history.reads, [&](const Access& read) {
      return (starts_full && Follows(read, *first)) ||
             IsCovered(array, read, history.writes, pairs);
    });
  }

 private:
  // Whether the loops inside the array's scope are just one over each
  // dimension.
  bool AssignsAll(const Array& array, const Access& write) {
    const Accesses::Scope& home = accesses_.ScopeOf(array.symbol);
    std::vector<Expr> allowed = Flatten(Op::kAnd, home.guard);
    for (size_t d = 0; d < array.shape.size(); ++d) {
      const Expr index = write.indices[d];
      const Accesses::Loop* loop = accesses_.LoopOf(index);
      if (loop == nullptr || absl::c_linear_search(home.loops, index) ||
          std::ranges::count(write.indices, index) > 1 ||
          !loop->range.begin.Is(0) || loop->range.end != array.shape[d] ||
          !loop->range.step.Is(1)) {
        return false;
      }
      allowed.insert(allowed.end(), loop->constraints.begin(),
                     loop->constraints.end());
    }
    return std::ranges::all_of(
        Flatten(Op::kAnd, write.scope.guard),
        [&](Expr e) { return absl::c_linear_search(allowed, e); });
  }

  // Whether `read` comes later than `write`, which assigns all, and stays in
  // the slice that the loops they share have just finished.
  static bool Follows(const Access& read, const Access& write) {
    for (size_t d = 0; d < write.indices.size(); ++d) {
      if (read.indices[d] != write.indices[d] &&
          absl::c_linear_search(read.scope.loops, write.indices[d])) {
        return false;
      }
    }
    return write.statement < read.statement;
  }

  // Whether each element that `read` may see has surely been written. The sets
  // hold the iteration of the read, and then the element.
  bool IsCovered(const Array& array, const Access& read,
                 const std::vector<const Access*>& writes, int& pairs) {
    Expr runs = And(assumed_, read.scope.guard);
    std::vector<Expr> point = read.scope.loops;
    for (size_t d = 0; d < array.shape.size(); ++d) {
      runs = And(runs, Le(0, read.indices[d]));
      runs = And(runs, Lt(read.indices[d], array.shape[d]));
      point.push_back(read.indices[d]);
    }
    points_.origin().Grant(kOperationsPerPair);
    PointSet exposed = points_.origin().Image({}, runs, point);
    for (const Access* write : writes) {
      if (exposed.IsEmpty() || !exposed.ok() || --pairs < 0) {
        break;
      }
      points_.origin().Grant(kOperationsPerPair);
      exposed =
          exposed.Subtract(points_.WrittenBefore(0, read, *write)).Coalesce();
    }
    return exposed.IsEmpty();
  }

  Context& context_;
  Accesses accesses_;
  UsedPoints points_;
  Expr assumed_;
  ExprMap<History> histories_;
  ExprMap<int> read_in_full_;  // By array: before which statement.
};

}  // namespace

std::vector<Expr> DeadFills(const Kernel& kernel) {
  FillAnalysis analysis(kernel);
  std::vector<Expr> dead;
  for (const Array& array : kernel.arrays) {
    const bool is_filled =
        array.role == Array::Role::kOutput || array.role == Array::Role::kTemp;
    if (is_filled && analysis.IsDead(array)) {
      dead.push_back(array.symbol);
    }
  }
  return dead;
}

}  // namespace heddle
