// Calls the compiled kernels.hd, and reports what is wrong. It is C and C++, so
// that compile_test can build it with each compiler.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "echo.h"
#include "lookup.h"
#include "scale.h"
#include "task.h"

static int failures = 0;

static void Expect(bool holds, int line) {
  if (!holds) {
    printf("caller.c:%d: failed; last error: %s\n", line, heddle_last_error());
    ++failures;
  }
}
#define EXPECT(condition) Expect(condition, __LINE__)
#define EXPECT_ERROR(call, code, text) \
  EXPECT((call) == (code) && strstr(heddle_last_error(), text) != NULL)

static DLTensor View(void* data, int code, int bits, int rank, int64_t* shape) {
  const DLDataType type = {(uint8_t)code, (uint8_t)bits, 1};
  const DLTensor tensor = {data, {kDLCPU, 0}, rank, type, shape, NULL, 0};
  return tensor;
}

static void TestStrides(void) {
  float in[] = {0, 1, 2, 3, 4, 5, 6};
  int64_t shape[] = {2, 3};
  struct {
    int64_t strides[2];
    int origin;
  } views[] = {{{3, 1}, 1},   {{1, 2}, 0}, {{-3, 1}, 3},
               {{-3, -1}, 5}, {{3, 2}, 0}, {{0, 0}, 2}};
  // The input takes the last too. The output takes the one before it.
  for (int a = 0; a < 6; ++a) {
    for (int b = 0; b < 5 && a != 4; ++b) {
      float out[8] = {0};
      DLTensor x = View(in, kDLFloat, 32, 2, shape);
      DLTensor y = View(out, kDLFloat, 32, 2, shape);
      x.strides = views[a].strides;
      x.byte_offset = views[a].origin * sizeof(float);
      y.strides = views[b].strides;
      y.byte_offset = views[b].origin * sizeof(float);
      EXPECT(scale(&x, 2, &y) == 0);
      for (int n = 0; n < 6; ++n) {
        const int64_t i = n / 3;
        const int64_t j = n % 3;
        EXPECT(out[views[b].origin + i * y.strides[0] + j * y.strides[1]] ==
               2 * in[views[a].origin + i * x.strides[0] + j * x.strides[1]] +
                   7);
      }
    }
  }
}

static void TestRefusals(void) {
  float in[6] = {0};
  float out[6] = {0};
  int64_t shape[] = {2, 3};
  int64_t other[] = {3, 2};
  int64_t tight[] = {2, 1};
  int64_t huge[] = {INT64_MAX, 1};
  DLTensor x = View(in, kDLFloat, 32, 2, shape);
  const DLTensor good = View(out, kDLFloat, 32, 2, shape);
  DLTensor y[] = {good, good, good, good, good, good, good, good, good, good};
  y[0].data = NULL;
  y[1].shape = NULL;
  y[2].dtype.code = kDLInt;
  y[3].ndim = 1;
  y[4].shape = other;
  y[5].device.device_type = kDLCUDA;
  y[6].data = in + 5;
  y[7].strides = tight;
  y[8].strides = huge;
  y[9].data = in;
  y[9].byte_offset = (uint64_t)-20;
  EXPECT_ERROR(scale(NULL, 1, &x), HEDDLE_ERROR_NULL, "`x` is a null tensor");
  EXPECT_ERROR(scale(&x, 1, &y[0]), HEDDLE_ERROR_NULL, "`y` has null data");
  EXPECT_ERROR(scale(&x, 1, &y[1]), HEDDLE_ERROR_NULL, "`y` has a null shape");
  EXPECT_ERROR(scale(&x, 1, &y[2]), HEDDLE_ERROR_TYPE, "f32, but has i32");
  EXPECT_ERROR(scale(&x, 1, &y[3]), HEDDLE_ERROR_RANK, "`y` must have rank 2");
  EXPECT_ERROR(scale(&x, 1, &y[4]), HEDDLE_ERROR_SHAPE, "`y` has size 3");
  EXPECT_ERROR(scale(&x, 1, &y[5]), HEDDLE_ERROR_DEVICE, "`y` must be in host");
  EXPECT_ERROR(scale(&x, 1, &y[6]), HEDDLE_ERROR_OVERLAP, "overlaps `x`");
  EXPECT_ERROR(scale(&x, 1, &y[7]), HEDDLE_ERROR_OVERLAP, "overlap itself");
  EXPECT_ERROR(scale(&x, 1, &y[8]), HEDDLE_ERROR_SHAPE, "than any memory");
  EXPECT_ERROR(scale(&x, 1, &y[9]), HEDDLE_ERROR_OVERLAP, "overlaps `x`");
  for (int i = 0; i < 6; ++i) {
    EXPECT(out[i] == 0);
  }
}

