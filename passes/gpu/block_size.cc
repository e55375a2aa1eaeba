#include "heddle/passes/gpu/block_size.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/walks.h"

namespace heddle::gpu {
namespace {

// A block that the schedule leaves open: enough for a GPU to hide latency.
constexpr int64_t kUsualThreads = 256;
// Its width, if a further axis wants threads too: one warp.
constexpr int64_t kUsualWidth = 32;

struct Demand {
  int64_t needed = 1;
  const For* loop = nullptr;  // The one that needs them.
  int64_t wanted = 1;
};

std::string AxisName(int axis) { return std::string("thread.") + "xyz"[axis]; }

std::string Describe(const Demand& demand, int axis) {
  return absl::StrCat("loop `", demand.loop->var.name(), "` needs ",
                      demand.needed, " threads along ", AxisName(axis));
}

absl::Status CheckLimits(const std::array<Demand, 3>& demands,
                         const Limits& limits) {
  auto help = [](Diagnostic& diagnostic) {
    return diagnostic.Help("split the loop, and bind only the inner part")
        .status();
  };
  int longest = 0;
  int64_t total = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const Demand& demand = demands[axis];
    const int64_t limit = std::min(limits.threads_along[axis], limits.threads);
    if (demand.needed > limit) {
      Diagnostic diagnostic(demand.loop->location,
                            absl::StrCat(Describe(demand, axis),
                                         ", but the device allows ", limit));
      return help(diagnostic);
    }
    total *= demand.needed;
    longest = demand.needed > demands[longest].needed ? axis : longest;
  }
  if (total <= limits.threads) {
    return absl::OkStatus();
  }
  Diagnostic diagnostic(
      demands[longest].loop->location,
      absl::StrCat(Describe(demands[longest], longest), ", which makes ", total,
                   " in a block, but the device allows ", limits.threads));
  for (int axis = 0; axis < 3; ++axis) {
    if (axis != longest && demands[axis].needed > 1) {
      diagnostic.Note(demands[axis].loop->location,
                      Describe(demands[axis], axis));
    }
  }
  return help(diagnostic);
}

// The most iterations that the loop and the like ones in it have together, up
// to the usual number.
int64_t Cooperators(const For& loop, Reach& reach) {
  int64_t inner = 1;
  for (const Stmt& stmt : loop.body) {
    const auto* next = std::get_if<For>(&stmt);
    if (next != nullptr && next->axis == GridAxis::kThreads) {
      inner = std::max(inner, Cooperators(*next, reach));
    }
  }
  const int64_t own = std::clamp<int64_t>(
      reach.ConstantMost(ExtentOf(loop)).value_or(kUsualThreads), 1,
      kUsualThreads);
  return std::min(own * inner, kUsualThreads);
}

}  // namespace

absl::Status ChooseBlockSize(Nest& nest, Reach& reach) {
  std::array<Demand, 3> demands;
  int64_t cooperators = 1;
  ForEachStmt(nest.body, [&](const Stmt& stmt) {
    const auto* loop = std::get_if<For>(&stmt);
    if (const std::optional<int> axis = ThreadAxisOf(stmt)) {
      const Expr extent = ExtentOf(*loop);
      const int64_t most = reach.ConstantMost(extent).value_or(kSizeLimit);
      Demand& demand = demands[*axis];
      // One with no location is the compiler's, and nothing to refuse over.
      if (loop->location.source == nullptr || !reach.IsCapped(extent)) {
        demand.wanted = std::max(demand.wanted, most);
      } else if (most > demand.needed) {
        demand.needed = most;
        demand.loop = loop;
      }
    } else if (loop != nullptr && loop->axis == GridAxis::kThreads &&
               loop->location.source != nullptr) {
      cooperators = std::max(cooperators, Cooperators(*loop, reach));
    }
  });
  HEDDLE_RETURN_IF_ERROR(CheckLimits(demands, nest.limits));

  auto is_open = [&](int axis) {
    return axis < 3 && demands[axis].needed == 1 && demands[axis].wanted > 1;
  };
  for (int axis = 0; axis < 3; ++axis) {
    nest.threads[axis] = demands[axis].needed;
  }
  if (nest.thread_axes() == 0 && !is_open(0) && !is_open(1) && !is_open(2)) {
    demands[0].wanted = cooperators;
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (is_open(axis)) {
      const int64_t room =
          std::min(kUsualThreads, nest.limits.threads) / nest.Count(kAllAxes);
      const bool is_last = !is_open(axis + 1) && !is_open(axis + 2);
      nest.threads[axis] = std::max<int64_t>(
          1, std::min({demands[axis].wanted, nest.limits.threads_along[axis],
                       room, is_last ? room : kUsualWidth}));
    }
    nest.thread[axis] = nest.context->NewVar(AxisName(axis), kIndexType,
                                             {0, nest.threads[axis] - 1});
  }
  return absl::OkStatus();
}

}  // namespace heddle::gpu
