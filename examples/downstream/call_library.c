// A C program that calls a kernel which the build has compiled.

#include <stdio.h>

#include "smooth.h"

static DLTensor Vector(float* data, int64_t* size) {
  return (DLTensor){.data = data,
                    .device = {kDLCPU, 0},
                    .ndim = 1,
                    .dtype = {kDLFloat, 32, 1},
                    .shape = size};
}

int main(void) {
  float samples[] = {0, 0, 4, 0, 0};
  float result[3];
  int64_t sizes[] = {5, 3};
  DLTensor signal = Vector(samples, &sizes[0]);
  DLTensor out = Vector(result, &sizes[1]);
  if (smooth(&signal, 10, &out) != HEDDLE_OK) {
    fprintf(stderr, "%s\n", heddle_last_error());
    return 1;
  }
  printf("%g %g %g\n", result[0], result[1], result[2]);
  return result[0] == 10 && result[1] == 20 && result[2] == 10 ? 0 : 1;
}
