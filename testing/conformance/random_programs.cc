// The fuzzer's kernels and schedules, from fixed seeds.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/testing/conformance/batch.h"
#include "heddle/testing/pair.h"

namespace heddle::conformance {
namespace {

using test::ScheduleStyle;

constexpr int kCasesPerStyle = 10;
constexpr uint64_t kSeedsPerCase = 100;

// Tries the first pair from `first_seed` on whose schedule is legal.
absl::Status Try(const Target& target, ScheduleStyle style,
                 uint64_t first_seed) {
  for (uint64_t seed = first_seed; seed < first_seed + kSeedsPerCase; ++seed) {
    const std::string text =
        test::GeneratePair(seed, [](const std::string&) {}, style).source;
    // A random kernel may well fail at all its sizes.
    HEDDLE_ASSIGN_OR_RETURN(Program program,
                            Program::Parse({absl::StrCat("seed_", seed, ".hd"),
                                            text + "# faults"}));
    if (absl::IsInvalidArgument(
            Lower(program.kernel, program.schedule, {.strict = program.strict})
                .status())) {
      continue;
    }
    program.may_exceed_limits = true;
    const absl::Status status = target.Try(program);
    return absl::IsInternal(status)
               ? absl::InternalError(absl::StrCat(status.message(), "\n", text))
               : status;
  }
  return absl::InternalError("no seed gives a legal schedule");
}

}  // namespace

std::vector<Batch> RandomProgramBatches() {
  std::vector<Batch> batches;
  uint64_t seed = 0;
  for (const ScheduleStyle style :
       {ScheduleStyle::kGeneral, ScheduleStyle::kGrid}) {
    const char* kind = style == ScheduleStyle::kGrid ? "grid" : "general";
    for (int i = 1; i <= kCasesPerStyle; ++i) {
      seed += kSeedsPerCase;
      batches.push_back({{absl::StrCat("random/", kind, "/", i)},
                         [=](const Target& target, Chosen chosen) {
                           return AllOrNothing(Try(target, style, seed),
                                               chosen);
                         }});
    }
  }
  return batches;
}

}  // namespace heddle::conformance
