// Changes the stored files a field at a time, and makes their checksums right
// again. Each mutant must be refused, or else compile and be interpreted with
// no crash and no internal error. HEDDLE_MUTANTS sets how many of each file.

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "heddle/envelope/envelope.h"
#include "heddle/heddle.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/serial/ir.pb.h"
#include "heddle/ir/serial/serial.h"
#include "heddle/passes/pipeline.h"
#include "heddle/testing/child.h"
#include "heddle/testing/compare.h"
#include "heddle/testing/random.h"
#include "heddle/testing/serial/files.h"

namespace heddle::test {
namespace {

namespace pb = google::protobuf;

constexpr int kSecondsToHang = 5;
// LLVM is slow, so it gets only every so many of the accepted mutants.
constexpr int kNativeEvery = 16;

struct Site {
  pb::Message* message;
  const pb::FieldDescriptor* field;
};

// Every field, set or not, but for the header, names and locations.
void ListSites(pb::Message& message, std::vector<Site>& sites) {
  const pb::Reflection& reflection = *message.GetReflection();
  const pb::Descriptor& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const pb::FieldDescriptor* field = type.field(i);
    const int size =
        field->is_repeated()
            ? reflection.FieldSize(message, field)
            : static_cast<int>(reflection.HasField(message, field));
    if (field->message_type() == proto::Location::descriptor() ||
        (size == 0 && field->containing_oneof() != nullptr)) {
      continue;
    }
    if (&type != proto::File::descriptor()) {
      sites.push_back({&message, field});
    }
    for (int k = 0; k < size && field->message_type() != nullptr; ++k) {
      ListSites(field->is_repeated()
                    ? *reflection.MutableRepeatedMessage(&message, field, k)
                    : *reflection.MutableMessage(&message, field),
                sites);
    }
  }
}

// Large values are so large that an array of them is refused, not filled.
int64_t Near(int64_t value, Random& random) {
  const auto bits = static_cast<uint64_t>(value);
  return static_cast<int64_t>(random.Pick<uint64_t>(
      {bits + 1, bits - 1, bits + random.Below(9) - 4, 0, random.Below(60),
       random.Below(bits % 1000 + 1), random.Below(bits % 1000 + 1),
       random.Pick<uint64_t>({UINT64_MAX, INT64_MAX, uint64_t{1} << 63})}));
}

void MutateList(const Site& site, Random& random) {
  const auto [message, field] = site;
  const pb::Reflection& r = *message->GetReflection();
  const int size = r.FieldSize(*message, field);
  const bool holds_messages = field->message_type() != nullptr;
  if (size == 0) {
    holds_messages ? void(r.AddMessage(message, field))
                   : r.AddUInt32(message, field, random.Below(60));
    return;
  }
  const int at = random.Between(0, size - 1);
  const int way = random.Between(0, holds_messages ? 2 : 8);
  if (way == 0) {
    for (int i = at; i + 1 < size; ++i) {
      r.SwapElements(message, field, i, i + 1);
    }
    r.RemoveLast(message, field);
  } else if (way == 1) {
    r.SwapElements(message, field, at, random.Between(0, size - 1));
  } else if (holds_messages) {
    r.AddMessage(message, field)
        ->CopyFrom(r.GetRepeatedMessage(*message, field, at));
  } else if (const uint32_t old = r.GetRepeatedUInt32(*message, field, at);
             way == 2) {
    r.AddUInt32(message, field, old);
  } else {
    r.SetRepeatedUInt32(message, field, at, Near(old, random));
  }
}

void Mutate(const Site& site, Random& random) {
  const auto [m, field] = site;
  const pb::Reflection& r = *m->GetReflection();
  if (field->is_repeated()) {
    MutateList(site, random);
    return;
  }
  switch (field->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_INT32:
      r.SetInt32(m, field,
                 static_cast<int>(Near(r.GetInt32(*m, field), random)));
      break;
    case pb::FieldDescriptor::CPPTYPE_UINT32:
      r.SetUInt32(m, field, Near(r.GetUInt32(*m, field), random));
      break;
    case pb::FieldDescriptor::CPPTYPE_INT64:
      r.SetInt64(m, field, Near(r.GetInt64(*m, field), random));
      break;
    case pb::FieldDescriptor::CPPTYPE_UINT64:
      r.SetUInt64(m, field,
                  r.GetUInt64(*m, field) ^ uint64_t{1} << random.Below(64));
      break;
    case pb::FieldDescriptor::CPPTYPE_BOOL:
      r.SetBool(m, field, !r.GetBool(*m, field));
      break;
    case pb::FieldDescriptor::CPPTYPE_ENUM:
      r.SetEnumValue(m, field,
                     random.Between(0, field->enum_type()->value_count()));
      break;
    case pb::FieldDescriptor::CPPTYPE_STRING:
      r.SetString(m, field,
                  random.Pick({"", "x", "i", "a", "out", "{}", "\xFF.0"}));
      break;
    default:
      r.ClearField(m, field);
  }
}

class Mutants {
 public:
  explicit Mutants(const std::string& path)
      : text_(ReadAll(SourcePathOf(path))),
        source_(Parse({path, text_}).value().kernels[0]),
        trials_(Trials::Parse(text_).value()) {
    ABSL_CHECK(original_.ParseFromString(ReadAll(path)));
    trials_ = trials_.Only(trials_.count() - 1);
  }

