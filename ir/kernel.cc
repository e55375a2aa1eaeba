#include "heddle/ir/kernel.h"

#include <algorithm>
#include <span>
#include <vector>

#include "absl/log/absl_check.h"

namespace heddle {
namespace {

Expr Access(Op op, Expr symbol, Scalar element, std::span<const Expr> indices,
            int site) {
  ABSL_CHECK(symbol.type() == Scalar::kBuffer);
  std::vector<Expr> operands = {symbol};
  for (Expr index : indices) {
    ABSL_CHECK(index.type() == kIndexType);
    operands.push_back(index);
  }
  return symbol.context().Make(op, element, operands, site);
}

}  // namespace

Reduction Reduction::Of(Expr reduce) {
  ABSL_CHECK(reduce.op() == Op::kReduce);
  Reduction reduction = {.reducer = static_cast<Reducer>(reduce.attribute()),
                         .where = reduce.operand(1),
                         .body = reduce.operand(0)};
  for (Expr range : reduce.operands().subspan(2)) {
    reduction.ranges.push_back({.index = range.operand(0),
                                .begin = range.operand(1),
                                .end = range.operand(2),
                                .step = range.operand(3),
                                .reverse = range.attribute() != 0});
  }
  return reduction;
}

Expr Reduction::ToExpr() const {
  Context& context = body.context();
  std::vector<Expr> operands = {body, where};
  for (const Range& range : ranges) {
    const Expr parts[] = {range.index, range.begin, range.end, range.step};
    operands.push_back(
        context.Make(Op::kRange, kIndexType, parts, range.reverse ? 1 : 0));
  }
  const bool gives_index =
      reducer == Reducer::kArgmax || reducer == Reducer::kArgmin;
  return context.Make(Op::kReduce, gives_index ? kIndexType : body.type(),
                      operands, static_cast<int64_t>(reducer));
}

Expr Read(Expr symbol, Scalar element, std::span<const Expr> indices,
          int site) {
  return Access(Op::kRead, symbol, element, indices, site);
}

Expr Call(Expr symbol, Scalar element, std::span<const Expr> indices,
          int site) {
  return Access(Op::kCall, symbol, element, indices, site);
}

const Array& Kernel::array(Expr symbol) const {
  const auto found = std::ranges::find(arrays, symbol, &Array::symbol);
  ABSL_CHECK(found != arrays.end()) << symbol.name() << " is no array";
  return *found;
}

}  // namespace heddle