static int Lookup(int64_t size, int64_t last) {
  int32_t table[] = {10, 11, 12, 13};
  int64_t at[] = {1, 0, last};
  int32_t found[3];
  int64_t count = 3;
  DLTensor a = View(table, kDLInt, 32, 1, &size);
  DLTensor b = View(at, kDLInt, 64, 1, &count);
  DLTensor c = View(found, kDLInt, 32, 1, &count);
  const int code = lookup(&a, &b, &c);
  EXPECT(code != 0 || (found[0] == 12 && found[1] == 10 && found[2] == 12));
  return code;
}

static void* FailElsewhere(void* unused) {
  EXPECT(*heddle_last_error() == '\0');
  EXPECT_ERROR(Lookup(3, 1), HEDDLE_ERROR_CONDITION, "N % 2 == 0");
  return unused;
}

static void TestFaultsOnTwoThreads(void) {
  EXPECT(Lookup(4, 1) == 0);
  EXPECT_ERROR(Lookup(4, 2), HEDDLE_ERROR_BOUNDS, "`table`");
  pthread_t thread;
  pthread_create(&thread, NULL, FailElsewhere, NULL);
  pthread_join(thread, NULL);
  EXPECT(strstr(heddle_last_error(), "`table`") != NULL);
}

static void TestScalars(void) {
  double out[13];
  int64_t count = 13;
  DLTensor tensor = View(out, kDLFloat, 64, 1, &count);
  EXPECT(echo(-1, 255, -3, 65535, -5, UINT32_MAX, -7, (uint64_t)1 << 63, true,
              2051, 259, 0.5F, 0.1, &tensor) == 0);
  const double wanted[] = {
      -1, 255,  -3,  65535, -5, 4294967295.0, -7, 9223372036854775808.0,
      1,  2052, 260, 0.5,   0.1};
  for (int i = 0; i < 13; ++i) {
    EXPECT(out[i] == wanted[i]);
  }
}

static void TestEmulatedOperations(void) {
  uint16_t half = 0x4000;   // 2
  uint16_t brain = 0x3F80;  // 1
  double real = 2.5;
  uint64_t whole = 15;
  uint16_t sum = 0;
  uint64_t quotient = 0;
  int64_t one = 1;
  DLTensor t[] = {View(&half, kDLFloat, 16, 1, &one),
                  View(&brain, kDLBfloat, 16, 1, &one),
                  View(&real, kDLFloat, 64, 1, &one),
                  View(&whole, kDLUInt, 64, 1, &one),
                  View(&sum, kDLFloat, 16, 1, &one),
                  View(&quotient, kDLUInt, 64, 1, &one)};
  EXPECT(task(&t[0], &t[1], &t[2], &t[3], &t[4], &t[5]) == 0);
  EXPECT(sum == 0x4E10);  // 5 + 2 + 2.25 + 15
  EXPECT(quotient == 3);
}

typedef struct Counts {
  int loops;
  int allocations;
  size_t live_bytes;
  bool is_full;
} Counts;

static void RunBackwards(void* context, int64_t count, HeddleWork work,
                         void* loop) {
  ++((Counts*)context)->loops;
  for (int64_t i = count; i > 0; --i) {
    work(loop, i - 1, i);
  }
}

// Its memory is at odd addresses.
static void* Allocate(void* context, size_t bytes) {
  Counts* counts = (Counts*)context;
  if (counts->is_full) {
    return NULL;
  }
  ++counts->allocations;
  counts->live_bytes += bytes;
  char* block = (char*)malloc(bytes + 1);
  return block + 1;
}

static void Release(void* context, void* memory, size_t bytes) {
  ((Counts*)context)->live_bytes -= bytes;
  free((char*)memory - 1);
}

static void TestReplacements(void) {
  Counts counts = {0, 0, 0, false};
  heddle_set_thread_pool(RunBackwards, &counts);
  heddle_set_allocator(Allocate, Release, &counts);
  EXPECT(Lookup(4, 1) == 0);
  EXPECT_ERROR(Lookup(4, -1), HEDDLE_ERROR_BOUNDS, "`table`");
  EXPECT(counts.loops == 2 && counts.allocations == 2);
  TestStrides();  // Of another library.
  EXPECT(counts.loops == 27 && counts.allocations > 2 &&
         counts.live_bytes == 0);
  counts.is_full = true;
  EXPECT_ERROR(Lookup(4, 1), HEDDLE_ERROR_MEMORY, "`doubled`");

  heddle_set_thread_pool(NULL, NULL);
  heddle_set_allocator(NULL, NULL, NULL);
  EXPECT(Lookup(4, 1) == 0 && counts.loops == 27);
}

int main(void) {
  TestStrides();
  TestRefusals();
  TestFaultsOnTwoThreads();
  TestScalars();
  TestEmulatedOperations();
  TestReplacements();
  return failures == 0 ? 0 : 1;
}
