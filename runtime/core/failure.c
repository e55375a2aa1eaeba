// Composes the message of a failed call, without allocating.

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "heddle/runtime/core/internal.h"

static _Thread_local HeddleCall last_failure;

HEDDLE_WEAK bool heddle_begin_failure(HeddleCall* call, int32_t code,
                                      const char* location) {
  int32_t none = HEDDLE_OK;
  if (!__atomic_compare_exchange_n(&call->failed, &none, code, false,
                                   __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    return false;
  }
  call->message[0] = '\0';
  // A long path must leave room for the rest.
  heddle_append(call, "%.1024s%serror: ", location, *location ? ": " : "");
  return true;
}

HEDDLE_WEAK void heddle_append(HeddleCall* call, const char* format, ...) {
  const size_t used = strlen(call->message);
  va_list values;
  va_start(values, format);
  vsnprintf(call->message + used, sizeof call->message - used, format, values);
  va_end(values);
}

HEDDLE_WEAK void heddle_fail_with(HeddleCall* call, int32_t code,
                                  const char* location, const char* message,
                                  const int64_t* values, int64_t count) {
  if (!heddle_begin_failure(call, code, location)) {
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    const char* slot = strstr(message, "{}");
    if (slot == NULL) {
      break;
    }
    heddle_append(call, "%.*s%" PRId64, (int)(slot - message), message,
                  values[i]);
    message = slot + 2;
  }
  heddle_append(call, "%s", message);
}

HEDDLE_WEAK void heddle_fail(HeddleCall* call, const char* location,
                             const char* message, const int64_t* values,
                             int64_t count) {
  heddle_fail_with(call, HEDDLE_ERROR_BOUNDS, location, message, values, count);
}

HEDDLE_WEAK void heddle_keep_error(const HeddleCall* call) {
  memcpy(last_failure.message, call->message, strlen(call->message) + 1);
}

HEDDLE_WEAK const char* heddle_last_error(void) { return last_failure.message; }

HEDDLE_WEAK HeddleTypeName heddle_type_name(DLDataType dtype) {
  const char* prefix = dtype.code == kDLInt      ? "i"
                       : dtype.code == kDLUInt   ? "u"
                       : dtype.code == kDLFloat  ? "f"
                       : dtype.code == kDLBfloat ? "bf"
                                                 : NULL;
  char lanes[8] = "";
  if (dtype.lanes != 1) {
    snprintf(lanes, sizeof lanes, "x%d", dtype.lanes);
  }
  HeddleTypeName name;
  if (prefix != NULL) {
    snprintf(name.text, sizeof name.text, "%s%d%s", prefix, dtype.bits, lanes);
  } else if (dtype.code == kDLBool && dtype.bits == 8) {
    snprintf(name.text, sizeof name.text, "bool%s", lanes);
  } else {
    snprintf(name.text, sizeof name.text, "DLPack type %d of %d bits%s",
             dtype.code, dtype.bits, lanes);
  }
  return name;
}
