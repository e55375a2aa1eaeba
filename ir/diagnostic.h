// Reports of the user's faults. Heddle's own faults are CHECKs, or statuses
// with the code kInternal.

#ifndef HEDDLE_IR_DIAGNOSTIC_H_
#define HEDDLE_IR_DIAGNOSTIC_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "heddle/ir/location.h"

namespace heddle {

// Builds a status whose message reads:
//
//   scan.hd:9:11: error: cannot run loop `i` of `total` in parallel
//       total.parallel(i)
//             ^~~~~~~~~~~
//   scan.hd:3:19: note: iteration i = 2 reads total[1], which i = 1 writes
//   help: `j` carries no dependence: try `total.parallel(j)`
class Diagnostic {
 public:
  Diagnostic(const Location& location, std::string_view message);

  Diagnostic& Note(const Location& location, std::string_view message);
  Diagnostic& Help(std::string_view message);
  // Adds "did you mean" if one of `candidates` is close to `name`.
  Diagnostic& Suggest(std::string_view name,
                      std::span<const std::string> candidates);

  const std::string& text() const { return text_; }
  absl::Status status() const { return absl::InvalidArgumentError(text_); }

 private:
  std::string text_;
};

// Shorthand for a diagnostic with no note and no help.
absl::Status ErrorAt(const Location& location, std::string_view message);

}  // namespace heddle

#endif  // HEDDLE_IR_DIAGNOSTIC_H_
