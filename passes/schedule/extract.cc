#include "heddle/passes/schedule/extract.h"

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/build.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/restructure.h"

namespace heddle::sched {

Expr LetInliner::operator()(Expr root) {
  return Rewrite(
      root,
      [&](Expr e) {
        const auto found = e.is_var() ? tree_.lets.find(e) : tree_.lets.end();
        if (found == tree_.lets.end()) {
          return Expr();
        }
        const Stage* let = found->second;
        if (let->parent == tree_.root && let->producer == nullptr) {
          return e;
        }
        unstable_ = let->stable ? unstable_ : let;
        return (*this)(let->values[0]);
      },
      memo_);
}

absl::Status LetInliner::Check(const Editor& editor) const {
  if (unstable_ == nullptr) {
    return absl::OkStatus();
  }
  return editor.Refuse("it uses " + Quote(unstable_->name) +
                       ", which reads an array that changes before then");
}

void RemoveLoops(const LoopTree& tree, Stage& stage,
                 std::span<Loop* const> loops) {
  DropUnusedLets(tree, stage);
  for (Loop* loop : loops) {
    for (Node* child : loop->children) {
      loop->parent->Insert(loop->Position(), child);
    }
    loop->parent->Remove(loop);
  }
}

absl::Status CheckMovable(const Editor& editor, const Stage& stage,
                          Expr value) {
  std::string obstacle;
  for (Expr var : FreeVars(value)) {
    const ArrayInfo* info = editor.tree().FindArray(var);
    if (stage.producer != nullptr &&
        editor.tree().FindProducer(var) == stage.producer) {
      obstacle = "it reads " + Quote(var.name()) + ", which it updates";
    } else if (info != nullptr && !info->expanded_over.empty()) {
      obstacle = "it reads " + Quote(var.name()) +
                 ", which has been moved out of the loop that declares it";
    }
  }
  return obstacle.empty() ? absl::OkStatus() : editor.Refuse(obstacle);
}

Expr Conjunction(Context& context, std::span<const Expr> guards,
                 Expr condition) {
  Expr all = context.Bool(true);
  for (Expr guard : guards) {
    all = And(all, guard);
  }
  return condition ? And(all, condition) : all;
}

Func NewFunc(const Editor& editor, std::span<const Expr> indices,
             std::span<const Expr> values) {
  Context& context = editor.context();
  const std::string& name = editor.directive().result.text;
  Func func = {.location = editor.directive().location};
  ExprMap<Expr> own;
  for (Expr index : indices) {
    func.indices.push_back(
        own[index] = context.NewVar(index.name(), kIndexType, index.range()));
  }
  for (Expr value : values) {
    func.symbols.push_back(context.NewVar(
        func.values.empty() ? name
                            : absl::StrCat(name, ".", func.values.size()),
        Scalar::kBuffer));
    func.values.push_back(Substitute(value, own));
  }
  return func;
}

absl::StatusOr<std::vector<Expr>> AddResult(Editor& editor, Func func,
                                            std::span<const Expr> indices) {
  std::vector<Expr> calls;
  calls.reserve(func.symbols.size());
  for (size_t i = 0; i < func.symbols.size(); ++i) {
    calls.push_back(Call(func.symbols[i], func.values[i].type().scalar(),
                         indices, editor.context().NewSite(func.location)));
  }
  Producer& producer = AddProducer(editor.tree(), std::move(func));
  producer.derived = true;
  HEDDLE_RETURN_IF_ERROR(NameResult(editor, producer));
  return calls;
}

}  // namespace heddle::sched
