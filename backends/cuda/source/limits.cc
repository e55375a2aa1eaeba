#include "heddle/backends/cuda/source/limits.h"

#include <algorithm>
#include <cstdint>
#include <variant>

#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::cuda {
namespace {

constexpr Architecture kHopper = {90, true};
constexpr Architecture kBlackwell = {100, true};

// The most that a block can have. One that we do not know gets the least of
// any.
int64_t SharedKibibytes(int number) {
  switch (number) {
    case 80:
    case 87:
      return 163;
    case 90:
    case 100:
    case 103:
    case 110:
      return 227;
    default:
      return 99;
  }
}

}  // namespace

gpu::Limits LimitsOf(Architecture architecture) {
  return {.shared_bytes = SharedKibibytes(architecture.number) << 10,
          .shared_alignment = 1024,  // That of the widest swizzle.
          .has_async_copies = true,
          .warp_size = kWarpSize,
          .has_tensor_memory = architecture == kBlackwell};
}

int64_t MostOperandRegisters(int64_t threads) {
  // A multiprocessor has four schedulers, each with 512 registers for a lane,
  // which it deals to its warps in eights.
  const int64_t warps_each = (threads + kWarpGroupSize - 1) / kWarpGroupSize;
  const int64_t registers = std::min<int64_t>(512 / warps_each / 8 * 8, 255);
  // What ptxas wants beside a wgmma's sums. It wants 18 beside a tcgen05.ld's.
  constexpr int64_t kBeside = 26;
  return registers - kBeside;
}

Architecture LeastArchitecture(const Function& function) {
  bool has_tensor_memory = false;
  bool needs_hopper = false;
  ForEachStmt(function.body, [&](const Stmt& stmt) {
    if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
      has_tensor_memory |= allocate->memory == Memory::kTensor;
    } else if (const auto* loop = std::get_if<For>(&stmt)) {
      needs_hopper |=
          loop->atom.starts_with("wgmma") || loop->atom == layout::kBulkCopy;
    }
  });
  return has_tensor_memory ? kBlackwell
         : needs_hopper    ? kHopper
                           : Architecture();
}

}  // namespace heddle::cuda
