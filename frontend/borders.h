// `repeat_edge`, `mirror`, `wrap` and `pad`, as plain index arithmetic.

#ifndef HEDDLE_FRONTEND_BORDERS_H_
#define HEDDLE_FRONTEND_BORDERS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/frontend/value.h"
#include "heddle/ir/expr.h"

namespace heddle::frontend {

enum class Border : uint8_t { kNone, kRepeatEdge, kMirror, kWrap, kPad };

std::optional<Border> FindBorder(std::string_view name);
std::vector<std::string> BorderNames();

// The i64 that `index` stands for in a dimension of `extent`. kNone and kPad
// leave it where it is.
absl::StatusOr<Expr> BorderIndex(Border border, const Value& index,
                                 Expr extent);

// `0 <= index < extent`
Expr Inside(Expr index, Expr extent);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_BORDERS_H_
