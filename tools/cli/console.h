// What the command says, and how it ends.

#ifndef HEDDLE_TOOLS_CLI_CONSOLE_H_
#define HEDDLE_TOOLS_CLI_CONSOLE_H_

#include <string_view>

#include "absl/status/status.h"

namespace heddle::cli {

enum ExitCode : unsigned char {
  kSuccess = 0,
  kUserFault = 1,  // In the program, the schedule or the data.
  kWrongUsage = 2,
  kBug = 70,
};

// Writes to stdout. A reader that has gone away, as `head` does, is no error.
absl::Status Print(std::string_view text);

// Writes to stderr.
void Log(std::string_view text);

// Writes "note: ..." to stderr.
void Note(std::string_view text);

// Marks an error as one in the command line itself.
absl::Status WrongUsage(absl::Status status);

// Shows an error, if `status` is one.
ExitCode Report(const absl::Status& status);

// Ends the process with a message and an ExitCode on a crash or when memory
// runs out. Call it on the thread whose stack may overflow.
void HandleFatalErrors();

// From now on, a crash is the fault of loop IR that the user gave: nothing
// proves that its accesses are in bounds.
void BlameCrashesOnIr();

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_CONSOLE_H_
