// Writes statements so that a warp gets to some accesses whole, or not at all,
// as instructions that its threads carry out together require. A condition that
// differs by thread becomes a flag, which guards everything else.
//
//   if r < rows {              const bool active = r < rows;
//     b[r] = tile[0]     =>    if (__any_sync(~0u, active)) {
//   }                            ...all threads read tile[0]...
//                                if (active) b[r] = ...
//                              }
//
// A loop runs as often as any thread needs. A thread that fails a check stays
// with its warp, and is inactive from then on.

#ifndef HEDDLE_BACKENDS_CUDA_SOURCE_PREDICATION_H_
#define HEDDLE_BACKENDS_CUDA_SOURCE_PREDICATION_H_

#include <cstddef>
#include <span>
#include <string>

#include "heddle/backends/cuda/source/kernel_text.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle::cuda {

// In these methods the whole warp is there, and `active` holds in one of its
// threads at least. What is uniform is thus as valid in the others.
class Predicator : public Extension {
 public:
  // The block's warps are whole.
  explicit Predicator(KernelText& text)
      : text_(text), context_(text.context()) {}

  size_t TakeRun(std::span<const Stmt> rest) override;

 protected:
  // Whether the accesses to it are the warp's.
  virtual bool IsCollective(Expr pointer) const = 0;
  // Writes the collective loads in `e`, and returns it without them.
  virtual Expr StageLoads(Expr e) = 0;
  // A store that makes a collective access.
  virtual void WriteStore(const Store& store, Expr active) = 0;

  void Write(std::span<const Stmt> statements, Expr active);
  // Writes statements with no collective access, for the active threads.
  void WriteGuarded(std::span<const Stmt> statements, Expr active);
  // "__any_sync(...)" or "__all_sync(...)" of `condition`.
  std::string Vote(const char* kind, Expr condition);

  KernelText& text() const { return text_; }
  Context& context() const { return context_; }

 private:
  bool Touches(std::span<const Stmt> statements) const;
  // Gives `value` as any thread can evaluate it.
  Expr MakeSafe(Expr value, Expr active);
  Expr Named(const std::string& name, Expr value);
  // Runs `statements` in the threads where `condition` holds, if there are any.
  void WriteWhere(Expr condition, std::span<const Stmt> statements);
  void WriteBranch(const If& branch, Expr active);
  void WriteLoop(const For& loop, Expr active);

  KernelText& text_;
  Context& context_;
  Expr alive_;  // Among checks: the load of whether this thread has passed all.
};

}  // namespace heddle::cuda

#endif  // HEDDLE_BACKENDS_CUDA_SOURCE_PREDICATION_H_
