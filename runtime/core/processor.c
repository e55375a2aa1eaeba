// Finds what this processor can do, and picks a kernel's version by that.

#include <stdatomic.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "heddle/runtime/core/internal.h"

// The results of `cpuid` that hold features: leaf, subleaf if any, register.
enum { k1c, k7b, k7c, k7d, k71a, k71d, kExtendedC, kWords };

// The registers that the system must save, as bits of XCR0.
enum { kYmm = 0x6, kZmm = 0xE6, kApx = 1 << 19 };

static const struct Feature {
  char name[20];
  uint8_t word;
  uint8_t bit;
  uint32_t state;
} kFeatures[] = {
    // Libraries hold places in this list, so it only grows at its end.
    {"sse3", k1c, 0, 0},
    {"pclmul", k1c, 1, 0},
    {"ssse3", k1c, 9, 0},
    {"fma", k1c, 12, kYmm},
    {"cx16", k1c, 13, 0},
    {"sse4.1", k1c, 19, 0},
    {"sse4.2", k1c, 20, 0},
    {"movbe", k1c, 22, 0},
    {"popcnt", k1c, 23, 0},
    {"avx", k1c, 28, kYmm},
    {"f16c", k1c, 29, kYmm},
    {"bmi", k7b, 3, 0},
    {"avx2", k7b, 5, kYmm},
    {"bmi2", k7b, 8, 0},
    {"avx512f", k7b, 16, kZmm},
    {"avx512dq", k7b, 17, kZmm},
    {"avx512ifma", k7b, 21, kZmm},
    {"avx512cd", k7b, 28, kZmm},
    {"avx512bw", k7b, 30, kZmm},
    {"avx512vl", k7b, 31, kZmm},
    {"avx512vbmi", k7c, 1, kZmm},
    {"avx512vbmi2", k7c, 6, kZmm},
    {"gfni", k7c, 8, 0},
    {"avx512vnni", k7c, 11, kZmm},
    {"avx512bitalg", k7c, 12, kZmm},
    {"avx512vpopcntdq", k7c, 14, kZmm},
    {"avx512fp16", k7d, 23, kZmm},
    {"avxvnni", k71a, 4, kYmm},
    {"avx512bf16", k71a, 5, kZmm},
    {"avxifma", k71a, 23, kYmm},
    {"avxvnniint8", k71d, 4, kYmm},
    {"avxneconvert", k71d, 5, kYmm},
    {"avxvnniint16", k71d, 10, kYmm},
    {"egpr", k71d, 21, kApx},
    {"sahf", kExtendedC, 0, 0},
    {"lzcnt", kExtendedC, 5, 0},
    {"sse4a", kExtendedC, 6, 0},
    {"xop", kExtendedC, 11, kYmm},
    {"fma4", kExtendedC, 16, kYmm},
    {"tbm", kExtendedC, 21, 0},
};
enum { kFeatureCount = sizeof kFeatures / sizeof kFeatures[0] };

// Set beside the features, so that 0 means that they have not been read.
static const uint64_t kKnown = (uint64_t)1 << 63;

static uint64_t ReadFeatures(void) {
  uint32_t words[kWords] = {0};
  uint32_t state = 0;
#if defined(__x86_64__)
  uint32_t unused;
  uint32_t last_subleaf = 0;
  __get_cpuid(1, &unused, &unused, &words[k1c], &unused);
  __get_cpuid_count(7, 0, &last_subleaf, &words[k7b], &words[k7c], &words[k7d]);
  if (last_subleaf >= 1) {
    __get_cpuid_count(7, 1, &words[k71a], &unused, &unused, &words[k71d]);
  }
  __get_cpuid(0x80000001, &unused, &unused, &words[kExtendedC], &unused);
  if ((words[k1c] & bit_OSXSAVE) != 0) {
    __asm__ volatile("xgetbv" : "=a"(state), "=d"(unused) : "c"(0));
  }
#endif
  uint64_t features = kKnown;
  for (int i = 0; i < kFeatureCount; ++i) {
    const struct Feature* feature = &kFeatures[i];
    if ((words[feature->word] >> feature->bit & 1) != 0 &&
        (feature->state & ~state) == 0) {
      features |= (uint64_t)1 << i;
    }
  }
  return features;
}

HEDDLE_WEAK uint64_t heddle_feature(const char* name) {
  for (int i = 0; i < kFeatureCount; ++i) {
    if (strcmp(name, kFeatures[i].name) == 0) {
      return (uint64_t)1 << i;
    }
  }
  return 0;
}

__attribute__((noinline)) static int32_t Refuse(HeddleCall* call,
                                                uint64_t lacking) {
  if (heddle_begin_failure(call, HEDDLE_ERROR_PROCESSOR, "")) {
    const char* before =
        "the kernel needs features that this processor lacks: ";
    for (int i = 0; i < kFeatureCount; ++i) {
      if ((lacking >> i & 1) != 0) {
        heddle_append(call, "%s%s", before, kFeatures[i].name);
        before = ", ";
      }
    }
  }
  return 1;
}

// Not set by a constructor, since another one may call a kernel.
static _Atomic uint64_t known_features = 0;

__attribute__((noinline)) static int32_t DispatchFirst(
    HeddleCall* call, const uint64_t* arguments, const HeddleVersion* versions,
    int64_t count) {
  known_features = ReadFeatures();
  return heddle_dispatch(call, arguments, versions, count);
}

HEDDLE_WEAK int32_t heddle_dispatch(HeddleCall* call, const uint64_t* arguments,
                                    const HeddleVersion* versions,
                                    int64_t count) {
  const uint64_t features =
      atomic_load_explicit(&known_features, memory_order_relaxed);
  if (HEDDLE_RARELY(features == 0)) {
    return DispatchFirst(call, arguments, versions, count);
  }
  for (int64_t i = 0; i < count; ++i) {
    if ((versions[i].features & ~features) == 0) {
      return versions[i].kernel(call, arguments);
    }
  }
  return Refuse(call, versions[count - 1].features & ~features);
}
