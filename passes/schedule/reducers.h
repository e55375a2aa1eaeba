// The algebra of the ways that values are combined.

#ifndef HEDDLE_PASSES_SCHEDULE_REDUCERS_H_
#define HEDDLE_PASSES_SCHEDULE_REDUCERS_H_

#include <optional>

#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"

namespace heddle::sched {

// None for `argmax` and `argmin`, which keep more than a value.
std::optional<Op> CombinerOf(Reducer reducer);

// The reducer that gathers what `t op= e` applies. None for `/=`.
std::optional<Reducer> ReducerOf(Op op);

// Whether `t op= a` and `t op= b` may trade places.
bool Commutes(Op op, Type type, bool strict);

// The value that `op` leaves everything unchanged by.
Expr Identity(Context& context, Op op, Type type);

}  // namespace heddle::sched

#endif  // HEDDLE_PASSES_SCHEDULE_REDUCERS_H_
