// The dependence test against brute force, on small affine nests.
//
// Each statement hashes its old value with all that it reads, so any change in
// the order of two conflicting accesses shows in the result. The sizes are
// assumed small and all of them are tried, so brute force is exact here.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "heddle/frontend/parse.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/testing/brute_force.h"
#include "heddle/testing/random.h"

namespace heddle::test {
namespace {

struct Statement {
  std::string label;
  std::vector<std::string> loops;
};

class Nests {
 public:
  explicit Nests(uint64_t seed) : random_(seed) {
    // Half have a symbolic size. A `fuse` of those is beyond affine.
    size_ = random_.Percent(50) ? "n" : "4";
    text_ =
        "# sizes: n=0,1,2,3,4\n# values: a=any b=any\n"
        "kernel k(n: i32, inout a: u32[27, 27], inout b: u32[27, 27]) {\n"
        "assume 0 <= n <= 4\n";
    for (int nest = random_.Between(1, 2); nest > 0; --nest) {
      AddLoop({});
    }
    text_ += "}\n";
  }

  const std::string& kernel() const { return text_; }

  std::string NextDirective() {
    const Statement& stage = statements_[random_.Below(statements_.size())];
    const std::string a = random_.Pick(stage.loops);
    const std::string b = random_.Pick(stage.loops);
    const std::string fresh = absl::StrCat("t", names_++);
    const int small = random_.Between(2, 3);
    const std::string on = stage.label + ".";
    switch (random_.Weighted(
        {3, 5, 3, 1, 3, 2, size_ == "n" ? 0 : 1, 2, 3, 1, 2})) {
      case 0:
        Remember(a, fresh);
        return Text({on, "split(", a, ", ", a, ", ", fresh, ", ", small, ")"});
      case 1:
        return Text({on, "reorder(", a, ", ", b, ")"});
      case 2:
        return Text(
            {on, "skew(", a, ", ", b, ", ", random_.Pick({-1, 1, 2}), ")"});
      case 3:
        return Text({on, "shift(", a, ", ", random_.Between(-2, 2), ")"});
      case 4:
        return Text({on, "parallel(", a, ")"});
      case 5:
        return Text({on, "vectorize(", a, ", ", small, ")"});
      case 6:
        return Text({on, "fuse(", a, ", ", b, ", ", a, ")"});
      case 7:
        return Text({on, "fission(", a, ")"});
      case 8:
        return Text({on, "compute_with(", random_.Pick(statements_).label, ", ",
                     a, ")"});
      case 9:
        return Text({on, "split_at(", a, ", ", small, ")"});
      default:
        Remember(a, fresh);
        return Text({on, "tile(", a, ", ", b, ", ", a, ", ", b, ", ", fresh,
                     ", ", fresh, "x, ", small, ", 2)"});
    }
  }

 private:
  void Remember(const std::string& beside, const std::string& loop) {
    for (Statement& statement : statements_) {
      if (std::ranges::count(statement.loops, beside) != 0) {
        statement.loops.push_back(loop);
      }
    }
  }

  std::string Subscript(const std::vector<std::string>& loops) {
    const std::string index = random_.Pick(loops);
    const std::string offset =
        Text({" + ", random_.Pick({11, 12, 12, 12, 13})});
    switch (random_.Weighted({12, 2, 1, 1, 1, 1})) {
      case 0:
        return index + offset;
      case 1:
        return Text(
            {index, random_.Pick({" + ", " - "}), random_.Pick(loops), offset});
      case 2:
        return Text({"2 * ", index, offset});
      case 3:
        return Text({index, random_.Pick({" / 2", " % 2"}), offset});
      case 4:
        return Text({"min(", index, ", 2)", offset});
      default:
        return "12";
    }
  }

  std::string Element(const std::vector<std::string>& loops) {
    return Text({random_.Pick({"a", "b"}), "[", Subscript(loops), ", ",
                 Subscript(loops), "]"});
  }

  void AddStatement(const std::vector<std::string>& loops) {
    statements_.push_back({absl::StrCat("s", statements_.size()), loops});
    const std::string target = Element(loops);
    text_ += Text({statements_.back().label, ": ", target, " = ", target, " * ",
                   2 * statements_.size() + 29, " + ", Element(loops),
                   " * 1234567 + u32(", statements_.size()});
    for (const std::string& loop : loops) {
      text_ += Text({" + ", loop, " * ", random_.Between(1000, 1000000)});
    }
    text_ += ")\n";
  }

  void AddLoop(std::vector<std::string> loops) {
    const std::string name(1, static_cast<char>('i' + loops.size()));
    const std::string outer =
        loops.empty() || random_.Percent(65) ? "" : random_.Pick(loops);
    const bool from_outer = !outer.empty() && random_.Percent(50);
    text_ += Text(
        {"for ", name, " in ", from_outer ? outer : "0", "..",
         outer.empty() || from_outer ? size_ : outer + " + 1",
         random_.Percent(10) ? " step 2" : "",
         random_.Percent(15) ? " reverse" : "",
         !loops.empty() && random_.Percent(10) ? " where i != " + name : "",
         " {\n"});
    loops.push_back(name);
    for (int count = random_.Pick({1, 1, 2}); count > 0; --count) {
      if (loops.size() < 3 && random_.Percent(loops.size() == 1 ? 80 : 25)) {
        AddLoop(loops);
      } else {
        AddStatement(loops);
      }
    }
    text_ += "}\n";
  }

  Random random_;
  std::string size_;
  std::string text_;
  std::vector<Statement> statements_;
  int names_ = 0;
};

TEST(DependenceTest, RefusesExactlyWhatBruteForceFindsWrong) {
  int seeds = 150;
  if (const char* more = std::getenv("HEDDLE_TEST_SEEDS")) {
    ASSERT_TRUE(absl::SimpleAtoi(more, &seeds));
  }
  int accepted = 0;
  int refused = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    Nests nests(seed);
    std::string directives;
    for (int step = 0; step < 8; ++step) {
      const std::string next = nests.NextDirective() + "\n";
      const std::string source = absl::StrCat(
          nests.kernel(), "schedule s for k {\n", directives, next, "}\n");
      const absl::StatusOr<Module> module = Parse({"nests.hd", source});
      const absl::StatusOr<Trials> trials = Trials::Parse(source);
      ASSERT_TRUE(module.ok() && trials.ok()) << module.status() << source;
      const absl::Status verdict =
          Lower(module->kernels[0], module->schedules[0]).status();
      ASSERT_TRUE(verdict.ok() || absl::IsInvalidArgument(verdict))
          << verdict << source;
      const std::optional<bool> keeps =
          KeepsTheAnswer(module->kernels[0], module->schedules[0], *trials);
      if (!keeps) {
        continue;
      }
      EXPECT_EQ(verdict.ok(), *keeps) << "seed " << seed << "\n"
                                      << source << verdict;
      if (verdict.ok()) {
        directives += next;
        ++accepted;
      } else {
        EXPECT_TRUE(absl::StrContains(verdict.message(), "iteration "))
            << verdict;
        ++refused;
      }
    }
  }
  EXPECT_GT(accepted, seeds);
  EXPECT_GT(refused, seeds / 2);
  RecordProperty("accepted", accepted);
  RecordProperty("refused", refused);
}

}  // namespace
}  // namespace heddle::test
