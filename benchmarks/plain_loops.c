#include "heddle/benchmarks/plain_loops.h"

#include <stdint.h>
#include <stdlib.h>

static int64_t Clamp(int64_t i, int64_t extent) {
  return i < 0 ? 0 : i < extent ? i : extent - 1;
}

void PlainBlur(const uint16_t* img, uint16_t* out, int64_t height,
               int64_t width) {
  const int64_t pitch = width + 2;
  uint32_t* edge = malloc((height + 2) * pitch * sizeof *edge);
  uint16_t* rows = malloc((height + 2) * width * sizeof *rows);
  if (edge == NULL || rows == NULL) {
    abort();
  }
  for (int64_t y = 0; y < height + 2; ++y) {
    for (int64_t x = 0; x < pitch; ++x) {
      edge[y * pitch + x] =
          img[Clamp(y - 1, height) * width + Clamp(x - 1, width)];
    }
  }
  for (int64_t y = 0; y < height + 2; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const uint32_t* left = &edge[y * pitch + x];
      rows[y * width + x] = (uint16_t)((left[0] + left[1] + left[2]) / 3);
    }
  }
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const uint16_t* top = &rows[y * width + x];
      out[y * width + x] =
          (uint16_t)(((uint32_t)top[0] + top[width] + top[2 * width]) / 3);
    }
  }
  free(edge);
  free(rows);
}

void PlainMatmul(const float* a, const float* b, float* c, int64_t m, int64_t k,
                 int64_t n) {
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      float sum = 0;
      for (int64_t p = 0; p < k; ++p) {
        sum += a[i * k + p] * b[p * n + j];
      }
      c[i * n + j] = sum;
    }
  }
}
