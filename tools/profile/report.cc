// A profile as text.

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "heddle/tools/json.h"
#include "heddle/tools/profile/profile.h"

namespace heddle::profile {
namespace {

// In thousands of millions a second.
double Rate(int64_t count, double seconds) {
  return seconds > 0 ? static_cast<double>(count) / seconds * 1e-9 : 0;
}

std::string Size(int64_t bytes) {
  const double kib = static_cast<double>(bytes) / 1024;
  if (bytes < 1024) {
    return bytes == 0 ? "" : absl::StrFormat("%d B", bytes);
  }
  return kib < 1024 ? absl::StrFormat("%.1f KiB", kib)
                    : absl::StrFormat("%.1f MiB", kib / 1024);
}

}  // namespace

std::string ToTable(const Profile& profile, double seconds) {
  int width = 0;
  for (const StageProfile& stage : profile.stages) {
    width = std::max(width, static_cast<int>(stage.name.size()));
  }
  std::string text =
      absl::StrFormat("\n%-*s %10s %7s %12s %8s\n", width, "stage", "ms",
                      "share", "peak memory", "GFLOP/s");
  const auto add = [&](const StageProfile& stage) {
    const double own = seconds * stage.share;
    // A few samples give no rate worth showing.
    const bool has_rate =
        stage.operations > 0 &&
        stage.share * static_cast<double>(profile.samples) > 9;
    absl::StrAppendFormat(
        &text, "%-*s %10.3f %6.1f%% %12s %8s\n", width,
        absl::Utf8SafeCEscape(stage.name), own * 1e3, stage.share * 100,
        Size(stage.peak_bytes),
        has_rate ? absl::StrFormat("%.1f", Rate(stage.operations, own)) : "");
  };
  std::ranges::for_each(profile.stages, add);
  add(profile.total);

  const double operations = Rate(profile.total.operations, seconds);
  const double bytes = Rate(profile.argument_bytes, seconds);
  const double peak = profile.peak_operations_per_second * 1e-9;
  const double copy = profile.copy_bytes_per_second * 1e-9;
  absl::StrAppendFormat(
      &text,
      "\n%7.1f GFLOP/s: %.0f%% of the %.1f that f32 multiply-adds reach\n"
      "%7.1f GB/s of arguments: %.0f%% of the %.1f that a copy reaches\n"
      "From %d samples, on %d %s.\n",
      operations, 100 * operations / peak, peak, bytes, 100 * bytes / copy,
      copy, profile.samples, profile.threads,
      profile.threads == 1 ? "thread" : "threads");
  return text;
}

std::string ToJson(const Profile& profile, double seconds) {
  const auto add = [&](std::string* out, const StageProfile& stage) {
    absl::StrAppendFormat(
        out, R"({"name": %s, "time_s": %.6g, "flop": %d, "peak_bytes": %d})",
        JsonString(stage.name), seconds * stage.share, stage.operations,
        stage.peak_bytes);
  };
  return absl::StrFormat(
      R"({"stages": [%s], "peak_bytes": %d, "gflop_per_s": %.6g, )"
      R"("limit_gflop_per_s": %.6g, "gb_per_s": %.6g, "limit_gb_per_s": %.6g, )"
      R"("samples": %d, "threads": %d})",
      absl::StrJoin(profile.stages, ", ", add), profile.total.peak_bytes,
      Rate(profile.total.operations, seconds),
      profile.peak_operations_per_second * 1e-9,
      Rate(profile.argument_bytes, seconds),
      profile.copy_bytes_per_second * 1e-9, profile.samples, profile.threads);
}

}  // namespace heddle::profile
