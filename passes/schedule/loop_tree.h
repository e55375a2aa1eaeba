// The loop tree: the form of a kernel that a schedule edits.
//
// Its leaves are stages. A stage keeps the indices and the order that were
// written, and says what each index is in terms of the loops now around it.
// Loops have no bounds of their own: those follow from the constraints of the
// stages inside (scan.h), so no directive has to patch a tail. Each func is a
// nest of its own beside the kernel's, until placement hangs it in a loop.

#ifndef HEDDLE_PASSES_SCHEDULE_LOOP_TREE_H_
#define HEDDLE_PASSES_SCHEDULE_LOOP_TREE_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/location.h"
#include "heddle/ir/traverse.h"

namespace heddle::sched {

// Loop variables stay within this, which leaves room to add them up exactly.
inline constexpr Int128 kLoopLimit = Int128{1} << 56;

// The axis of the loops that `cooperate` spreads. They may nest.
inline constexpr char kAllThreads[] = "threads";

struct Loop;
struct Stage;
struct Producer;
struct Tile;

struct Node {
  explicit Node(bool is_loop) : is_loop(is_loop) {}

  Loop* AsLoop();
  Stage* AsStage();
  const Loop* AsLoop() const;
  const Stage* AsStage() const;

  // The loops around this node in its own nest, outermost first.
  std::vector<Loop*> Loops() const;
  int Depth() const { return static_cast<int>(Loops().size()); }
  // The root of the nest that holds this node.
  Loop* Nest() const;
  // Its index among its parent's children.
  int Position() const;
  // The child of `ancestor` that holds this node, across nests; or null.
  Node* Under(const Loop* ancestor);

  Loop* parent = nullptr;
  bool is_loop;
};

struct PrefetchHint {
  Expr symbol;
  int64_t distance = 0;
};

// A loop or, with no variable, the root of a nest.
struct Loop : Node {
  Loop() : Node(true) {}

  bool is_root() const { return !var; }
  // Whether no directive has said how it runs.
  bool is_plain() const { return kind == LoopKind::kSerial && axis.empty(); }
  // Whether its iterations must be independent, on some target or other.
  bool is_concurrent() const {
    return kind == LoopKind::kParallel || kind == LoopKind::kVector ||
           !axis.empty();
  }

  void Insert(int position, Node* child);
  void Append(Node* child);
  void Remove(Node* child);

  std::vector<Node*> children;
  Expr var;  // Always counts up by one.
  std::string name;
  Expr value;         // What the user calls the loop's value.
  int direction = 1;  // -1 if `value` falls as `var` rises.
  LoopKind kind = LoopKind::kSerial;
  std::string axis;     // "block.x" and so on, if it is bound.
  Location marked_at;   // The directive that gave the kind or the axis.
  bool skewed = false;  // A split counts from its least value of all.
  // The two pieces of a `split_at`, as a loop from 0 to 2 with no name.
  bool is_pieces = false;
  std::vector<PrefetchHint> prefetches;
  int64_t stages = 0;  // The depth of its `pipeline`.
  Location pipelined_at;
  Location taken_at;  // The directive that made it part of a Tile.
  std::string atom;   // Of the product whose lanes it runs.
};

// A loop index as it was written.
struct Index {
  Expr var;
  Expr begin;  // It lies in begin..end. Both are in earlier indices and lets.
  Expr end;
  Expr step;
  bool reverse = false;
  Expr value;            // In loop variables.
  Expr time;             // In loop variables; rises in the written order.
  bool reduces = false;  // Belongs to the reduction on the right side.
};

// A `fuse` whose inner extent is no constant, so that `outer` and `inner` are
// beyond isl. It is told that `fused` orders as the pair does.
struct Fusion {
  Expr fused;
  Expr outer;
  Expr inner;
  Expr extent;
};

// Which points run.
struct Points {
  std::vector<Expr> bounds;  // In loop variables and lets; each is at least 0.
  std::vector<Expr> guards;  // In indices and lets; none touches memory.
};

struct Stage : Node {
  enum class Kind : uint8_t {
    kAssign,   // To an array or a func.
    kLet,      // Binds `symbol` to its value, for its later siblings.
    kDeclare,  // Starts the temp `symbol` anew.
  };

  Stage() : Node(false) {}

