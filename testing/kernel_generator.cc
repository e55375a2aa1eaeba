#include "heddle/testing/kernel_generator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "heddle/testing/expression_generator.h"
#include "heddle/testing/func_generator.h"
#include "heddle/testing/kernel_draft.h"
#include "heddle/testing/statement_generator.h"

namespace heddle::test {
namespace {

// A kernel is a few rounds, each of some funcs and then statements that write
// new arrays. Later rounds only read those, so any func may.
class KernelGenerator {
 public:
  KernelGenerator(Random& random, GeneratedKernel& result)
      : random_(random), result_(result), draft_(random, result.constructs) {}

  void Generate() {
    WriteInputs();
    PickTrials();
    if (random_.Percent(10)) {
      draft_.WriteLet(draft_.scope);
    }
    const int rounds = random_.Pick({1, 1, 1, 2, 2, 3});
    for (int round = 1; round <= rounds; ++round) {
      const int funcs = rounds == 1 ? random_.Pick({0, 1, 1, 2, 2, 3, 4})
                                    : random_.Pick({0, 0, 1, 1, 2});
      for (int i = 0; i < funcs; ++i) {
        GenerateFunc(draft_);
      }
      GenerateStatements(draft_, /*may_be_temp=*/round < rounds);
    }
    result_.text =
        Text({preamble_, "kernel fuzzed(", CommaList(draft_.inputs), ")",
              draft_.outputs.empty()
                  ? ""
                  : Text({" -> (", CommaList(draft_.outputs), ")"}),
              " {\n", draft_.body(), "}\n"});
  }

 private:
  void WriteInputs() {
    // Each size stands in the shape of one.
    for (const std::string& size : options_.sizes) {
      Readable input = {
          .name = terms_.NewName("a"),
          .type = draft_.PickType(),
          .shape = draft_.PickShape(std::max<size_t>(draft_.PickRank(), 1)),
          .is_input = true};
      (size == "W" ? input.shape.back() : input.shape.front()) = size;
      draft_.inputs.push_back(Declaration(input));
      draft_.scope.readables.push_back(input);
    }
    if (options_.takes_risks && options_.has_places) {
      draft_.inputs.push_back(
          Text({"at: ", random_.Pick({"i8", "u8"}), "[W]"}));
      result_.trials.values["at"] = {.least = 0, .most = 4};
    }
    if (options_.has_count) {
      draft_.inputs.emplace_back("n: i32");
      draft_.scope.values.push_back({"n", Scalar::kI32});
    }
    if (random_.Percent(15)) {
      draft_.scope.values.push_back({"gain", draft_.PickType()});
      draft_.inputs.push_back(terms_.Use(
          "scalar", "gain: " + draft_.scope.values.back().type.ToString()));
    }
    if (options_.has_const) {
      preamble_ += Text({"const C = ", random_.Between(2, 6), "\n"});
    }
    if (options_.has_def) {
      preamble_ += "def mix(p, q) = (p + p) - q\n";
    }
    if (random_.Percent(15)) {
      preamble_ += "const TAPS: i16[4] = [3, -1, 4, 7]\n";
      draft_.scope.readables.push_back({"TAPS", Scalar::kI16, {"4"}});
      draft_.unread.push_back(terms_.Use("table", "TAPS"));
    }
  }

  // Empty, tiny, prime, near a multiple of the usual split factors, and long.
  void PickTrials() {
    Trials& trials = result_.trials;
    trials.seed = random_.Below(1000000);
    trials.strict = options_.strict;
    trials.faults = true;
    const std::string empty = random_.Pick(options_.sizes);
    const std::string longest =
        random_.Percent(60) ? "W" : random_.Pick(options_.sizes);
    for (const std::string& size : options_.sizes) {
      trials.sizes[size] = {
          size == empty ? 0 : random_.Between(0, 3), random_.Pick({1, 1, 2}),
          random_.Pick({3, 5, 7, 11}),
          random_.Pick({3, 4, 4, 6, 7, 8, 8, 9, 12}),
          size == longest ? random_.Pick({13, 15, 16, 17, 19, 23, 33})
                          : random_.Between(2, 5)};
    }
    if (options_.has_count) {
      trials.sizes["n"] = {0, options_.takes_risks ? -1 : 1,
                           random_.Between(0, 9), 2, random_.Between(0, 5)};
    }
    if (random_.Percent(10)) {
      WriteAssumption(trials.sizes["W"]);
    }
  }

  // All trials but the first are made to meet it.
  void WriteAssumption(std::vector<int64_t>& widths) {
    const size_t kind = random_.Below(3);
    constexpr const char* kConditions[] = {"W % 4 == 0", "W >= 3", "W <= 8"};
    draft_.Line(terms_.Use("assume", Text({"assume ", kConditions[kind]})));
    for (size_t t = 1; t < widths.size(); ++t) {
      const int64_t met[] = {(widths[t] + 3) / 4 * 4, widths[t] + 2,
                             widths[t] % 9};
      widths[t] = met[kind];
    }
  }

  Random& random_;
  GeneratedKernel& result_;
  KernelDraft draft_;
  ExpressionGenerator& terms_ = draft_.terms();
  const ExpressionGenerator::Options& options_ = terms_.options();
  std::string preamble_;
};

}  // namespace

GeneratedKernel GenerateKernel(Random& random) {
  GeneratedKernel result;
  KernelGenerator(random, result).Generate();
  return result;
}

}  // namespace heddle::test
