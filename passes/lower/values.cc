#include "heddle/passes/lower/values.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/passes/lower/accumulator.h"

namespace heddle::lower {
namespace {

using sched::Producer;

// A fault code is 1 + kMaxRank * site + dimension.
constexpr int kMaxRank = 64;

Expr Either(Expr a, Expr b) { return a && b ? Max(a, b) : (a ? a : b); }

Expr Both(Expr a, Expr b) { return a && b ? And(a, b) : (a ? a : b); }

Expr Only(Expr condition, Expr fault) {
  return fault ? Select(condition, fault, fault.context().Int(Scalar::kI32, 0))
               : fault;
}

std::string OutOfBounds(const std::string& index, int dimension, Expr array) {
  return absl::StrCat(index, " is out of bounds in dimension ", dimension,
                      " of `", array.name(), "`, which has {} elements");
}

void AddCodes(std::vector<int>& codes, std::span<const int> more) {
  codes.insert(codes.end(), more.begin(), more.end());
  std::ranges::sort(codes);
  codes.erase(std::unique(codes.begin(), codes.end()), codes.end());
}

std::vector<Expr> PureIndices(const Producer& producer, int layer,
                              std::span<const Expr> indices) {
  std::vector<Expr> pure;
  for (int d = 0; d < producer.rank(); ++d) {
    if (layer == 0 || producer.source.updates[layer - 1].pure[d]) {
      pure.push_back(indices[d]);
    }
  }
  return pure;
}

Expr WithMaskedLoads(Expr root, const ArrayBoxes& arrays) {
  return Rewrite(root, [&](Expr e) {
    if (e.op() != Op::kRead) {
      return Expr();
    }
    const Expr read = MapOperands(
        e, [&](Expr part) { return WithMaskedLoads(part, arrays); });
    const Expr mask = InBounds(AccessIndices(read), arrays.at(AccessSymbol(e)));
    return Load(AccessSymbol(e), e.type().scalar(), AccessIndices(read),
                mask ? mask : e.context().Bool(true));
  });
}

}  // namespace

ValueLowering::ValueLowering(Regions& regions, const ArrayBoxes& arrays,
                             const sched::Stage& stage,
                             std::function<Expr(Expr)> real, Block& out)
    : regions_(regions),
      arrays_(arrays),
      tree_(regions.scopes().tree()),
      context_(tree_.context()),
      stage_(stage),
      real_(std::move(real)),
      out_(&out) {
  if (stage.layer > 0 && !stage.targets.empty()) {
    for (Expr index : AccessIndices(stage.targets[0])) {
      own_element_.push_back(sched::WithoutSites(real_(index)));
    }
  }
}

Expr ValueLowering::Lower(Expr e, Expr when) {
  const Value lowered = Visit(real_(e), when);
  if (when) {
    Report(Only(when, lowered.fault));
  }
  return lowered.value;
}

ValueLowering::Place ValueLowering::LowerTarget() {
  const Expr target = stage_.targets[0];
  Place place;
  for (Expr index : AccessIndices(target)) {
    place.indices.push_back(Lower(index));
  }
  Report(Check(target, place.indices, true));
  if (stage_.producer != nullptr) {
    place.mask = IsKept(place.indices);
  } else if (stage_.speculative) {
    place.mask = InBounds(place.indices, arrays_.at(AccessSymbol(target)));
  }
  place.mask = place.mask ? place.mask : context_.Bool(true);
  return place;
}

ValueLowering::Value ValueLowering::Visit(Expr e, Expr path) {
  if (!e.Has(Expr::kTouchesMemory | Expr::kHasReduce)) {
    return {e};
  }
  // Only a reduction needs to know just when it is used.
  const std::pair key(e, path && !e.Has(Expr::kHasReduce) ? e : path);
  if (const auto found = memo_.find(key); found != memo_.end()) {
    return found->second;
  }
  Value result;
  if (e.op() == Op::kRead || e.op() == Op::kCall) {
    result = VisitAccess(e, path);
  } else if (e.op() == Op::kReduce) {
    result.value = VisitReduction(e, path);
  } else if (e.op() == Op::kSelect || e.op() == Op::kAnd || e.op() == Op::kOr) {
    result = VisitLazy(e, path);
  } else {
    result.value = MapOperands(e, [&](Expr operand) {
      const Value part = Visit(operand, path);
      result.fault = Either(result.fault, part.fault);
      return part.value;
    });
  }
  if (!path) {
    Report(std::exchange(result.fault, {}));
  }
  return memo_[key] = result;
}

ValueLowering::Value ValueLowering::VisitLazy(Expr e, Expr path) {
  Value result = Visit(e.operand(0), path);
  std::vector<Expr> operands = {result.value};
  for (size_t i = 1; i < e.operands().size(); ++i) {
    const Expr chosen =
        i == 2 || e.op() == Op::kOr ? Not(operands[0]) : operands[0];
    const Value arm = Visit(e.operands()[i], Both(path, chosen));
    operands.push_back(arm.value);
    result.fault = Either(result.fault, Only(chosen, arm.fault));
  }
  result.value = WithOperands(e, operands);
  return result;
}

Expr ValueLowering::IsKept(std::span<const Expr> indices) const {
  if (stage_.layer == 0) {
    return {};
  }
  Box box = regions_.Of(*stage_.producer).box;
  for (size_t d = 0; d < box.size(); ++d) {
    if (stage_.producer->source.updates[stage_.layer - 1].pure[d]) {
      box[d] = {};
    }
  }
  return InBounds(indices, box);
}

Expr ValueLowering::MaskOf(Expr access, std::span<const Expr> indices,
                           bool is_sure) const {
  const Producer* producer = tree_.FindProducer(AccessSymbol(access));
  if (producer == nullptr) {
    const bool used = is_sure && !masks_all_ && stage_.producer == nullptr;
    return used ? Expr() : InBounds(indices, arrays_.at(AccessSymbol(access)));
  }
  const Region& region = regions_.Of(*producer);
  if (masks_all_ || region.clipped ||
      (!is_sure && regions_.masks_lazy_calls())) {
    return InBounds(indices, region.box);
  }
  const bool own = producer == stage_.producer &&
                   std::ranges::equal(AccessIndices(access), own_element_, {},
                                      sched::WithoutSites);
  return own ? IsKept(indices) : Expr();
}

Expr ValueLowering::RaceMaskOf(Expr symbol, std::span<const Expr> indices,
                               bool is_sure) const {
  const auto found = regions_.read_masks().find({&stage_, symbol});
  const bool fills_box = stage_.producer != nullptr && arrays_.contains(symbol);
  if (found == regions_.read_masks().end() ||
      (is_sure && !masks_all_ && !fills_box)) {
    return {};
  }
  const sched::ReadMask& mask = found->second;
  ExprMap<Expr> element;
  for (size_t d = 0; d < indices.size(); ++d) {
    element[mask.element[d]] = indices[d];
  }
  return Substitute(WithMaskedLoads(real_(mask.condition), arrays_), element);
}

Expr ValueLowering::Check(Expr access, std::span<const Expr> indices,
                          bool is_sure) {
  const uint64_t checked = tree_.CheckedIndices(access);
  if (checked == 0 || !reports_) {
    return {};
  }
  const sched::LoopTree::Check& check = tree_.checks.at(AccessSite(access));
  const Expr symbol = check.array;
  const Array& array = *tree_.FindArray(symbol)->array;
  const Box box = ShapeBox(array);

  Expr fault;
  for (int d = 0; d < std::ssize(box); ++d) {
    if ((checked >> d & 1) == 0) {
      continue;
    }
    const Expr index = check.positions.empty() ? indices.last(box.size())[d]
                                               : indices[check.positions[d]];
    const Expr inside = InBounds({&index, 1}, {&box[d], 1});
    if (is_sure && stage_.producer == nullptr) {
      out_->emplace_back(Assert{inside,
                                OutOfBounds("index {}", d, symbol),
                                {index, array.shape[d]},
                                context_.site(AccessSite(access))});
    } else {
      const int code = 1 + kMaxRank * AccessSite(access) + d;
      AddCodes(codes_, {&code, 1});
      fault =
          Either(fault, Only(Not(inside), context_.Int(Scalar::kI32, code)));
    }
  }
  return fault;
}

Expr ValueLowering::FaultOfCall(const Producer& producer,
                                std::span<const Expr> indices, Expr mask) {
  const Region& region = regions_.Of(producer);
  AddCodes(codes_, region.fault_codes);
  const Expr element = Load(region.faults[0], Scalar::kI32, indices, mask);
  Expr fault = element;
  // An update's own faults are in its layer already.
  const int layers = &producer == stage_.producer
                         ? stage_.layer
                         : static_cast<int>(region.faults.size());
  for (int layer = 1; layer < layers; ++layer) {
    const Expr own = Load(region.faults[layer], Scalar::kI32,
                          PureIndices(producer, layer, indices), mask);
    fault = Either(fault, Only(Le(-layer, element), own));
  }
  return fault;
}

ValueLowering::Value ValueLowering::VisitAccess(Expr e, Expr path) {
  Value result;
  std::vector<Expr> indices;
  for (Expr index : AccessIndices(e)) {
    const Value part = Visit(index, path);
    indices.push_back(part.value);
    result.fault = Either(result.fault, part.fault);
  }
  result.fault = Either(result.fault, Check(e, indices, !path));
  Expr mask = MaskOf(e, indices, !path);
  mask = Both(mask, RaceMaskOf(AccessSymbol(e), indices, !path));
  mask = mask ? mask : context_.Bool(true);
  result.value = Load(AccessSymbol(e), e.type().scalar(), indices, mask);
  if (const Producer* producer = tree_.FindProducer(AccessSymbol(e));
      producer != nullptr && producer->can_fail && reports_) {
    result.fault = Either(result.fault, FaultOfCall(*producer, indices, mask));
  }
  return result;
}

Expr ValueLowering::VisitReduction(Expr e, Expr path) {
  const Reduction reduction = Reduction::Of(e);
  const Accumulator accumulator(context_, "acc", reduction.reducer,
                                reduction.body.type(),
                                reduction.ranges[0].reverse);
  Block* const outside = out_;
  accumulator.AllocateOne(*out_);
  accumulator.Start(*out_, {});
  // What is lowered in here is not in scope afterwards.
  auto outer_memo = std::exchange(memo_, {});
  auto enter = [&](auto statement) {
    auto& added =
        std::get<decltype(statement)>(out_->emplace_back(std::move(statement)));
    if constexpr (std::is_same_v<decltype(statement), For>) {
      out_ = &added.body;
    } else {
      out_ = &added.then_body;
    }
    memo_.clear();
  };
  enter(If{path ? path : context_.Bool(true)});

  ExprMap<Expr> values;
  auto evaluate = [&](Expr part) {
    const Expr value = Visit(Substitute(part, values), {}).value;
    if (!value.Has(Expr::kHasLoad)) {
      return value;
    }
    const Expr var = context_.NewVar("bound", value.type(), value.range());
    out_->emplace_back(Let{var, value});
    return var;
  };
  for (const Range& range : reduction.ranges) {
    const Expr begin = evaluate(range.begin);
    const Expr end = evaluate(range.end);
    const Expr step = evaluate(range.step);
    const bool plain = step.Is(1) && !range.reverse;
    const Expr first = plain ? begin : context_.Index(0);
    const Expr limit = plain ? end : sched::TripCount(begin, end, step);
    const Expr var =
        context_.NewVar(range.index.name(), kIndexType,
                        {first.range().min, limit.range().max - 1});
    values[range.index] =
        plain ? var : begin + (range.reverse ? limit - 1 - var : var) * step;
    enter(For{var, first, limit});
  }
  if (!reduction.where.Is(1)) {
    enter(If{Visit(Substitute(reduction.where, values), {}).value});
  }
  const Expr term = Visit(Substitute(reduction.body, values), {}).value;
  accumulator.Step(*out_, {}, term, values[reduction.ranges[0].index],
                   Contention::kNone);

  memo_ = std::move(outer_memo);
  out_ = outside;
  return accumulator.Result({});
}

void ValueLowering::Report(Expr fault) {
  if (!fault) {
    return;
  }
  if (stage_.producer == nullptr) {
    const Expr held = context_.NewVar("fault", Scalar::kI32);
    out_->emplace_back(Let{held, fault});
    for (int code : codes_) {
      const int site = (code - 1) / kMaxRank;
      const int dimension = (code - 1) % kMaxRank;
      const Expr array = tree_.checks.at(site).array;
      out_->emplace_back(
          Assert{Ne(held, code),
                 OutOfBounds("an index", dimension, array),
                 {tree_.FindArray(array)->array->shape[dimension]},
                 context_.site(site)});
    }
    return;
  }
  const Producer& producer = *stage_.producer;
  Region& region = regions_.Of(producer);
  AddCodes(region.fault_codes, codes_);
  std::vector<Expr> at = PureIndices(
      producer, stage_.layer,
      stage_.layer == 0 ? producer.source.indices
                        : producer.source.updates[stage_.layer - 1].pure);
  for (Expr& index : at) {
    index = real_(index);
  }
  Combine(*out_, region.faults[stage_.layer], at, Op::kMax, fault, Lt(0, fault),
          Contention::kThreads);
}

}  // namespace heddle::lower
