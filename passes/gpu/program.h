// A function as a device runs it: kernels, and the host's steps between them.
//
// Every device backend starts from this. What is left to it is to spell the
// kernels in its language, and to give the runtime a device to launch them on.

#ifndef HEDDLE_PASSES_GPU_PROGRAM_H_
#define HEDDLE_PASSES_GPU_PROGRAM_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/type.h"

namespace heddle::gpu {

// What one launch may use. Each array is for x, y and z.
struct Limits {
  int64_t threads = 1024;  // In a block.
  std::array<int64_t, 3> threads_along = {1024, 1024, 64};
  std::array<int64_t, 3> blocks_along = {(int64_t{1} << 31) - 1, 65535, 65535};
  int64_t shared_bytes = int64_t{48} << 10;   // Of a block.
  int64_t private_bytes = int64_t{16} << 10;  // Of a thread.
  int64_t shared_alignment = 16;              // Of a large buffer there.
  // Whether copies to shared memory can overlap what threads compute.
  bool has_async_copies = false;
  // How many neighbouring threads can exchange values: see kButterfly. A power
  // of two, which is 1 if none can.
  int64_t warp_size = 1;
  bool has_tensor_memory = false;
};

struct Kernel {
  // A pointer to global memory, or a scalar.
  struct Parameter {
    Expr var;
    Scalar element = Scalar::kF32;  // For a pointer.
    bool is_written = false;        // If so, no other parameter overlaps it.
  };

  // A part of the block's shared memory. Parts that are never live at once may
  // overlap, whatever their types.
  struct SharedBuffer {
    Expr pointer;
    Scalar element = Scalar::kF32;
    int64_t offset = 0;  // In bytes; a multiple of 16.
    int64_t size = 0;    // In elements.
  };

  std::string name;  // A label, as a variable's is.
  std::vector<Parameter> parameters;
  std::array<int64_t, 3> threads = {1, 1, 1};  // The size of a block.
  // The i64 variables that the device binds, where the body uses them.
  std::array<Expr, 3> block_index;
  std::array<Expr, 3> thread_index;
  std::vector<SharedBuffer> shared;
  int64_t shared_bytes = 0;

  // Lowered loop IR, vectors included, which every thread runs. Its loops are
  // serial, and each Allocate is of constant size and private to the thread.
  // It is kTensor only on a device that has such memory, and otherwise kStack
  // or kRegister. Atomic stores are only to global and shared memory.
  //
  // A failed Assert records its number and values, unless an earlier one has.
  // The thread then leaves the outermost statement around it that holds no
  // Barrier. If there is none, or the kernel has no Barrier, it returns; and so
  // then do all threads that would meet it at a barrier.
  //
  // A loop with `stages` has no Assert. Its body is the Let of a slot, which
  // counts from 0 modulo the stages; other Lets, with no loads, and Allocates;
  // a Barrier; its copies; a Barrier; and the rest. The copies write only to
  // their slot and read nothing that the loop changes. So they may run in any
  // of the `stages - 1` iterations before, once all threads are done with the
  // slot.
  Block body;
};

// The atom of a loop by which threads exchange values, on a device with warps:
//
//   for bit in 0..5 { part[0] += part[0] }
//
// Like a Barrier, this is no mere hint. The body is one combining store, whose
// value is read by the *partner*: the thread whose number in the block, x
// first, differs only in `bit`. A thread with no partner stores nothing. The
// bounds are constants that keep partners in one warp, and a thread runs the
// loop only if all its partners do.
inline constexpr std::string_view kButterfly = "butterfly";

inline bool IsButterfly(const Stmt& stmt) {
  const auto* loop = std::get_if<For>(&stmt);
  return loop != nullptr && loop->atom == kButterfly;
}

// The kernel's Asserts, in written order. The first has the number 1.
std::vector<const Assert*> ChecksOf(const Kernel& kernel);

// The host's steps. Their expressions are integer or bool scalars without
// loads: see IsForHost. They may use the function's parameters, and what the
// steps before have bound.
struct Step;
using Steps = std::vector<Step>;

struct HostLoop {
  Expr var;
  Expr begin;
  Expr end;
  Steps body;
};

struct HostBranch {
  Expr condition;
  Steps then_body;
  Steps else_body;
};

// Binds `var`, a scalar of any type, to the first element at `pointer`, once
// the launches so far have ended.
struct ReadBack {
  Expr var;
  Expr pointer;
};

// Runs after all earlier launches, and not at all if the grid is empty. Each
// parameter of the kernel takes the value that its variable has here. If a
// check of the kernel fails, so does the call, and no later step runs.
struct Launch {
  int kernel = 0;
  std::array<Expr, 3> blocks;  // Each is within the limits.
};

// A Let binds an integer, a bool, or a handle's data pointer. An Allocate is of
// global memory, whatever its `memory` says.
struct Step : std::variant<Let, Assert, Allocate, Free, HostLoop, HostBranch,
                           ReadBack, Launch> {
  using variant::variant;
};

struct Program {
  std::shared_ptr<Context> context;
  // As in the Function. A table lives in global memory.
  std::string name;
  std::vector<Expr> parameters;
  std::vector<BufferBinding> buffer_map;
  std::vector<ConstantBuffer> constants;
  bool strict = false;

  std::vector<Kernel> kernels;
  Steps steps;
};

// Whether the host can evaluate `e`: all of it is integer or bool scalars, made
// by arithmetic, comparisons, selects, casts and the fields of handles.
bool IsForHost(Expr e);

// For people: nothing reads it back.
std::string ToString(const Program& program);

}  // namespace heddle::gpu

#endif  // HEDDLE_PASSES_GPU_PROGRAM_H_
