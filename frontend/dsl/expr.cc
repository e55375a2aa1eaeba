#include "heddle/frontend/dsl/expr.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/frontend/dsl/functions.h"
#include "heddle/frontend/dsl/recording.h"

namespace heddle::dsl {

using frontend::Node;

Handle Operand::Literal(bool value) {
  return Node::Make({.literal = frontend::Literal::Bool(value)});
}
Handle Operand::Literal(double value) {
  return Node::Make({.literal = frontend::Literal::Float(value)});
}
Handle Operand::Literal(int64_t value) {
  return Node::Make({.literal = frontend::Literal::Integer(value)});
}
Handle Operand::Literal(uint64_t value) {
  return Node::Make({.literal = frontend::Literal::Integer(value)});
}

Expr& Expr::operator+=(const Operand& other) & {
  return *this = Operand(*this, other.place) + other;
}
Expr& Expr::operator-=(const Operand& other) & {
  return *this = Operand(*this, other.place) - other;
}
Expr& Expr::operator*=(const Operand& other) & {
  return *this = Operand(*this, other.place) * other;
}
Expr& Expr::operator/=(const Operand& other) & {
  return *this = Operand(*this, other.place) / other;
}

Range::Range(const Var& index, Place place) : index_(index, place) {}

Range Range::Step(const Operand& step) const {
  Range range = *this;
  range.steps_ = {step};
  return range;
}

Range Range::Reverse() const {
  Range range = *this;
  range.reverse_ = !reverse_;
  return range;
}

Range Range::Where(const Operand& condition) const {
  Range range = *this;
  range.conditions_.push_back(condition);
  return range;
}

Var::Var(std::string_view name, Place place)
    : Evaluable(Node::Make({.kind = Node::Kind::kVar,
                            .place = place,
                            .name = std::string(name)})) {}

Range Var::In(const Operand& begin, const Operand& end) const {
  Range range(*this, begin.place);
  range.bounds_ = {begin, end};
  return range;
}

Head::Head(const std::vector<Range>& ranges, Place place) {
  std::vector<Operand> parts;
  for (const Range& range : ranges) {
    const Place at = range.index_.place;
    std::vector<Operand> operands = {range.index_};
    operands.insert(operands.end(), range.bounds_.begin(), range.bounds_.end());
    operands.insert(operands.end(), range.steps_.begin(), range.steps_.end());
    parts.emplace_back(Node::Make({.kind = Node::Kind::kRange,
                                   .place = at,
                                   .backwards = range.reverse_},
                                  std::move(operands)),
                       at);
  }
  for (const Range& range : ranges) {
    parts.insert(parts.end(), range.conditions_.begin(),
                 range.conditions_.end());
  }
  use_ = {
      Node::Make({.kind = Node::Kind::kHead, .place = place}, std::move(parts)),
      place};
}

Expr ElementType::operator()(const Operand& value) const {
  return Builtin(frontend::TypeName(*this), {value}, value.place);
}

}  // namespace heddle::dsl
