// Gives registers, constants and variables their places in a program.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_BUILDER_H_
#define HEDDLE_BACKENDS_CUDA_SIM_BUILDER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/backends/cuda/sim/flow.h"
#include "heddle/backends/cuda/sim/program.h"
#include "heddle/backends/cuda/sim/syntax.h"

namespace heddle::cuda::sim {

// A routine within one program.
struct Frame {
  explicit Frame(const Routine& routine);

  const Routine& routine;
  Flow flow;
  uint32_t first_label = 0;  // One follows for each node of `flow`.
  Operand return_address;
  Operand carry;
  std::vector<std::optional<Operand>> registers;  // Placed at first use.
  std::vector<int> mentions;                      // By register.
};

class Builder {
 public:
  Builder(const Syntax& syntax, Program& program)
      : syntax_(syntax), program_(program) {}

  const Syntax& syntax() const { return syntax_; }
  Program& program() { return program_; }

  Operand NewRegister(int bytes);
  Operand Constant(uint64_t value, int bytes);
  std::optional<Operand> Special(std::string_view name);

  // Each variable's address in its own space.
  std::map<int, uint64_t> addresses;
  std::map<std::string_view, Frame> frames;

 private:
  const Syntax& syntax_;
  Program& program_;
  std::map<std::pair<uint64_t, int>, Operand> constants_;
  std::map<std::string_view, Operand> specials_;
};

constexpr size_t AlignUp(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_BUILDER_H_
