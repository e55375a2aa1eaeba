#include "heddle/backends/opencl/commands.h"

#include <mutex>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"

namespace heddle::opencl {

absl::Status Commands::Wait() {
  absl::Status status = HEDDLE_CL(Finish, queue_.get());
  const std::lock_guard lock(mutex_);
  RetireEnded();
  if (const auto failure = failures_.extract(std::this_thread::get_id())) {
    status.Update(failure.mapped());
  }
  return status;
}

void Commands::Watch(const char* call, Owned<cl_event> event) {
  const std::lock_guard lock(mutex_);
  RetireEnded();  // A long loop of launches may never wait.
  pending_.push_back({call, std::move(event), std::this_thread::get_id()});
}

void Commands::RetireEnded() {
  for (; !pending_.empty(); pending_.pop_front()) {
    const auto& [call, event, thread] = pending_.front();
    cl_int state = CL_COMPLETE;
    absl::Status status = HEDDLE_CL_GET(
        GetEventInfo, event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, state);
    if (state > CL_COMPLETE) {
      return;
    }
    if (state < CL_COMPLETE) {
      status = absl::UnknownError(
          absl::StrCat("error: OpenCL abandoned a command of ", call, ", with ",
                       ErrorName(state)));
    }
    if (!status.ok()) {
      failures_.try_emplace(thread, std::move(status));
    }
  }
}

}  // namespace heddle::opencl
