// A library that is opened at run time, so that a program starts without it.

#ifndef HEDDLE_RUNTIME_SHARED_LIBRARY_H_
#define HEDDLE_RUNTIME_SHARED_LIBRARY_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace heddle {

// It stays open for as long as the process runs.
class SharedLibrary {
 public:
  // Opens the file that the environment's `variable` names, if it names one,
  // and otherwise the first of `candidates` that it can. The empty candidate is
  // the program itself. `title` is for messages.
  SharedLibrary(std::string_view title, const char* variable,
                std::span<const std::string> candidates);

  template <typename Function>
  void Find(Function*& function, const char* symbol) {
    function = reinterpret_cast<Function*>(Find(symbol));
  }

  // kUnavailable, in one line, if it did not open or has lacked a symbol.
  const absl::Status& status() const { return status_; }

 private:
  void* Find(const char* symbol);
  void Fail(std::string_view cause);

  std::string title_;
  void* handle_ = nullptr;
  absl::Status status_;
};

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_SHARED_LIBRARY_H_
