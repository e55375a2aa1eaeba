#include "heddle/testing/pair.h"

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "heddle/frontend/parse.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/testing/brute_force.h"
#include "heddle/testing/check.h"
#include "heddle/testing/kernel_generator.h"
#include "heddle/testing/random.h"
#include "heddle/testing/schedule_generator.h"

namespace heddle::test {
namespace {

constexpr char kPath[] = "fuzzed.hd";
constexpr int kKernelAttempts = 20;
constexpr size_t kGistLength = 110;

void NameDirectives(const std::vector<Directive>& directives,
                    std::set<std::string>& names) {
  constexpr const char* kTails[] = {"", "tail=guard", "tail=shift",
                                    "tail=round"};
  for (const Directive& directive : directives) {
    names.insert(DirectiveName(directive.kind));
    if (directive.tail != Tail::kDefault) {
      names.insert(kTails[static_cast<int>(directive.tail)]);
    }
    NameDirectives(directive.body, names);
  }
}

// Lowers a generated pair. The status is as from CheckSchedule.
absl::Status Judge(const std::string& source, const LowerOptions& options) {
  const absl::StatusOr<Module> module = Parse({kPath, source});
  if (!module.ok()) {
    return absl::InternalError(module.status().message());
  }
  const Schedule& schedule = module->schedules[0];
  return VetRefusal(Lower(module->kernels[0], schedule, options).status(),
                    schedule);
}

}  // namespace

Pair GeneratePair(uint64_t seed,
                  absl::FunctionRef<void(const std::string&)> announce) {
  Random random(seed);
  Pair pair;
  for (int attempt = 0; attempt < kKernelAttempts; ++attempt) {
    const GeneratedKernel generated = GenerateKernel(random);
    const std::string head = generated.trials.ToString() + generated.text;
    pair.source = head + "schedule maybe_fuzzed for fuzzed {\n}\n";
    announce(pair.source);
    const absl::StatusOr<Module> module = Parse({kPath, pair.source});
    if (!module.ok()) {
      return pair;
    }
    const Kernel& kernel = module->kernels[0];
    const LowerOptions options = {.strict = generated.trials.strict};
    absl::Status status = Lower(kernel, module->schedules[0], options).status();
    if (absl::IsInvalidArgument(status)) {
      pair.always.push_back({"kernels passed over", Gist(status.message())});
      continue;
    }
    auto found_bug = [&] {
      return !status.ok() && !absl::IsInvalidArgument(status);
    };
    const std::string schedule =
        GenerateSchedule(kernel, random, [&](const std::string& so_far) {
          if (!found_bug()) {
            pair.source = head + so_far;
            announce(pair.source);
            status = Judge(pair.source, options);
          }
          if (absl::IsInvalidArgument(status)) {
            pair.always.push_back(
                {"refusals of steps taken back", Gist(status.message())});
          }
          return status.ok();
        });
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

Outcome Examine(const std::string& source, std::string_view stage) {
  Outcome outcome;
  const absl::StatusOr<Trials> trials = Trials::Parse(source);
  const absl::StatusOr<Module> module = Parse({kPath, source});
  if (!trials.ok() || !module.ok()) {
    outcome.failure = absl::StrCat(
        "does not parse: ",
        (trials.ok() ? module.status() : trials.status()).message());
    return outcome;
  }
  std::set<std::string> directives;
  for (const Kernel& kernel : module->kernels) {
    for (const Schedule& schedule : module->schedules) {
      if (schedule.kernel != kernel.name) {
        continue;
      }
      NameDirectives(schedule.directives, directives);
      const absl::StatusOr<int> compared =
          CheckSchedule(kernel, schedule, *trials, stage);
      if (compared.ok()) {
        outcome.trials_compared += *compared;
        outcome.trials_failed += static_cast<int>(trials->count()) - *compared;
        continue;
      }
      const bool is_refusal =
          absl::IsInvalidArgument(compared.status()) ||
          absl::IsInvalidArgument(
              Lower(kernel, {.kernel = kernel.name}, {.strict = trials->strict})
                  .status());
      (is_refusal ? outcome.refusal : outcome.failure) =
          compared.status().message();
      if (is_refusal) {
        outcome.keeps_answer = KeepsTheAnswer(kernel, schedule, *trials);
      }
    }
  }
  for (const std::string& directive : directives) {
    outcome.directives.push_back({"directives in accepted pairs", directive});
  }
  return outcome;
}

std::string Gist(std::string_view message) {
  std::string line(message.substr(0, message.find('\n')));
  constexpr std::string_view kError = "error: ";
  if (const size_t place = line.find(kPath), text = line.find(kError, place);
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
