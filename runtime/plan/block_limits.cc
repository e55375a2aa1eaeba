#include "heddle/runtime/plan/block_limits.h"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace heddle::plan {
namespace {

std::string Shape(const std::array<int64_t, 3>& sizes) {
  return absl::StrCat(sizes[0], " x ", sizes[1], " x ", sizes[2]);
}

}  // namespace

absl::Status CheckFits(const Kernel& kernel, const BlockLimits& limits,
                       std::string_view device) {
  const auto refuse = [&](const std::string& need, const std::string& limit) {
    return absl::FailedPreconditionError(absl::StrCat(
        "error: a block of `", kernel.symbol, "` has ", need, ", but ", device,
        " allows ", limit, "\nhelp: compile the kernel for this device"));
  };
  const auto& [x, y, z] = kernel.threads;
  const auto& most = limits.threads_along;
  if (x > most[0] || y > most[1] || z > most[2] || x * y * z > limits.threads) {
    return refuse(
        Shape(kernel.threads) + " threads",
        absl::StrCat(Shape(most), ", and ", limits.threads, " in all"));
  }
  if (kernel.shared_bytes > limits.shared_bytes) {
    return refuse(absl::StrCat(kernel.shared_bytes, " bytes of shared memory"),
                  absl::StrCat(limits.shared_bytes));
  }
  return absl::OkStatus();
}

absl::Status DescribeLaunch(const absl::Status& status, const Kernel& kernel,
                            const std::array<int64_t, 3>& blocks) {
  if (status.ok()) {
    return status;
  }
  const std::string_view message = status.message();
  const std::string_view headline = message.substr(0, message.find('\n'));
  return absl::Status(
      status.code(),
      absl::StrCat(headline, ", for ", Shape(blocks), " blocks of `",
                   kernel.symbol, "`, each of ", Shape(kernel.threads),
                   " threads", message.substr(headline.size())));
}

}  // namespace heddle::plan
