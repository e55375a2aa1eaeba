// Writes a plan's instructions, and those that compute the host's expressions.

#ifndef HEDDLE_BACKENDS_PLAN_ASSEMBLER_H_
#define HEDDLE_BACKENDS_PLAN_ASSEMBLER_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/gpu/program.h"
#include "heddle/runtime/plan/plan.h"

namespace heddle::plan {

// A float has the unsigned type of its size.
Type TypeOf(Scalar scalar);

// Each value gets a register of its own, and is computed once in a scope.
class Assembler {
 public:
  // Gives the program's parameters their registers.
  Assembler(const gpu::Program& program, Plan& plan);

  uint32_t NewRegister();
  uint32_t Constant(uint64_t value);

  // The place of the next instruction.
  uint32_t here() const {
    return static_cast<uint32_t>(plan_.instructions.size());
  }
  // Returns its place.
  uint32_t Add(const Instruction& instruction);
  // Adds one that computes into a new register, and returns that.
  uint32_t Compute(Op op, Type type, uint32_t a, uint32_t b = 0,
                   uint32_t c = 0);
  // Makes the jump at that place lead here.
  void Land(uint32_t jump) { plan_.instructions[jump].b = here(); }

  // For a number, the register that holds it; for a pointer, its buffer.
  uint32_t Evaluate(Expr e);
  void Bind(Expr var, uint32_t value);

  // What is evaluated or bound between these two is forgotten.
  size_t BeginScope() const { return known_order_.size(); }
  void EndScope(size_t scope);

 private:
  uint32_t Translate(Expr e);
  uint32_t TranslateField(Expr e);

  const gpu::Program& program_;
  Plan& plan_;
  absl::flat_hash_map<uint64_t, uint32_t> constants_;
  ExprMap<uint32_t> known_;
  std::vector<Expr> known_order_;
};

}  // namespace heddle::plan

#endif  // HEDDLE_BACKENDS_PLAN_ASSEMBLER_H_
