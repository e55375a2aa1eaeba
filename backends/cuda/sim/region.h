// A block's shared memory, or an allocation, as one launch uses it.
//
// Most reads are of inputs that nothing writes, and those cannot race. So an
// allocation has no shadow until its first write. If it has been read by then,
// the launch is undone and starts again, watching it from the start.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_REGION_H_
#define HEDDLE_BACKENDS_CUDA_SIM_REGION_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "heddle/backends/cuda/sim/shadow.h"

namespace heddle::cuda::sim {

struct Region {
  static constexpr size_t kPageBytes = 4096;

  bool Holds(uint64_t start, size_t size) const {
    return start - address < bytes.size() &&
           size <= bytes.size() - (start - address);
  }

  // To be called before the byte is written.
  void Save(size_t offset) {
    const size_t page = offset / kPageBytes;
    if (page >= saved.size() || saved[page].empty()) [[unlikely]] {
      const std::span rest = bytes.subspan(page * kPageBytes);
      const std::span old = rest.first(std::min(rest.size(), kPageBytes));
      saved.resize(std::max(saved.size(), page + 1));
      saved[page].assign(old.begin(), old.end());
    }
  }

  void Undo() const {
    for (size_t page = 0; page < saved.size(); ++page) {
      std::copy(saved[page].begin(), saved[page].end(),
                &bytes[page * kPageBytes]);
    }
  }

  uint64_t address = 0;
  std::span<std::byte> bytes;
  std::unique_ptr<Shadow> shadow;
  bool has_unwatched_reads = false;
  std::vector<std::vector<std::byte>> saved;  // By page.
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_REGION_H_
