// Composes the message of a failed call, without allocating.

#ifndef HEDDLE_RUNTIME_CORE_FAILURE_WRITER_H_
#define HEDDLE_RUNTIME_CORE_FAILURE_WRITER_H_

#include <cinttypes>
#include <cstdint>
#include <cstdio>

#include "heddle/runtime/core/core.h"

namespace heddle::core {

// Fails a call. Only the call's first writer writes, and only what fits.
class FailureWriter {
 public:
  FailureWriter(HeddleCall* call, const char* location) {
    if (__atomic_exchange_n(&call->failed, 1, __ATOMIC_RELAXED) == 0) {
      next_ = call->message;
      last_ = call->message + sizeof call->message - 1;
    }
    Text(location).Text(*location == '\0' ? "error: " : ": error: ");
  }

  FailureWriter& Character(char character) {
    if (next_ != last_) {
      *next_++ = character;
      *next_ = '\0';
    }
    return *this;
  }

  FailureWriter& Text(const char* text) {
    for (; *text != '\0'; ++text) {
      Character(*text);
    }
    return *this;
  }

  FailureWriter& Number(int64_t number) {
    char digits[24];
    std::snprintf(digits, sizeof digits, "%" PRId64, number);
    return Text(digits);
  }

 private:
  char* next_ = nullptr;
  char* last_ = nullptr;
};

}  // namespace heddle::core

#endif  // HEDDLE_RUNTIME_CORE_FAILURE_WRITER_H_
