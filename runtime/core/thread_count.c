// Decides how many threads to use.

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "heddle/runtime/core/internal.h"

enum { kMaxThreads = 1024 };

static int64_t AffinityCount(void) {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0
             ? CPU_COUNT(&set)
             : sysconf(_SC_NPROCESSORS_ONLN);
}

// The number that is word `word` of a control group's file, or 0.
static int64_t ReadNumber(const char* mount, const char* group,
                          const char* name, int word) {
  char text[2 * PATH_MAX];
  snprintf(text, sizeof text, "%s%s/%s", mount, group, name);
  FILE* file = fopen(text, "re");
  if (file == NULL) {
    return 0;
  }
  int64_t number = 0;
  char* next = fgets(text, sizeof text, file);
  for (int i = 0; next != NULL && i <= word; ++i) {
    number = strtoll(next, &next, 10);
  }
  fclose(file);
  return number;
}

// The least quota, in whole CPUs, of `group` and those above it.
static int64_t GroupQuota(char* group, bool unified) {
  const char* mount = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
  int64_t cpus = kMaxThreads;
  while (true) {
    const int64_t quota =
        ReadNumber(mount, group, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    const int64_t period =
        unified ? ReadNumber(mount, group, "cpu.max", 1)
                : ReadNumber(mount, group, "cpu.cfs_period_us", 0);
    if (quota > 0 && period > 0) {
      cpus = Min(cpus, (quota + period - 1) / period);
    }
    char* slash = strrchr(group, '/');
    if (slash == NULL) {
      return cpus;
    }
    *slash = '\0';
  }
}

static int64_t QuotaCount(void) {
  int64_t cpus = kMaxThreads;
  FILE* file = fopen("/proc/self/cgroup", "re");
  if (file == NULL) {
    return cpus;
  }
  // Each line is "id:controllers:group". Version 2 lists no controllers.
  char line[PATH_MAX];
  while (fgets(line, sizeof line, file) != NULL) {
    line[strcspn(line, "\n")] = '\0';
    const bool unified = strstr(line, "::") != NULL;
    const bool limits_cpu = strstr(line, ":cpu:") != NULL ||
                            strstr(line, ":cpu,") != NULL ||
                            strstr(line, ",cpu:") != NULL;
    char* group = strchr(line, '/');
    if (group != NULL && (unified || limits_cpu)) {
      cpus = Min(cpus, GroupQuota(group, unified));
    }
  }
  fclose(file);
  return cpus;
}

static int64_t ChooseCount(void) {
  const char* text = getenv("HEDDLE_THREADS");
  if (text != NULL && *text != '\0') {
    char* end = NULL;
    const int64_t count = strtoll(text, &end, 10);
    if (*end == '\0' && count >= 1 && count <= kMaxThreads) {
      return count;
    }
    fprintf(stderr,
            "warning: ignoring HEDDLE_THREADS=%s, which is not a whole "
            "number from 1 to %d\n",
            text, kMaxThreads);
  }
  return Max(1, Min(AffinityCount(), QuotaCount()));
}

static int32_t thread_count = 0;

static void SetCount(void) { thread_count = (int32_t)ChooseCount(); }

HEDDLE_WEAK int32_t heddle_thread_count(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, SetCount);
  return thread_count;
}
