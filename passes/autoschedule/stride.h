// How an access moves through memory as one loop advances.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_STRIDE_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_STRIDE_H_

#include <cstdint>

#include "heddle/ir/expr.h"
#include "heddle/passes/autoschedule/graph.h"

namespace heddle::autoschedule {

enum class Stride : uint8_t {
  kNone,
  kUnit,
  kShort,  // Whole vectors and shuffles serve.
  kLong,
  kIrregular,
};

Stride StrideOf(const Graph& graph, Expr access, Expr var);

// The extent of an array's last dimension if that is only a few channels, as in
// an interleaved picture; or 0.
int ChannelsOf(const Graph& graph, Expr symbol);

// Of a load, for each element.
double LoadCost(const Model& model, Stride stride);

// Whether its extent is so small, and so sure, that it is best unrolled.
bool IsTiny(const Model& model, const Axis& axis);

// The free axis that runs along the target's memory, tiny ones aside; or -1.
int LeadingAxis(const Graph& graph, const Step& step);

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_STRIDE_H_
