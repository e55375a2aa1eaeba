#include "heddle/tools/profile/sampler.h"

#include <sys/time.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace heddle::profile {
namespace {

// The kernel may round the period up to 10 ms.
constexpr itimerval kPeriod = {{0, 1000}, {0, 1000}};
constexpr size_t kEnough = 1000;
constexpr std::chrono::seconds kLongest(2);

std::array<std::atomic<uintptr_t>, size_t{1} << 16> addresses;
std::atomic<size_t> count;

void Record(int /*signal*/, siginfo_t* /*info*/, void* context) {
  const mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
#ifdef __aarch64__
  const uintptr_t address = registers.pc;
#else
  const uintptr_t address = registers.gregs[REG_RIP];
#endif
  addresses[count++ % addresses.size()] = address;
}

}  // namespace

absl::StatusOr<std::vector<uintptr_t>> Sample(
    absl::FunctionRef<absl::Status()> work) {
  // The handler stays, since a last tick may be on its way to another thread.
  struct sigaction action = {};
  action.sa_sigaction = Record;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  count = 0;
  if (sigaction(SIGPROF, &action, nullptr) != 0 ||
      setitimer(ITIMER_PROF, &kPeriod, nullptr) != 0) {
    return absl::ErrnoToStatus(errno, "error: cannot start a profiling timer");
  }
  const auto end = std::chrono::steady_clock::now() + kLongest;
  absl::Status status;
  do {
    status = work();
  } while (status.ok() && count < kEnough &&
           std::chrono::steady_clock::now() < end);
  const itimerval off = {};
  setitimer(ITIMER_PROF, &off, nullptr);
  if (!status.ok()) {
    return status;
  }
  return std::vector<uintptr_t>(
      addresses.begin(),
      addresses.begin() + std::min(count.load(), addresses.size()));
}

}  // namespace heddle::profile
