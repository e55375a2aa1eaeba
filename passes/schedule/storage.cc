// Directives that leave notes on a func. Placement and lowering act on them
// once the loops are settled.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/storage_layout.h"

namespace heddle::sched {
namespace {

absl::Status NoSuchDimension(const Producer& producer, const Term& name,
                             std::span<const std::string> known) {
  return Diagnostic(name.location, Quote(producer.name()) +
                                       " has no dimension " + Quote(name.text))
      .Note({}, known.empty() ? "it has none"
                              : "its dimensions are `" +
                                    absl::StrJoin(known, "`, `") + "`")
      .Suggest(name.text, known)
      .status();
}

absl::StatusOr<size_t> FindAxis(const Producer& producer, const Term& name) {
  std::vector<std::string> known;
  for (const StorageAxis& axis : producer.axes) {
    if (known.emplace_back(axis.name) == name.text) {
      return known.size() - 1;
    }
  }
  return NoSuchDimension(producer, name, known);
}

absl::Status FoldStorage(Editor& editor, Producer& producer) {
  HEDDLE_ASSIGN_OR_RETURN(const int64_t modulus,
                          editor.Number(1, 1, "a fold's size"));
  std::vector<std::string> known;
  for (Expr index : producer.source.indices) {
    if (known.emplace_back(index.name()) == editor.argument(0).text) {
      producer.folds[known.size() - 1] = {modulus, editor.directive().location};
      return absl::OkStatus();
    }
  }
  return NoSuchDimension(producer, editor.argument(0), known);
}

absl::Status ReorderStorage(Editor& editor, Producer& producer) {
  std::vector<size_t> named;
  for (const Term& name : editor.directive().arguments) {
    HEDDLE_ASSIGN_OR_RETURN(const size_t axis, FindAxis(producer, name));
    if (std::ranges::count(named, axis) != 0) {
      return ErrorAt(name.location,
                     "dimension " + Quote(name.text) + " is named twice");
    }
    named.push_back(axis);
  }
  std::vector<size_t> places = named;
  std::ranges::sort(places);
  const std::vector<StorageAxis> old = producer.axes;
  std::vector<std::string> names;
  for (size_t i = 0; i < named.size(); ++i) {
    producer.axes[places[i]] = old[named[i]];
    names.push_back(old[named[i]].name);
  }
  return ReorderLayout(editor, producer, names);
}

absl::Status SplitStorage(Editor& editor, Producer& producer) {
  HEDDLE_ASSIGN_OR_RETURN(const size_t at,
                          FindAxis(producer, editor.argument(0)));
  HEDDLE_ASSIGN_OR_RETURN(const int64_t factor,
                          editor.Number(3, 1, "a block's extent"));
  StorageAxis inner = producer.axes[at];
  for (StorageAxis& axis : producer.axes) {
    if (axis.dimension == inner.dimension &&
        axis.significance >= inner.significance) {
      ++axis.significance;
    }
  }
  StorageAxis& outer = producer.axes[at];
  outer.name = editor.argument(1).text;
  outer.extent = (outer.extent + factor - 1) / factor;
  // Padding keeps its size in elements, in whole blocks.
  for (auto& [multiple, extra] : outer.paddings) {
    multiple = (multiple + factor - 1) / factor;
    extra = (extra + factor - 1) / factor;
  }
  inner.name = editor.argument(2).text;
  inner.extent = factor;
  inner.paddings.clear();
  producer.axes.insert(
      producer.axes.begin() + static_cast<std::ptrdiff_t>(at) + 1, inner);
  for (int i : {1, 2}) {
    const Term& name = editor.argument(i);
    if (std::ranges::count(producer.axes, name.text, &StorageAxis::name) > 1) {
      return ErrorAt(name.location, Quote(producer.name()) +
                                        " would have two dimensions named " +
                                        Quote(name.text));
    }
  }
  return SplitLayout(editor, producer, editor.argument(0).text,
                     editor.argument(1).text, editor.argument(2).text, factor);
}

absl::Status PadStorage(Editor& editor, Producer& producer) {
  const bool aligns = editor.directive().kind == DirectiveKind::kAlignStorage;
  HEDDLE_ASSIGN_OR_RETURN(const size_t at,
                          FindAxis(producer, editor.argument(0)));
  HEDDLE_ASSIGN_OR_RETURN(
      const int64_t n,
      editor.Number(1, aligns ? 1 : 0, aligns ? "an alignment" : "a padding"));
  const auto [multiple, extra] =
      producer.axes[at].paddings.emplace_back(aligns ? n : 1, aligns ? 0 : n);
  return PadLayout(editor, producer, producer.axes[at].name, multiple, extra);
}

std::optional<Memory> MemoryNamed(const std::string& name) {
  if (name == "heap") {
    return Memory::kHeap;
  }
  if (name == "stack") {
    return Memory::kStack;
  }
  if (name == "shared") {
    return Memory::kShared;
  }
  if (name == "tmem") {
    return Memory::kTensor;
  }
  return name == "register" ? std::optional(Memory::kRegister) : std::nullopt;
}

}  // namespace

absl::Status ApplyPlacement(Editor& editor) {
  const Directive& directive = editor.directive();
  HEDDLE_ASSIGN_OR_RETURN(Producer * producer,
                          FindFunc(editor.tree(), directive.stage));
  Place place = {.location = directive.location};
  if (!directive.arguments.empty()) {
    place.stage_and_loop.emplace(NameOf(editor.argument(0)),
                                 NameOf(editor.argument(1)));
  }
  switch (directive.kind) {
    case DirectiveKind::kInline:
      editor.Attempt("inline " + Quote(producer->name()));
      if (!producer->source.updates.empty()) {
        return editor.Refuse(
            "it has updates, which need storage",
            "`compute_at` its consumer's innermost loop is the nearest thing");
      }
      producer->inlined_at = directive.location;
      producer->compute.reset();
      break;
    case DirectiveKind::kComputeRoot:
    case DirectiveKind::kComputeAt:
      producer->compute = place;
      producer->inlined_at.reset();
      break;
    default:
      producer->store = place;
      producer->scheduled_at =
          producer->scheduled_at.value_or(directive.location);
  }
  return absl::OkStatus();
}

absl::Status ApplyStorage(Editor& editor) {
  const Directive& directive = editor.directive();
  HEDDLE_ASSIGN_OR_RETURN(Producer * producer,
                          FindFunc(editor.tree(), directive.stage));
  producer->scheduled_at = producer->scheduled_at.value_or(directive.location);
  switch (directive.kind) {
    case DirectiveKind::kFoldStorage:
      return FoldStorage(editor, *producer);
    case DirectiveKind::kReorderStorage:
      return ReorderStorage(editor, *producer);
    case DirectiveKind::kSplitStorage:
      return SplitStorage(editor, *producer);
    case DirectiveKind::kLayout:
      return SetLayout(editor, *producer);
    case DirectiveKind::kSwizzle:
      return SetSwizzle(editor, *producer);
    case DirectiveKind::kStoreIn:
      producer->memory = MemoryNamed(editor.argument(0).text);
      producer->memory_at = directive.location;
      return absl::OkStatus();
    case DirectiveKind::kCooperate:
      producer->cooperates_at = directive.location;
      return absl::OkStatus();
    default:
      return PadStorage(editor, *producer);
  }
}

}  // namespace heddle::sched
