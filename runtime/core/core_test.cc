#include "heddle/runtime/core/core.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace {

// `body` takes an index, and returns a status.
template <typename Body>
int32_t ParallelFor(HeddleCall& call, int64_t begin, int64_t end,
                    const Body& body) {
  const HeddleTask task = [](HeddleCall*, const void* closure, int64_t first,
                             int64_t last) {
    int32_t status = 0;
    for (int64_t i = first; i < last && status == 0; ++i) {
      status = (*static_cast<const Body*>(closure))(i);
    }
    return status;
  };
  return heddle_parallel_for(&call, task, &body, begin, end);
}

// Hangs unless every thread of the pool joins in.
void MeetAllThreads() {
  HeddleCall call = {};
  std::atomic<int> arrived = 0;
  ParallelFor(call, 0, heddle_thread_count(), [&](int64_t) {
    ++arrived;
    while (arrived < heddle_thread_count()) {
      std::this_thread::yield();
    }
    return 0;
  });
}

int64_t CountLeaves(HeddleCall& call, int depth, int64_t width) {
  std::atomic<int64_t> leaves = 0;
  ParallelFor(call, 0, width, [&](int64_t i) {
    leaves += depth > 1 && i == 0 ? CountLeaves(call, depth - 1, width) : 1;
    return 0;
  });
  return leaves;
}

TEST(ThreadPoolTest, RunsEachIterationOnce) {
  for (int64_t begin : {INT64_MIN, int64_t{-3}, INT64_MAX - 5000}) {
    for (int64_t count : {0, 1, 2, 7, 5000}) {
      HeddleCall call = {};
      std::vector<int> visits(count);
      EXPECT_EQ(ParallelFor(call, begin, begin + count,
                            [&](int64_t i) { return ++visits[i - begin] - 1; }),
                0);
      EXPECT_EQ(visits, std::vector<int>(count, 1));
    }
  }
}

TEST(ThreadPoolTest, NestsDeeperThanItHasSlotsForConcurrentCallers) {
  std::vector<std::jthread> callers;
  callers.reserve(6);
  for (int i = 0; i < 6; ++i) {
    callers.emplace_back([] {
      for (int round = 0; round < 100; ++round) {
        HeddleCall call = {};
        EXPECT_EQ(CountLeaves(call, 80, 5), 80 * 4 + 1);
      }
    });
  }
}

TEST(ThreadPoolTest, TheFirstFailureWinsAndStopsTheRest) {
  HeddleCall call = {};
  std::atomic<int> started = 0;
  EXPECT_EQ(ParallelFor(call, 0, 1000000,
                        [&](int64_t) {
                          ++started;
                          heddle_fail(&call, "", "first", nullptr, 0);
                          heddle_fail(&call, "", "second", nullptr, 0);
                          return 1;
                        }),
            1);
  EXPECT_STREQ(call.message, "error: first");
  EXPECT_LE(started, heddle_thread_count());
}

TEST(ThreadPoolDeathTest, WakesItsWorkersAndHasNewOnesAfterAFork) {
  MeetAllThreads();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  MeetAllThreads();
  EXPECT_EXIT(
      {
        MeetAllThreads();
        std::_Exit(0);
      },
      testing::ExitedWithCode(0), "");
}

TEST(ThreadPoolDeathTest, WarnsOfABadThreadCount) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // In a new process.
  EXPECT_EXIT(
      {
        setenv("HEDDLE_THREADS", "4x", 1);
        std::_Exit(heddle_thread_count() >= 1 ? 0 : 1);
      },
      testing::ExitedWithCode(0), "ignoring HEDDLE_THREADS=4x");
}

TEST(FailureTest, FillsSlotsAndCutsLongMessages) {
  HeddleCall call = {};
  const int64_t value = INT64_MIN;
  heddle_fail(&call, "a:1:2", "%n {} {}", &value, 1);
  EXPECT_STREQ(call.message, "a:1:2: error: %n -9223372036854775808 {}");

  call.failed = 0;
  heddle_fail(&call, "", std::string(5000, 'x').c_str(), nullptr, 0);
  EXPECT_EQ(std::strlen(call.message), sizeof call.message - 1);
}

TEST(AllocatorTest, AlignsAndReusesBlocks) {
  HeddleCall call = {};
  HeddleAllocations live = {};
  for (int64_t bytes :
       {0, 1, 256, 257, 1000, 1 << 20, (1 << 20) + 1, 9 << 20}) {
    auto allocate = [&] {
      void* data = heddle_allocate(&call, &live, "t", &bytes, 1);
      EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 64, 0);
      return std::memset(data, 0xFF, bytes);
    };
    void* first = allocate();
    void* middle = allocate();
    void* last = allocate();
    heddle_free(&live, middle);
    EXPECT_EQ(allocate(), middle);
    heddle_free_all(&live);
    EXPECT_EQ(live.newest, nullptr);
    EXPECT_EQ(allocate(), first);
    EXPECT_EQ(allocate(), last);
    heddle_free_all(&live);
  }
  heddle_release_memory();
}

TEST(AllocatorTest, AZeroFactorExcusesAnOverflow) {
  HeddleCall call = {};
  HeddleAllocations live = {};
  const int64_t factors[] = {INT64_MAX, INT64_MAX, 0};
  EXPECT_NE(heddle_allocate(&call, &live, "t", factors, 3), nullptr);
  EXPECT_EQ(call.failed, 0);
  EXPECT_EQ(heddle_allocate(&call, &live, "t", factors, 2), nullptr);
  EXPECT_NE(std::strstr(call.message, "`t`"), nullptr);
  heddle_free_all(&live);
}

TEST(BoundaryTest, RefusesJustTheStridesThatOverlap) {
  const HeddleParameter parameter = {"t", "", HEDDLE_OUTPUT, 3, {kDLInt, 8, 1}};
  char data = 0;
  int64_t shape[] = {2, 3, 4};
  int64_t strides[3];
  DLTensor tensor = {&data, {kDLCPU, 0}, 3, parameter.dtype, shape, strides};
  const auto slot = reinterpret_cast<uint64_t>(&tensor);
  for (int choice = 0; choice < 25 * 25 * 25; ++choice) {
    strides[0] = choice % 25 - 12;
    strides[1] = choice / 25 % 25 - 12;
    strides[2] = choice / 625 - 12;
    std::set<int64_t> places;
    for (int64_t i = 0; i < 24; ++i) {
      places.insert(i / 12 * strides[0] + i / 4 % 3 * strides[1] +
                    i % 4 * strides[2]);
    }
    HeddleCall call = {};
    ASSERT_EQ(heddle_check(&call, &parameter, 1, &slot),
              places.size() == 24 ? HEDDLE_OK : HEDDLE_ERROR_OVERLAP)
        << strides[0] << ", " << strides[1] << ", " << strides[2];
  }
}

}  // namespace
