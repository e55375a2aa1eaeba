#include "heddle/passes/loop/sample_point.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/linear_form.h"

namespace heddle {
namespace {

// A multiple of the usual tile sizes.
constexpr int64_t kLargeSize = int64_t{15} << 16;
// For a parameter that sizes nothing, such as a radius or a shift.
constexpr int64_t kSmallNumber = 2;
// For a size such as a filter's, which must leave an image some interior.
constexpr int64_t kWindowSize = int64_t{15} << 6;
// A loop this long is a fused one. A round fraction of it would start a row.
constexpr int64_t kFusedExtent = kLargeSize * 64;
constexpr int64_t kIntoRow = 1001;

// The sizes that an output shrinks with, or that a loop inside a vector loop
// runs over, unless an output grows with them.
std::vector<Expr> WindowSizes(const Function& function) {
  std::vector<Expr> windows;
  absl::flat_hash_set<Expr> extents;
  for (const BufferBinding& binding : function.buffer_map) {
    if (binding.access == BufferBinding::Access::kRead) {
      continue;
    }
    for (const Dimension& dimension : binding.buffer.dimensions) {
      const LinearForm form = LinearForm::Of(dimension.extent);
      for (const auto& [atom, k] : form.terms) {
        for (Expr var : FreeVars(atom)) {
          windows.push_back(var);
          if (k > 0) {
            extents.insert(var);
          }
        }
      }
    }
  }
  ForEachStmt(function.body, [&](const Stmt& outer) {
    const auto* lanes = std::get_if<For>(&outer);
    if (lanes == nullptr || lanes->kind != LoopKind::kVector) {
      return;
    }
    ForEachStmt(lanes->body, [&](const Stmt& inner) {
      if (const auto* loop = std::get_if<For>(&inner)) {
        for (Expr var : FreeVars(loop->end)) {
          windows.push_back(var);
        }
      }
    });
  });
  std::erase_if(windows, [&](Expr var) { return extents.contains(var); });
  return windows;
}

}  // namespace

SamplePoint::SamplePoint(const Function& function)
    : folder_(*function.context) {
  for (Expr parameter : function.parameters) {
    Set(parameter, kSmallNumber);
  }
  // An output of size N + 2 * r says nothing of r.
  for (const BufferBinding& binding : function.buffer_map) {
    for (const Dimension& dimension : binding.buffer.dimensions) {
      if (const auto vars = FreeVars(dimension.extent); vars.size() == 1) {
        Set(vars[0], kLargeSize);
      }
    }
  }
  for (Expr size : function.sizes) {
    Set(size, kLargeSize);
  }
  for (Expr size : WindowSizes(function)) {
    if (ValueOf(size) == kLargeSize) {
      Set(size, kWindowSize);
    }
  }
}

void SamplePoint::Set(Expr var, std::optional<int64_t> value) {
  const Type type = var.type();
  if (!value || type.is_vector() || !(type.is_integer() || type.is_bool())) {
    values_.erase(var);
    return;
  }
  const Int128 inside =
      std::clamp<Int128>(*value, var.range().min, var.range().max);
  values_[var] = var.context().Int(type, static_cast<int64_t>(inside));
}

void SamplePoint::Bind(const Let& let) {
  Set(let.var,
      let.value.op() == Op::kTensorField ? kLargeSize : ValueOf(let.value));
}

void SamplePoint::Bind(const For& loop) {
  const std::optional<int64_t> begin = ValueOf(loop.begin);
  const std::optional<int64_t> end = ValueOf(loop.end);
  if (!begin || !end) {
    Set(loop.var, std::nullopt);
    return;
  }
  // Short of the middle, so that the sum of two indices is inside too.
  const Int128 extent = Int128{*end} - *begin;
  const int64_t into_row = extent > kFusedExtent ? kIntoRow : 0;
  Set(loop.var, static_cast<int64_t>(*begin + extent * 3 / 8 + into_row));
}

void SamplePoint::Respect(Expr condition, Simplifier& facts) {
  for (Expr var : FreeVars(condition)) {
    if (const std::optional<int64_t> value = ValueOf(var)) {
      const int64_t least = facts.LowerBound(var).value_or(*value);
      const int64_t greatest = facts.UpperBound(var).value_or(*value);
      Set(var, std::min(std::max(*value, least), greatest));
    }
  }
}

std::optional<int64_t> SamplePoint::ValueOf(Expr e) {
  if (e.Has(Expr::kHasLoad) || e.type().is_float()) {
    return std::nullopt;
  }
  return IntegerValue(folder_.Simplify(Substitute(e, values_)));
}

}  // namespace heddle
