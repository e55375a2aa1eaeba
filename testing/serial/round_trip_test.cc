// Every example, every case and some hundreds of random pairs go through bytes
// and come back the same: as kernels, as schedules, and after every pass.

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "heddle/frontend/parse.h"
#include "heddle/ir/equality.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/serial/serial.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/lower/lower.h"
#include "heddle/passes/pipeline.h"
#include "heddle/testing/pair.h"
#include "heddle/testing/serial/files.h"

namespace heddle::test {
namespace {

constexpr uint64_t kRandomPairs = 200;

template <typename Ir>
void ExpectEqual(const Ir& original, const Ir& copy) {
  EXPECT_EQ(FirstDifference(original, copy), "");
  EXPECT_EQ(StructuralHash(original), StructuralHash(copy));
}

std::string_view PlaceOf(const absl::Status& status) {
  return status.message().substr(0, status.message().find(": error"));
}

// A message quotes the source's text where there is some.
Function WithoutMessages(Function function) {
  ForEachStmt(function.body, [](Stmt& stmt) {
    if (auto* check = std::get_if<Assert>(&stmt)) {
      std::erase_if(check->message,
                    [](char c) { return c != '{' && c != '}'; });
    }
  });
  return function;
}

// `twin` is what the copied kernel and schedule lower to.
void CheckPasses(Function function, const Function& twin) {
  // The same bytes mean the same names, locations and order of ids as well.
  EXPECT_TRUE(Serialize(WithoutMessages(function)).value() ==
              Serialize(WithoutMessages(twin)).value())
      << FirstDifference(function, twin);
  std::vector<Pass> passes = StandardPipeline();
  passes.insert(passes.begin(), {"lower", [](Function&) {}});
  for (const Pass& pass : passes) {
    SCOPED_TRACE(pass.name);
    pass.function(function);
    const absl::StatusOr<std::string> bytes = Serialize(function);
    ASSERT_TRUE(bytes.ok()) << bytes.status();
    const absl::StatusOr<Function> copy = DeserializeFunction(*bytes);
    ASSERT_TRUE(copy.ok()) << copy.status();
    EXPECT_EQ(FirstDifference(function, *copy), "");
    EXPECT_TRUE(Serialize(*copy).value() == *bytes);
    if (&pass == &passes.back()) {
      EXPECT_EQ(ToString(function), ToString(*copy));
    }
  }
}

void CheckSource(const Source& source) {
  SCOPED_TRACE(source.path);
  absl::StatusOr<Module> module = Parse(source);
  ASSERT_TRUE(module.ok()) << module.status();
  const absl::StatusOr<std::string> bytes = Serialize(*module);
  ASSERT_TRUE(bytes.ok()) << bytes.status();
  const absl::StatusOr<Module> copy = DeserializeModule(*bytes);
  ASSERT_TRUE(copy.ok()) << copy.status();
  ASSERT_TRUE(Serialize(*copy).value() == *bytes);

  for (size_t k = 0; k < module->kernels.size(); ++k) {
    const Kernel& kernel = module->kernels[k];
    ExpectEqual(kernel, copy->kernels[k]);
    if (module->schedules.empty()) {
      module->schedules.push_back(Schedule::Naive(kernel.name));
    }
    for (const Schedule& schedule : module->schedules) {
      if (schedule.kernel != kernel.name) {
        continue;
      }
      SCOPED_TRACE(schedule.name);
      const Schedule lone =
          DeserializeSchedule(Serialize(schedule).value()).value();
      ExpectEqual(schedule, lone);
      EXPECT_EQ(ToString(schedule), ToString(lone));
      const absl::StatusOr<Function> function = Lower(kernel, schedule);
      const absl::StatusOr<Function> twin = Lower(copy->kernels[k], lone);
      ASSERT_EQ(PlaceOf(function.status()), PlaceOf(twin.status()));
      if (function.ok()) {
        CheckPasses(*function, *twin);
      }
    }
  }
}

void CheckFolder(const char* folder) {
  for (const std::string& path : FilesUnder(folder, ".hd")) {
    if (path.find("/reject_") == std::string::npos) {
      CheckSource({path, ReadAll(path)});
    }
  }
}

TEST(RoundTripTest, Examples) { CheckFolder("examples"); }

TEST(RoundTripTest, Cases) { CheckFolder("testing/cases"); }

TEST(RoundTripTest, RandomPairs) {
  for (uint64_t seed = 0; seed < kRandomPairs && !HasFailure(); ++seed) {
    const Pair pair = GeneratePair(seed, [](const std::string&) {});
    SCOPED_TRACE(pair.source);
    CheckSource({"random.hd", pair.source});
  }
}

}  // namespace
}  // namespace heddle::test
