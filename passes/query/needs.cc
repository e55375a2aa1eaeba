#include "heddle/passes/query/needs.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace heddle::query {
namespace {

using kernel::Statement;

// The assignments to visit for one top-level statement. After that, a box that
// is still growing in a loop grows all the way.
constexpr int kPatience = 30000;

class BackwardWalk {
 public:
  BackwardWalk(const Kernel& kernel, const Boxes& shapes, Narrower& narrower,
               Boxes after)
      : kernel_(kernel),
        shapes_(shapes),
        narrower_(narrower),
        needed_(std::move(after)) {
    std::vector<const kernel::For*> loops;
    Survey(kernel.body, loops);
    for (size_t f = 0; f < kernel.funcs.size(); ++f) {
      for (const Expr symbol : kernel.funcs[f].symbols) {
        func_of_[symbol] = f;
      }
      for (const Update& update : kernel.funcs[f].updates) {
        Survey(update.body, loops);
      }
    }
  }

  Boxes Run() {
    for (const Statement& statement : std::views::reverse(kernel_.body)) {
      patience_ = kPatience;
      VisitWhole({&statement, 1}, {});
    }
    return std::move(needed_);
  }

 private:
  // A loop or a condition around the statement in hand.
  struct Guard {
    const Range* loop = nullptr;
    ValueRange window;               // The iterations not yet dealt with.
    std::optional<ValueRange> live;  // Those of them that write what is needed.
    Expr condition;
    bool truth = true;
  };
  using Shared = std::shared_ptr<Known>;

  // A let or a temp is new in each iteration, as if the indices of the loops
  // around it were its first dimensions.
  void Survey(const kernel::Body& body,
              std::vector<const kernel::For*>& loops) {
    auto write = [&](Expr symbol) {
      for (const kernel::For* loop : loops) {
        written_[loop].insert(symbol);
      }
    };
    auto declare = [&](Expr symbol) {
      std::vector<Expr>& outer = outer_[symbol];
      for (const kernel::For* loop : loops) {
        outer.push_back(loop->range.index);
      }
    };
    for (const Statement& statement : body) {
      if (const auto* assign = std::get_if<kernel::Assign>(&statement)) {
        for (const Expr target : assign->targets) {
          write(AccessSymbol(target));
        }
      } else if (const auto* let = std::get_if<kernel::Let>(&statement)) {
        narrower_.DefineLet(let->var, let->value);
        declare(let->var);
      } else if (const auto* temp = std::get_if<kernel::Temp>(&statement)) {
        declare(temp->symbol);
      } else if (const auto* branch = std::get_if<kernel::If>(&statement)) {
        Survey(branch->then_body, loops);
        Survey(branch->else_body, loops);
      } else {
        const auto& loop = std::get<kernel::For>(statement);
        narrower_.DefineLoop(loop.range);
        loops.push_back(&loop);
        Survey(loop.body, loops);
        loops.pop_back();
      }
    }
  }

  std::vector<Expr> Subscripts(Expr symbol,
                               std::span<const Expr> indices) const {
    const auto outer = outer_.find(symbol);
    std::vector<Expr> all =
        outer == outer_.end() ? std::vector<Expr>() : outer->second;
    all.insert(all.end(), indices.begin(), indices.end());
    return all;
  }

  // Visits what no loop is around. The old value of an element that it surely
  // replaces is needed only if it reads that itself.
  void VisitWhole(std::span<const Statement> body, std::span<const Expr> pure) {
    Boxes free;
    for (const Expr var : pure) {
      if (var) {
        free[var] = {var.range()};
      }
    }
    std::vector<std::pair<Expr, Box>> replaced;
    FindReplaced(body, free, replaced);
    for (const auto& [symbol, box] : replaced) {
      read_.erase(symbol);
    }
    Visit(body);
    FollowFuncs();
    for (const auto& [symbol, box] : replaced) {
      Exclude(needed_, symbol, box);
      if (const auto read = read_.find(symbol); read != read_.end()) {
        Include(needed_, symbol, read->second);
      }
    }
  }

  // `free` has the variables that take every value of a fixed range.
  void FindReplaced(std::span<const Statement> body, Boxes& free,
                    std::vector<std::pair<Expr, Box>>& replaced) {
    Known anywhere;
    for (const Statement& statement : body) {
      if (const auto* loop = std::get_if<kernel::For>(&statement)) {
        const ValueRange begin = narrower_.RangeOf(loop->range.begin, anywhere);
        const ValueRange end = narrower_.RangeOf(loop->range.end, anywhere);
        if (IsOne(begin) && IsOne(end) && begin.min < end.min &&
            loop->range.step.Is(1)) {
          free[loop->range.index] = {{begin.min, end.min - 1}};
          FindReplaced(loop->body, free, replaced);
        }
      }
      const auto* assign = std::get_if<kernel::Assign>(&statement);
      if (assign == nullptr || assign->combine) {
        continue;
      }
      const std::span<const Expr> indices = AccessIndices(assign->targets[0]);
      Box box;
      for (const Expr index : indices) {
        if (free.contains(index) && std::ranges::count(indices, index) == 1) {
          box.push_back(free[index][0]);
        } else if (const ValueRange range = narrower_.RangeOf(index, anywhere);
                   IsOne(range)) {
          box.push_back(range);
        }
      }
      for (const Expr target : assign->targets) {
        if (Subscripts(AccessSymbol(target), indices).size() == box.size()) {
          replaced.emplace_back(AccessSymbol(target), box);
        }
      }
    }
  }