  // A passenger is harmless outside its points, so it goes wherever the stages
  // that need it go, and adds nothing to a loop's bounds.
  bool is_passenger() const { return kind != Kind::kAssign && !raises; }
  bool Reduces(const Loop* loop) const;
  // The outermost loop of its reduction, if it has one.
  Loop* FirstReductionLoop() const;
  const std::string& NameOf(const Loop* loop) const;
  // What each iteration evaluates: its reduction's term, or else its values.
  std::vector<Expr> RightSide() const {
    return reducer ? std::vector{term} : values;
  }
  // `e` with its indices in terms of the loop variables.
  Expr InLoops(Expr e) const;
  // Every expression that it evaluates, in indices and lets.
  void ForEachValue(absl::FunctionRef<void(Expr&)> visit);
  // Those, and all that describe its indices and points.
  void ForEachExpr(absl::FunctionRef<void(Expr&)> visit);

  int id = 0;
  Kind kind = Kind::kAssign;
  std::string name;
  Location location;
  double order = 0;  // Rises in the written order.

  Producer* producer = nullptr;  // The func that it defines or updates.
  int layer = 0;                 // 0 for the definition, then each Update.

  std::vector<Index> indices;  // Outermost first.
  Points points;
  Expr condition;  // If any, evaluated last; it may read memory.
  std::vector<Fusion> fusions;

  std::vector<Expr> targets;
  std::vector<Expr> values;
  std::optional<Op> combine;
  Expr symbol;

  // Where the right side is one reduction: `values` use `result`, which is
  // `term` reduced over `terms`, and `condition` selects terms.
  std::optional<Reducer> reducer;
  Expr term;
  Expr result;
  Expr winner;  // What an `argmax` or `argmin` gives for a term.
  Points terms;
  std::vector<Expr> reduction_loops;

  bool raises = false;  // A let that can fail, and reports it.
  bool stable = false;  // A let that reads nothing written in its scope.
  bool atomic = false;
  bool factored = false;     // An `argmax` or `argmin` of partial results.
  bool repeats = false;      // A shifted tail runs some points twice.
  bool speculative = false;  // It may run at points that were not written.
  // The last loop directive that named it.
  std::optional<Location> rescheduled_at;
  // Its own names for loops that `compute_with` made it share.
  std::vector<std::pair<const Loop*, std::string>> aliases;

  // SymbolsRead's last answer, and the values that it was for.
  std::vector<Expr> symbols_read;
  std::vector<Expr> values_searched;
};

// A loop, by the names that it has when the schedule ends. None means root.
struct Place {
  std::optional<std::pair<Name, Name>> stage_and_loop;
  Location location;
};

// One level of a func's storage: a dimension, or a part of a split one.
struct StorageAxis {
  std::string name;
  int dimension = 0;
  int significance = 0;  // Among its dimension's axes; 0 varies fastest.
  int64_t extent = 0;    // 0 for the most significant, which takes the rest.
  // Steps from the extent to the room that it gets: round up, then add.
  std::vector<std::pair<int64_t, int64_t>> paddings;
};

// One digit of a `layout`. A dimension's come least significant first.
struct StorageDigit {
  std::string axis;  // The StorageAxis that it belongs to.
  int dimension = 0;
  int64_t extent = 1;
  int64_t stride = 0;  // 0 if the extent is 1.
};

struct Fold {
  int64_t modulus = 0;
  Location location;
};

// A func, with what the schedule says about it.
struct Producer {
  const std::string& name() const { return source.symbols[0].name(); }
  int rank() const { return static_cast<int>(source.indices.size()); }
  // Whether `dimension` is pure in every update.
  bool IsPure(int dimension) const;
  bool HasReduction() const;
  // Whether it has updates, or a directive that makes sense only with storage.
  bool NeedsStorage() const;
  // The language's rule for where it lives, short of `naive`.
  bool IsInlined() const;
  // All its stages, its lets among them.
  std::vector<Stage*> Stages() const;

  int id = 0;
  Func source;  // Equal to what the stages compute. Clones start from it.
  Stage* definition = nullptr;
  Loop* nest = nullptr;  // Shared with others after a `compute_with`.
  Location joined_at;    // That directive.
  // Stand-ins, by layer and dimension, for the part that lowering finds needed.
  struct Extent {
    Expr begin;
    Expr end;
  };
  std::vector<std::vector<Extent>> boxes;
  const Producer* clone_of = nullptr;
  bool is_copy = false;   // Made by `in`: each value is one access.
  bool derived = false;   // Made by `in`, `cache_write` or `rfactor`.
  bool can_fail = false;  // Using it may go out of bounds.

