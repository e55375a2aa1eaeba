#include "heddle/runtime/host_executable.h"

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/fixed_array.h"
#include "absl/status/status.h"

namespace heddle {
namespace {

class HostExecutable final : public Executable {
 public:
  HostExecutable(Signature signature, HeddleKernel kernel,
                 std::shared_ptr<void> code, HeddleKernel usual)
      : signature_(std::move(signature)),
        parameters_(signature_.CoreParameters()),
        kernel_(kernel),
        code_(std::move(code)),
        usual_(usual) {}

  absl::Status Call(std::span<const Argument> arguments) const override {
    absl::FixedArray<uint64_t> slots(arguments.size());
    if (absl::Status status =
            signature_.Fill(arguments, {slots.data(), slots.size()});
        !status.ok()) {
      return status;
    }
    HeddleCall call;
    call.failed = HEDDLE_OK;
    if (usual_ == nullptr || usual_(&call, slots.data()) < 0) {
      heddle_call(&call, parameters_.data(), std::ssize(parameters_),
                  slots.data(), kernel_);
    }
    return StatusOf(call);
  }

 private:
  std::string_view WrittenParameter(size_t position) const override {
    const auto& all = signature_.parameters;
    return position < all.size() && all[position].is_written()
               ? all[position].name
               : std::string_view();
  }

  Signature signature_;
  std::vector<HeddleParameter> parameters_;
  HeddleKernel kernel_;
  std::shared_ptr<void> code_;
  HeddleKernel usual_;
};

}  // namespace

std::unique_ptr<Executable> MakeHostExecutable(Signature signature,
                                               HeddleKernel kernel,
                                               std::shared_ptr<void> code,
                                               HeddleKernel usual) {
  return std::make_unique<HostExecutable>(std::move(signature), kernel,
                                          std::move(code), usual);
}

}  // namespace heddle
