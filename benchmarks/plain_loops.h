// The loops of the `naive` schedule, written in C: the same stages, each stored
// whole. They show what `naive` costs beside ordinary compiled code.

#ifndef HEDDLE_BENCHMARKS_PLAIN_LOOPS_H_
#define HEDDLE_BENCHMARKS_PLAIN_LOOPS_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void PlainBlur(const uint16_t* img, uint16_t* out, int64_t height,
               int64_t width);
void PlainMatmul(const float* a, const float* b, float* c, int64_t m, int64_t k,
                 int64_t n);

#ifdef __cplusplus
}
#endif

#endif  // HEDDLE_BENCHMARKS_PLAIN_LOOPS_H_
