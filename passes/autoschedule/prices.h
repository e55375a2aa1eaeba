// The costs of nodes, whatever group they are tried in.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_PRICES_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_PRICES_H_

#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/passes/autoschedule/graph.h"
#include "heddle/passes/autoschedule/shape.h"

namespace heddle::autoschedule {

class Prices {
 public:
  struct Root {
    double compute = 0;
    double reads = 0;    // Of large inputs.
    double storage = 0;  // Writing it, and reading it back.
  };

  // `shapes` are by step.
  Prices(const Graph& graph, std::span<const Shape> shapes);

  // Beside the costliest step.
  double negligible() const { return largest_ / 30; }
  const Shape& shape(const Step& step) const { return shapes_[step.id]; }

  // With whole vectors and whole tiles of registers.
  double Of(const Step& step, std::span<const double> trips) const;
  // Computing `box` of a func once. Gives each step's bindings too.
  double Of(const Node& node, const Box& box,
            std::vector<Bindings>& bindings) const;
  // Computing and storing all of a func. It lasts until the next call.
  const Root& AtRoot(const Node& node);

 private:
  const Graph& graph_;
  const Model& model_;
  std::span<const Shape> shapes_;
  absl::flat_hash_map<const Node*, Root> roots_;
  double largest_ = 0;
};

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_PRICES_H_
