// Where a wgmma finds a matrix in shared memory.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_WGMMA_DESCRIPTOR_H_
#define HEDDLE_BACKENDS_CUDA_SIM_WGMMA_DESCRIPTOR_H_

#include <cstdint>

namespace heddle::cuda::sim {

// A matrix is made of lines of 16-byte chunks. The lines run along K if it is
// K-major, and otherwise along M or N. Eight lines go together.
class MatrixDescriptor {
 public:
  static constexpr uint32_t kChunkBytes = 16;

  MatrixDescriptor(uint64_t bits, bool is_k_major)
      : start_(Field(bits, 0)), base_offset_(bits >> 49 & 7) {
    const uint32_t leading = Field(bits, 16);
    const uint32_t stride = Field(bits, 32);
    const auto mode = static_cast<uint32_t>(bits >> 62);
    width_ = mode == 0 ? 1 : 16 >> mode;
    // Only with no swizzle and MN-major do the two offsets change roles.
    const bool is_swapped = mode == 0 && !is_k_major;
    along_ = is_swapped ? stride : leading;
    across_ = is_swapped ? leading : stride;
  }

  uint32_t AddressOf(uint32_t line, uint32_t chunk) const {
    const uint32_t address = start_ + line / 8 * across_ +
                             chunk / width_ * along_ +
                             (line % 8 * width_ + chunk % width_) * kChunkBytes;
    // The swizzle works on the address, so a start may lie within its pattern.
    return address ^ ((address / 128 - base_offset_) % width_ * kChunkBytes);
  }

 private:
  static uint32_t Field(uint64_t bits, int shift) {
    return static_cast<uint32_t>(bits >> shift & 0x3FFF) * kChunkBytes;
  }

  uint32_t start_;
  uint32_t base_offset_;
  uint32_t width_;   // The chunks of a line that lie side by side.
  uint32_t along_;   // Bytes from them to the line's next ones.
  uint32_t across_;  // Bytes from eight lines to the next eight.
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_WGMMA_DESCRIPTOR_H_
