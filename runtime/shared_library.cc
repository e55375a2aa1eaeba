#include "heddle/runtime/shared_library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <span>
#include <string>
#include <string_view>

namespace heddle {

SharedLibrary::SharedLibrary(std::string_view title, const char* variable,
                             std::span<const std::string> candidates)
    : title_(title) {
  const char* value = std::getenv(variable);
  const std::string chosen = value != nullptr ? value : "";
  for (const std::string& path :
       chosen.empty() ? candidates : std::span(&chosen, 1)) {
    handle_ =
        dlopen(path.empty() ? nullptr : path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      return;
    }
  }
  const char* cause = dlerror();
  Fail(cause != nullptr ? cause : "there is no place to look");
}

void* SharedLibrary::Find(const char* symbol) {
  if (handle_ == nullptr) {
    return nullptr;
  }
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) {
    Fail(std::string("its library has no ") + symbol);
  }
  return address;
}

void SharedLibrary::Fail(std::string_view cause) {
  status_.Update(absl::UnavailableError("error: cannot load " + title_ + ": " +
                                        std::string(cause)));
}

}  // namespace heddle
