// Finds the vector accesses of a block whose lanes lie side by side, as those
// of a pixel's channels do, or of a filter's taps, or of a tile's columns. Each
// alone wastes most of what it moves, or goes a lane at a time.
//
//   a[ramp(i, 3, 16)], a[ramp(i + 1, 3, 16)], a[ramp(i + 2, 3, 16)]
//   a[v], a[v + 1], a[v + 2], a[v + 3]

#ifndef HEDDLE_BACKENDS_CPU_ACCESS_GROUPS_H_
#define HEDDLE_BACKENDS_CPU_ACCESS_GROUPS_H_

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "heddle/backends/cpu/machine.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace llvm {
class Value;
}  // namespace llvm

namespace heddle::cpu {

// Accesses with no mask, each one element past the one before. Loads can all be
// done where the first of them runs, and stores where the last does.
struct AccessGroup {
  enum class Kind : uint8_t {
    kDense,       // Together they cover a range.
    kMaybeDense,  // They do if a stride that is not known is their number.
    kScattered,   // Loads, a power of two of them, within 16 bytes.
    kWindow,      // Dense loads, all within the first and the last.
  };

  Kind kind = Kind::kDense;
  // The emitter's, by position: what has been loaded, or is yet to be stored.
  std::vector<llvm::Value*> values;
  std::vector<int> order;  // Of stores: their positions, as they are written.
};

struct GroupMember {
  AccessGroup* group = nullptr;  // Null for an access on its own.
  int position = 0;
};

class AccessGroups {
 public:
  // `resolve` gives one name to all the names of a pointer from outside.
  AccessGroups(const Block& block, const Machine& machine,
               absl::FunctionRef<Expr(Expr)> resolve);

  // For a load in one of the block's own statements, or with none, its store.
  GroupMember Find(const Stmt& stmt, Expr load = {}) const {
    const auto found = members_.find({&stmt, load});
    return found == members_.end() ? GroupMember() : found->second;
  }

 private:
  class Finder;

  std::deque<AccessGroup> groups_;
  absl::flat_hash_map<std::pair<const Stmt*, Expr>, GroupMember> members_;
};

}  // namespace heddle::cpu

#endif  // HEDDLE_BACKENDS_CPU_ACCESS_GROUPS_H_
