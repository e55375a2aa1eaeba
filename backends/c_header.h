// How a kernel looks from C and C++, whichever backend compiles it: the name of
// its function, and the header that declares that.

#ifndef HEDDLE_BACKENDS_C_HEADER_H_
#define HEDDLE_BACKENDS_C_HEADER_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "heddle/ir/function.h"

namespace heddle {

// Fails unless `name` is an identifier that C, C++, the C library, DLPack and
// Heddle's runtime all leave to the user.
absl::Status CheckCName(std::string_view name);

struct CHeaderOptions {
  std::string name;  // Of the function. CheckCName allows it.
  std::string target;
  std::string link_flags;
};

// The header needs no other but the C library's. It may be included with
// dlpack.h and with other kernels' headers, in any order.
std::string CHeader(const Function& function, const CHeaderOptions& options);

}  // namespace heddle

#endif  // HEDDLE_BACKENDS_C_HEADER_H_
