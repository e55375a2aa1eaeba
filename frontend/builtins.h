// The functions on values that the language provides, by name.

#ifndef HEDDLE_FRONTEND_BUILTINS_H_
#define HEDDLE_FRONTEND_BUILTINS_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/value.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/location.h"

namespace heddle::frontend {

// Casts, `saturate_*`, `select` and math.
bool IsBuiltin(std::string_view name);
std::vector<std::string> BuiltinNames();
absl::StatusOr<Value> CallBuiltin(Context& context, std::string_view name,
                                  std::span<const Value> arguments,
                                  const Location& location);

std::optional<Reducer> FindReducer(std::string_view name);
std::vector<std::string> ReducerNames();

// "`name` takes 2 arguments, but has 3", unless the two are equal.
absl::Status CheckArgumentCount(std::string_view name, size_t wanted,
                                size_t given, const Location& location);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_BUILTINS_H_
