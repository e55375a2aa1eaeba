// From verified IR to the bytes of a proto::File, less its header.

#ifndef HEDDLE_IR_SERIAL_ENCODE_H_
#define HEDDLE_IR_SERIAL_ENCODE_H_

#include <optional>
#include <string>

#include "heddle/ir/function.h"
#include "heddle/ir/module.h"

namespace heddle::serial {

// Nothing if the message is too large for protobuf.
std::optional<std::string> Encode(const Module& module);
std::optional<std::string> Encode(const Schedule& schedule);
std::optional<std::string> Encode(const Function& function);

}  // namespace heddle::serial

#endif  // HEDDLE_IR_SERIAL_ENCODE_H_
