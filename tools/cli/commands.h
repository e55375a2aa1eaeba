// The commands, each in the file of its name.

#ifndef HEDDLE_TOOLS_CLI_COMMANDS_H_
#define HEDDLE_TOOLS_CLI_COMMANDS_H_

#include "heddle/tools/cli/options.h"

namespace heddle::cli {

Command RunCommand();
Command CheckCommand();
Command ShowCommand();
Command CompileCommand();
Command OptCommand();
Command BenchCommand();
Command TuneCommand();
Command FmtCommand();
Command LayoutCommand();
Command TargetsCommand();
Command ConformCommand();

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_COMMANDS_H_
