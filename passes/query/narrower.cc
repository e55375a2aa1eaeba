#include "heddle/passes/query/narrower.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "heddle/ir/floor_division.h"

namespace heddle::query {
namespace {

// The nodes to visit for one question before only plain arithmetic is done.
constexpr int kEffort = 4000;
constexpr int kMaxDepth = 500;
// Beyond every integer type.
constexpr Int128 kFar = Int128{1} << 70;

// The elements of `table` in `box`, if it has any.
std::optional<Enclosure> OfTable(const Array& table,
                                 std::span<const ValueRange> box) {
  std::optional<Enclosure> all;
  for (int64_t place = 0; place < std::ssize(table.values); ++place) {
    bool inside = true;
    int64_t rest = place;
    for (size_t d = box.size(); d-- > 0; rest /= table.shape[d].int_value()) {
      const int64_t index = rest % table.shape[d].int_value();
      inside = inside && box[d].Contains({index, index});
    }
    if (inside) {
      const Enclosure value = Enclosure::Any(table.values[place]);
      all = all ? Hull(*all, value) : value;
    }
  }
  return all;
}

}  // namespace

Known Known::Either(const Known& a, const Known& b) {
  if (a.impossible_ || b.impossible_) {
    return a.impossible_ ? b : a;
  }
  Known either;
  for (const auto& [e, range] : a.ranges_) {
    if (const auto other = b.ranges_.find(e); other != b.ranges_.end()) {
      either.ranges_[e] = Hull(range, other->second);
    }
  }
  return either;
}

Narrower::Narrower(const Kernel& kernel) {
  for (const Array& array : kernel.arrays) {
    if (array.role == Array::Role::kTable) {
      tables_[array.symbol] = &array;
    }
  }
  for (const Func& func : kernel.funcs) {
    for (size_t i = 0; func.updates.empty() && i < func.symbols.size(); ++i) {
      funcs_[func.symbols[i]] = {&func, func.values[i]};
    }
  }
}

ValueRange Narrower::RangeOf(Expr e, Known& known) {
  effort_ = kEffort;
  return Of(e, known).whole;
}

void Narrower::Restrict(Expr e, ValueRange range, Known& known) {
  effort_ = kEffort;
  Narrow(e, range, known);
}

void Narrower::Enter(const Range& range, Known& known) {
  Restrict(range.step, {1, kFar}, known);
  Order(range.begin, 1, range.end, known);
  Of(range.index, known);  // Finds whether it has any value left.
}

Enclosure Narrower::Of(Expr e, Known& known) {
  if (e.is_const() || depth_ >= kMaxDepth) {
    return Enclosure::Any(e);
  }
  if (const auto found = known.memo_.find(e); found != known.memo_.end()) {
    return found->second;
  }
  --effort_;
  ++depth_;
  Enclosure result = Compute(e, known);
  --depth_;
  if (const auto fact = known.ranges_.find(e); fact != known.ranges_.end()) {
    result.whole = Meet(result.whole, fact->second);
  }
  if (IsEmpty(result.whole)) {
    known.impossible_ = true;
    result = Enclosure::Any(e);
  }
  return known.memo_[e] = result;
}

Enclosure Narrower::Compute(Expr e, Known& known) {
  switch (e.op()) {
    case Op::kVar:
      return OfVariable(e, known);
    case Op::kSelect:
      return OfSelect(e, known);
    case Op::kCall:
    case Op::kRead:
      return OfAccess(e, known);
    case Op::kReduce:
      return Enclosure::Any(e);
    default:
      break;
  }
  Enclosure operands[3];
  for (size_t i = 0; i < e.operands().size(); ++i) {
    operands[i] = Of(e.operands()[i], known);
  }
  return Enclose(e, {operands, e.operands().size()});
}

Enclosure Narrower::OfVariable(Expr var, Known& known) {
  if (const auto fixed = fixed_.find(var); fixed != fixed_.end()) {
    return fixed->second;
  }
  if (const auto let = lets_.find(var); let != lets_.end()) {
    return Of(let->second, known);
  }
  const auto loop = loops_.find(var);
  if (loop == loops_.end()) {
    return Enclosure::Any(var);
  }
  const ValueRange begin = Of(loop->second.begin, known).whole;
  const ValueRange step = Of(loop->second.step, known).whole;
  ValueRange range = {begin.min, Of(loop->second.end, known).whole.max - 1};
  if (IsOne(begin) && IsOne(step) && step.min > 1) {
    if (const auto fact = known.ranges_.find(var);
        fact != known.ranges_.end()) {
      range = Meet(range, fact->second);
    }
    range = {
        begin.min + CeilQuotient(range.min - begin.min, step.min) * step.min,
        begin.min + FloorQuotient(range.max - begin.min, step.min) * step.min};
  }
  return {range};
}

Enclosure Narrower::OfSelect(Expr select, Known& known) {
  const ValueRange condition = Of(select.operand(0), known).whole;
  if (IsOne(condition)) {
    return Of(select.operand(condition.min != 0 ? 1 : 2), known);
  }
  std::optional<Enclosure> all;
  for (const bool truth : {true, false}) {
    std::optional<Known> copy;
    if (effort_ > 0) {
      Narrow(select.operand(0), {truth, truth}, copy.emplace(known));
    }
    // A copy has no memo, so it is not worth starting on without effort.
    Known& side = copy && effort_ > 0 ? *copy : known;
    const Enclosure value = Of(select.operand(truth ? 1 : 2), side);
    if (!side.impossible_) {
      all = all ? Hull(*all, value) : value;
    }
  }
  known.impossible_ = !all;
  return all.value_or(Enclosure::Any(select));
}

// Only tables and plain funcs have values that do not come from the caller.
Enclosure Narrower::OfAccess(Expr access, Known& known) {
  const Expr symbol = AccessSymbol(access);
  const auto func = funcs_.find(symbol);
  const auto table = tables_.find(symbol);
  if (effort_ <= 0 || (func == funcs_.end() && table == tables_.end())) {
    return Enclosure::Any(access);
  }
  std::vector<ValueRange> box;
  std::vector<Int128> key = {symbol.id()};
  for (const Expr index : AccessIndices(access)) {
    box.push_back(Of(index, known).whole);
    key.insert(key.end(), {box.back().min, box.back().max});
  }
  if (const auto found = accesses_.find(key); found != accesses_.end()) {
    return found->second;
  }
  if (table != tables_.end()) {
    return accesses_[key] =
               OfTable(*table->second, box).value_or(Enclosure::Any(access));
  }
  Known inside;
  for (size_t d = 0; d < box.size(); ++d) {
    inside.ranges_[func->second.first->indices[d]] = box[d];
  }
  const Enclosure value = Of(func->second.second, inside);
  return accesses_[key] = value;
}

void Narrower::Narrow(Expr e, ValueRange range, Known& known) {
  const ValueRange old = Of(e, known).whole;
  if (known.impossible_ || range.Contains(old)) {
    return;
  }
  range = Meet(range, old);
  if (IsEmpty(range)) {
    known.impossible_ = true;
    return;
  }
  if (effort_ > 0 && depth_ < kMaxDepth) {
    ++depth_;
    NarrowOperands(e, range, known);
    --depth_;
  }
  ValueRange& fact = known.ranges_.try_emplace(e, range).first->second;
  fact = Meet(fact, range);
  known.memo_.clear();
}

void Narrower::Order(Expr a, Int128 gap, Expr b, Known& known) {
  Narrow(a, {-kFar, Of(b, known).whole.max - gap}, known);
  Narrow(b, {Of(a, known).whole.min + gap, kFar}, known);
}

void Narrower::NarrowOperands(Expr e, ValueRange r, Known& known) {
  if (e.is_var()) {
    if (const auto let = lets_.find(e); let != lets_.end()) {
      Narrow(let->second, r, known);
    } else if (const auto loop = loops_.find(e); loop != loops_.end()) {
      Narrow(loop->second.begin, {-kFar, r.max}, known);
      Narrow(loop->second.end, {r.min + 1, kFar}, known);
    }
    return;
  }
  if (e.op() >= Op::kSelect || e.operand(0).type().is_float()) {
    return;
  }
  if (e.type().is_bool()) {
    NarrowLogic(e, r.min != 0, known);
    return;
  }
  const Expr x = e.operands().front();
  const Expr y = e.operands().back();
  const ValueRange a = Of(x, known).whole;
  const ValueRange b = Of(y, known).whole;
  if (!IsExact(e, a, b)) {
    return;
  }
  switch (e.op()) {
    case Op::kCast:
      return Narrow(x, r, known);
    case Op::kNeg:
      return Narrow(x, {-r.max, -r.min}, known);
    case Op::kAbs:
      return Narrow(x, {-r.max, r.max}, known);
    case Op::kAdd:
      Narrow(x, {r.min - b.max, r.max - b.min}, known);
      return Narrow(y, {r.min - a.max, r.max - a.min}, known);
    case Op::kSub:
      Narrow(x, {r.min + b.min, r.max + b.max}, known);
      return Narrow(y, {a.min - r.max, a.max - r.min}, known);
    case Op::kMul:
      if (const Int128 c = IsOne(b) ? b.min : a.min;
          c != 0 && (IsOne(a) || IsOne(b))) {
        Narrow(IsOne(b) ? x : y,
               {CeilQuotient(c > 0 ? r.min : r.max, c),
                FloorQuotient(c > 0 ? r.max : r.min, c)},
               known);
      }
      return;
    case Op::kDiv:
      if (IsOne(b) && b.min > 0) {
        Narrow(x, {r.min * b.min, (r.max + 1) * b.min - 1}, known);
      }
      return;
    case Op::kMin:
      Narrow(x, {r.min, b.min > r.max ? r.max : kFar}, known);
      return Narrow(y, {r.min, a.min > r.max ? r.max : kFar}, known);
    case Op::kMax:
      Narrow(x, {b.max < r.min ? r.min : -kFar, r.max}, known);
      return Narrow(y, {a.max < r.min ? r.min : -kFar, r.max}, known);
    default:
      return;
  }
}

void Narrower::NarrowLogic(Expr e, bool truth, Known& known) {
  const Expr a = e.operands().front();
  const Expr b = e.operands().back();
  const ValueRange same = {truth, truth};
  switch (e.op()) {
    case Op::kNot:
      return Narrow(a, {!truth, !truth}, known);
    case Op::kAnd:
    case Op::kOr: {
      if (truth == (e.op() == Op::kAnd)) {
        Narrow(a, same, known);
        return Narrow(b, same, known);
      }
      Known other = known;
      Narrow(a, same, known);
      Narrow(b, same, other);
      known = Known::Either(known, other);
      return;
    }
    case Op::kLt:
      return truth ? Order(a, 1, b, known) : Order(b, 0, a, known);
    case Op::kLe:
      return truth ? Order(a, 0, b, known) : Order(b, 1, a, known);
    case Op::kEq:
    case Op::kNe: {
      if (truth == (e.op() == Op::kEq)) {
        Order(a, 0, b, known);
        return Order(b, 0, a, known);
      }
      const ValueRange left = Of(a, known).whole;
      const ValueRange right = Of(b, known).whole;
      if (left.max <= right.min) {
        Order(a, 1, b, known);
      } else if (right.max <= left.min) {
        Order(b, 1, a, known);
      }
      return;
    }
    default:
      return;
  }
}

}  // namespace heddle::query
