#include "heddle/frontend/slice.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "heddle/frontend/limits.h"
#include "heddle/frontend/statement_walk.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using kernel::Assign;
using kernel::Body;
using kernel::Statement;

// The func that `assign` updates, or no expression if it writes an array.
Expr UpdatedFunc(const Assign& assign) {
  const Expr target = assign.targets[0];
  return target.op() == Op::kCall ? AccessSymbol(target) : Expr();
}

// The assignments whose UpdatedFunc is `func`, in their blocks, with the lets
// that they use. It goes backwards, gathering the variables used in `needed`.
Body Keep(std::span<const Statement> body, Expr func,
          absl::flat_hash_set<Expr>& needed) {
  Body kept;
  for (const Statement& statement : std::views::reverse(body)) {
    const size_t before = kept.size();
    if (const auto* loop = std::get_if<kernel::For>(&statement)) {
      if (Body inner = Keep(loop->body, func, needed); !inner.empty()) {
        kept.emplace_back(
            kernel::For{loop->range, std::move(inner), loop->location});
      }
    } else if (const auto* branch = std::get_if<kernel::If>(&statement)) {
      kernel::If copy = {
          branch->condition, Keep(branch->then_body, func, needed),
          Keep(branch->else_body, func, needed), branch->location};
      if (!copy.then_body.empty() || !copy.else_body.empty()) {
        kept.emplace_back(std::move(copy));
      }
    } else {
      const auto* assign = std::get_if<Assign>(&statement);
      const auto* let = std::get_if<kernel::Let>(&statement);
      const Expr owner = assign != nullptr ? UpdatedFunc(*assign) : Expr();
      if (let != nullptr ? needed.contains(let->var) : owner == func) {
        kept.push_back(statement);
      }
    }
    if (kept.size() > before) {
      for (const Expr e : OwnExprs(statement)) {
        const std::vector<Expr> vars = FreeVars(e);
        needed.insert(vars.begin(), vars.end());
      }
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

Body Keep(const Statement& statement, Expr func) {
  absl::flat_hash_set<Expr> needed;
  return Keep({&statement, 1}, func, needed);
}

// Gives a copy variables of its own, made outermost first.
class Renamer {
 public:
  explicit Renamer(bool new_sites) : new_sites_(new_sites) {}

  Expr Renew(Expr var) {
    return Map(var, var.context().NewVar(var.name(), var.type()));
  }
  Expr Map(Expr var, Expr replacement) { return memo_[var] = replacement; }

  void Rename(Body& body) {
    for (Statement& statement : body) {
      if (auto* assign = std::get_if<Assign>(&statement)) {
        for (std::vector<Expr>* exprs : {&assign->targets, &assign->values}) {
          for (Expr& e : *exprs) {
            e = Rename(e);
          }
        }
      } else if (auto* loop = std::get_if<kernel::For>(&statement)) {
        Rename(loop->range);
        Rename(loop->body);
      } else if (auto* branch = std::get_if<kernel::If>(&statement)) {
        branch->condition = Rename(branch->condition);
        Rename(branch->then_body);
        Rename(branch->else_body);
      } else if (auto* let = std::get_if<kernel::Let>(&statement)) {
        let->value = Rename(let->value);
        let->var = Renew(let->var);
      }
    }
  }

 private:
  void Rename(Range& range) {
    range.begin = Rename(range.begin);
    range.end = Rename(range.end);
    range.step = Rename(range.step);
    range.index = Renew(range.index);
  }

  Expr Rename(Expr root) {
    return Rewrite(root, [this](Expr e) { return Replace(e); }, memo_);
  }

  Expr Replace(Expr e) {
    if (e.op() == Op::kReduce) {
      Reduction reduction = Reduction::Of(e);
      for (Range& range : reduction.ranges) {
        Rename(range);
      }
      reduction.where = Rename(reduction.where);
      reduction.body = Rename(reduction.body);
      return reduction.ToExpr();
    }
    if (!new_sites_ || (e.op() != Op::kRead && e.op() != Op::kCall)) {
      return {};
    }
    std::vector<Expr> operands;
    for (const Expr operand : e.operands()) {
      operands.push_back(Rename(operand));
    }
    return e.context().Make(e.op(), e.type(), operands,
                            e.context().NewSite(AccessLocation(e)));
  }

  bool new_sites_;
  ExprMap<Expr> memo_;
};

class Slicer {
 public:
  Slicer(const Statement& statement, const ExprMap<std::vector<Expr>>& pure)
      : statement_(statement), pure_(pure) {
    ForEachStatement(statement, [&](const Statement& inner) {
      if (const auto* temp = std::get_if<kernel::Temp>(&inner)) {
        changed_.try_emplace(temp->symbol);
        has_rest_ = true;
      } else if (const auto* assign = std::get_if<Assign>(&inner)) {
        Add(*assign);
      }
    });
  }

  absl::StatusOr<Slices> Run() {
    if (funcs_.size() > kMaxFuncsInBlock) {
      return ErrorAt(
          changed_.at(funcs_[kMaxFuncsInBlock])[0]->location,
          absl::StrCat(
              "one `for` or `if` updates more funcs than the limit of ",
              kMaxFuncsInBlock));
    }
    Slices slices;
    for (const Expr func : funcs_) {
      HEDDLE_ASSIGN_OR_RETURN(Update update, UpdateOf(func));
      slices.updates.push_back({func, std::move(update)});
    }
    if (has_rest_) {
      slices.rest = Keep(statement_, Expr());
      HEDDLE_RETURN_IF_ERROR(CheckCalls(slices.rest[0], Expr(), {}));
    }
    return slices;
  }

 private:
  void Add(const Assign& assign) {
    for (const Expr target : assign.targets) {
      changed_[AccessSymbol(target)].push_back(&assign);
    }
    const Expr func = UpdatedFunc(assign);
    has_rest_ = has_rest_ || !func;
    if (func && changed_[func].size() == 1) {
      funcs_.push_back(func);
    }
  }

  absl::StatusOr<Update> UpdateOf(Expr func) {
    const std::vector<const Assign*>& assigns = changed_.at(func);
    Renamer renamer(has_rest_ || funcs_.size() > 1);
    Update update = {pure_.at(assigns[0]->targets[0]), Keep(statement_, func)};
    for (Expr& var : update.pure) {
      var = var ? renamer.Renew(var) : var;
    }
    for (const Assign* assign : assigns) {
      const std::vector<Expr>& pure = pure_.at(assign->targets[0]);
      for (size_t d = 0; d < pure.size(); ++d) {
        if (!pure[d] != !update.pure[d]) {
          return Diagnostic(AccessLocation(assign->targets[0]),
                            absl::StrCat("updates of `", func.name(),
                                         "` that share a `for` or `if` must "
                                         "have the same pure dimensions"))
              .Note(AccessLocation(assigns[0]->targets[0]),
                    absl::StrCat("dimension ", d, pure[d] ? " is not" : " is",
                                 " pure here"))
              .status();
        }
        if (pure[d]) {
          renamer.Map(pure[d], update.pure[d]);
        }
      }
    }
    renamer.Rename(update.body);
    HEDDLE_RETURN_IF_ERROR(CheckReads(update.body[0], func));
    HEDDLE_RETURN_IF_ERROR(CheckCalls(update.body[0], func, update.pure));
    return update;
  }

  absl::Status CheckReads(const Statement& slice, Expr func) const {
    for (const Expr read : Accesses(Op::kRead, slice)) {
      const auto found = changed_.find(AccessSymbol(read));
      if (found == changed_.end()) {
        continue;
      }
      Diagnostic error(
          AccessLocation(read),
          absl::StrCat("an update of `", func.name(), "` reads `",
                       found->first.name(),
                       "`, which changes in the same `for` or `if`"));
      if (!found->second.empty()) {
        error.Note(found->second[0]->location, "it is written here");
      }
      return error
          .Help(absl::StrCat("a func's inputs may not change: make `",
                             func.name(), "` a `temp`"))
          .status();
    }
    return absl::OkStatus();
  }

  absl::Status CheckCalls(const Statement& slice, Expr func,
                          std::span<const Expr> pure) const {
    for (const Expr call : Accesses(Op::kCall, slice)) {
      const auto found = changed_.find(AccessSymbol(call));
      if (found == changed_.end()) {
        continue;
      }
      const std::string& name = found->first.name();
      const Assign& update = *found->second[0];
      if (UpdatedFunc(update) != func) {
        return Diagnostic(AccessLocation(call),
                          absl::StrCat("`", name,
                                       "` is used in the same `for` or `if` "
                                       "that updates it"))
            .Note(update.location, "the update is here")
            .Help(
                "a func's updates come before any other use; a `temp` has "
                "no such rule")
            .status();
      }
      for (size_t d = 0; d < pure.size(); ++d) {
        if (pure[d] && AccessIndices(call)[d] != pure[d]) {
          const std::string& index = pure[d].name();
          return Diagnostic(
                     AccessLocation(call),
                     absl::StrCat("`", index,
                                  "` is a pure dimension of this "
                                  "update, so it must be index ",
                                  d, " wherever the update reads `", name, "`"))
              .Help(absl::StrCat("to read other points, give it a loop: `for ",
                                 index, " in low..high { ... }`"))
              .status();
        }
      }
    }
    return absl::OkStatus();
  }

  const Statement& statement_;
  const ExprMap<std::vector<Expr>>& pure_;
  // The arrays and funcs that the statement declares or writes, and where.
  ExprMap<std::vector<const Assign*>> changed_;
  std::vector<Expr> funcs_;
  bool has_rest_ = false;
};

}  // namespace

absl::StatusOr<Slices> Slice(Statement statement,
                             const ExprMap<std::vector<Expr>>& pure) {
  if (!pure.empty()) {
    return Slicer(statement, pure).Run();
  }
  Slices slices;
  slices.rest.push_back(std::move(statement));
  return slices;
}

}  // namespace heddle::frontend
