// Tests of passes, as IR before and after. A file starts with the head of a
// function, which has the parameters of a TestFunction. Each case ends it:
//
//   === A title
//   the statements before
//   --- the,passes
//   the statements after, or the refusal
//
// "After" is the brief text, less the lines that it starts with as the head
// does.

#ifndef HEDDLE_PASSES_LOOP_PASS_CASES_H_
#define HEDDLE_PASSES_LOOP_PASS_CASES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/function.h"

namespace heddle {

struct PassCase {
  std::string title;
  std::string before;
  std::string passes;
  std::string after;
};

struct PassCases {
  static PassCases Parse(std::string_view text);
  std::string ToString() const;

  // What the passes make. Fails if one of them changes the meaning.
  absl::StatusOr<Function> Apply(const PassCase& one) const;
  // What `one.after` should be.
  absl::StatusOr<std::string> After(const PassCase& one) const;

  std::string head;
  std::vector<PassCase> cases;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_PASS_CASES_H_
