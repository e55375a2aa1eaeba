#include "heddle/passes/loop/sample_point.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "heddle/passes/analysis/integer_math.h"

namespace heddle {
namespace {

// A multiple of the usual tile sizes.
constexpr int64_t kLargeSize = int64_t{15} << 16;
// For a parameter that sizes nothing, such as a radius or a shift.
constexpr int64_t kSmallNumber = 2;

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
  Set(loop.var, static_cast<int64_t>(*begin + (Int128{*end} - *begin) * 3 / 8));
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
