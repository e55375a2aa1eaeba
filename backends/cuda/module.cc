#include "heddle/backends/cuda/module.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "heddle/backends/cuda/api.h"
#include "heddle/backends/cuda/code.h"
#include "heddle/backends/cuda/tensor_maps.h"
#include "heddle/ir/status_macros.h"
#include "heddle/runtime/plan/block_limits.h"

namespace heddle::cuda {
namespace {

// A kernel must opt in to more.
constexpr int64_t kDefaultSharedBytes = int64_t{48} << 10;

class Kernels final : public plan::Module {
 public:
  Kernels(const plan::Plan& plan, const PrimaryContext& context,
          CUstream stream, SharedModule module,
          std::vector<std::vector<TensorMap>> maps)
      : plan_(plan),
        context_(context),
        api_(context.api()),
        stream_(stream),
        module_(std::move(module)),
        maps_(std::move(maps)) {}

  absl::Status FindFunctions() {
    for (const plan::Kernel& kernel : plan_.kernels) {
      CUfunction& function = functions_.emplace_back();
      HEDDLE_RETURN_IF_ERROR(HEDDLE_CU(api_, ModuleGetFunction, &function,
                                       module_.get(), kernel.symbol.c_str()));
      // Plans may share the function, so each asks for the same: all there is.
      if (kernel.shared_bytes > kDefaultSharedBytes) {
        HEDDLE_RETURN_IF_ERROR(
            HEDDLE_CU(api_, FuncSetAttribute, function,
                      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                      static_cast<int>(context_.gpu().limits.shared_bytes)));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Launch(uint32_t kernel, const std::array<int64_t, 3>& blocks,
                      std::span<const plan::Value> arguments) override {
    return plan::DescribeLaunch(
        context_.Run([&] { return Enqueue(kernel, blocks, arguments); }),
        plan_.kernels[kernel], blocks);
  }

 private:
  // source/source.h has the order of the arguments.
  absl::Status Enqueue(uint32_t number, const std::array<int64_t, 3>& blocks,
                       std::span<const plan::Value> arguments) const {
    const plan::Kernel& kernel = plan_.kernels[number];
    absl::FixedArray<uint64_t, 32> words(arguments.size());
    absl::InlinedVector<void*, 40> places;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const bool is_pointer =
          i >= kernel.parameters.size() || kernel.parameters[i].is_pointer;
      words[i] =
          is_pointer ? PointerTo(arguments[i].pointer) : arguments[i].bits;
      places.push_back(&words[i]);
    }
    const std::vector<TensorMap>& maps = maps_[number];
    std::vector<CUtensorMap> encoded(maps.size());
    int are_encoded = 1;
    if (!maps.empty()) {
      places.push_back(&are_encoded);
    }
    for (size_t i = 0; i < maps.size(); ++i) {
      HEDDLE_ASSIGN_OR_RETURN(
          const bool is_encoded,
          Encode(api_, context_.gpu().capability, maps[i], words, encoded[i]));
      are_encoded = is_encoded ? are_encoded : 0;
      places.push_back(&encoded[i]);
    }
    const auto& [x, y, z] = kernel.threads;
    return HEDDLE_CU(api_, LaunchKernel, functions_[number], blocks[0],
                     blocks[1], blocks[2], x, y, z, kernel.shared_bytes,
                     stream_, places.data(), nullptr);
  }

  const plan::Plan& plan_;
  const PrimaryContext& context_;
  const Api& api_;
  CUstream stream_;
  SharedModule module_;
  std::vector<std::vector<TensorMap>> maps_;
  std::vector<CUfunction> functions_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<plan::Module>> LoadModule(
    const plan::Plan& plan, PrimaryContext& context, CUstream stream) {
  HEDDLE_ASSIGN_OR_RETURN(Code code, Code::Of(plan));
  HEDDLE_ASSIGN_OR_RETURN(SharedModule module, context.Load(code));
  auto kernels = std::make_unique<Kernels>(
      plan, context, stream, std::move(module), std::move(code.maps));
  HEDDLE_RETURN_IF_ERROR(context.Run([&] { return kernels->FindFunctions(); }));
  return kernels;
}

}  // namespace heddle::cuda