  void Visit(std::span<const Statement> body) {
    for (const Statement& statement : std::views::reverse(body)) {
      if (const auto* assign = std::get_if<kernel::Assign>(&statement)) {
        for (size_t i = 0; i < assign->targets.size(); ++i) {
          const Expr target = assign->targets[i];
          VisitWrite(AccessSymbol(target), AccessIndices(target),
                     assign->values[i]);
        }
      } else if (const auto* let = std::get_if<kernel::Let>(&statement)) {
        VisitWrite(let->var, {}, let->value);
      } else if (const auto* loop = std::get_if<kernel::For>(&statement)) {
        VisitLoop(*loop);
      } else if (const auto* branch = std::get_if<kernel::If>(&statement)) {
        guards_.push_back({.condition = branch->condition});
        Visit(branch->then_body);
        guards_.back().truth = false;
        Visit(branch->else_body);
        guards_.pop_back();
      }
    }
  }

  // Each pass takes all the iterations at once. That settles at least the last
  // one that matters, and all of them if it adds nothing that the loop writes.
  void VisitLoop(const kernel::For& loop) {
    const Range& range = loop.range;
    guards_.push_back({.loop = &range, .window = range.index.range()});
    for (bool grew = true; grew && !IsEmpty(guards_.back().window);) {
      Boxes before;
      for (const Expr symbol : written_[&loop]) {
        if (const auto box = needed_.find(symbol); box != needed_.end()) {
          before.insert(*box);
        }
      }
      Visit(loop.body);
      Guard& guard = guards_.back();
      const std::optional<ValueRange> live =
          std::exchange(guard.live, std::nullopt);
      if (!live) {
        break;
      }
      if (range.reverse) {
        guard.window.min = live->min + 1;
      } else {
        guard.window.max = live->max - 1;
      }
      grew = false;
      for (const Expr symbol : written_[&loop]) {
        grew = HasGrown(symbol, before) || grew;
      }
    }
    guards_.pop_back();
  }

  bool HasGrown(Expr symbol, const Boxes& before) {
    const auto now = needed_.find(symbol);
    const auto old = before.find(symbol);
    if (now == needed_.end() || old == before.end()) {
      return now != needed_.end();
    }
    if (Contains(old->second, now->second)) {
      return false;
    }
    if (patience_ <= 0) {
      const ValueRange all = ValueRange::Of(kIndexType);
      Box wide = now->second;
      for (size_t d = 0; d < wide.size(); ++d) {
        wide[d] = {wide[d].min < old->second[d].min ? all.min : wide[d].min,
                   wide[d].max > old->second[d].max ? all.max : wide[d].max};
      }
      Need(symbol, std::move(wide));
    }
    return true;
  }

  void VisitWrite(Expr symbol, std::span<const Expr> indices, Expr value) {
    FollowFuncs();
    const auto needed = needed_.find(symbol);
    if (needed == needed_.end()) {
      return;
    }
    --patience_;
    const std::vector<Expr> subscripts = Subscripts(symbol, indices);
    const Shared known = std::make_shared<Known>();
    // What one constraint has narrowed can let an earlier one narrow more.
    for (int round = 0; round < 2; ++round) {
      for (const Guard& guard : guards_) {
        if (guard.loop == nullptr) {
          narrower_.Assume(guard.condition, guard.truth, *known);
        } else {
          narrower_.Restrict(guard.loop->index, guard.window, *known);
          narrower_.Enter(*guard.loop, *known);
        }
      }
      for (size_t d = 0; d < subscripts.size(); ++d) {
        narrower_.Restrict(subscripts[d], needed->second[d], *known);
      }
    }
    if (known->impossible()) {
      return;
    }
    // What decides whether and where it writes is needed as its value is.
    std::vector<Expr> roots(indices.begin(), indices.end());
    roots.push_back(value);
    for (Guard& guard : guards_) {
      if (guard.loop == nullptr) {
        roots.push_back(guard.condition);
        continue;
      }
      roots.insert(roots.end(),
                   {guard.loop->begin, guard.loop->end, guard.loop->step});
      const ValueRange live =
          Meet(narrower_.RangeOf(guard.loop->index, *known), guard.window);
      guard.live = guard.live ? Hull(*guard.live, live) : live;
    }
    Use(roots, known);
  }

