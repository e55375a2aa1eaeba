#include "heddle/testing/pair.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "heddle/frontend/parse.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/testing/check.h"
#include "heddle/testing/kernel_generator.h"
#include "heddle/testing/random.h"
#include "heddle/testing/schedule_generator.h"

namespace heddle::test {
namespace {

constexpr int kKernelAttempts = 20;
constexpr char kEmptySchedule[] = "schedule maybe_fuzzed for fuzzed {\n}\n";
constexpr size_t kGistLength = 110;

bool UsesThreads(std::string_view schedule) {
  return absl::StrContains(schedule, "thread.") ||
         absl::StrContains(schedule, "gpu_tile");
}

// Lowers a generated pair. The status is as from CheckSchedule.
absl::Status Judge(const std::string& source, const LowerOptions& options) {
  const absl::StatusOr<Module> module = Parse({kPairPath, source});
  if (!module.ok()) {
    return absl::InternalError(module.status().message());
  }
  const Schedule& schedule = module->schedules[0];
  return VetRefusal(Lower(module->kernels[0], schedule, options).status(),
                    schedule);
}

}  // namespace

Pair GeneratePair(uint64_t seed,
                  absl::FunctionRef<void(const std::string&)> announce,
                  ScheduleStyle style) {
  Random random(seed);
  Pair pair;
  for (int attempt = 0; attempt < kKernelAttempts; ++attempt) {
    const GeneratedKernel generated = GenerateKernel(random);
    const std::string head = generated.trials.ToString() + generated.text;
    pair.source = head + kEmptySchedule;
    announce(pair.source);
    const absl::StatusOr<Module> module = Parse({kPairPath, pair.source});
    if (!module.ok()) {
      return pair;
    }
    const Kernel& kernel = module->kernels[0];
    const LowerOptions options = {.strict = generated.trials.strict,
                                  .for_grid = style == ScheduleStyle::kGrid};
    absl::Status status = Lower(kernel, module->schedules[0], options).status();
    if (absl::IsInvalidArgument(status)) {
      pair.always.push_back({"kernels passed over", Gist(status.message())});
      continue;
    }
    auto found_bug = [&] {
      return !status.ok() && !absl::IsInvalidArgument(status);
    };
    std::string schedule =
        style == ScheduleStyle::kAuto
            ? kEmptySchedule
            : GenerateSchedule(
                  kernel, random,
                  [&](const std::string& so_far) {
                    if (!found_bug()) {
                      pair.source = head + so_far;
                      announce(pair.source);
                      status = Judge(pair.source, options);
                    }
                    if (absl::IsInvalidArgument(status)) {
                      pair.always.push_back({"refusals of steps taken back",
                                             Gist(status.message())});
                    }
                    return status.ok();
                  },
                  options.for_grid ? style : ScheduleStyle::kGeneral);
    if (style == ScheduleStyle::kAuto || style == ScheduleStyle::kCompleted) {
      schedule.insert(schedule.rfind('}'), "  auto()\n");
    }
    if (options.for_grid && !found_bug() && !UsesThreads(schedule)) {
      pair.always.push_back({"kernels passed over", "no loop for threads"});
      continue;
    }
    if (!found_bug()) {
      pair.source = head + schedule;
      announce(pair.source);
    }
    for (const std::string& construct : generated.constructs) {
      pair.if_accepted.push_back({"constructs in accepted pairs", construct});
    }
    if (options.strict) {
      pair.if_accepted.push_back({"constructs in accepted pairs", "--strict"});
    }
    break;
  }
  return pair;
}

std::string Gist(std::string_view message) {
  std::string line(message.substr(0, message.find('\n')));
  constexpr std::string_view kError = "error: ";
  if (const size_t place = line.find(kPairPath),
      text = line.find(kError, place);
      text != std::string::npos) {
    line.erase(place, text + kError.size() - place);
  }
  std::string gist;
  bool quoted = false;
  for (char c : line) {
    if (c == '`' || absl::ascii_isdigit(c)) {
      quoted = quoted != (c == '`');
      gist += gist.ends_with('_') ? "" : "_";
    } else if (!quoted) {
      gist += c;
    }
  }
  return gist.substr(0, kGistLength);
}

}  // namespace heddle::test
