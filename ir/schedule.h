// A schedule: how to compute a kernel. It is plain data that refers to the
// kernel by names alone, so it needs no Context.

#ifndef HEDDLE_IR_SCHEDULE_H_
#define HEDDLE_IR_SCHEDULE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/location.h"

namespace heddle {

// The arguments that the frontend guarantees, where a, b, ... are names, n and
// m integers, and s a string. Whether their values make sense is decided when
// the schedule is applied.
enum class DirectiveKind : uint8_t {
  kSplit,           // (a, b, c, n)
  kTile,            // (a, b, c, d, e, f, n, m)
  kFuse,            // (a, b, c)
  kReorder,         // (a, ...)
  kSkew,            // (a, b, n)
  kShift,           // (a, n)
  kSplitAt,         // (a, any term)
  kVectorize,       // (a) or (a, n)
  kUnroll,          // (a) or (a, n)
  kParallel,        // (a) or (a, n)
  kBind,            // (a, axis): the name "block.x" to "thread.z"
  kCooperate,       // ()
  kGpuTile,         // As kTile, or as kSplit
  kComputeWith,     // (a, b)
  kFission,         // (a)
  kAtomic,          // ()
  kPrefetch,        // (a, b, n)
  kPipeline,        // (a, n)
  kInline,          // ()
  kComputeRoot,     // ()
  kComputeAt,       // (a, b)
  kStoreRoot,       // ()
  kStoreAt,         // (a, b)
  kFoldStorage,     // (a, n)
  kStoreIn,         // (a): "stack", "heap", "register", "shared" or "tmem"
  kReorderStorage,  // (a, ...)
  kSplitStorage,    // (a, b, c, n)
  kAlignStorage,    // (a, n)
  kPadStorage,      // (a, n)
  kLayout,          // (s)
  kSwizzle,         // (n, n, n)
  kIn,              // (...), makes a stage
  kCloneIn,         // (a, ...), makes a stage
  kCacheWrite,      // () or (a), makes a stage
  kRfactor,         // (a, b), makes a stage
  kTensorize,       // (a, any term)
  kCopyWith,        // (any term)
  kSpecialize,      // (any term), with a body
  kAuto,            // (), with no stage
};

// As the language spells it: "compute_at".
const char* DirectiveName(DirectiveKind kind);

// What a split does when its factor does not divide the extent.
enum class Tail : uint8_t { kDefault, kGuard, kShift, kRound };

// As the language spells it: "guard". kDefault is never written, and gives "?".
const char* TailName(Tail tail);

// An argument of a directive. Constants are folded already.
struct Term {
  enum class Kind : uint8_t { kName, kInteger, kString, kOperation };

  Kind kind = Kind::kName;
  std::string text;   // A name or a string.
  int64_t value = 0;  // An integer.
  // One of kAdd to kNeg, or of kEq to kNot.
  Op op = Op::kAdd;
  std::vector<Term> operands;
  Location location;
};

// `result = stage.kind(arguments, tail=tail) { body }`. A chain of calls is one
// directive for each; after a call that makes a stage, it goes on from there.
struct Directive {
  DirectiveKind kind = DirectiveKind::kSplit;
  Name stage;   // Empty for kAuto, and may be for kSpecialize.
  Name result;  // Given exactly when the directive makes a stage.
  std::vector<Term> arguments;
  Tail tail = Tail::kDefault;
  std::vector<Directive> body;
  Location location;  // From the directive's name to its `)`.
};

struct Schedule {
  std::string name;
  std::string kernel;
  std::vector<Directive> directives;
  // Whether a func that is not placed goes to root, if it has a bound there.
  bool stores_all = false;
  Location location;

  // Every func that has a bound at root, and plain loops.
  static Schedule Naive(std::string kernel);
  // Only `auto()`, which lowering replaces by its choice for the target.
  static Schedule Auto(std::string kernel);
};

// Source text that parses back to the same value.
std::string ToString(const Term& term);
std::string ToString(const Directive& directive);
std::string ToString(const Schedule& schedule);
// The same, as a person writes it: calls on one stage are chained.
std::string ToBriefString(const Schedule& schedule);

}  // namespace heddle

#endif  // HEDDLE_IR_SCHEDULE_H_
