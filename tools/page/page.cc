#include "heddle/tools/page/page.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "heddle/ir/syntax.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/query/stage_graph.h"
#include "heddle/tools/json.h"
#include "heddle/tools/page/assets.h"
#include "heddle/tools/page/census.h"

namespace heddle::page {
namespace {

using Censuses = std::map<std::string, Census>;

template <typename Range, typename Spell>
std::string List(const Range& range, const Spell& spell) {
  return "[" +
         absl::StrJoin(
             range, ",",
             [&](std::string* out, const auto& x) { *out += spell(x); }) +
         "]";
}

std::map<std::string, std::string> MemoriesOf(const Function& function) {
  std::map<std::string, std::string> memories;
  ForEachStmt(function.body, [&](const Stmt& stmt) {
    if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
      memories.try_emplace(
          allocate->buffer.symbol.name(),
          syntax::kMemories[static_cast<int>(allocate->memory)]);
    }
  });
  return memories;
}

// Its first and last line, from 0, or nothing if it is not in `source`.
std::string LinesOf(const Location& location, const Source* source) {
  if (source == nullptr || location.source.get() != source) {
    return "[]";
  }
  auto line = [&](int at) {
    return std::ranges::count(std::string_view(source->text).substr(0, at),
                              '\n');
  };
  return absl::StrCat("[", line(location.begin), ",", line(location.end), "]");
}

struct Counts {
  Censuses own;
  Censuses least;  // With every func at root.
};

absl::StatusOr<Counts> Count(
    const Kernel& kernel, Schedule schedule,
    const absl::StatusOr<std::vector<Argument>>& arguments) {
  HEDDLE_RETURN_IF_ERROR(arguments.status());
  auto census = [&]() -> absl::StatusOr<Censuses> {
    HEDDLE_ASSIGN_OR_RETURN(Function function, LowerToLoops(kernel, schedule));
    return TakeCensus(std::move(function), *arguments);
  };
  Counts counts;
  HEDDLE_ASSIGN_OR_RETURN(counts.own, census());
  // The same stages, so that those which the schedule makes are counted too.
  std::erase_if(schedule.directives, [](const Directive& directive) {
    return directive.kind != DirectiveKind::kIn &&
           directive.kind != DirectiveKind::kCloneIn &&
           directive.kind != DirectiveKind::kCacheWrite;
  });
  schedule.stores_all = true;
  absl::StatusOr<Censuses> least = census();
  if (!least.ok()) {
    schedule.directives.clear();
    least = census();
  }
  counts.least = std::move(least).value_or(Censuses());
  return counts;
}

std::string Describe(const StageNode& node, const Source* source,
                     const std::string& memory, Counts& counts) {
  return absl::StrCat(
      "{\"name\":", JsonString(node.name), ",\"kind\":", JsonString(node.kind),
      ",\"type\":", JsonString(node.type),
      ",\"labels\":", List(node.labels, JsonString), ",\"lines\":",
      List(node.locations,
           [&](const Location& at) { return LinesOf(at, source); }),
      ",\"reads\":",
      List(node.reads,
           [](const StageNode::Read& read) {
             return absl::StrCat("[", JsonString(read.name), ",", read.places,
                                 "]");
           }),
      ",\"computedAt\":", JsonString(node.computed_at),
      ",\"storedAt\":", JsonString(node.stored_at),
      ",\"memory\":", JsonString(memory),
      ",\"bytes\":", counts.own[node.name].bytes,
      ",\"points\":", counts.own[node.name].points,
      ",\"least\":", counts.least[node.name].points, "}");
}

// The bytes of a parameter are its argument's.
void AddParameters(const Kernel& kernel, const std::vector<Argument>& arguments,
                   Censuses& own) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (DLTensor* const* tensor = std::get_if<DLTensor*>(&arguments[i])) {
      int64_t& bytes = own[kernel.parameters[i].symbol.name()].bytes;
      bytes = (*tensor)->dtype.bits / 8;
      for (int d = 0; d < (*tensor)->ndim; ++d) {
        bytes *= (*tensor)->shape[d];
      }
    }
  }
}

}  // namespace

absl::StatusOr<std::string> Render(
    const Kernel& kernel, const Schedule& schedule,
    const CompileOptions& options, const std::map<std::string, int64_t>& sizes,
    const absl::StatusOr<std::vector<Argument>>& arguments) {
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                          StageNames(options));
  HEDDLE_ASSIGN_OR_RETURN(const Schedule chosen,
                          ResolveSchedule(kernel, schedule, options));
  HEDDLE_ASSIGN_OR_RETURN(const Function loops,
                          LowerToLoops(kernel, chosen, options));
  HEDDLE_ASSIGN_OR_RETURN(const std::string directives,
                          Show(kernel, chosen, "schedule", options));
  const Source* source = kernel.location.source.get();
  std::vector<std::pair<std::string, std::string>> listings = {
      {"source", source != nullptr ? source->text : ""},
      {"schedule", directives}};
  for (const std::string& name : names) {
    const absl::StatusOr<std::string> text = Show(loops, name, options);
    // A missing toolchain costs only its own listing.
    if (!text.ok() && name != "asm") {
      return text.status();
    }
    listings.emplace_back(name,
                          text.value_or(std::string(text.status().message())));
  }
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<StageNode> nodes,
                          StageGraph(kernel, chosen));
  const absl::StatusOr<Counts> counted = Count(kernel, chosen, arguments);
  Counts counts = counted.value_or(Counts());
  if (arguments.ok()) {
    AddParameters(kernel, *arguments, counts.own);
  }
  std::map<std::string, std::string> memories = MemoriesOf(loops);
  const std::string data = absl::StrCat(
      "{\"kernel\":", JsonString(kernel.name),
      ",\"schedule\":", JsonString(schedule.name),
      ",\"target\":", JsonString(options.target), ",\"sizes\":",
      JsonString(absl::StrJoin(sizes, ", ", absl::PairFormatter(" = "))),
      ",\"fault\":", JsonString(counted.status().message()), ",\"listings\":",
      List(listings,
           [](const auto& listing) {
             return absl::StrCat("[", JsonString(listing.first), ",",
                                 JsonString(listing.second), "]");
           }),
      ",\"stages\":",
      List(nodes,
           [&](const StageNode& node) {
             return Describe(node, source, memories[node.name], counts);
           }),
      "}");
  return absl::StrReplaceAll(
      kMarkup,
      {{"/*STYLE*/", kStyle}, {"/*SCRIPT*/", kScript}, {"\"DATA\"", data}});
}

}  // namespace heddle::page
