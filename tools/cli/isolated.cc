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
#include <optional>
#include <string>
#include <string_view>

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
      _exit(1);
    }
    rest.remove_prefix(written < 0 ? 0 : written);
  }
  _exit(0);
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

}  // namespace

std::optional<std::string> RunIsolated(absl::FunctionRef<std::string()> work,
                                       Deadline deadline,
                                       absl::FunctionRef<bool()> goes_on) {
  std::array<int, 2> ends;
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return std::nullopt;
  }
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    close(ends[0]);
    Serve(work, ends[1]);
  }
  close(ends[1]);
  std::string result;
  const bool is_whole = child > 0 && Drain(ends[0], deadline, goes_on, result);
  close(ends[0]);
  int status = 1;
  if (child > 0) {
    if (!is_whole) {
      kill(child, SIGKILL);
    }
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
  }
  return is_whole && status == 0 ? std::optional(result) : std::nullopt;
}

}  // namespace heddle::cli
