#include "heddle/testing/survey.h"

#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "heddle/runtime/device.h"
#include "heddle/testing/child.h"

namespace heddle::test {
namespace {

// The answer starts with one of these.
constexpr char kRuns = 'R';     // Then the bytes of the capabilities.
constexpr char kUnknown = 'U';  // Then a message.
constexpr char kMissing = 'M';  // Then a message.

static_assert(std::is_trivially_copyable_v<Capabilities>);

std::string Answer(std::string_view target) {
  const absl::StatusOr<std::unique_ptr<Backend>> backend =
      CreateBackend(target);
  if (!backend.ok()) {
    return kUnknown + std::string(backend.status().message());
  }
  if (const absl::Status status = ProbeTarget((*backend)->target());
      !status.ok()) {
    return kMissing + std::string(status.message());
  }
  const Capabilities capabilities = (*backend)->capabilities();
  return kRuns + std::string(reinterpret_cast<const char*>(&capabilities),
                             sizeof capabilities);
}

}  // namespace

absl::StatusOr<Capabilities> SurveyTarget(std::string_view target,
                                          int seconds) {
  Child child(seconds, [&](Child::Send send) { send(Answer(target)); });
  const std::optional<std::string> answer = child.Receive();
  if (!answer) {
    return absl::UnavailableError(absl::StrCat(
        "error: looking for the device ended in a ", child.Death()));
  }
  if (answer->front() == kRuns) {
    Capabilities capabilities;
    std::memcpy(&capabilities, answer->data() + 1, sizeof capabilities);
    return capabilities;
  }
  return answer->front() == kUnknown
             ? absl::InvalidArgumentError(answer->substr(1))
             : absl::UnavailableError(answer->substr(1));
}

}  // namespace heddle::test
