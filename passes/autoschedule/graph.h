// A kernel as the autoscheduler sees it: the stages that have loops, what each
// does at a point once the inlined funcs are written out, and how many points
// there are likely to be.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_GRAPH_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_GRAPH_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/passes/autoschedule/estimate.h"
#include "heddle/passes/autoschedule/model.h"
#include "heddle/passes/autoschedule/work.h"
#include "heddle/passes/schedule/loop_tree.h"

namespace heddle::autoschedule {

struct Axis {
  enum class Role : uint8_t {
    kFree,       // Its iterations are independent.
    kReduction,  // They combine into one element, in any order.
    kSerial,
  };

  bool is_free() const { return role == Role::kFree; }

  Expr var;
  Expr begin;
  Expr end;
  Expr step;
  std::string name;
  const sched::Index* index = nullptr;
  sched::Loop* loop = nullptr;
  Role role = Role::kSerial;
  Span span;
  double trips = 1;
  bool is_constant = false;  // It has that many trips at every size.
  bool is_channel = false;   // By the hints, it runs over a pixel's few values.
};

// A reduction that reuses one factor along its rows and another along its
// columns, as a product of matrices does. These are positions among axes.
struct Product {
  int row = 0;
  int column = 0;
};

// One assignment, with its loops.
struct Step {
  int rank() const { return static_cast<int>(axes.size()); }
  double points() const;
  // Whether its own loops have one that is not free.
  bool carries() const;
  // The trips of its loops that are not free.
  double terms() const;
  // The position of the axis that `index` is, alone; or -1.
  int AxisOf(Expr index) const;
  // Whether the bounds of another of its loops depend on that axis.
  bool Bounds(int axis) const;

  int id = 0;
  Node* node = nullptr;
  sched::Stage* stage = nullptr;
  std::string name;        // Empty if it is not ours to schedule.
  std::vector<Axis> axes;  // Outermost first.
  // The axes before this stay in place: they are shared, or order the rest.
  int first = 0;
  Expr target;
  Work work;
  // Funcs that are computed in registers, a tile of `tile`'s axes at a time.
  std::vector<const Node*> accumulators;
  Product tile;
};

struct Use {
  Step* step = nullptr;
  Access access;
};

// A func, or a statement.
struct Node {
  enum class Home : uint8_t { kInlined, kRegisters, kMemory };

  bool is_func() const { return producer != nullptr; }
  bool has_updates() const {
    return is_func() && !producer->source.updates.empty();
  }
  double bytes() const { return Volume(box) * element_bytes; }

  int id = 0;  // Consumers have lower ones.
  std::string name;
  const sched::Producer* producer = nullptr;
  std::vector<Step*> steps;
  std::vector<Use> uses;  // By the steps of other nodes that are in memory.
  Box box;
  std::vector<int> order;  // Of its dimensions in storage, outermost first.
  int element_bytes = 0;
  Home home = Home::kMemory;
  bool is_ours = true;     // The user's directives leave its placement open.
  bool stays_out = false;  // It cannot move into a consumer's loops.
};

// What is settled before a graph is built, by the ids that replays keep.
struct Notes {
  std::set<int> users_stages;  // Those that the user's directives name.
  std::set<int> users_funcs;
  std::set<std::string> kept;      // Funcs that exist to be stored.
  std::set<std::string> anchors;   // And those that exist to be at root.
  std::set<std::string> factored;  // Their last dimension counts the tasks.
  // The rows and columns, by name, of products that show only once their
  // factors are inlined.
  std::map<std::string, std::pair<std::string, std::string>> products;
  std::set<std::string> far;  // If stored, they would be at root.
};

class Graph {
 public:
  Graph(std::shared_ptr<sched::LoopTree> tree, const Model& model,
        const Notes& notes, const std::map<std::string, int64_t>& hints);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  sched::LoopTree& tree() const { return *tree_; }
  const Model& model() const { return model_; }
  const Notes& notes() const { return notes_; }
  const Estimator& estimator() const { return estimator_; }
  const std::deque<Node>& nodes() const { return nodes_; }
  const std::deque<Step>& steps() const { return steps_; }

  // Null for an array.
  const Node* FindNode(Expr symbol) const;
  // All of an array, or the needed part of a func.
  Box BoxOf(Expr symbol) const;
  // The dimension that lies along memory; -1 at rank 0.
  int DenseDimension(Expr symbol) const;

  // The values of a step's indices while its func computes `box`. Those of
  // `limits` are taken as given. `trips`, if any, gets each axis's.
  Bindings Bind(const Step& step, const Box& box, const Bindings& limits = {},
                std::vector<double>* trips = nullptr) const;
  // Widens `box`, which may be empty, to hold what `access` touches.
  void Cover(const Access& access, const Bindings& bindings, Box& box) const;
  // Widens it to hold what the node's updates touch.
  void CoverUpdates(const Node& node, Box& box) const;

 private:
  void AddStatement(sched::Stage* stage);
  void AddFunc(Node& node);
  Step& AddStep(Node& node, sched::Stage* stage);
  void Measure(Step& step);
  void ChooseOrder(Node& node) const;
  void Inline(const Node& node);
  void Record(Step& step, const Access& access);
  void PinFuncsOfLets();
  void LeaveEnclosedFuncs();
  Expr WithoutLets(Expr e);

  std::shared_ptr<sched::LoopTree> tree_;
  const Model& model_;
  const Notes& notes_;
  Estimator estimator_;
  std::deque<Node> nodes_;
  std::deque<Step> steps_;
  std::vector<Node*> node_of_;  // By producer.
  ExprMap<Expr> without_lets_;
};

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_GRAPH_H_
