// What kernels need in order to be right, and fast, on PoCL 7.1.
// With any other driver these macros come to nothing, so one text serves all.
//
// PoCL runs the code between two barriers as a loop over a block's threads.
//
//  - Rather than keep a value across a barrier, it may compute it again, loads
//    included, from memory that has changed. It does not repeat a volatile
//    read, so heddle_zero goes into each address that such a kernel writes.
//  - It gives each thread a copy of the counter of a loop around a barrier. Not
//    knowing that they are equal, it gathers where addresses are consecutive.
//    So each iteration puts its counter in shared memory, and reads it there.
//  - It adds barriers to each innermost loop that all threads enter alike, so
//    as to vectorize across them. Each doubles the time that the rest takes to
//    compile. So all but a few loops go under a condition on the thread, which
//    is always true.
//  - If a block's size along x is 1, it may run the code after a loop with
//    barriers twice. So no loop is left open there, and one thread alone has no
//    barriers.

#ifndef HEDDLE_BACKENDS_OPENCL_SOURCE_POCL_H_
#define HEDDLE_BACKENDS_OPENCL_SOURCE_POCL_H_

#include <string_view>

namespace heddle::opencl {

// Loops around a barrier that are nested deeper keep their own counters.
inline constexpr int kPoclCounters = 4;

// The innermost loops of a kernel that are left for it to add barriers to.
inline constexpr int kPoclOpenLoops = 3;

inline constexpr std::string_view kPoclMacros =
    R"(// For PoCL, which runs a block's threads as loops between its barriers.
#ifdef POCL_DEVICE_ADDRESS_BITS
__constant volatile int heddle_zero = 0;
#define heddle_counters(n) \
  __local long heddle_slots[n]; __local long* heddle_slot = heddle_slots + heddle_zero
#define heddle_begin(level, i) heddle_slot[level] = i; barrier(CLK_LOCAL_MEM_FENCE)
#define heddle_counter(level, i) heddle_slot[level]
#define heddle_end() barrier(CLK_LOCAL_MEM_FENCE)
#define heddle_each_thread(n) (get_local_id(0) < n)
#else
#define heddle_zero 0
#define heddle_counters(n)
#define heddle_begin(level, i)
#define heddle_counter(level, i) i
#define heddle_end()
#define heddle_each_thread(n) true
#endif
)";

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_SOURCE_POCL_H_
