// The loop IR: a scheduled kernel as loops, loads and stores.
//
// Storage has three faces. A handle is a DLTensor* parameter. A buffer is the
// compile-time description of an array, tied to a handle by the buffer map or
// made by an Allocate. A pointer is an address. Lowering accesses buffers;
// `unpack` and `flatten` leave only pointers, which is what a backend takes.
//
// Expressions have no effects and cannot fail, and all their operands are
// evaluated: a load that might stray has a mask. A variable may be bound in
// several places, but never inside its own scope.

#ifndef HEDDLE_IR_FUNCTION_H_
#define HEDDLE_IR_FUNCTION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/location.h"
#include "heddle/ir/type.h"

namespace heddle {

// Reads a buffer at an index for each dimension, or a pointer at one offset in
// elements. The mask and the indices have the result's lanes. A lane whose mask
// is false touches no memory and gives zero.
Expr Load(Expr symbol, Scalar element, std::span<const Expr> indices,
          Expr mask);
inline Expr LoadSymbol(Expr load) { return load.operand(0); }
inline Expr LoadMask(Expr load) { return load.operand(1); }
inline std::span<const Expr> LoadIndices(Expr load) {
  return load.operands().subspan(2);
}

Expr Ramp(Expr base, Expr stride, int lanes);
// Returns `scalar` for one lane.
Expr Broadcast(Expr scalar, int lanes);
Expr Shuffle(Expr vector, std::span<const int> lanes);
// `op` is kAdd, kMul, kMin, kMax, kAnd or kOr.
Expr FoldLanes(Op op, Expr vector);
// Whether a mask is the constant true, in every lane.
bool IsAllTrue(Expr mask);

enum class TensorField : uint8_t {
  kData,    // A pointer, with the byte offset added.
  kRank,    // The rest are i64s.
  kDtype,   // code | bits << 8 | lanes << 16
  kExtent,  // Of the dimension.
  kStride,  // Of the dimension, in elements; row-major if there are no strides.
};
Expr ReadTensor(Expr handle, TensorField field, int dimension = 0);

// One digit of a coordinate, and how far apart its values lie, in elements.
struct Mode {
  Expr extent;
  Expr stride;
};

// Maps the indices from `min` to `min + extent - 1` to offsets. The coordinate
// is `index - min`, or `index % modulus` if the dimension is folded. It is cut
// into a digit for each mode, least significant first; the last takes the rest.
struct Dimension {
  Expr min;
  Expr extent;
  int64_t modulus = 0;
  std::vector<Mode> modes;  // A parameter's are filled in by `unpack`.
};

// Permutes a buffer's offsets: the `bits` bits from `base + shift` up are XORed
// into those from `base` up. With a negative shift, the bits from `base` up go
// into those from `base - shift` up.
struct OffsetSwizzle {
  int bits = 0;
  int base = 0;
  int shift = 0;
};

struct Buffer {
  Expr symbol;  // A kBuffer variable; after `flatten`, a kPointer.
  Scalar element = Scalar::kF32;
  std::vector<Dimension> dimensions;  // Empty after `flatten`.
  OffsetSwizzle swizzle;              // Only an Allocate's may have bits.
};

enum class LoopKind : uint8_t {
  kSerial,
  kUnrolled,
  // In these two, no iteration depends on another, but for combining stores.
  kVector,
  kParallel,
};

// What a parallel loop is spread over on a device. Elsewhere it means nothing.
enum class GridAxis : uint8_t {
  kNone,
  kBlockX,
  kBlockY,
  kBlockZ,
  kThreadX,
  kThreadY,
  kThreadZ,
  kThreads,  // With the like loops nested in it, over all of a block's threads.
};

enum class Memory : uint8_t {
  kHeap,
  kStack,     // Of constant size.
  kRegister,  // As kStack, and meant to be indexed by constants once unrolled.
  kShared,    // As kStack; on a device, in a block's fast memory, or refused.
  kTensor,    // As kStack; in tensor memory, on a device that has it.
};

struct Stmt;
using Block = std::vector<Stmt>;

// Binds `var` for the rest of the block. Loads in `value` happen here.
struct Let {
  Expr var;
  Expr value;
};

// Addresses as Load does. Lanes whose mask is false store nothing.
struct Store {
  Expr symbol;
  std::vector<Expr> indices;
  Expr value;
  Expr mask;
  // If set (as for FoldLanes), stores `combine(old, value)`, a lane at a time,
  // so lanes may share an address.
  std::optional<Op> combine;
  bool atomic = false;  // With `combine`: other threads may do the same.
};

// Runs `var` up from `begin` to before `end`. Both are evaluated once.
struct For {
  Expr var;
  Expr begin;
  Expr end;
  LoopKind kind = LoopKind::kSerial;
  // For kUnrolled and kVector: `end - begin` is never more than this.
  int64_t max_extent = 0;
  Block body;
  GridAxis axis = GridAxis::kNone;  // Only a kParallel loop has one.
  Location location;  // Of the directive that gave the axis, or a hint.
  // Hints, which never change what the loop means. A backend acts on one only
  // once it has checked that the nest allows it.
  std::string atom;    // An instruction that may do the nest's work, by name.
  int64_t stages = 0;  // How many iterations' copies may be under way at once.
};

// The condition is a scalar. With the constant true, this is just a scope.
struct If {
  Expr condition;
  Block then_body;
  Block else_body;
};

// Makes a buffer, with no defined contents, until its Free or the block's end.
// It has as many elements as the product of `factors`, none of them negative.
// The call fails, naming the buffer, if that overflows or cannot be had.
struct Allocate {
  Buffer buffer;
  std::vector<Expr> factors;
  Memory memory = Memory::kHeap;
  Location location;  // Of the directive that chose kShared or kTensor.
};

// Ends an Allocate of the same block early.
struct Free {
  Expr symbol;
};

// Fails the call unless the scalar `condition` holds. Each "{}" in `message`
// stands for the next of `values`, which are i64 scalars.
struct Assert {
  Expr condition;
  std::string message;
  std::vector<Expr> values;
  Location location;
};

// A hint to fetch an element's cache line. The scalar indices may be anything.
struct Prefetch {
  Expr symbol;
  Scalar element = Scalar::kF32;
  std::vector<Expr> indices;
};

// Waits for all threads of the block, and orders their accesses to shared
// memory. Only a device kernel has these, and never a Function.
struct Barrier {
  bool is_global = false;  // It orders their accesses to global memory too.
};

struct Stmt : std::variant<Let, Store, For, If, Allocate, Free, Assert,
                           Prefetch, Barrier> {
  using variant::variant;
};

// Ties a handle parameter to the buffer that the body accesses.
struct BufferBinding {
  enum class Access : uint8_t { kRead, kReadWrite, kWrite };

  Expr handle;
  Buffer buffer;  // Its minima are 0.
  int rank = 0;   // Outlives the dimensions, which `flatten` removes.
  Access access = Access::kRead;
  Location location;
};

// A table of constants, in row-major order.
struct ConstantBuffer {
  Buffer buffer;
  std::vector<Expr> values;
};

struct Function {
  std::shared_ptr<Context> context;
  std::string name;
  // Handles and scalars, as written. They carry the user's names.
  std::vector<Expr> parameters;
  std::vector<BufferBinding> buffer_map;  // In the order of the parameters.
  // Variables that the first input with one as an extent binds. `unpack` turns
  // them into Lets, and binds the pointers.
  std::vector<Expr> sizes;
  std::vector<ConstantBuffer> constants;
  Block body;
  // No contraction of multiply and add, and every f16 and bf16 result rounded.
  bool strict = false;
};

}  // namespace heddle

#endif  // HEDDLE_IR_FUNCTION_H_
