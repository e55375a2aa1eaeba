// Decides how many threads to use.

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "heddle/runtime/core/core.h"

namespace {

constexpr int64_t kMaxThreads = 1024;

int64_t AffinityCount() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0
             ? CPU_COUNT(&set)
             : sysconf(_SC_NPROCESSORS_ONLN);
}

// The number that is word `word` of a control group's file, or 0.
int64_t ReadNumber(const char* mount, const char* group, const char* name,
                   int word) {
  char text[2 * PATH_MAX];
  std::snprintf(text, sizeof text, "%s%s/%s", mount, group, name);
  std::FILE* file = std::fopen(text, "re");
  if (file == nullptr) {
    return 0;
  }
  int64_t number = 0;
  char* next = std::fgets(text, sizeof text, file);
  for (int i = 0; next != nullptr && i <= word; ++i) {
    number = std::strtoll(next, &next, 10);
  }
  std::fclose(file);
  return number;
}

// The least quota, in whole CPUs, of `group` and those above it.
int64_t GroupQuota(char* group, bool unified) {
  const char* mount = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
  int64_t cpus = kMaxThreads;
  while (true) {
    const int64_t quota =
        ReadNumber(mount, group, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    const int64_t period =
        unified ? ReadNumber(mount, group, "cpu.max", 1)
                : ReadNumber(mount, group, "cpu.cfs_period_us", 0);
    if (quota > 0 && period > 0) {
      cpus = std::min(cpus, (quota + period - 1) / period);
    }
    char* slash = std::strrchr(group, '/');
    if (slash == nullptr) {
      return cpus;
    }
    *slash = '\0';
  }
}

int64_t QuotaCount() {
  int64_t cpus = kMaxThreads;
  std::FILE* file = std::fopen("/proc/self/cgroup", "re");
  if (file == nullptr) {
    return cpus;
  }
  // Each line is "id:controllers:group". Version 2 lists no controllers.
  char line[PATH_MAX];
  while (std::fgets(line, sizeof line, file) != nullptr) {
    line[std::strcspn(line, "\n")] = '\0';
    const bool unified = std::strstr(line, "::") != nullptr;
    const bool limits_cpu = std::strstr(line, ":cpu:") != nullptr ||
                            std::strstr(line, ":cpu,") != nullptr ||
                            std::strstr(line, ",cpu:") != nullptr;
    char* group = std::strchr(line, '/');
    if (group != nullptr && (unified || limits_cpu)) {
      cpus = std::min(cpus, GroupQuota(group, unified));
    }
  }
  std::fclose(file);
  return cpus;
}

int64_t ChooseCount() {
  const char* text = std::getenv("HEDDLE_THREADS");
  if (text != nullptr && *text != '\0') {
    char* end = nullptr;
    const int64_t count = std::strtoll(text, &end, 10);
    if (*end == '\0' && count >= 1 && count <= kMaxThreads) {
      return count;
    }
    std::fprintf(stderr,
                 "warning: ignoring HEDDLE_THREADS=%s, which is not a whole "
                 "number from 1 to %d\n",
                 text, static_cast<int>(kMaxThreads));
  }
  return std::max<int64_t>(1, std::min(AffinityCount(), QuotaCount()));
}

}  // namespace

[[gnu::weak]] int32_t heddle_thread_count() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static int32_t count = 0;
  pthread_once(&once, [] { count = static_cast<int32_t>(ChooseCount()); });
  return count;
}
