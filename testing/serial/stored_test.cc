// The files that earlier builds wrote keep loading, and keep giving the answers
// that their sources give today.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/envelope/envelope.h"
#include "heddle/heddle.h"
#include "heddle/ir/equality.h"
#include "heddle/ir/serial/ir.pb.h"
#include "heddle/ir/serial/serial.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/artifact_file.h"
#include "heddle/runtime/device.h"
#include "heddle/testing/compare.h"
#include "heddle/testing/serial/files.h"

namespace heddle::test {
namespace {

namespace pb = google::protobuf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

Module SourceOf(const std::string& path) {
  return Parse({SourcePathOf(path), ReadAll(SourcePathOf(path))}).value();
}

Trials TrialsOf(const std::string& path) {
  return Trials::Parse(ReadAll(SourcePathOf(path))).value();
}

void ExpectSourceAnswer(
    const std::string& path,
    const absl::StatusOr<std::unique_ptr<Executable>>& executable) {
  SCOPED_TRACE(path);
  ASSERT_TRUE(executable.ok()) << executable.status();
  const absl::StatusOr<int> compared = CompareWithInterpreter(
      SourceOf(path).kernels[0],
      [&](std::span<const Argument> arguments) {
        return (*executable)->Call(arguments);
      },
      TrialsOf(path));
  ASSERT_TRUE(compared.ok()) << compared.status();
  EXPECT_EQ(*compared, TrialsOf(path).count());
}

TEST(StoredTest, Modules) {
  for (const std::string& path : FilesUnder(kStoredFolder, ".module.pb")) {
    const absl::StatusOr<Module> module =
        DeserializeModule(ReadAll(path), path);
    ASSERT_TRUE(module.ok()) << module.status();
    const Schedule& schedule = module->schedules[0];
    EXPECT_EQ(FirstDifference(schedule, SourceOf(path).schedules[0]), "");
    ExpectSourceAnswer(path,
                       Compile(*module, "", "naive", {.target = "interp"}));
    if (schedule.name == "stored") {
      ExpectSourceAnswer(path, Compile(*module, "", "stored",
                                       {.strict = TrialsOf(path).strict}));
    } else {
      EXPECT_THAT(Check(module->kernels[0], schedule).message(),
                  StartsWith(SourcePathOf(path) + ":8:3: error: "));
    }
  }
}

TEST(StoredTest, Schedules) {
  for (const std::string& path : FilesUnder(kStoredFolder, ".schedule.pb")) {
    EXPECT_EQ(FirstDifference(DeserializeSchedule(ReadAll(path), path).value(),
                              Schedule::Naive(SourceOf(path).kernels[0].name)),
              "");
  }
}

TEST(StoredTest, Functions) {
  for (const char* ending : {".loops.pb", ".lowered.pb"}) {
    for (const std::string& path : FilesUnder(kStoredFolder, ending)) {
      const auto function = DeserializeFunction(ReadAll(path), path);
      ASSERT_TRUE(function.ok()) << function.status();
      ExpectSourceAnswer(path, Compile(*function, {.target = "interp"}));
      ExpectSourceAnswer(path, Compile(*function));
    }
  }
}

TEST(StoredTest, Artifacts) {
  for (const std::string& path : FilesUnder(kStoredFolder, ".artifact.pb")) {
    const std::string bytes = ReadAll(path);
    ExpectSourceAnswer(path, LoadSerializedArtifact(bytes, path));
    EXPECT_TRUE(SerializeArtifact(DeserializeArtifact(bytes).value()).value() ==
                bytes);
    ArtifactFile file;
    ASSERT_TRUE(file.ParseFromString(bytes));
    EXPECT_EQ(file.size(), bytes.size());
  }
}

TEST(StoredTest, DamagedArtifactsAreRefused) {
  auto refusal = [](const std::string& bytes) {
    const absl::Status status = LoadSerializedArtifact(bytes, "a.pb").status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    return std::string(status.message());
  };
  const std::string bytes =
      ReadAll(FilesUnder(kStoredFolder, ".artifact.pb")[0]);
  for (size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_THAT(refusal(bytes.substr(0, at)), HasSubstr("is truncated"));
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(~damaged[at]);
    EXPECT_THAT(refusal(damaged), StartsWith("a.pb: error: the file "));
  }
  auto seal = [](uint32_t version, const std::string& payload) {
    return envelope::Seal(envelope::Format::kArtifact, version, payload)
        .value();
  };
  EXPECT_THAT(refusal(seal(kArtifactVersion + 1, "junk")), HasSubstr("newer"));
  EXPECT_THAT(refusal(seal(kArtifactVersion, "")), HasSubstr("no artifact"));
  EXPECT_THAT(refusal(Serialize(Schedule()).value()), HasSubstr("holds IR"));
  ArtifactFile file;
  *file.mutable_artifact() = DeserializeArtifact(bytes).value();
  file.mutable_artifact()->mutable_parameters(0)->set_type_bits(7);
  EXPECT_THAT(refusal(seal(kArtifactVersion, file.SerializeAsString())),
              HasSubstr("no valid kind, type and rank"));
  EXPECT_FALSE(SerializeArtifact(file.artifact()).ok());
}

// Adds the full names of the fields, and of their enums' values but 0.
void ListSchema(const pb::Descriptor& message, std::set<std::string>& names) {
  for (int i = 0; i < message.field_count(); ++i) {
    const pb::FieldDescriptor& field = *message.field(i);
    names.emplace(field.full_name());
    if (field.message_type() != nullptr) {
      ListSchema(*field.message_type(), names);
    } else if (const pb::EnumDescriptor* values = field.enum_type()) {
      for (int v = 1; v < values->value_count(); ++v) {
        names.emplace(values->value(v)->full_name());
      }
    }
  }
}

void EraseUsed(const pb::Message& message, std::set<std::string>& names) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    names.erase(std::string(field->full_name()));
    if (field->enum_type() != nullptr) {
      names.erase(std::string(reflection.GetEnum(message, field)->full_name()));
    } else if (field->message_type() == nullptr) {
      continue;
    } else if (!field->is_repeated()) {
      EraseUsed(reflection.GetMessage(message, field), names);
    } else {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        EraseUsed(reflection.GetRepeatedMessage(message, field, i), names);
      }
    }
  }
}

// So an addition to the schema fails here until a stored file uses it.
TEST(StoredTest, UseTheWholeSchema) {
  std::set<std::string> unused;
  ListSchema(*proto::File::descriptor(), unused);
  for (const std::string& path : FilesUnder(kStoredFolder, ".pb")) {
    if (!path.ends_with(".artifact.pb")) {
      proto::File file;
      ASSERT_TRUE(file.ParseFromString(ReadAll(path)));
      EXPECT_EQ(file.magic(), "HeddleIR");
      EXPECT_THAT(path,
                  HasSubstr(absl::StrCat("/v", file.format_version(), "/")));
      EXPECT_TRUE(file.SerializeAsString() == ReadAll(path));
      EraseUsed(file, unused);
    }
  }
  EXPECT_THAT(unused, ::testing::IsEmpty());
}

}  // namespace
}  // namespace heddle::test
