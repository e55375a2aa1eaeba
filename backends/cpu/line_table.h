// Follows statements through LLVM, for a profiler: each is given a line of its
// own in the debug information, which changes no instruction.

#ifndef HEDDLE_BACKENDS_CPU_LINE_TABLE_H_
#define HEDDLE_BACKENDS_CPU_LINE_TABLE_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "heddle/backends/backend.h"
#include "heddle/ir/function.h"

namespace llvm {
class IRBuilderBase;
}  // namespace llvm

namespace heddle::cpu {

class LineTable {
 public:
  // What `builder` emits from now on is for `stmt`.
  void Mark(llvm::IRBuilderBase& builder, const Stmt& stmt);

  // For the object that came of the marked module, whose kernel has been loaded
  // at `entry`.
  std::vector<CodeRange> Ranges(std::string_view object, uintptr_t entry) const;

 private:
  std::vector<const Stmt*> statements_;  // By line, from 1.
};

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_LINE_TABLE_H_
