// Plants faults in the backends that are linked in, and sees what the suite
// makes of them.

#include "heddle/testing/conformance/suite.h"

#include <cstddef>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "heddle/backends/backend.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/schedule.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/meter.h"
#include "heddle/testing/conformance/sources.h"
#include "heddle/testing/survey.h"

namespace heddle::conformance {
namespace {

using Strings = std::vector<std::string>;

struct Fault {
  bool needs_grid = false;
  bool has_f64 = true;
  std::function<absl::Status(Function&)> before;  // The code is generated.
  std::function<void(std::string& code)> after;
};

class FaultyBackend final : public Backend {
 public:
  FaultyBackend(std::unique_ptr<Backend> sound, Fault fault)
      : sound_(std::move(sound)), fault_(std::move(fault)) {}

  std::string target() const override { return sound_->target(); }
  Capabilities capabilities() const override {
    Capabilities capabilities = sound_->capabilities();
    capabilities.has_f64 = fault_.has_f64;
    return capabilities;
  }
  std::vector<Pass> passes() const override { return sound_->passes(); }
  absl::StatusOr<std::string> Show(const Function& function,
                                   Listing listing) const override {
    return sound_->Show(function, listing);
  }

 private:
  absl::Status Emit(const Function& function,
                    Artifact& artifact) const override {
    Function spoiled = function;
    if (fault_.before) {
      HEDDLE_RETURN_IF_ERROR(fault_.before(spoiled));
    }
    HEDDLE_ASSIGN_OR_RETURN(artifact, sound_->Compile(spoiled));
    if (fault_.after) {
      fault_.after(*artifact.mutable_code());
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Backend> sound_;
  Fault fault_;
};

// Registers a backend, and returns its name.
std::string Plant(const Fault& fault) {
  static const std::vector<BackendInfo> kSound = RegisteredBackends();
  static int count = 0;
  std::string name = "faulty" + std::to_string(++count);
  for (const BackendInfo& sound : kSound) {
    const auto capabilities = test::SurveyTarget(sound.name, 60);
    // A simulator would find a fault itself, before the suite could.
    if (capabilities.ok() && capabilities->has_grid == fault.needs_grid &&
        FindMeter(sound.name) == nullptr) {
      RegisterBackend({.name = name, .create = [=](std::string_view) {
                         return std::make_unique<FaultyBackend>(
                             sound.create(""), fault);
                       }});
      return name;
    }
  }
  ADD_FAILURE() << "no suitable backend can run here";
  return name;
}

// `replace` sees each node after its operands.
Fault Rewriting(Expr (*replace)(Expr)) {
  return {.before = [=](Function& function) {
    ExprMap<Expr> memo;
    std::function<Expr(Expr)> rewrite = [&](Expr e) {
      if (!memo.contains(e)) {
        const Expr result = replace(MapOperands(e, rewrite));
        memo[e] = result;
      }
      return memo[e];
    };
    MapExprs(function.body, rewrite);
    return absl::OkStatus();
  }};
}

// Does `harm` while it compiles a function whose text has `word`.
Fault Upon(const std::string& word, absl::Status (*harm)()) {
  return {.before = [=](Function& function) {
    return absl::StrContains(ToString(function), word) ? harm()
                                                       : absl::OkStatus();
  }};
}

Report RunOn(const Fault& fault, Strings patterns, SuiteOptions options = {}) {
  options.target = Plant(fault);
  options.patterns = std::move(patterns);
  const absl::StatusOr<Report> report = RunSuite(options);
  EXPECT_EQ(report.status(), absl::OkStatus());
  return report.value_or(Report());
}

std::string Named(const Report& report, Verdict verdict = Verdict::kFailed) {
  Strings names;
  for (const Result& result : report.results) {
    if (result.verdict == verdict) {
      names.push_back(result.name);
    }
  }
  return absl::StrJoin(names, " ");
}

#define EXPECT_HAS(text, part) EXPECT_PRED2(Has, text, part)
bool Has(const std::string& text, const std::string& part) {
  return absl::StrContains(text, part);
}

Expr TruncatingDivision(Expr e) {
  if (e.op() != Op::kDiv || e.type().scalar() != Scalar::kI32) {
    return e;
  }
  const Expr remainder = e.operand(0) % e.operand(1);
  return e + Cast(Scalar::kI32, And(Lt(e, 0), Ne(remainder, 0)));
}

TEST(TeethTest, CatchesTruncatingDivision) {
  const Report report = RunOn(Rewriting(TruncatingDivision),
                              {"arithmetic/div/[iu]32", "arithmetic/mod/i32"});
  EXPECT_EQ(Named(report),
            "arithmetic/div/i32/scalar arithmetic/div/i32/vector");
  EXPECT_FALSE(report.conforms());
  EXPECT_HAS(report.ToText(), "`x / y` is wrong for");
}

TEST(TeethTest, CatchesAWrongNanRule) {
  const Fault fault = Rewriting([](Expr e) {
    return e.op() == Op::kMin && e.type().is_float()
               ? Binary(Op::kFmin, e.operand(0), e.operand(1))
               : e;
  });
  const Report report =
      RunOn(fault, {"extrema/m[ia][nx]/f32", "reductions/nan_*"});
  EXPECT_HAS(Named(report), "extrema/min/f32/scalar extrema/min/f32/vector");
  EXPECT_HAS(Named(report, Verdict::kPassed), "extrema/max/f32/scalar");
  EXPECT_HAS(report.ToText(), "not nan");
}

TEST(TeethTest, CatchesADroppedTail) {
  const Fault fault = {.before = [](Function& function) {
    ForEachStmt(function.body, [](Stmt& stmt) {
      if (auto* store = std::get_if<Store>(&stmt);
          store != nullptr && store->mask.type().is_vector()) {
        store->mask = Broadcast(FoldLanes(Op::kAnd, store->mask),
                                store->mask.type().lanes());
      }
    });
    return absl::OkStatus();
  }};
  const Report report =
      RunOn(fault, {"arithmetic/add/u8", "directives/vectorize",
                    "directives/unroll", "sizes/vectors"});
  EXPECT_EQ(Named(report),
            "arithmetic/add/u8/vector directives/vectorize sizes/vectors");
}

TEST(TeethTest, CatchesInaccurateMathAndAnUnfusedFma) {
  const Fault fault = Rewriting([](Expr e) {
    if (e.op() == Op::kFma) {
      const Expr product = e.operand(0) * e.operand(1);
      // The maximum keeps the backend from fusing them again.
      return Max(product, product) + e.operand(2);
    }
    return e.op() == Op::kExp ? e + e / (1 << 20) : e;
  });
  const Report report = RunOn(fault, {"math/*/f32/scalar"});
  EXPECT_EQ(Named(report), "math/exp/f32/scalar math/fma/f32/scalar");
}

// Turns each call into a cast to void of its argument. The text keeps its
// length, so the artifact stays well-formed.
void LoseBarriers(std::string& code) {
  absl::StrReplaceAll({{" barrier(", " (void) ("}}, &code);
}

TEST(TeethTest, CatchesALostBarrier) {
  const Report report =
      RunOn({.needs_grid = true, .after = LoseBarriers},
            {"barriers/between_launches", "barriers/global_memory",
             "barriers/read_after_write", "barriers/write_after_read"});
  ASSERT_EQ(report.results.size(), 4);
  // The first needs no barrier, and so shows that the rest of the code is
  // sound.
  EXPECT_EQ(Named(report, Verdict::kPassed), "barriers/between_launches");
  for (size_t i = 1; i < report.results.size(); ++i) {
    EXPECT_HAS(report.results[i].message, "wrong answer");
  }
}

TEST(SuiteTest, BlamesACrashOrAHangOnItsCase) {
  const Report crashed =
      RunOn(Upon("tanh(", []() -> absl::Status { std::abort(); }),
            {"math/*/f32/scalar"});
  EXPECT_EQ(Named(crashed), "math/tanh/f32/scalar");
  EXPECT_HAS(crashed.ToText(), "crash: Aborted");

  const Fault spins = Upon("erf(", []() -> absl::Status {
    for (volatile bool forever = true; forever;) {
    }
    return absl::OkStatus();
  });
  const Report hung = RunOn(spins, {"math/e*/f32/scalar"}, {.hang_seconds = 2});
  EXPECT_EQ(Named(hung), "math/erf/f32/scalar");
  EXPECT_HAS(hung.ToText(), "hang");
}

TEST(SuiteTest, KeepsAFailureThatNeitherHalfShows) {
  const Fault fault = {.before = [](Function& function) {
    const std::string text = ToString(function);
    return Has(text, "exp(") && Has(text, "erf(")
               ? absl::InternalError("too much")
               : absl::OkStatus();
  }};
  EXPECT_EQ(Named(RunOn(fault, {"math/e*/f32/scalar"})),
            "math/erf/f32/scalar math/exp/f32/scalar");
}

TEST(SuiteTest, KnownFailuresMustFail) {
  const Fault fault = Rewriting(TruncatingDivision);
  const Strings patterns = {"arithmetic/add/i32/scalar",
                            "arithmetic/div/i32/scalar"};
  const Report excused = RunOn(
      fault, patterns, {.known_failures = {{"*/div/i32", "it truncates"}}});
  EXPECT_TRUE(excused.conforms());
  EXPECT_EQ(Named(excused, Verdict::kKnownFailure),
            "arithmetic/div/i32/scalar");
  EXPECT_HAS(excused.ToJUnitXml(),
             "<skipped message=\"known failure: it truncates\">");

  const Report stale = RunOn(fault, patterns,
                             {.known_failures = {{"*/div", "it truncates"},
                                                 {"*/add", "it did once"}}});
  EXPECT_FALSE(stale.conforms());
  EXPECT_EQ(Named(stale, Verdict::kUnexpectedPass),
            "arithmetic/add/i32/scalar");

  EXPECT_HAS(RunSuite({.target = Plant({}), .known_failures = {{"dvi", "?"}}})
                 .status()
                 .ToString(),
             "no case matches the known failure `dvi`");
  EXPECT_FALSE(ParseKnownFailures("# why\nmath/*:\n").ok());
}

TEST(SuiteTest, WhatATargetLacksMustBeRefusedClearly) {
  const Strings patterns = {"casts/to_f*/i8/scalar", "statements/table/f*"};
  const std::string lacking = "casts/to_f64/i8/scalar statements/table/f64";
  auto run = [&](Fault fault) {
    fault.has_f64 = false;
    return RunOn(fault, patterns);
  };
  const Report clear = run(
      Upon("f64", [] { return absl::InvalidArgumentError("it has no f64"); }));
  EXPECT_TRUE(clear.conforms());
  EXPECT_EQ(Named(clear, Verdict::kUnsupported), lacking);
  EXPECT_EQ(
      Named(run(Upon("f64", [] { return absl::InvalidArgumentError("no"); }))),
      lacking);
  EXPECT_EQ(Named(run({})), lacking);
  // Nor can a target excuse itself from what it has not declared.
  EXPECT_EQ(
      Named(RunOn(Upon("f64", [] { return absl::UnimplementedError("f64"); }),
                  patterns)),
      lacking);
}

TEST(SuiteTest, OutputOnStderrIsKeptOrFails) {
  const Fault fault = Upon("erf(", [] {
    std::cerr << "a race\n";
    return absl::OkStatus();
  });
  const Strings patterns = {"math/e*/f32/scalar"};
  const Report kept = RunOn(fault, patterns);
  EXPECT_TRUE(kept.conforms());
  EXPECT_HAS(kept.ToText(), "a race");
  EXPECT_EQ(Named(RunOn(fault, patterns, {.fails_on_stderr = true})),
            "math/erf/f32/scalar");
}

class Deviceless final : public Backend {
  std::string target() const override { return "deviceless"; }
  Capabilities capabilities() const override { return {}; }
  absl::StatusOr<std::string> Show(const Function&, Listing) const override {
    return "";
  }
  absl::Status Emit(const Function&, Artifact&) const override {
    return absl::OkStatus();
  }
};

TEST(SuiteTest, AMissingDeviceIsNoPass) {
  RegisterBackend({.name = "deviceless", .create = [](std::string_view) {
                     return std::make_unique<Deviceless>();
                   }});
  const absl::StatusOr<Report> report =
      RunSuite({.target = "deviceless", .known_failures = {{"*", "all"}}});
  ASSERT_TRUE(report.ok());
  EXPECT_FALSE(report->conforms());
  EXPECT_TRUE(report->results.empty());
  EXPECT_HAS(report->ToText(), "NO DEVICE for `deviceless`");
  EXPECT_HAS(report->ToJUnitXml(), "errors=\"1\"");
}

TEST(SuiteTest, ShardsShareOutTheCases) {
  const Strings patterns = {"bits/not"};
  std::multiset<std::string> names;
  for (int shard = 0; shard < 3; ++shard) {
    for (const Result& result :
         RunOn({}, patterns, {.shard = shard, .shard_count = 3}).results) {
      names.insert(result.name);
    }
  }
  EXPECT_EQ(Strings(names.begin(), names.end()), ListCases(patterns).value());
}

TEST(SuiteTest, XmlHoldsAnyBytes) {
  const Report report = {
      .target = "a\"b",
      .results = {{.name = "f/<c>",
                   .verdict = Verdict::kFailed,
                   .message = "x < y && ]]> \x1b \xff é \xed\xa0\x80 \xc3"}}};
  const std::string xml = report.ToJUnitXml();
  EXPECT_HAS(xml, R"(classname="a&quot;b.f" name="f/&lt;c&gt;")");
  EXPECT_HAS(xml,
             R"(>x &lt; y &amp;&amp; ]]&gt; \x1b \xff é \xed\xa0\x80 \xc3<)");
}

TEST(SuiteTest, NamesAreUniqueAndEveryDirectiveHasACase) {
  const Strings names = ListCases({}).value();
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size());
  std::string text;
  for (const Source& source : Unbundle(kCaseFiles)) {
    text += source.path.starts_with("directives/") ? source.text : "";
  }
  for (int i = 0; i <= static_cast<int>(DirectiveKind::kAuto); ++i) {
    const auto kind = static_cast<DirectiveKind>(i);
    EXPECT_TRUE(Has(text, DirectiveName(kind) + std::string("(")))
        << DirectiveName(kind);
  }
}

}  // namespace
}  // namespace heddle::conformance
