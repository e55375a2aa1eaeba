// A kernel linked for one run: every name is a pointer, and every node has room
// for its value, so that running looks nothing up but the points of funcs.

#ifndef HEDDLE_BACKENDS_INTERP_PROGRAM_H_
#define HEDDLE_BACKENDS_INTERP_PROGRAM_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <variant>
#include <vector>

#include "heddle/backends/interp/call.h"
#include "heddle/backends/interp/point_map.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/backends/interp/view.h"
#include "heddle/ir/kernel.h"

namespace heddle::interp {

// Ticks whenever the values of the nodes that watch it go stale. A statement or
// a definition has one that ticks each time that it runs, and a reduction has
// one for each index. So a shared node is computed once, and only if needed.
using Clock = uint64_t;

struct Node;
struct Version;

struct Loop {
  Node* index = nullptr;
  Node* begin = nullptr;
  Node* end = nullptr;
  Node* step = nullptr;
  bool reverse = false;
  Clock* clock = nullptr;  // Ticks when the index is set.
};

struct Node {
  Value value;
  Clock computed_at = 0;
  // That of the innermost reduction index that it uses, or else its
  // statement's. That of a constant or a variable stays at 0.
  const Clock* clock = nullptr;

  Op op = Op::kConst;
  Type type = Scalar::kBool;
  // An access has only its indices, and a reduction its body and its `where`.
  std::vector<Node*> operands;
  int64_t attribute = 0;

  View* array = nullptr;    // For kRead.
  Version* func = nullptr;  // For kCall.
  size_t field = 0;         // For kCall: where in a cell its value lies.
  std::vector<Loop> loops;  // For kReduce.
};

struct Step;
using Steps = std::vector<Step>;

struct AssignStep {
  std::vector<Node*> targets;
  std::vector<Node*> values;
  std::optional<Op> combine;
};

struct ForStep {
  Loop loop;
  Steps body;
};

struct IfStep {
  Node* condition = nullptr;
  Steps then_body;
  Steps else_body;
};

struct LetStep {
  Node* variable = nullptr;
  Node* value = nullptr;
};

struct TempStep {
  View* array = nullptr;
};

struct Step {
  Clock* clock = nullptr;
  std::variant<AssignStep, ForStep, IfStep, LetStep, TempStep> action;
};

// A func as its definition makes it, or as one of its updates leaves it.
struct Version {
  Version(size_t rank, size_t cell_bytes)
      : cell_bytes(cell_bytes), points(rank, cell_bytes), started(rank, 0) {}

  size_t cell_bytes;  // A cell holds a tuple's values one after another.
  PointMap points;
  // A variable for each dimension. Null where an update is not pure.
  std::vector<Node*> indices;

  // For the definition.
  Clock* clock = nullptr;
  std::vector<Node*> values;

  // For an update.
  Version* previous = nullptr;
  Steps body;
  PointMap started;  // The runs of the body, with 0 where it is not pure.
};

struct Program {
  // `call` must outlive the program.
  Program(const Kernel& kernel, CheckedCall& call);

  Steps body;
  std::deque<Clock> clocks;
  std::deque<Node> nodes;
  std::deque<Version> versions;
};

}  // namespace heddle::interp

#endif  // HEDDLE_BACKENDS_INTERP_PROGRAM_H_
