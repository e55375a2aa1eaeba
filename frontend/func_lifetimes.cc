#include "heddle/frontend/func_lifetimes.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/statement_walk.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"

namespace heddle::frontend {
namespace {

// An access by a statement. Time counts the statements in written order.
struct Event {
  int time = 0;
  Expr access;
};

std::vector<Expr> Accesses(Op op, const Func& func) {
  std::vector<Expr> all;
  auto add = [&](const auto& part) {
    const std::vector<Expr> accesses = frontend::Accesses(op, part);
    all.insert(all.end(), accesses.begin(), accesses.end());
  };
  std::ranges::for_each(func.values, add);
  for (const Update& update : func.updates) {
    std::ranges::for_each(update.body, add);
  }
  return all;
}

class Lifetimes {
 public:
  explicit Lifetimes(const Kernel& kernel)
      : funcs_(kernel.funcs),
        callees_(funcs_.size()),
        last_use_(funcs_.size()) {
    for (size_t f = 0; f < funcs_.size(); ++f) {
      for (const Expr symbol : funcs_[f].symbols) {
        func_of_[symbol] = f;
      }
    }
    for (size_t f = 0; f < funcs_.size(); ++f) {
      for (const Expr call : Accesses(Op::kCall, funcs_[f])) {
        callees_[f].push_back(func_of_.at(AccessSymbol(call)));
      }
    }
    for (const kernel::Statement& statement : kernel.body) {
      time_before_.push_back(time_);
      Record(statement);
    }
    time_before_.push_back(time_);
  }

  // As written, but with each func after those that it calls.
  std::vector<size_t> Order() const {
    std::vector<size_t> order;
    std::vector<bool> seen(funcs_.size());
    // A func, and how many of its callees have been looked at.
    std::vector<std::pair<size_t, size_t>> path;
    auto visit = [&](size_t f) {
      if (!seen[f]) {
        seen[f] = true;
        path.emplace_back(f, 0);
      }
    };
    for (size_t root = 0; root < funcs_.size(); ++root) {
      for (visit(root); !path.empty();) {
        auto& [f, next] = path.back();
        if (next < callees_[f].size()) {
          visit(callees_[f][next++]);
        } else {
          order.push_back(f);
          path.pop_back();
        }
      }
    }
    return order;
  }

  absl::Status Check(std::span<const size_t> order,
                     std::span<const size_t> positions) {
    for (const size_t f : std::views::reverse(order)) {
      for (const size_t callee : callees_[f]) {
        Use(callee, last_use_[f]);
      }
    }
    for (size_t f = 0; f < funcs_.size(); ++f) {
      for (const Expr read : Accesses(Op::kRead, funcs_[f])) {
        const std::vector<Event>& writes = writes_[AccessSymbol(read)];
        const auto next = std::ranges::upper_bound(
            writes, time_before_[positions[f]], {}, &Event::time);
        if (next != writes.end() && next->time <= last_use_[f].time) {
          return Overwritten(f, read, next->access);
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  void Use(size_t f, Event use) {
    if (use.time > last_use_[f].time) {
      last_use_[f] = use;
    }
  }

  // A use inside a loop lasts until the outermost loop ends.
  void Record(const kernel::Statement& statement) {
    std::vector<Expr> calls;
    const auto* branch = std::get_if<kernel::If>(&statement);
    if (branch != nullptr) {
      ++time_;
      calls = frontend::Accesses(Op::kCall, branch->condition);
    } else {
      ForEachStatement(statement, [&](const kernel::Statement& inner) {
        ++time_;
        if (const auto* assign = std::get_if<kernel::Assign>(&inner)) {
          const Expr target = assign->targets[0];
          writes_[AccessSymbol(target)].push_back({time_, target});
        }
      });
      calls = frontend::Accesses(Op::kCall, statement);
    }
    for (const Expr call : calls) {
      Use(func_of_.at(AccessSymbol(call)), {time_, call});
    }
    if (branch != nullptr) {
      for (const kernel::Body* body :
           {&branch->then_body, &branch->else_body}) {
        for (const kernel::Statement& inner : *body) {
          Record(inner);
        }
      }
    }
  }

  absl::Status Overwritten(size_t f, Expr read, Expr write) const {
    const std::string& func = funcs_[f].symbols[0].name();
    const std::string& array = AccessSymbol(read).name();
    const Expr use = last_use_[f].access;
    const std::string through =
        func_of_.at(AccessSymbol(use)) == f
            ? ""
            : absl::StrCat(", through `", AccessSymbol(use).name(), "`");
    return Diagnostic(AccessLocation(write),
                      absl::StrCat("`", array,
                                   "` is written between the definition of `",
                                   func, "`, which reads it, and its last use"))
        .Note(AccessLocation(read),
              absl::StrCat("`", func, "` reads `", array, "` here"))
        .Note(AccessLocation(use),
              absl::StrCat("`", func, "` is last used here", through))
        .Help(absl::StrCat("to keep the old values, make `", func,
                           "` a `temp`; for the new ones, define it later"))
        .status();
  }

  const std::vector<Func>& funcs_;
  ExprMap<size_t> func_of_;
  std::vector<std::vector<size_t>> callees_;
  std::vector<Event> last_use_;  // At time 0 if there is none.
  ExprMap<std::vector<Event>> writes_;
  std::vector<int> time_before_;  // Each top-level statement, and the end.
  int time_ = 0;
};

}  // namespace

absl::Status OrderAndCheckFuncs(Kernel& kernel,
                                std::span<const size_t> positions) {
  Lifetimes lifetimes(kernel);
  const std::vector<size_t> order = lifetimes.Order();
  HEDDLE_RETURN_IF_ERROR(lifetimes.Check(order, positions));
  std::vector<Func> funcs;
  funcs.reserve(order.size());
  for (const size_t f : order) {
    funcs.push_back(std::move(kernel.funcs[f]));
  }
  kernel.funcs = std::move(funcs);
  return absl::OkStatus();
}

}  // namespace heddle::frontend
