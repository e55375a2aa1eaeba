#include "heddle/passes/schedule/restructure.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::sched {
namespace {

using Part = std::vector<Node*>;

bool UsedInAny(std::span<Node* const> nodes, Expr var) {
  return std::ranges::any_of(nodes,
                             [&](Node* node) { return UsedIn(node, var); });
}

bool IsAuxiliary(const Node* node) {
  return !node->is_loop && node->AsStage()->kind != Stage::Kind::kAssign;
}

void CopyLetInto(LoopTree& tree, const Stage& let, Part& part) {
  Stage* copy = tree.NewStage(let);
  copy->raises = false;  // The original does that.
  copy->symbol = tree.context().NewVar(let.symbol.name(), let.symbol.type(),
                                       let.symbol.range());
  tree.lets[copy->symbol] = copy;
  for (Node* node : part) {
    SubstituteIn(node, {{let.symbol, copy->symbol}});
  }
  part.insert(part.begin(), copy);
}

// Gives a temp a dimension for each index that changes with `loop`.
void Expand(Editor& editor, Stage& declaration, const Loop& loop,
            std::span<const Part> parts) {
  ArrayInfo& info = editor.tree().arrays.at(declaration.symbol);
  std::vector<Expr> added;
  for (const Index& index : declaration.indices) {
    if (Uses(index.value, loop.var) &&
        std::ranges::count(info.expanded_over, index.var) == 0) {
      added.push_back(index.var);
    }
  }
  info.expanded_over.insert(info.expanded_over.begin(), added.begin(),
                            added.end());
  info.expanded_at = editor.directive().location;
  ExprMap<Expr> memo;
  auto expand = [&](auto& self, Expr root) -> Expr {
    return Rewrite(
        root,
        [&](Expr e) {
          if (e.op() != Op::kRead || AccessSymbol(e) != declaration.symbol) {
            return Expr();
          }
          std::vector<Expr> indices = added;
          for (Expr index : AccessIndices(e)) {
            indices.push_back(self(self, index));
          }
          return Read(declaration.symbol, e.type().scalar(), indices,
                      AccessSite(e));
        },
        memo);
  };
  for (const Part& part : parts) {
    for (Node* node : part) {
      for (Stage* stage : StagesIn(node)) {
        stage->ForEachValue([&](Expr& e) { e = expand(expand, e); });
      }
    }
  }
}

bool IsReadByFunc(const LoopTree& tree, Expr symbol) {
  FuncGraph graph(tree);
  return std::ranges::any_of(tree.producers, [&](const Producer& producer) {
    return std::ranges::count(graph.Inputs(producer), symbol) != 0;
  });
}

Loop* CopyLoop(LoopTree& tree, const Loop& loop, const Part& children) {
  Loop* copy = tree.NewLoop();
  *copy = loop;
  copy->children.clear();
  copy->var =
      tree.context().NewVar(loop.var.name(), kIndexType, loop.var.range());
  for (Node* child : children) {
    copy->Append(child);
  }
  SubstituteIn(copy, {{loop.var, copy->var}});
  for (Stage* stage : StagesIn(copy)) {
    for (auto& [shared, alias] : stage->aliases) {
      shared = shared == &loop ? copy : shared;
    }
  }
  return copy;
}

// Leaves only `node` in its parent loop. Returns the nodes that took the rest.
absl::StatusOr<Part> Distribute(Editor& editor, Node* node, bool perfect) {
  LoopTree& tree = editor.tree();
  Loop* loop = node->parent;
  const auto at = loop->children.begin() + node->Position();
  std::array<Part, 3> parts = {Part(loop->children.begin(), at), Part{node},
                               Part(at + 1, loop->children.end())};
  auto& [before, middle, after] = parts;
  Part outside;
  for (size_t i = before.size(); i-- > 0;) {
    if (!IsAuxiliary(before[i])) {
      continue;
    }
    Stage& stage = *before[i]->AsStage();
    const bool in_before =
        UsedInAny(std::span(before).subspan(i + 1), stage.symbol);
    const bool in_middle = UsedInAny(middle, stage.symbol);
    const bool in_after = UsedInAny(after, stage.symbol);
    bool stays = in_before || stage.raises;
    if (stage.kind == Stage::Kind::kLet) {
      if (in_middle) {
        CopyLetInto(tree, stage, middle);
      }
      if (in_after) {
        CopyLetInto(tree, stage, after);
      }
    } else if (IsReadByFunc(tree, stage.symbol)) {
      return editor.Refuse(
          "the loop declares " + Quote(stage.name) + ", which a func reads",
          "change the loops before `in`, `cache_write` or `rfactor`");
    } else if ((in_middle && (perfect || in_before || in_after)) ||
               (in_before && in_after)) {
      Expand(editor, stage, *loop, parts);
      outside.insert(outside.begin(), &stage);
      stays = false;
    } else if (!in_before) {
      Part& user = in_middle ? middle : after;
      user.insert(user.begin(), &stage);
    }
    if (!stays) {
      before.erase(before.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }

  loop->children.clear();
  for (Node* child : middle) {
    loop->Append(child);
  }
  if (!before.empty()) {
    outside.push_back(CopyLoop(tree, *loop, before));
  }
  for (Node* earlier : outside) {
    loop->parent->Insert(loop->Position(), earlier);
  }
  if (!after.empty()) {
    outside.push_back(CopyLoop(tree, *loop, after));
    loop->parent->Insert(loop->Position() + 1, outside.back());
  }
  return outside;
}

}  // namespace

absl::Status Isolate(Editor& editor, Loop* top, Node* node, bool perfect) {
  Part parts;
  for (; node != top; node = node->parent) {
    const bool shared =
        std::ranges::any_of(node->parent->children, [&](Node* sibling) {
          return sibling != node && (perfect || !IsAuxiliary(sibling));
        });
    // What one level moves out, the next moves out again.
    if (shared) {
      HEDDLE_ASSIGN_OR_RETURN(parts, Distribute(editor, node, perfect));
    }
  }
  std::vector<Stage*> others = StagesIn(top);
  for (Node* part : parts) {
    std::vector<Stage*> stages = StagesIn(part);
    HEDDLE_RETURN_IF_ERROR(editor.RefuseIf(
        editor.test().FindBetween(others, stages, {top->Depth()})));
    others.insert(others.end(), stages.begin(), stages.end());
  }
  return absl::OkStatus();
}

void Permute(std::span<Loop* const> band, std::span<Loop* const> order) {
  Loop* const parent = band.front()->parent;
  int position = band.front()->Position();
  parent->Remove(band.front());
  const Part payload = band.back()->children;
  Part lets;
  for (Loop* loop : band) {
    if (loop != band.back()) {
      lets.insert(lets.end(), loop->children.begin(), loop->children.end() - 1);
    }
    loop->children.clear();
  }
  // A let has all the indices of the lets that it uses, so it lands after them.
  for (Node* let : lets) {
    const auto last =
        std::find_if(order.rbegin(), order.rend(),
                     [&](Loop* loop) { return UsedIn(let, loop->var); });
    if (last == order.rend()) {
      parent->Insert(position++, let);
    } else {
      (*last)->Append(let);
    }
  }
  Loop* outer = parent;
  for (Loop* loop : order) {
    outer->Insert(
        outer == parent ? position : static_cast<int>(outer->children.size()),
        loop);
    outer = loop;
  }
  for (Node* child : payload) {
    outer->Append(child);
  }
}

void DropUnusedLets(const LoopTree& tree, Stage& stage) {
  for (Loop* loop = stage.parent; loop != nullptr && loop != tree.root;
       loop = loop->parent) {
    for (size_t i = loop->children.size(); i-- > 0;) {
      const Stage* let = loop->children[i]->AsStage();
      if (let != nullptr && let->kind == Stage::Kind::kLet &&
          let->is_passenger() &&
          !UsedInAny(std::span(loop->children).subspan(i + 1), let->symbol)) {
        loop->Remove(loop->children[i]);
      }
    }
  }
}

}  // namespace heddle::sched
