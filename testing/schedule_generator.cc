#include "heddle/testing/schedule_generator.h"

#include <string>
#include <utility>

#include "heddle/testing/schedule_step.h"
#include "heddle/testing/stage_model.h"

namespace heddle::test {
namespace {

class ScheduleGenerator {
 public:
  ScheduleGenerator(const Kernel& kernel, Random& random,
                    absl::FunctionRef<bool(const std::string&)> is_accepted,
                    ScheduleStyle style)
      : is_for_grid_(style == ScheduleStyle::kGrid),
        random_(random),
        is_accepted_(is_accepted),
        model_(StageModel::Of(kernel)),
        text_(Text({"schedule maybe_fuzzed for ", kernel.name, " {\n"})) {}

  std::string Generate() {
    Grow(random_.Between(is_for_grid_ ? 3 : 1, 7), /*filtered=*/true);
    if (!model_.sizes.empty() && random_.Percent(7)) {
      Specialize();
      Grow(random_.Between(0, 2), /*filtered=*/true);
    }
    if (!is_for_grid_ && random_.Percent(45)) {
      Grow(1, /*filtered=*/false);
    }
    return text_ + closing_;
  }

 private:
  void Grow(int steps, bool filtered) {
    for (int tries = 4 * steps; steps > 0 && tries > 0; --tries) {
      StageModel model = model_;
      std::string text = text_;
      const auto propose = is_for_grid_ ? ProposeGridStep : ProposeStep;
      for (const std::string& directive : propose(model, random_)) {
        text += Text({indent_, directive, "\n"});
      }
      if (text != text_ && (!filtered || is_accepted_(text + closing_))) {
        model_ = std::move(model);
        text_ = std::move(text);
        --steps;
      }
    }
  }

  // What follows the block applies to the other version, which is as before.
  void Specialize() {
    const StageModel before = model_;
    text_ +=
        Text({"  specialize(", random_.Pick(model_.sizes),
              random_.Pick({" >= 8", " % 4 == 0", " < 4", " == 1", " > 2"}),
              ") {\n"});
    const std::string outer_closing = std::exchange(closing_, "  }\n}\n");
    const std::string outer_indent = std::exchange(indent_, "    ");
    Grow(random_.Between(1, 3), /*filtered=*/true);
    text_ += "  }\n";
    closing_ = outer_closing;
    indent_ = outer_indent;
    model_ = before;
  }

  bool is_for_grid_;
  Random& random_;
  absl::FunctionRef<bool(const std::string&)> is_accepted_;
  StageModel model_;
  std::string text_;
  std::string indent_ = "  ";
  std::string closing_ = "}\n";
};

}  // namespace

std::string GenerateSchedule(
    const Kernel& kernel, Random& random,
    absl::FunctionRef<bool(const std::string&)> is_accepted,
    ScheduleStyle style) {
  return ScheduleGenerator(kernel, random, is_accepted, style).Generate();
}

}  // namespace heddle::test
