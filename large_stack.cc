#include "heddle/large_stack.h"

#include <pthread.h>

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace heddle {
namespace {

constexpr size_t kLargeStackBytes = size_t{512} << 20;
constexpr size_t kUsualStackBytes = size_t{8} << 20;

thread_local bool on_large_stack = false;

void* ThreadMain(void* work) {
  on_large_stack = true;
  (*static_cast<absl::FunctionRef<void()>*>(work))();
  return nullptr;
}

bool TryThread(size_t stack_bytes, absl::FunctionRef<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread;
  const int error = pthread_create(&thread, &attributes, ThreadMain, &work);
  pthread_attr_destroy(&attributes);
  if (error == 0) {
    pthread_join(thread, nullptr);
  }
  return error == 0;
}

}  // namespace

void RunOnLargeStack(absl::FunctionRef<void()> work) {
  // Under a limit on address space or on threads, take what there is.
  for (size_t bytes = kLargeStackBytes;
       !on_large_stack && bytes >= kUsualStackBytes; bytes /= 4) {
    if (TryThread(bytes, work)) {
      return;
    }
  }
  work();
}

}  // namespace heddle
