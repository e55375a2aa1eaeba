#include "heddle/passes/gpu/grid.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/gpu/walks.h"

namespace heddle::gpu {
namespace {

class BlockMapper {
 public:
  BlockMapper(Nest& nest, Reach& reach)
      : nest_(nest), reach_(reach), simplifier_(*nest.context) {
    ForEachStmt(nest.body, [&](const Stmt& stmt) {
      if (const std::optional<int> axis = BlockAxisOf(stmt)) {
        spare_ = Without(spare_, *axis);
      } else if (const auto* store = std::get_if<Store>(&stmt)) {
        written_.insert(store->symbol);
      }
    });
  }

  void Run() {
    Choose(nest_.body, 0);
    for (int axis = 0; axis < 3; ++axis) {
      if (const Expr extent = nest_.blocks[axis]) {
        nest_.block[axis] = nest_.context->NewVar(
            NameFor(axis), kIndexType,
            {0, std::max<Int128>(extent.range().max - 1, 0)});
      }
    }
    // Innermost first, so that the other pointers stay good.
    for (const auto& [block, taken] : ends_) {
      KeepToFirst(*block, taken);
    }
    for (size_t i = chosen_.size(); i-- > 0;) {
      Replace(*chosen_[i].first, chosen_[i].second);
    }
    ForEachStmt(nest_.body, [](Stmt& stmt) {
      if (BlockAxisOf(stmt)) {
        std::get<For>(stmt).axis = GridAxis::kNone;
      }
    });
  }

 private:
  using Choice = std::pair<Stmt*, int>;  // A loop, and its axis.

  // After the first loop that has taken it.
  std::string NameFor(int axis) const {
    const auto first = std::ranges::find(chosen_, axis, &Choice::second);
    const For& loop = std::get<For>(*first->first);
    return loop.var.name() + (loop.begin.Is(0) ? "" : ".index");
  }

  // Whether every block may evaluate the statement's own expressions.
  bool CanRepeat(const Stmt& stmt) const {
    bool can = !std::holds_alternative<Allocate>(stmt);
    ForEachOwnAccess(stmt, [&](const Access& access) {
      can = can && !written_.contains(access.pointer);
    });
    return can;
  }

  std::optional<int> AxisFor(const Stmt& stmt, Axes taken) const {
    if (std::get<For>(stmt).axis == GridAxis::kNone && (spare_ & ~taken) != 0) {
      return std::countr_zero(spare_ & ~taken);
    }
    const std::optional<int> axis = BlockAxisOf(stmt);
    return axis && !Has(taken, *axis) ? axis : std::nullopt;
  }

  void Choose(Block& block, Axes taken) {
    const bool is_open =
        !block.empty() && std::ranges::all_of(block, [&](const Stmt& stmt) {
          return CanRepeat(stmt) &&
                 (&stmt == &block.back() || std::holds_alternative<Let>(stmt) ||
                  std::holds_alternative<Assert>(stmt));
        });
    auto* branch = is_open ? std::get_if<If>(&block.back()) : nullptr;
    auto* loop = is_open ? std::get_if<For>(&block.back()) : nullptr;
    if (branch != nullptr) {
      Choose(branch->then_body, taken);
      Choose(branch->else_body, taken);
    } else if (loop != nullptr && loop->kind == LoopKind::kParallel) {
      const std::optional<int> axis = AxisFor(block.back(), taken);
      if (const Expr most = axis ? reach_.Most(ExtentOf(*loop)) : Expr();
          axis && most) {
        Expr& extent = nest_.blocks[*axis];
        extent = extent ? simplifier_.Simplify(Max(extent, most)) : most;
        chosen_.emplace_back(&block.back(), *axis);
        taken |= 1U << *axis;
      }
      Choose(loop->body, taken);
    } else if (!block.empty()) {
      ends_.emplace_back(&block, taken);
    }
  }

  // Where another branch has taken an axis, this one still runs once.
  void KeepToFirst(Block& block, Axes taken) {
    for (int axis = 0; axis < 3; ++axis) {
      if (nest_.block[axis] && !Has(taken, axis)) {
        If guard = {Eq(nest_.block[axis], 0)};
        guard.then_body.swap(block);
        block.emplace_back(std::move(guard));
      }
    }
  }

  void Replace(Stmt& stmt, int axis) {
    For loop = std::get<For>(std::move(stmt));
    const Expr extent = simplifier_.Simplify(ExtentOf(loop));
    If guard = {extent == nest_.blocks[axis] ? nest_.context->Bool(true)
                                             : Lt(nest_.block[axis], extent)};
    guard.then_body.emplace_back(Let{loop.var, loop.begin + nest_.block[axis]});
    Append(std::move(loop.body), guard.then_body);
    stmt = std::move(guard);
  }

  Nest& nest_;
  Reach& reach_;
  Simplifier simplifier_;
  Axes spare_ = kAllAxes;
  absl::flat_hash_set<Expr> written_;
  std::vector<Choice> chosen_;
  // Where the search stopped, with the axes that were taken on the way.
  std::vector<std::pair<Block*, Axes>> ends_;
};

}  // namespace

void MapBlocks(Nest& nest, Reach& reach) { BlockMapper(nest, reach).Run(); }

}  // namespace heddle::gpu
