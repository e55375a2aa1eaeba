// Writes one kernel. By itself it writes plain C++, a lane at a time; each kind
// of special instruction is an Extension, which takes over the statements that
// it can do better. source.cc lists them.
//
// If something relies on the alignment of the arguments, the kernel tests that
// and calls one of two instances of its body:
//
//   template <bool kAligned> __device__ void k0_body(...) { ... }
//   __global__ void k0(...) {
//     if ((u64)a % 16 == 0) k0_body<true>(...); else k0_body<false>(...);
//   }

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_KERNEL_TEXT_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_KERNEL_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/backends/c_family/kernel_writer.h"
#include "heddle/backends/cuda/source/alignment.h"
#include "heddle/backends/cuda/source/architecture.h"
#include "heddle/backends/cuda/source/dialect.h"
#include "heddle/backends/cuda/source/entry.h"
#include "heddle/backends/cuda/source/uniformity.h"
#include "heddle/ir/function.h"
#include "heddle/passes/gpu/program.h"

namespace heddle::cuda {

// The body's template parameter: whether all of Alignment's assumptions hold.
inline constexpr std::string_view kAligned = "kAligned";

// It sees the kernel's own statements, as c_family::MakeLanewise leaves them,
// and also those that extensions make up and write.
class Extension {
 public:
  virtual ~Extension() = default;

  // After the parameters, shared buffers and indices are declared.
  virtual void WriteStart() {}
  // After the body, in the opposite order. A failed check may return sooner.
  virtual void WriteEnd() {}

  // Before each statement, with it and the rest of its block. Returns how many
  // it has written. Those with checks in them go whole to WriteBlock, which
  // knows where a thread that fails must go.
  virtual size_t TakeRun(std::span<const Stmt>) { return 0; }
  // Returns whether it has written the loop.
  virtual bool TakeLoop(const For&) { return false; }

  virtual void WriteBeforeBarrier(const Barrier&) {}
};

class KernelText final : public c_family::KernelWriter {
 public:
  // `dialect` is the unit's, and `kernel`, the program's, is lanewise. Until
  // Write, extensions may add to its parameters and to the program's steps.
  KernelText(c_family::Unit& unit, CudaCpp& dialect, gpu::Program& program,
             gpu::Kernel& kernel, Architecture architecture,
             std::string symbol);

  // The earlier ones are asked first. It ignores a null one.
  void Extend(std::unique_ptr<Extension> extension);

  // Appends the kernel to the unit. Its body reads `tables`.
  absl::StatusOr<Entry> Write(std::span<const ConstantBuffer> tables) &&;

  // The rest is for extensions.

  gpu::Program& program() const { return program_; }
  gpu::Kernel& kernel() const { return kernel_; }
  Context& context() const { return *program_.context; }
  Architecture architecture() const { return architecture_; }
  CudaCpp& dialect() const { return dialect_; }
  Entry& entry() { return entry_; }
  Alignment& alignment() { return alignment_; }
  Uniformity& warps() { return warps_; }

  int64_t thread_count() const;
  // The thread's number in its block, by which warps are made.
  Expr ThreadRank() const;
  bool IsShared(Expr pointer) const;
  bool IsGlobal(Expr pointer) const;

  // Adds an argument after the failure record, and returns its name. Call it
  // before the first statement is written. `inner_type` is what the body takes
  // it as, if that differs: a reference to a __grid_constant__.
  std::string AddArgument(std::string_view type, std::string_view label,
                          std::string_view inner_type = "");
  // Makes `condition`, which is in the arguments, a part of kAligned.
  void AlsoAssume(std::string condition) {
    conditions_.push_back(std::move(condition));
  }
  // Where in kSharedMemory these bytes start, past the kernel's buffers.
  int64_t ReserveShared(int64_t bytes, int64_t alignment);
  // Declares a private array for the lanes of an access to `pointer`.
  Expr DeclareLanes(Expr pointer, Type type);
  // Has Write fail so, unless something else has.
  void Refuse(const absl::Status& status) { status_.Update(status); }

  // Writes `stmt` as if only the extensions after `self` were there. The
  // statements inside it are offered to all.
  void WriteAfter(const Extension& self, const Stmt& stmt);
  // These two offer what is inside, but not the statement itself.
  void WritePlainLoop(const For& loop);
  void WritePlainStore(const Store& store);

  using KernelWriter::Address;
  using KernelWriter::BeginStatement;
  using KernelWriter::Define;
  using KernelWriter::Element;
  using KernelWriter::EvaluateOnce;
  using KernelWriter::HoldsBarrier;
  using KernelWriter::IsWordwise;
  using KernelWriter::OpenLoop;
  using KernelWriter::SpellStored;
  using KernelWriter::WriteBlock;
  using KernelWriter::WriteContained;

 private:
  struct Argument {
    std::string type;
    std::string name;
    std::string inner_type;
  };

  void DeclareParameters();
  void DeclareShared();
  void DeclareIndices();
  std::string AlignmentTest() const;
  std::string Assemble();

  size_t WriteRun(std::span<const Stmt> rest) override;
  void WriteLoop(const For& loop) override;
  void WriteAllocate(const Allocate& allocate) override;
  void WriteBarrier(const Barrier& barrier) override;
  void WriteRecord(int number, const Assert& check) override;

  CudaCpp& dialect_;
  gpu::Program& program_;
  gpu::Kernel& kernel_;
  Architecture architecture_;
  Alignment alignment_;
  Uniformity warps_;
  std::vector<const Assert*> checks_;
  std::vector<std::unique_ptr<Extension>> extensions_;

  Entry entry_;
  absl::Status status_;
  std::vector<Argument> arguments_;
  std::vector<std::string> conditions_;
  std::string failure_;
  absl::flat_hash_set<Expr> small_arrays_;  // Those that might be registers.
  // The statement that WriteAfter is writing, and whom it is offered to first.
  const Stmt* passed_on_ = nullptr;
  size_t next_extension_ = 0;
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_KERNEL_TEXT_H_
