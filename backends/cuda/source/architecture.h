// The GPU architectures that code is written for.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_ARCHITECTURE_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_ARCHITECTURE_H_

#include <optional>
#include <string>
#include <string_view>

namespace heddle::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpGroupSize = 128;

// sm_90a is {90, true}.
struct Architecture {
  // Takes "sm_80" and later. Whether there is such a GPU is NVRTC's to say.
  static std::optional<Architecture> Parse(std::string_view name);
  std::string name() const;

  // Whether it has an instruction that came with `first`, as the table of atoms
  // spells that: "sm_75", or "sm_90a" for one that no other has.
  bool Has(std::string_view first) const;

  friend bool operator==(Architecture, Architecture) = default;

  int number = 80;
  bool is_specific = false;  // It has instructions that later ones lack.
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_ARCHITECTURE_H_
