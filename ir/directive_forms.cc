#include "heddle/ir/directive_forms.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle {
namespace {

using enum DirectiveKind;

enum class Trait : uint8_t { kNone, kTail, kStage };

struct Row {
  DirectiveKind kind;
  // A letter of kLetters for each argument. `*` is any number of names.
  std::string_view slots;
  std::string_view usage;
  Trait trait = Trait::kNone;
};

// In the order of Slot: name, number, string, axis, memory, term.
constexpr std::string_view kLetters = "ansxmt";

constexpr Row kRows[] = {
    {kSplit, "aaan", "i, io, ii, n", Trait::kTail},
    {kTile, "aaaaaann", "y, x, yo, xo, yi, xi, h, w", Trait::kTail},
    {kFuse, "aaa", "outer, inner, fused"},
    {kReorder, "a*", "outermost, ..."},
    {kSkew, "aan", "i, j, factor"},
    {kShift, "an", "i, n"},
    {kSplitAt, "at", "i, value"},
    {kVectorize, "a", "i", Trait::kTail},
    {kVectorize, "an", "i, n", Trait::kTail},
    {kUnroll, "a", "i", Trait::kTail},
    {kUnroll, "an", "i, n", Trait::kTail},
    {kParallel, "a", "i", Trait::kTail},
    {kParallel, "an", "i, n", Trait::kTail},
    {kBind, "ax", "i, block.x"},
    {kCooperate, "", ""},
    {kGpuTile, "aaan", "x, xo, xi, w", Trait::kTail},
    {kGpuTile, "aaaaaann", "y, x, yo, xo, yi, xi, h, w", Trait::kTail},
    {kComputeWith, "aa", "stage, i"},
    {kFission, "a", "i"},
    {kAtomic, "", ""},
    {kPrefetch, "aan", "array, i, distance"},
    {kPipeline, "an", "i, depth"},
    {kInline, "", ""},
    {kComputeRoot, "", ""},
    {kComputeAt, "aa", "stage, i"},
    {kStoreRoot, "", ""},
    {kStoreAt, "aa", "stage, i"},
    {kFoldStorage, "an", "i, n"},
    {kStoreIn, "m", "stack"},
    {kReorderStorage, "a*", "outermost, ..."},
    {kSplitStorage, "aaan", "i, io, ii, n"},
    {kAlignStorage, "an", "i, n"},
    {kPadStorage, "an", "i, n"},
    {kLayout, "s", "\"(8,16):(16,1)\""},
    {kSwizzle, "nnn", "bits, base, shift"},
    {kIn, "*", "consumer, ...", Trait::kStage},
    {kCloneIn, "a*", "consumer, ...", Trait::kStage},
    {kCacheWrite, "", "", Trait::kStage},
    {kCacheWrite, "a", "k", Trait::kStage},
    {kRfactor, "aa", "k, u", Trait::kStage},
    {kTensorize, "at", "i, atom"},
    {kCopyWith, "t", "tiled_copy"},
    {kSpecialize, "t", "condition"},
    {kAuto, "", ""},
};

// The place of `word` among `words`. `what` says what they are.
absl::StatusOr<size_t> OneOf(const Name& word, std::string_view what,
                             const std::vector<std::string>& words) {
  if (const auto found = std::ranges::find(words, word.text);
      found != words.end()) {
    return found - words.begin();
  }
  return Diagnostic(word.location,
                    absl::StrCat("unknown ", what, " `", word.text, "`"))
      .Suggest(word.text, words)
      .Help("it can be " + absl::StrJoin(words, ", "))
      .status();
}

}  // namespace

absl::StatusOr<DirectiveForm> FindForm(const Name& name, size_t arguments,
                                       const Location& call) {
  std::vector<std::string> usages;
  for (const auto& [kind, slots, usage, trait] : kRows) {
    if (name.text != DirectiveName(kind)) {
      continue;
    }
    usages.push_back(absl::StrCat(name.text, "(", usage, ")"));
    const std::string_view fixed = slots.substr(0, slots.find('*'));
    if (arguments == fixed.size() ||
        (arguments > fixed.size() && fixed != slots)) {
      DirectiveForm form = {kind, std::vector<Slot>(arguments, Slot::kName),
                            usages.back(), trait == Trait::kTail,
                            trait == Trait::kStage};
      std::ranges::transform(fixed, form.slots.begin(), [](char letter) {
        return static_cast<Slot>(kLetters.find(letter));
      });
      return form;
    }
  }
  if (usages.empty()) {
    std::vector<std::string> names;
    for (const Row& row : kRows) {
      names.emplace_back(DirectiveName(row.kind));
    }
    return Diagnostic(name.location,
                      absl::StrCat("unknown directive `", name.text, "`"))
        .Suggest(name.text, names)
        .status();
  }
  return Diagnostic(call,
                    absl::StrCat("`", name.text, "` does not take ", arguments,
                                 arguments == 1 ? " argument" : " arguments"))
      .Help(absl::StrCat("write `", absl::StrJoin(usages, "` or `"), "`"))
      .status();
}

absl::StatusOr<std::string> AxisName(const Name& word) {
  const std::vector<std::string> axes = {
      "block.x", "block.y", "block.z", "thread.x", "thread.y", "thread.z",
      "g.0",     "g.1",     "g.2",     "l.0",      "l.1",      "l.2"};
  HEDDLE_ASSIGN_OR_RETURN(const size_t place, OneOf(word, "axis", axes));
  return axes[place % 6];
}

absl::StatusOr<std::string> MemoryName(const Name& word) {
  HEDDLE_RETURN_IF_ERROR(
      OneOf(word, "memory", {"stack", "heap", "register", "shared", "tmem"})
          .status());
  return word.text;
}

absl::StatusOr<Tail> FindTail(const Name& word) {
  HEDDLE_ASSIGN_OR_RETURN(const size_t place,
                          OneOf(word, "tail",
                                {TailName(Tail::kGuard), TailName(Tail::kShift),
                                 TailName(Tail::kRound)}));
  return static_cast<Tail>(place + 1);
}

}  // namespace heddle
