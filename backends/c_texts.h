// The texts that a kernel's C header is made from. The build supplies them.

#ifndef HEDDLE_BACKENDS_C_TEXTS_H_
#define HEDDLE_BACKENDS_C_TEXTS_H_

#include <string_view>

namespace heddle::c_texts {

extern const std::string_view kDlpack;      // dlpack/dlpack.h
extern const std::string_view kRuntimeApi;  // runtime/core/api.h
extern const std::string_view kTakenNames;  // What list_c_names.sh prints.

}  // namespace heddle::c_texts

#endif  // HEDDLE_BACKENDS_C_TEXTS_H_
