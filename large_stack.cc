#include "heddle/large_stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cstddef>

#include "absl/functional/function_ref.h"
#include "heddle/runtime/sanitizers.h"

namespace heddle {
namespace {

constexpr size_t kLargeStackBytes = size_t{512} << 20;
constexpr size_t kUsualStackBytes = size_t{8} << 20;
constexpr size_t kGuardBytes = size_t{64} << 10;
// What stays in memory between uses, since to fault it in again would be a
// tenth of a small kernel's compile time.
constexpr size_t kKeptBytes = size_t{256} << 10;

// The work that this thread is doing on a large stack, if any.
thread_local const absl::FunctionRef<void()>* current_work = nullptr;

class Stack {
 public:
  // Under a limit on address space, leaves most of it to the work.
  Stack() {
    if (rlimit limit = {}; getrlimit(RLIMIT_AS, &limit) == 0) {
      bytes_ = std::bit_floor(
          std::clamp<size_t>(limit.rlim_cur / 6, kUsualStackBytes, bytes_));
    }
    for (; bytes_ >= kUsualStackBytes; bytes_ /= 4) {
      void* base =
          mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
      if (base != MAP_FAILED) {
        mprotect(base_ = base, kGuardBytes, PROT_NONE);
        return;
      }
    }
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;

  ~Stack() {
    // `exit` destroys it while the work may still be standing on it.
    if (base_ != nullptr && current_work == nullptr) {
      munmap(base_, bytes_);
    }
  }

  // Returns false if it could not start.
  bool Run(absl::FunctionRef<void()> work) {
    if (base_ == nullptr || !Switch(work)) {
      return false;
    }
    madvise(base_, bytes_ - kKeptBytes, MADV_DONTNEED);
    return true;
  }

 private:
#ifdef HEDDLE_SANITIZED
  // Sanitizers lose track of a thread that changes stacks.
  bool Switch(absl::FunctionRef<void()> work) {
    auto start = [](void* argument) -> void* {
      current_work = static_cast<absl::FunctionRef<void()>*>(argument);
      (*current_work)();
      return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, base_, bytes_);
    pthread_t thread;
    const int error = pthread_create(&thread, &attributes, start, &work);
    pthread_attr_destroy(&attributes);
    return error == 0 && pthread_join(thread, nullptr) == 0;
  }
#else
  bool Switch(absl::FunctionRef<void()> work) {
    ucontext_t outer;
    ucontext_t inner;
    if (getcontext(&inner) != 0) {
      return false;
    }
    inner.uc_stack = {.ss_sp = base_, .ss_size = bytes_};
    inner.uc_link = &outer;
    makecontext(&inner, +[] { (*current_work)(); }, 0);
    current_work = &work;
    const int error = swapcontext(&outer, &inner);
    current_work = nullptr;
    return error == 0;
  }
#endif

  void* base_ = nullptr;
  size_t bytes_ = kLargeStackBytes;
};

}  // namespace

void RunOnLargeStack(absl::FunctionRef<void()> work) {
  if (current_work == nullptr) {
    thread_local Stack stack;
    if (stack.Run(work)) {
      return;
    }
  }
  work();
}

}  // namespace heddle
