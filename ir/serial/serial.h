// Kernels, schedules and the loop IR as bytes, and back. A file is one protobuf
// message, of the schema in ir.proto; docs/serialization.md has the details.
//
//   HEDDLE_ASSIGN_OR_RETURN(std::string bytes, Serialize(function));
//   HEDDLE_ASSIGN_OR_RETURN(Function copy, DeserializeFunction(bytes));
//
// The copy is structurally equal, with all its names. Its locations keep their
// file, line and column, but not the source's text.

#ifndef HEDDLE_IR_SERIAL_SERIAL_H_
#define HEDDLE_IR_SERIAL_SERIAL_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"
#include "heddle/ir/module.h"
#include "heddle/ir/schedule.h"

namespace heddle {

// What Serialize writes. Deserialize reads this and every earlier version.
inline constexpr uint32_t kIrFormatVersion = 2;

// The bytes depend on the IR alone. IR that fails its verifier, and so would
// not load, is kInvalidArgument.
absl::StatusOr<std::string> Serialize(const Module& module);
absl::StatusOr<std::string> Serialize(const Schedule& schedule);
absl::StatusOr<std::string> Serialize(const Function& function);

// Whether `bytes` are meant as one of Heddle's binary files, and not as text.
// Deserialize says what is wrong with one that is damaged or of another kind.
bool IsSerialized(std::string_view bytes);

using FileContents = std::variant<Module, Schedule, Function>;

// The result is verified, and has new Contexts. A file that is truncated,
// corrupt, newer or malformed is kInvalidArgument, with a message that is ready
// to show and starts with `path`.
absl::StatusOr<FileContents> Deserialize(std::string_view bytes,
                                         std::string_view path = "");

// These refuse a file that holds something else, and say what.
absl::StatusOr<Module> DeserializeModule(std::string_view bytes,
                                         std::string_view path = "");
absl::StatusOr<Schedule> DeserializeSchedule(std::string_view bytes,
                                             std::string_view path = "");
absl::StatusOr<Function> DeserializeFunction(std::string_view bytes,
                                             std::string_view path = "");

}  // namespace heddle

#endif  // HEDDLE_IR_SERIAL_SERIAL_H_
