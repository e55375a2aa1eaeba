// Prepares a user's domain for isl's parser. Private to this package.

#ifndef HEDDLE_IR_SETS_DOMAIN_TEXT_H_
#define HEDDLE_IR_SETS_DOMAIN_TEXT_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"

namespace heddle::sets {

// Names are replaced, since isl reserves `Min` and `MOD` too; constants are
// written out, so that they can multiply; and parameters are declared.
struct DomainText {
  struct Part {
    std::string text;          // A whole set, in isl's syntax.
    std::vector<int> indices;  // Those that its constraints name.
  };

  std::vector<std::string> names;
  std::vector<Expr> parameters;  // isl knows them as p0, p1, ...
  // The domain is their intersection. Read together, one empty range would
  // erase the others.
  std::vector<Part> parts;

  static absl::StatusOr<DomainText> Read(
      std::string_view text, absl::FunctionRef<Expr(std::string_view)> resolve);
};

}  // namespace heddle::sets

#endif  // HEDDLE_IR_SETS_DOMAIN_TEXT_H_
