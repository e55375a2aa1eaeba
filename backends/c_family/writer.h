// Writes lowered loop IR as the statements of a function.
//
// A backend derives from this, writes the function's head, declares its
// parameters, and calls WriteBody. It overrides what only its runtime can say:
// how to fail, and if it wants them, a heap, threads and barriers.

#ifndef HEDDLE_BACKENDS_C_FAMILY_WRITER_H_
#define HEDDLE_BACKENDS_C_FAMILY_WRITER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "heddle/backends/c_family/expr_writer.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle::c_family {

// How many bytes an Allocate has at most, up to kSizeLimit.
int64_t MostBytes(const Allocate& allocate);

class Writer : public ExprWriter {
 public:
  using ExprWriter::ExprWriter;
  virtual ~Writer() = default;

  // Declares a table of constants in this scope.
  void WriteTable(const ConstantBuffer& table);

  // Scalarizes what the dialect's vectors cannot do, and writes the result.
  void WriteBody(const Block& body);

 protected:
  // Writes what happens once `check` has failed.
  virtual void WriteFailure(const Assert& check) = 0;

  // By default, every loop is serial.
  virtual void WriteLoop(const For& loop);
  // What is between the braces of such a loop.
  virtual void WriteIteration(const For& loop) { WriteBlock(loop.body); }

  // By default it is a local array, which needs a constant size.
  virtual void WriteAllocate(const Allocate& allocate);
  // Once for each Allocate: at its Free, or at the end of its block.
  virtual void WriteFree(const Allocate&) {}

  virtual void WriteBarrier(const Barrier&) {}

  // For what goes around statements.
  virtual void WriteStmt(const Stmt& stmt);

  // May write the first statements of what is left of a block in a way of its
  // own, and then returns how many.
  virtual size_t WriteRun(std::span<const Stmt>) { return 0; }

  // The parts of WriteBody, for a writer that scalarizes as it goes. The first
  // returns whether there are atomic stores narrower than the dialect's.
  bool NoteNarrowAtomics(const Block& body);
  void WriteBlock(std::span<const Stmt> block);

 private:
  void WriteBranch(const If& branch);
  void WriteAssert(const Assert& check);
  void WriteStore(const Store& store);
  std::string Assignment(const Store& store);
};

}  // namespace heddle::c_family

#endif  // HEDDLE_BACKENDS_C_FAMILY_WRITER_H_
