// The layouts in shared memory that the hardware can walk by itself. A schedule
// may spell one in any way, so these compare the addresses one by one.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_SHARED_TILES_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_SHARED_TILES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "heddle/backends/cuda/source/definitions.h"
#include "heddle/ir/expr.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::cuda {

// Every pattern repeats after so many bytes.
inline constexpr int64_t kSwizzlePeriod = 1024;

// The places of a matrix's elements, in bytes from a multiple of 1024. A matrix
// that moves about has a sheet of them for each place.
struct Addresses {
  int64_t sheets() const { return std::ssize(bytes) / (rows * columns); }
  int64_t At(int64_t sheet, int64_t row, int64_t column) const {
    return bytes[(sheet * rows + row) * columns + column];
  }

  int64_t rows = 1;
  int64_t columns = 1;
  int64_t element_bytes = 1;
  std::vector<int64_t> bytes;
};

// `e` without the variables that stand for other indices, so that what cancels
// can. One with few values that is common to the block stays.
Expr WrittenOut(Expr e, const Definitions& definitions,
                const gpu::Kernel& kernel);

// Those of the elements at `index`, if `pointer` is in shared memory and they
// can be listed. Moves by a multiple of `period` bytes get no sheets of their
// own.
std::optional<Addresses> AddressesOf(const gpu::Kernel& kernel, Expr pointer,
                                     Expr index, std::span<const Expr> rows,
                                     Expr column, int64_t period);

// Whether each row is consecutive, from a multiple of its length.
bool HasAlignedRows(const Addresses& addresses);

// How `wgmma` finds an operand, whose columns are K.
struct MatrixDescriptor {
  uint64_t bits = 0;  // Without the first element's address.
  bool is_transposed = false;
};
std::optional<MatrixDescriptor> DescribeMatrix(const Addresses& addresses);

// How bulk copies of equal boxes fill a matrix.
struct Boxes {
  int64_t rows = 0;
  int64_t columns = 0;
  int swizzle_bytes = 0;
};
std::optional<Boxes> CoverWithBoxes(const Addresses& addresses);

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_SHARED_TILES_H_