  std::optional<Location> inlined_at;
  std::optional<Place> compute;
  std::optional<Place> store;
  // The first directive that makes sense only for a stored func.
  std::optional<Location> scheduled_at;
  std::optional<Location> cooperates_at;
  std::optional<Location> bulk_at;  // A `copy_with` of the bulk atom.
  std::optional<Memory> memory;
  Location memory_at;
  std::vector<StorageAxis> axes;     // Outermost first.
  std::vector<Fold> folds;           // By dimension.
  std::vector<StorageDigit> layout;  // If any, `axes` only gives names.
  Location layout_at;
  OffsetSwizzle swizzle;
};

// An array, with what the schedule has done to it.
struct ArrayInfo {
  bool is_writable() const {
    return array->role != Array::Role::kInput &&
           array->role != Array::Role::kTable;
  }

  const Array* array = nullptr;
  std::vector<Stage*> writers;
  Stage* declaration = nullptr;
  // A temp that had to leave its loops has a leading dimension for each index
  // that it left.
  std::vector<Expr> expanded_over;
  Location expanded_at;
};

// A `tail=round` whose extent is inferred, and so is checked by lowering.
struct PendingRound {
  const Stage* stage = nullptr;
  Expr remainder;  // Must be zero.
  std::string refusal;
};

struct LoopTree {
  Context& context() const { return *kernel->context; }
  Loop* NewLoop() { return &loop_arena.emplace_back(); }
  Stage* NewStage(Stage stage = {});

  // Null if `symbol` is of the other kind.
  Producer* FindProducer(Expr symbol) const;
  const ArrayInfo* FindArray(Expr symbol) const;
  // A bit for each index of an access that must be checked when it is used.
  uint64_t CheckedIndices(Expr access) const;
  // Whether evaluating `e` can go out of bounds.
  bool MayFail(Expr e) const;

  const Kernel* kernel = nullptr;
  bool strict = false;
  bool for_grid = false;          // The target runs blocks of threads.
  bool tests_dependences = true;  // Off only to test the test.
  std::vector<Expr> facts;        // What holds of the sizes and scalars.
  Loop* root = nullptr;
  std::deque<Producer> producers;
  ExprMap<Producer*> producer_of;
  ExprMap<ArrayInfo> arrays;
  ExprMap<Stage*> lets;
  absl::flat_hash_map<std::string, Stage*> labels;
  // `a_2` is the second statement that writes `a`, or its second update. Any
  // other name hides one of these.
  absl::flat_hash_map<std::string, Stage*> ordinals;
  absl::flat_hash_map<std::string, Expr> symbols;

  std::vector<PendingRound> rounds;
  std::vector<std::shared_ptr<const Tile>> tiles;

  struct Check {
    Expr array;
    uint64_t indices = 0;
    // Where the access has each of the array's indices, if not last and in
    // order.
    std::vector<int> positions;
  };
  absl::flat_hash_map<int, Check> checks;  // By site.

  std::deque<Loop> loop_arena;
  std::deque<Stage> stage_arena;
};

// The stages at or below `node`, in order, but not those of nests hung there.
std::vector<Stage*> StagesIn(Node* node);

// Replaces variables in everything at or below `node`.
void SubstituteIn(Node* node, const ExprMap<Expr>& values);

// Whether a stage at or below `node` mentions `var`.
bool UsedIn(Node* node, Expr var);

// The arrays and funcs that `stage` reads, each once.
const std::vector<Expr>& SymbolsRead(Stage& stage);

// The trips of a loop whose bounds may be anything. It stops at kSizeLimit,
// since so many would never end.
Expr TripCount(Expr begin, Expr end, Expr step);

// Makes accesses of the same element equal.
Expr WithoutSites(Expr root);

// `e` for the start and finish of a stage's reduction. Those stand outside the
// reduction's loops, so the lets in there are replaced by their values.
Expr OutsideReduction(const LoopTree& tree, const Stage& stage, Expr e);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_LOOP_TREE_H_
