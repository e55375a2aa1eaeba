#include "heddle/testing/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "heddle/runtime/sanitizers.h"

namespace heddle::test {
namespace {

// The wall clock only has to catch deadlocks. A process that is starved by a
// busy machine still computes for longer than this between two alarms.
constexpr int64_t kIdleMicroseconds = 5000;
constexpr time_t kWallFactor = 3;
constexpr size_t kErrorBytes = 4000;

// The processor time since the last call. Signal handlers may call it.
int64_t MicrosecondsWorked() {
  static constinit std::atomic<int64_t> last = 0;
  timespec time = {};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  const int64_t now = time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
  return now - last.exchange(now);
}

void DieIfIdle(int /*signal*/) {
  if (MicrosecondsWorked() < kIdleMicroseconds) {
    std::signal(SIGALRM, SIG_DFL);
    std::raise(SIGALRM);
  }
}

void RestartTimers(int seconds) {
  const itimerval work = {.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &work, nullptr);
  const timeval period = {.tv_sec = seconds * kWallFactor};
  const itimerval wall = {.it_interval = period, .it_value = period};
  setitimer(ITIMER_REAL, &wall, nullptr);
  MicrosecondsWorked();
}

std::string ReadErrors(int descriptor) {
  std::string errors(kErrorBytes, '\0');
  const ssize_t size = pread(descriptor, errors.data(), errors.size(), 0);
  ABSL_PCHECK(size >= 0);
  errors.resize(size);
  return errors;
}

// The parent's handlers and masks would hide how the child dies.
void RestoreSignals() {
  for (const int signal :
       {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGTRAP}) {
    std::signal(signal, SIG_DFL);
  }
  std::signal(SIGALRM, DieIfIdle);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

void LimitResources() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // A runaway must not take the machine's memory. Sanitizers map far more.
#ifndef HEDDLE_SANITIZED
  const rlimit memory = {rlim_t{6} << 30, rlim_t{6} << 30};
  setrlimit(RLIMIT_DATA, &memory);
#endif
}

}  // namespace

Child::Child(int seconds, absl::FunctionRef<void(Send)> work)
    : errors_(std::tmpfile()) {
  // A program that the work starts must not hold the pipe open after its death.
  int ends[2];
  ABSL_PCHECK(errors_ != nullptr && pipe2(ends, O_CLOEXEC) == 0);
  std::fflush(nullptr);
  pid_ = fork();
  ABSL_PCHECK(pid_ >= 0);
  const bool is_child = pid_ == 0;
  close(ends[is_child ? 0 : 1]);
  messages_ = fdopen(ends[is_child ? 1 : 0], is_child ? "w" : "r");
  ABSL_PCHECK(messages_ != nullptr);
  if (!is_child) {
    return;
  }
  dup2(fileno(errors_), STDERR_FILENO);
  RestoreSignals();
  LimitResources();
  RestartTimers(seconds);
  work([&](std::string_view message) {
    const size_t size = message.size();
    std::fwrite(&size, sizeof(size), 1, messages_);
    std::fwrite(message.data(), 1, message.size(), messages_);
    std::fflush(messages_);
    RestartTimers(seconds);
  });
  std::fflush(stdout);
  _exit(0);
}

Child::~Child() {
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  std::fclose(messages_);
  std::fclose(errors_);
}

std::string Child::TakeErrors() {
  std::string errors = ReadErrors(STDERR_FILENO);
  ABSL_PCHECK(ftruncate(STDERR_FILENO, 0) == 0 &&
              lseek(STDERR_FILENO, 0, SEEK_SET) == 0);
  return errors;
}

std::optional<std::string> Child::Receive() {
  size_t size = 0;
  if (std::fread(&size, sizeof(size), 1, messages_) != 1) {
    return std::nullopt;
  }
  std::string message(size, '\0');
  if (std::fread(message.data(), 1, size, messages_) != size) {
    return std::nullopt;
  }
  return message;
}

std::string Child::Death() {
  int status = 0;
  ABSL_PCHECK(pid_ > 0 && waitpid(std::exchange(pid_, -1), &status, 0) > 0);
  if (status == 0) {
    return "";
  }
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGPROF || signal == SIGALRM) {
    return "hang";
  }
  const std::string errors = ReadErrors(fileno(errors_));
  // A failed CHECK says most, once its time and process are cut off.
  std::string cause = signal != 0
                          ? strsignal(signal)
                          : absl::StrCat("exit status ", WEXITSTATUS(status));
  if (const size_t mark = errors.find("] ");
      signal == SIGABRT && mark != std::string::npos) {
    const size_t begin = errors.rfind(' ', mark) + 1;
    cause = errors.substr(begin, errors.find('\n', begin) - begin);
  }
  return absl::StrCat("crash: ", cause, "\n", errors);
}

}  // namespace heddle::test
