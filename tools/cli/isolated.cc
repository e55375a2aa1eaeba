#include "heddle/tools/cli/isolated.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/status.h"
#include "heddle/tools/cli/console.h"

namespace heddle::cli {
namespace {

constexpr int kPollMilliseconds = 100;

[[noreturn]] void Serve(absl::FunctionRef<std::string()> work, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_IGN);
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  const std::string result = work();
  for (std::string_view rest = result; !rest.empty();) {
    const ssize_t written = write(pipe, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) {
      _exit(kBug);
    }
    rest.remove_prefix(written < 0 ? 0 : written);
  }
  _exit(kSuccess);
}

// Whether the other end closed in time.
bool Drain(int pipe, Deadline deadline, absl::FunctionRef<bool()> goes_on,
           std::string& result) {
  std::array<char, 1 << 16> buffer;
  while (std::chrono::steady_clock::now() < deadline && goes_on()) {
    pollfd ready = {.fd = pipe, .events = POLLIN};
    if (poll(&ready, 1, kPollMilliseconds) <= 0) {
      continue;
    }
    const ssize_t size = read(pipe, buffer.data(), buffer.size());
    if (size == 0) {
      return true;
    }
    result.append(buffer.data(), size < 0 ? 0 : size);
  }
  return false;
}

absl::Status CannotStart(int error) {
  return absl::ResourceExhaustedError("cannot start a process: " +
                                      std::generic_category().message(error));
}

}  // namespace

absl::StatusOr<std::string> RunIsolated(absl::FunctionRef<std::string()> work,
                                        Deadline deadline,
                                        absl::FunctionRef<bool()> goes_on) {
  std::array<int, 2> ends;
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return CannotStart(errno);
  }
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    close(ends[0]);
    Serve(work, ends[1]);
  }
  const int error = errno;
  close(ends[1]);
  if (child < 0) {
    close(ends[0]);
    return CannotStart(error);
  }
  std::string result;
  const bool is_whole = Drain(ends[0], deadline, goes_on, result);
  close(ends[0]);
  if (!is_whole) {
    kill(child, SIGKILL);
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (is_whole && status == 0) {
    return result;
  }
  // That is how HandleFatalErrors ends a process that has no more memory.
  return WIFEXITED(status) && WEXITSTATUS(status) == kUserFault
             ? absl::ResourceExhaustedError("out of memory")
             : absl::AbortedError("the process hung or crashed");
}

}  // namespace heddle::cli