  // Sends "number step description" before each step.
  void Try(int number, Child::Send send) const {
    Random random(number);
    proto::File file = original_;
    std::vector<Site> sites;
    ListSites(file, sites);
    const Site site = random.Pick(sites);
    Mutate(site, random);
    auto announce = [&](const char* step) {
      send(absl::StrCat(number, " ", step, " ", site.field->full_name(), " in ",
                        site.message->ShortDebugString().substr(0, 200)));
    };
    auto expect = [&](const absl::Status& status) {
      // A failed precondition is a pass's refusal of a function.
      ABSL_CHECK(status.ok() || absl::IsInvalidArgument(status) ||
                 absl::IsFailedPrecondition(status))
          << status;
      return status.ok();
    };
    announce("load");
    const std::string payload =
        file.SerializeAsString().substr(envelope::kHeaderBytes);
    const absl::StatusOr<FileContents> contents =
        Deserialize(envelope::Seal(envelope::Format::kIr, 1, payload).value());
    if (!expect(contents.status())) {
      return;
    }
    announce("compile");
    const auto* module = std::get_if<Module>(&*contents);
    if (module != nullptr &&
        (module->kernels.empty() || module->schedules.empty())) {
      return;
    }
    absl::StatusOr<Function> function =
        module != nullptr ? LowerToLoops(module->kernels[0],
                                         module->schedules[0], {.strict = true})
                          : std::get<Function>(*contents);
    if (!expect(function.status())) {
      return;
    }
    ABSL_CHECK(!ToString(*function).empty());
    if (module == nullptr) {
      // Users may run any pass on any function.
      expect(
          ApplyPasses(*function, {.passes = {random.Pick(StandardPipeline())}})
              .status());
    }
    const absl::StatusOr<Function> lowered = LowerForTarget(*function);
    if (expect(lowered.status()) && number % kNativeEvery == 0) {
      expect(Compile(*lowered).status());
    }
    announce("run");
    const auto executable =
        Compile(module != nullptr ? lowered.value() : *function,
                {.target = "interp"})
            .value();
    const absl::Status status =
        CompareWithInterpreter(
            module != nullptr ? module->kernels[0] : source_,
            [&](std::span<const Argument> arguments) {
              return executable->Call(arguments);
            },
            trials_)
            .status();
    // A kernel is still the same under its schedule. Loop IR is another
    // program.
    expect(module != nullptr ? status : absl::OkStatus());
  }

 private:
  std::string text_;
  Kernel source_;
  Trials trials_;
  proto::File original_;
};

TEST(MutationTest, WhatLoadsIsSafeToUse) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  const char* asked = std::getenv("HEDDLE_MUTANTS");
  int count = 0;
  ASSERT_TRUE(absl::SimpleAtoi(asked != nullptr ? asked : "250", &count));
  for (const char* ending : {".module.pb", ".loops.pb", ".lowered.pb"}) {
    for (const std::string& path : FilesUnder(kStoredFolder, ending)) {
      const Mutants mutants(path);
      int accepted = 0;
      for (int next = 0; next < count; ++next) {
        Child child(kSecondsToHang, [&](Child::Send send) {
          for (int number = next; number < count; ++number) {
            mutants.Try(number, send);
          }
        });
        std::string last;
        while (std::optional<std::string> message = child.Receive()) {
          last = *std::move(message);
          accepted += last.find(" compile ") != std::string::npos ? 1 : 0;
        }
        next = std::stoi(last);
        // A mutant may well loop for ever.
        const std::string death = child.Death();
        EXPECT_TRUE(death.empty() || (death.starts_with("hang") &&
                                      last.find(" run ") != std::string::npos))
            << path << ": mutant " << last << "\n"
            << death;
      }
      EXPECT_GT(accepted, count / 20) << path;
      EXPECT_LT(accepted, count) << path;
    }
  }
}

}  // namespace
}  // namespace heddle::test
