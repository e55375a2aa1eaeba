#include "heddle/passes/analysis/thread_values.h"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "heddle/passes/analysis/simplifier.h"

namespace heddle {
namespace {

Expr OffsetOf(const layout::Layout& layout, Expr index) {
  Expr offset = index.context().Index(0);
  int64_t radix = 1;
  for (const auto& [extent, stride] : layout.digits()) {
    offset = offset + index / radix % extent * stride;
    radix *= extent;
  }
  return offset;
}

}  // namespace

std::vector<Expr> ElementOf(const layout::Layout& layout,
                            std::span<const int64_t> shape, Expr thread,
                            Expr value) {
  Simplifier simplifier(thread.context());
  const Expr place = simplifier.Simplify(OffsetOf(layout.mode(0), thread) +
                                         OffsetOf(layout.mode(1), value));
  std::vector<Expr> coordinates;
  int64_t radix = 1;
  for (const int64_t extent : shape) {
    coordinates.push_back(simplifier.Simplify(place / radix % extent));
    radix *= extent;
  }
  return coordinates;
}

Scalar ScalarOf(const layout::MmaAtom& atom, layout::Operand operand) {
  std::string name(atom.fragment(operand).type);
  if (name.front() == 's') {
    name.front() = 'i';
  }
  return ParseScalar(name).value_or(Scalar::kF32);
}

}  // namespace heddle
