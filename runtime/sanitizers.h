// Whether a sanitizer is built in. Abseil's macros cannot say, since
// third_party/abseil.bzl hides sanitizers from it.

#ifndef HEDDLE_RUNTIME_SANITIZERS_H_
#define HEDDLE_RUNTIME_SANITIZERS_H_

#ifdef __has_feature
#define HEDDLE_HAS_FEATURE(feature) __has_feature(feature)
#else
#define HEDDLE_HAS_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_THREAD__) || HEDDLE_HAS_FEATURE(thread_sanitizer)
#define HEDDLE_TSAN 1
#endif

#if defined(HEDDLE_TSAN) || defined(__SANITIZE_ADDRESS__) || \
    HEDDLE_HAS_FEATURE(address_sanitizer)
#define HEDDLE_SANITIZED 1
#endif

#endif  // HEDDLE_RUNTIME_SANITIZERS_H_