  // A func's inputs do not change while it is in use, so what it needs can be
  // added at any time before the next write.
  void FollowFuncs() {
    if (following_) {
      return;
    }
    std::vector<Guard> outside = std::exchange(guards_, {});
    while (!pending_.empty()) {
      following_ = pending_.extract(std::prev(pending_.end())).value();
      const Func& func = kernel_.funcs[*following_];
      for (const Expr symbol : func.symbols) {
        if (const auto called = called_.find(symbol); called != called_.end()) {
          needed_[symbol] = called->second;
        }
      }
      for (const Update& update : std::views::reverse(func.updates)) {
        VisitWhole(update.body, update.pure);
      }
      for (size_t i = 0; i < func.symbols.size(); ++i) {
        if (const auto entry = needed_.extract(func.symbols[i])) {
          const Shared known = std::make_shared<Known>();
          for (size_t d = 0; d < func.indices.size(); ++d) {
            narrower_.Restrict(func.indices[d], entry.mapped()[d], *known);
          }
          Use({&func.values[i], 1}, known);
        }
      }
    }
    following_.reset();
    guards_ = std::move(outside);
  }

  // Needs what `roots` read. Users come before their operands, so each node is
  // met once, with what holds on all the ways to it.
  void Use(std::span<const Expr> roots, const Shared& everywhere) {
    std::map<Expr, Shared, ById> nodes;
    auto reach = [&](Expr e, const Shared& known) {
      if (e.newest_var() == 0 || known->impossible()) {
        return;
      }
      Shared& all = nodes.try_emplace(e, known).first->second;
      if (all != known) {
        all = std::make_shared<Known>(Known::Either(*all, *known));
      }
    };
    auto where = [&](const Shared& known, Expr condition, bool truth) {
      Shared fewer = std::make_shared<Known>(*known);
      narrower_.Assume(condition, truth, *fewer);
      return fewer;
    };
    for (const Expr root : roots) {
      reach(root, everywhere);
    }
    while (!nodes.empty()) {
      const auto entry = nodes.extract(std::prev(nodes.end()));
      const Expr e = entry.key();
      Shared known = entry.mapped();
      std::span<const Expr> operands = e.operands();
      if (e.is_var() && outer_.contains(e)) {
        NeedAt(e, {}, *known);
      } else if (e.op() == Op::kRead || e.op() == Op::kCall) {
        operands = AccessIndices(e);
        NeedAt(AccessSymbol(e), operands, *known);
      } else if (e.op() == Op::kAnd || e.op() == Op::kOr ||
                 e.op() == Op::kSelect) {
        for (size_t i = 1; i < operands.size(); ++i) {
          reach(operands[i],
                where(known, operands[0], i == 1 && e.op() != Op::kOr));
        }
        operands = operands.first(1);
      } else if (e.op() == Op::kReduce) {
        const Reduction reduction = Reduction::Of(e);
        for (const Range& range : reduction.ranges) {
          for (const Expr bound : {range.begin, range.end, range.step}) {
            reach(bound, known);
          }
          known = std::make_shared<Known>(*known);
          narrower_.DefineLoop(range);
          narrower_.Enter(range, *known);
        }
        reach(reduction.where, known);
        reach(reduction.body, where(known, reduction.where, true));
        operands = {};
      }
      for (const Expr operand : operands) {
        reach(operand, known);
      }
    }
  }

  void NeedAt(Expr symbol, std::span<const Expr> indices, Known& known) {
    Box box;
    for (const Expr subscript : Subscripts(symbol, indices)) {
      box.push_back(narrower_.RangeOf(subscript, known));
    }
    if (!known.impossible()) {
      Need(symbol, std::move(box));
    }
  }

  void Need(Expr symbol, Box box) {
    if (const auto func = func_of_.find(symbol); func != func_of_.end()) {
      if (func->second != following_) {
        if (Include(called_, symbol, box)) {
          pending_.insert(func->second);
        }
        return;
      }
    } else if (symbol.type() == Scalar::kBuffer) {
      // A read outside the array fails the call.
      const auto shape = shapes_.find(symbol);
      if (shape == shapes_.end()) {
        return;
      }
      const std::span<ValueRange> own =
          std::span(box).last(shape->second.size());
      std::ranges::transform(own, shape->second, own.begin(), Meet);
      if (std::ranges::any_of(own, IsEmpty)) {
        return;
      }
    }
    Include(needed_, symbol, box);
    Include(read_, symbol, box);
  }

  const Kernel& kernel_;
  const Boxes& shapes_;
  Narrower& narrower_;
  ExprMap<size_t> func_of_;
  ExprMap<std::vector<Expr>> outer_;  // The loops around each let and temp.
  absl::flat_hash_map<const kernel::For*, std::set<Expr, ById>> written_;

  // Of arrays, lets and the func that is being followed, as of the place that
  // the walk has come back to.
  Boxes needed_;
  Boxes read_;                // Since VisitWhole last cleared the entry.
  Boxes called_;              // Of funcs, after all their updates.
  std::set<size_t> pending_;  // The funcs for which that has grown.
  std::optional<size_t> following_;
  std::vector<Guard> guards_;
  int patience_ = 0;
};

}  // namespace

Boxes NeededBefore(const Kernel& kernel, const Boxes& shapes,
                   Narrower& narrower, Boxes after) {
  return BackwardWalk(kernel, shapes, narrower, std::move(after)).Run();
}

}  // namespace heddle::query
