// Writes the body of a device's kernel, where a thread that fails a check may
// not just return: the others of its block would wait for it at a barrier.
//
//   for (k = ...) {                 // Holds a barrier.
//     if (i < N) {                  // The outermost that holds none.
//       if (!(j < M)) { ...; goto leave1; }
//       tile[i] = a[j];
//     }
//     leave1:;
//     barrier(...);
//   }
//
// No value that follows from a thread's index is kept across a barrier. A
// driver for CPUs would save it for each thread, and no longer see that the
// threads' addresses are consecutive.

#ifndef HEDDLE_BACKENDS_C_FAMILY_KERNEL_WRITER_H_
#define HEDDLE_BACKENDS_C_FAMILY_KERNEL_WRITER_H_

#include <span>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "heddle/backends/c_family/writer.h"
#include "heddle/ir/function.h"

namespace heddle::c_family {

// Follows the rule for Asserts in heddle/passes/gpu/program.h.
class KernelWriter : public Writer {
 public:
  KernelWriter(Unit& unit, const Block& body,
               std::span<const Expr> thread_indices);

 protected:
  // Writes how the check with that number, counted from 1, records its failure.
  virtual void WriteRecord(int number, const Assert& check) = 0;

  // Writes statements without a barrier in a scope of their own. A thread that
  // fails there runs the line `on_failure`, and leaves only that scope.
  void WriteContained(std::span<const Stmt> statements, std::string on_failure);

  static bool HoldsBarrier(const Stmt& stmt);
  static bool HoldsBarrier(std::span<const Stmt> block);
  // Treats what follows from `var` as it does what follows from a thread's
  // index.
  void KeepNothingFrom(Expr var) { of_thread_.insert(var); }

  bool has_barrier() const { return has_barrier_; }
  // Whether a barrier orders the threads' accesses to global memory.
  bool has_global_barrier() const { return has_global_barrier_; }

 private:
  void WriteStmt(const Stmt& stmt) final;
  void WriteFailure(const Assert& check) final;
  bool FollowsThread(Expr value) const;

  bool has_barrier_ = false;
  bool has_global_barrier_ = false;
  absl::flat_hash_set<Expr> of_thread_;  // Indices, and Lets made from them.
  int checks_ = 0;
  int labels_ = 0;
  bool can_leave_ = false;  // Inside a statement that a thread may leave.
  std::string label_;       // What follows that statement, once it is needed.
  std::string on_failure_;
};

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_KERNEL_WRITER_H_
