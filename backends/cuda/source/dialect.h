// CUDA C++ as NVRTC takes it with no header.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_DIALECT_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_DIALECT_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/backends/c_family/dialect.h"

namespace heddle::cuda {

// The block's shared memory, as an array of bytes.
inline constexpr std::string_view kSharedMemory = "heddle_shared";

// The names that the preamble gives to types.
inline constexpr std::string_view kTypeAliases[] = {"i8",  "i16", "i64", "u8",
                                                    "u16", "u32", "u64"};

class CudaCpp final : public c_family::Dialect {
 public:
  // Adds declarations to the preamble, unless it has that text. The names that
  // they declare start with "heddle_".
  void AddToPreamble(std::string_view text);
  // Declares kSharedMemory, at a multiple of `bytes`.
  void AlignSharedMemory(int64_t bytes) {
    shared_alignment_ = std::max(shared_alignment_, bytes);
  }

  Style style() const override;
  std::string Preamble(bool strict) override;
  std::string TypeName(Type type) override;
  std::string Builtin(std::string_view name, Type type) override;
  std::string_view Helper(std::string_view name, Type type) const override;
  std::string_view AtomicHelper(Op op, Type type) const override;

 private:
  std::vector<std::string> additions_;
  int64_t shared_alignment_ = 0;
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_DIALECT_H_
