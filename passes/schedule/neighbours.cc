#include "heddle/passes/schedule/neighbours.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "heddle/passes/schedule/names.h"

namespace heddle::sched {
namespace {

// Skews and shifts are tried up to this.
constexpr int64_t kMaxDistance = 3;

Term Named(std::string name) { return {.text = std::move(name)}; }
Term Integer(int64_t value) {
  return {.kind = Term::Kind::kInteger, .value = value};
}

Directive On(const Name& stage, DirectiveKind kind,
             std::vector<Term> arguments) {
  return {.kind = kind, .stage = stage, .arguments = std::move(arguments)};
}

void AddConcurrent(const Stage& stage, const Directive& refused,
                   std::vector<Neighbour>& out) {
  std::vector<std::string> names = LoopNames(stage);
  if (refused.kind == DirectiveKind::kVectorize) {
    std::ranges::reverse(names);
  }
  const std::string& name = refused.arguments[0].text;
  for (const std::string& other : names) {
    const Loop* loop = LookUpLoop(stage, other);
    if (other != name && loop->is_plain()) {
      Directive moved = refused;
      moved.arguments[0].text = other;
      out.push_back({Quote(other) + " carries no dependence", {moved}});
    }
  }
  out.push_back({"the updates may come in any order",
                 {On(refused.stage, DirectiveKind::kAtomic, {}), refused}});
  names = LoopNames(stage);
  const auto inner = std::ranges::find(names, name) - names.begin();
  for (int64_t factor = 1;
       factor <= kMaxDistance && inner > 0 && inner < std::ssize(names);
       ++factor) {
    const std::string& outer = names[inner - 1];
    Directive moved = refused;
    moved.arguments[0].text = outer;
    out.push_back({"the iterations of a wavefront are independent",
                   {On(refused.stage, DirectiveKind::kSkew,
                       {Named(outer), Named(name), Integer(factor)}),
                    On(refused.stage, DirectiveKind::kReorder,
                       {Named(name), Named(outer)}),
                    moved}});
  }
}

void AddSkews(const Stage& stage, const Directive& refused,
              std::vector<Neighbour>& out) {
  std::vector<std::string> names = LoopNames(stage);
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::count(refused.arguments, name, &Term::text) == 0;
  });
  for (int64_t factor = 1; factor <= kMaxDistance; ++factor) {
    // Every inner loop at once is what a stencil in time needs.
    Neighbour all = {"a skew turns the dependences forward"};
    for (size_t i = 1; i < names.size(); ++i) {
      all.directives.push_back(
          On(refused.stage, DirectiveKind::kSkew,
             {Named(names[0]), Named(names[i]), Integer(factor)}));
      if (names.size() > 2) {
        out.push_back({all.reason, {all.directives.back(), refused}});
      }
    }
    all.directives.push_back(refused);
    out.push_back(std::move(all));
  }
}

void AddSharing(const Stage& stage, const Directive& refused,
                std::vector<Neighbour>& out) {
  const std::vector<std::string> names = LoopNames(stage);
  for (int64_t distance = 1; distance <= kMaxDistance; ++distance) {
    for (const std::string& name : names) {
      out.push_back({"it only has to run a little behind",
                     {On(refused.stage, DirectiveKind::kShift,
                         {Named(name), Integer(distance)}),
                      refused}});
    }
  }
  for (auto name = std::ranges::find(names, refused.arguments[1].text);
       name != names.begin();) {
    Directive outer = refused;
    outer.arguments[1].text = *--name;
    out.push_back({"they can share the outer loops", {outer}});
  }
}

void AddFissions(const Stage& stage, const Directive& refused,
                 std::vector<Neighbour>& out) {
  for (const std::string& name : LoopNames(stage)) {
    if (name != refused.arguments[0].text &&
        StagesIn(LookUpLoop(stage, name)).size() > 1) {
      out.push_back(
          {"nothing flows back along " + Quote(name),
           {On(refused.stage, DirectiveKind::kFission, {Named(name)})}});
    }
  }
}

}  // namespace

std::string Neighbour::ToString() const {
  return reason + ": try `" +
         absl::StrJoin(directives, "; ",
                       [](std::string* out, const Directive& directive) {
                         out->append(heddle::ToString(directive));
                       }) +
         "`";
}

std::vector<Neighbour> NeighboursOf(const LoopTree& tree,
                                    const Directive& refused) {
  std::vector<Neighbour> neighbours;
  const absl::StatusOr<Stage*> found = FindStage(tree, refused.stage);
  if (!found.ok()) {
    return neighbours;
  }
  const Stage& stage = **found;
  if (refused.tail == Tail::kShift) {
    Directive guarded = refused;
    guarded.tail = Tail::kGuard;
    neighbours.push_back({"a guarded tail repeats nothing", {guarded}});
  }
  switch (refused.kind) {
    case DirectiveKind::kGpuTile:
      neighbours.push_back(
          {"the updates may come in any order",
           {On(refused.stage, DirectiveKind::kAtomic, {}), refused}});
      break;
    case DirectiveKind::kBind:
    case DirectiveKind::kParallel:
    case DirectiveKind::kVectorize:
      AddConcurrent(stage, refused, neighbours);
      if (StagesIn(stage.Nest()).size() > 1) {
        neighbours.push_back({"the dependence is between statements",
                              {On(refused.stage, DirectiveKind::kFission,
                                  {refused.arguments[0]}),
                               refused}});
      }
      break;
    case DirectiveKind::kReorder:
    case DirectiveKind::kTile:
      AddSkews(stage, refused, neighbours);
      break;
    case DirectiveKind::kComputeWith:
      AddSharing(stage, refused, neighbours);
      break;
    case DirectiveKind::kFission:
      AddFissions(stage, refused, neighbours);
      break;
    default:
      break;
  }
  return neighbours;
}

}  // namespace heddle::sched
