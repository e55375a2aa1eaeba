// Work done in a forked process, so that its crash or hang is only news.

#ifndef HEDDLE_TESTING_CHILD_H_
#define HEDDLE_TESTING_CHILD_H_

#include <sys/types.h>

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace heddle::test {

// Make one only in a process whose other threads, if any, are idle, and that
// has not used a device: drivers do not survive a fork.
class Child {
 public:
  using Send = absl::FunctionRef<void(std::string_view message)>;

  // The child hangs if it computes for `seconds` without sending a message, or
  // does not compute at all for several times as long. So a busy machine makes
  // no child hang. With 0, it may take any time.
  Child(int seconds, absl::FunctionRef<void(Send)> work);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // For the work to call: what it has written to stderr since the last call.
  static std::string TakeErrors();

  // The next message, or nothing once the child has ended.
  std::optional<std::string> Receive();

  // Call it after the last message. Empty if the work returned; else a line on
  // how the child died, followed by what it wrote to stderr.
  std::string Death();

 private:
  pid_t pid_ = -1;
  std::FILE* messages_ = nullptr;
  std::FILE* errors_ = nullptr;
};

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_CHILD_H_
