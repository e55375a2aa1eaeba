// A command queue that knows how its commands ended. clFinish does not say: it
// may succeed after a kernel or a copy was abandoned.

#ifndef HEDDLE_BACKENDS_OPENCL_COMMANDS_H_
#define HEDDLE_BACKENDS_OPENCL_COMMANDS_H_

#include <CL/cl.h>

#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "heddle/backends/opencl/api.h"

// Calls `clEnqueue##name`, with the arguments between the queue and the events.
#define HEDDLE_CL_ENQUEUE(commands, name, ...)                            \
  (commands).Add("clEnqueue" #name, ::heddle::opencl::cl().Enqueue##name, \
                 __VA_ARGS__)

namespace heddle::opencl {

// Thread-safe.
class Commands {
 public:
  // The queue is in order.
  explicit Commands(Owned<cl_command_queue> queue) : queue_(std::move(queue)) {}

  // `call` has static storage.
  template <typename Enqueue, typename... Arguments>
  absl::Status Add(const char* call, Enqueue enqueue, Arguments... arguments) {
    cl_event event = nullptr;
    const cl_int code = enqueue(queue_.get(), arguments..., 0, nullptr, &event);
    if (code == CL_SUCCESS) {
      Watch(call, Owned<cl_event>(event));
    }
    return ToStatus(code, call);
  }

  // Returns when all commands so far have ended. Fails if one that this thread
  // has added since its last Wait was abandoned.
  absl::Status Wait();

 private:
  struct Pending {
    const char* call;
    Owned<cl_event> event;
    std::thread::id thread;
  };

  void Watch(const char* call, Owned<cl_event> event);
  void RetireEnded();  // With the lock held.

  Owned<cl_command_queue> queue_;
  std::mutex mutex_;
  std::deque<Pending> pending_;                       // The oldest first.
  std::map<std::thread::id, absl::Status> failures_;  // The first of each.
};

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_COMMANDS_H_
