// The operands of a product that is computed in registers.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_FACTORS_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_FACTORS_H_

#include <string>
#include <vector>

#include "heddle/passes/autoschedule/draft.h"
#include "heddle/passes/autoschedule/graph.h"

namespace heddle::autoschedule {

// An array or a stored func whose elements the product takes term by term.
struct Factor {
  Expr symbol;
  std::string name;         // Empty if a schedule cannot copy it.
  Chain::Names dimensions;  // Of a copy.
  int element_bytes = 0;
  // The dimensions that the tile's rows and columns, and the last of the
  // terms' loops, move along; or -1.
  int row = -1;
  int column = -1;
  int term = -1;
  int dense = -1;
  bool is_plain = true;  // The column's index is the loop's own value.
};

// `host` is the step that reads `accumulator`.
std::vector<Factor> FactorsOf(const Graph& graph, const Step& host,
                              const Node& accumulator);

// The accumulator's own axes for the host's rows and columns.
Product OwnTile(const Step& host, const Node& accumulator);

// If it sums products of two narrower values: their types, as "u8" and "i8".
std::vector<Scalar> NarrowFactorTypes(const Graph& graph,
                                      const Node& accumulator);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_FACTORS_H_
