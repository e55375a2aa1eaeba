#include "heddle/testing/outcome.h"

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/parse.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/testing/brute_force.h"
#include "heddle/testing/check.h"

namespace heddle::test {
namespace {

void NameDirectives(const std::vector<Directive>& directives,
                    std::set<std::string>& names) {
  constexpr const char* kTails[] = {"", "tail=guard", "tail=shift",
                                    "tail=round"};
  for (const Directive& directive : directives) {
    names.insert(DirectiveName(directive.kind));
    if (directive.tail != Tail::kDefault) {
      names.insert(kTails[static_cast<int>(directive.tail)]);
    }
    if (directive.kind == DirectiveKind::kStoreIn) {
      names.insert(absl::StrCat("store_in(", directive.arguments[0].text, ")"));
    }
    NameDirectives(directive.body, names);
  }
}

}  // namespace

Outcome Examine(const std::string& source, std::string_view stage,
                std::string_view target) {
  Outcome outcome;
  const absl::StatusOr<Trials> trials = Trials::Parse(source);
  const absl::StatusOr<Module> module = Parse({kPairPath, source});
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
          CheckSchedule(kernel, schedule, *trials, stage, target);
      if (compared.ok()) {
        outcome.trials_compared += *compared;
        outcome.trials_failed += static_cast<int>(trials->count()) - *compared;
        continue;
      }
      if (absl::IsResourceExhausted(compared.status())) {
        outcome.refusal = compared.status().message();
        outcome.is_past_limit = true;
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

}  // namespace heddle::test
