// How each directive is written. The frontend reads directives by these forms,
// and the verifier holds schedules from elsewhere to them.

#ifndef HEDDLE_IR_DIRECTIVE_FORMS_H_
#define HEDDLE_IR_DIRECTIVE_FORMS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/location.h"
#include "heddle/ir/schedule.h"

namespace heddle {

enum class Slot : uint8_t { kName, kNumber, kString, kAxis, kMemory, kTerm };

struct DirectiveForm {
  DirectiveKind kind = DirectiveKind::kSplit;
  std::vector<Slot> slots;  // One for each argument.
  std::string usage;        // As in "split(i, io, ii, n)".
  bool takes_tail = false;
  bool makes_stage = false;
};

// The form of the directive `name` that has that many arguments.
absl::StatusOr<DirectiveForm> FindForm(const Name& name, size_t arguments,
                                       const Location& call);

// These check a word, and give the spelling that a Schedule has.
absl::StatusOr<std::string> AxisName(const Name& word);
absl::StatusOr<std::string> MemoryName(const Name& word);
absl::StatusOr<Tail> FindTail(const Name& word);

}  // namespace heddle

#endif  // HEDDLE_IR_DIRECTIVE_FORMS_H_
