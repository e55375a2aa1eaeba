#include "heddle/passes/query/stage_graph.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "heddle/ir/status_macros.h"
#include "heddle/passes/analysis/ranges.h"
#include "heddle/passes/schedule/apply.h"
#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/names.h"

namespace heddle {
namespace {

std::string Spell(const std::optional<sched::Place>& place) {
  return place && place->stage_and_loop
             ? place->stage_and_loop->first.text + "." +
                   place->stage_and_loop->second.text
             : "";
}

void AddReads(const sched::LoopTree& tree, Expr root,
              std::set<Expr, ById>& seen, StageNode& node) {
  Walk(root, [&](Expr e) {
    if (const auto let = tree.lets.find(e);
        let != tree.lets.end() && seen.insert(e).second) {
      AddReads(tree, let->second->values[0], seen, node);
    }
    if ((e.op() != Op::kRead && e.op() != Op::kCall) ||
        !seen.insert(sched::WithoutSites(e)).second) {
      return true;
    }
    const sched::Producer* func = tree.FindProducer(AccessSymbol(e));
    const std::string& name =
        func != nullptr ? func->name() : AccessSymbol(e).name();
    const auto read =
        std::ranges::find(node.reads, name, &StageNode::Read::name);
    if (read != node.reads.end()) {
      ++read->places;
    } else if (name != node.name) {
      node.reads.push_back({name, 1});
    }
    return true;
  });
}

void AddStages(const sched::LoopTree& tree,
               std::span<sched::Stage* const> stages, StageNode& node) {
  for (sched::Stage* stage : stages) {
    std::set<Expr, ById> seen;
    stage->ForEachExpr([&](Expr& e) { AddReads(tree, e, seen, node); });
    node.locations.push_back(stage->location);
    if (const std::string label = NameFor(tree, *stage);
        !label.empty() && label != node.name) {
      node.labels.push_back(label);
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<StageNode>> StageGraph(const Kernel& kernel,
                                                  const Schedule& schedule) {
  const Kernel copy = WithRanges(kernel);
  std::vector<Directive> directives = schedule.directives;
  std::erase_if(directives, [](const Directive& directive) {
    return directive.kind == DirectiveKind::kSpecialize;
  });
  sched::Subject subject = {.kernel = &copy, .tests_dependences = false};
  for (const Assumption& assumption : copy.assumptions) {
    subject.facts.push_back(assumption.condition);
  }
  HEDDLE_ASSIGN_OR_RETURN(const auto tree,
                          sched::ApplyDirectives(subject, directives));
  constexpr const char* kRoles[] = {"input", "inout", "output", "temp",
                                    "table"};
  std::vector<StageNode> nodes;
  for (const Array& array : copy.arrays) {
    nodes.push_back({.name = array.symbol.name(),
                     .kind = kRoles[static_cast<int>(array.role)],
                     .type = Type(array.element).ToString(),
                     .locations = {array.location}});
    AddStages(*tree, tree->FindArray(array.symbol)->writers, nodes.back());
  }
  for (const sched::Producer* func :
       sched::FuncGraph(*tree).Upstream(sched::Statements(*tree))) {
    nodes.push_back(
        {.name = func->name(),
         .kind = "func",
         .type = func->source.values[0].type().ToString(),
         .computed_at = Spell(func->compute),
         .stored_at = Spell(func->store ? func->store : func->compute)});
    AddStages(*tree, func->Stages(), nodes.back());
  }
  return nodes;
}

}  // namespace heddle
