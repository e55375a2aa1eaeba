#include "heddle/tools/cli/console.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <new>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace heddle::cli {
namespace {

constexpr std::string_view kUsagePayload = "heddle/usage";
constexpr std::string_view kBugNote =
    "note: this is a bug in Heddle; please report it, with the file and the "
    "command line\n";

constexpr std::string_view kIrCrash =
    "error: the function crashed\n"
    "help: loop IR must keep its accesses in bounds and its variables in "
    "range; "
    "`-t interp` finds where it does not\n";

std::atomic<bool> blames_ir = false;

// Returns 0 or an errno. Safe in a signal handler.
int Write(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

struct FatalSignal {
  int number;
  std::string_view message;
};

constexpr std::array<FatalSignal, 6> kFatalSignals = {{
    {SIGABRT, "error: Heddle failed one of its own checks (SIGABRT)\n"},
    {SIGBUS, "error: Heddle crashed (SIGBUS)\n"},
    {SIGFPE, "error: Heddle crashed (SIGFPE)\n"},
    {SIGILL, "error: Heddle crashed (SIGILL)\n"},
    {SIGSEGV, "error: Heddle crashed (SIGSEGV)\n"},
    {SIGTRAP, "error: Heddle crashed (SIGTRAP)\n"},
}};

void OnOutOfMemory() {
  Write(STDERR_FILENO, "error: out of memory\n");
  _exit(kUserFault);
}

void OnFatalSignal(int number) {
  // LLVM and GMP abort when malloc fails, without asking the new-handler.
  if (number == SIGABRT && errno == ENOMEM) {
    OnOutOfMemory();
  }
  if (blames_ir) {
    Write(STDERR_FILENO, kIrCrash);
    _exit(kUserFault);
  }
  for (const FatalSignal& fatal : kFatalSignals) {
    if (fatal.number == number) {
      Write(STDERR_FILENO, fatal.message);
    }
  }
  Write(STDERR_FILENO, kBugNote);
  _exit(kBug);
}

}  // namespace

absl::Status Print(std::string_view text) {
  const int error = Write(STDOUT_FILENO, text);
  if (error == 0 || error == EPIPE) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("cannot write to stdout: " +
                                    std::generic_category().message(error));
}

void Log(std::string_view text) { Write(STDERR_FILENO, text); }

void Note(std::string_view text) {
  Write(STDERR_FILENO, absl::StrCat("note: ", text, "\n"));
}

absl::Status WrongUsage(absl::Status status) {
  status.SetPayload(kUsagePayload, absl::Cord());
  return status;
}

ExitCode Report(const absl::Status& status) {
  if (status.ok()) {
    return kSuccess;
  }
  const std::string_view message = status.message();
  const std::string_view headline = message.substr(0, message.find('\n'));
  const bool labelled = headline.starts_with("error: ") ||
                        absl::StrContains(headline, ": error: ");
  Write(STDERR_FILENO, absl::StrCat(labelled ? "" : "error: ", message, "\n"));
  if (absl::IsInternal(status)) {
    Write(STDERR_FILENO, kBugNote);
    return kBug;
  }
  return status.GetPayload(kUsagePayload) ? kWrongUsage : kUserFault;
}

void BlameCrashesOnIr() { blames_ir = true; }

void HandleFatalErrors() {
  // A handler cannot run on the stack that has just overflowed.
  static std::array<char, 1 << 17> spare_stack;
  const stack_t stack = {.ss_sp = spare_stack.data(),
                         .ss_size = spare_stack.size()};
  // One that is there already has an owner, such as ASan, who will free it.
  if (stack_t old = {};
      sigaltstack(nullptr, &old) == 0 && (old.ss_flags & SS_DISABLE) != 0) {
    sigaltstack(&stack, nullptr);
  }
  struct sigaction action = {};
  action.sa_handler = OnFatalSignal;
  action.sa_flags = SA_ONSTACK;
  for (const FatalSignal& fatal : kFatalSignals) {
    sigaction(fatal.number, &action, nullptr);
  }
  // These become errors from write(), which can be reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::set_new_handler(OnOutOfMemory);
  errno = 0;  // The search for a large stack may have left ENOMEM.
}

}  // namespace heddle::cli
