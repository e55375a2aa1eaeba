// The host's part of a kernel that runs on a device: a flat bytecode that works
// out sizes, checks them, allocates, and launches the device's kernels.
//
// heddle/backends/plan/compile.h writes one, and a Queue carries it out.

#ifndef HEDDLE_RUNTIME_PLAN_PLAN_H_
#define HEDDLE_RUNTIME_PLAN_PLAN_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace heddle::plan {

// Artifacts hold the numbers of these two enums, so add only at their ends.

// A register has 64 bits, to which a value is extended as its type says. A
// float is only ever passed on, as the unsigned integer with its bits.
enum class Type : uint8_t {
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
};

// `r`, `a`, `b` and `c` are an Instruction's fields, and number registers
// unless noted. Arithmetic means what it does in the language.
enum class Op : uint8_t {
  kWrap,  // r = a, wrapped into the type.
  kAbs,
  kAdd,  // r = a + b, and so on.
  kSub,
  kMul,
  kDiv,
  kMod,
  kMin,
  kMax,
  kShl,
  kShr,
  kAnd,
  kOr,
  kXor,
  kEq,  // The type is the operands'.
  kNe,
  kLt,
  kLe,
  kSelect,  // r = a ? b : c

  kExtent,  // r = that of dimension b of parameter a.
  kStride,

  kJump,    // To instruction b.
  kJumpIf,  // To instruction b, if a is not 0.

  kAllocate,  // Buffer a, which is an allocation.
  kFree,
  kRead,    // r = the first element of buffer a.
  kLaunch,  // Carries out launches[a].
  kFail,    // Ends the call with checks[a].
};

struct Instruction {
  Op op = Op::kWrap;
  Type type = Type::kI64;
  uint32_t r = 0;
  uint32_t a = 0;
  uint32_t b = 0;
  uint32_t c = 0;
};

// Why a call may fail. Each "{}" in the message stands for the next value.
struct Check {
  std::string location;
  std::string message;
  // The host's registers; for a kernel, words of its failure record.
  std::vector<uint32_t> values;
};

struct Kernel {
  struct Parameter {
    bool is_pointer = false;
    uint32_t bytes = 0;  // Of the scalar, or of an element.
  };

  std::string symbol;  // In the device's code.
  std::vector<Parameter> parameters;
  std::array<int64_t, 3> threads = {1, 1, 1};
  int64_t shared_bytes = 0;
  // With any of these, it takes one more argument: the failure record, which is
  // 64-bit words of zeros. If a check fails, the low half of word 0 gets its
  // number, counted from 1, and the next words get its values.
  std::vector<Check> checks;
};

struct Launch {
  uint32_t kernel = 0;
  std::array<uint32_t, 3> blocks = {};
  // For each of the kernel's parameters, a buffer or a register.
  std::vector<uint32_t> arguments;
};

struct Table {
  std::string name;
  std::string bytes;
};

struct Allocation {
  std::string name;
  std::vector<uint32_t> factors;  // Registers. Their product is its bytes.
};

// Buffers are numbered in this order: one for each of the function's parameters
// (a scalar's is unused), the tables, and the allocations.
struct Plan {
  std::string name;  // The function's.

  // Their first values, which is how a plan has constants. The first registers
  // are the parameters', and a scalar's gets the argument.
  std::vector<uint64_t> registers;
  std::vector<Instruction> instructions;

  std::vector<Table> tables;
  std::vector<Allocation> allocations;
  std::vector<Check> checks;
  std::vector<Launch> launches;

  std::vector<Kernel> kernels;
  std::string code;  // Of them all, in the driver's own format.
};

}  // namespace heddle::plan

#endif  // HEDDLE_RUNTIME_PLAN_PLAN_H_
