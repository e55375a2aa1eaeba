#include "heddle/backends/interp/loop_evaluator.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "heddle/backends/dlpack_type.h"

namespace heddle::interp {
namespace {

int64_t OnIndices(Op op, int64_t a, int64_t b) {
  return Apply(op, kIndexType, Value::Int(a), Value::Int(b)).as_int();
}

}  // namespace

void LoopEvaluator::Breach(std::string_view message) {
  Fail(absl::InternalError(message));
}

LoopEvaluator::Slot& LoopEvaluator::SlotOf(Expr e) {
  if (e.id() >= slots_.size()) {
    slots_.resize(size_t{e.id()} + 1);
  }
  return slots_[e.id()];
}

void LoopEvaluator::Bind(Expr variable, Datum datum) {
  const Type type = variable.type();
  if (!type.is_vector() && (type.is_integer() || type.is_bool())) {
    const Int128 value = Exact(type, datum.lanes[0]);
    const ValueRange& range = variable.range();
    if (!range.Contains({value, value})) {
      Breach(absl::StrCat(
          "`", variable.name(), "` is bound to ",
          ToString(type, datum.lanes[0]), ", outside its range of ",
          ToString(type, {static_cast<uint64_t>(range.min)}), " to ",
          ToString(type, {static_cast<uint64_t>(range.max)})));
    }
  }
  Slot& slot = SlotOf(variable);
  if (slot.is_bound) {
    Breach(absl::StrCat("`", variable.name(), "` is bound in its own scope"));
  }
  slot.datum = std::move(datum);
  slot.is_bound = true;
  bound_.push_back(variable);
}

void LoopEvaluator::Unbind(size_t count) {
  for (; bound_.size() > count; bound_.pop_back()) {
    SlotOf(bound_.back()).is_bound = false;
  }
}

const Datum& LoopEvaluator::Get(Expr e) {
  Slot& slot = SlotOf(e);
  if (slot.is_bound || slot.computed_at == now_) {
    return slot.datum;
  }
  slot.datum.lanes.resize(e.type().lanes());
  if (e.op() == Op::kTensorField && e.type() == Scalar::kPointer) {
    slot.datum.region = Get(e.operand(0)).region;
  } else {
    for (int lane = 0; lane < e.type().lanes(); ++lane) {
      slot.datum.lanes[lane] = ComputeLane(e, lane);
    }
  }
  slot.computed_at = now_;
  return slot.datum;
}

Value LoopEvaluator::ComputeLane(Expr e, int lane) {
  auto operand = [&](int i, int in_lane) {
    return Get(e.operand(i)).lanes[in_lane];
  };
  const Type type = e.type().element();
  switch (e.op()) {
    case Op::kConst:
      return Value::Of(e);
    case Op::kVar:
      Breach(absl::StrCat("`", e.name(), "` is not bound"));
      return {};
    case Op::kCast:
      return Convert(e.operand(0).type().element(), type, operand(0, lane));
    case Op::kRamp: {
      const Value steps = Convert(kIndexType, type, Value::Int(lane));
      return Apply(Op::kAdd, type, operand(0, 0),
                   Apply(Op::kMul, type, steps, operand(1, 0)));
    }
    case Op::kBroadcast:
      return operand(0, 0);
    case Op::kShuffle:
      return operand(0, static_cast<int>(e.operand(lane + 1).int_value()));
    case Op::kFoldLanes: {
      Value folded = operand(0, 0);
      for (int i = 1; i < e.operand(0).type().lanes(); ++i) {
        folded =
            Apply(static_cast<Op>(e.attribute()), type, folded, operand(0, i));
      }
      return folded;
    }
    case Op::kTensorField:
      return ReadField(e);
    case Op::kLoad: {
      // A mask guards its own load, and not those in the indices.
      for (Expr index : LoadIndices(e)) {
        Get(index);
      }
      const std::byte* address =
          Get(LoadMask(e)).lanes[lane].as_bool()
              ? Address(LoadSymbol(e), type.scalar(), LoadIndices(e), lane,
                        Touch::kLoad)
              : nullptr;
      return address != nullptr ? LoadValue(type, address) : Value{};
    }
    case Op::kRead:
    case Op::kCall:
    case Op::kRange:
    case Op::kReduce:
      Breach(absl::StrCat("`", OpName(e.op()), "` in the loop IR"));
      return {};
    default: {
      const size_t count = e.operands().size();
      const Value a = operand(0, lane);
      const Value b = count > 1 ? operand(1, lane) : Value{};
      const Value c = count > 2 ? operand(2, lane) : Value{};
      return Apply(e.op(), e.operands().back().type().element(), a, b, c);
    }
  }
}

Value LoopEvaluator::ReadField(Expr e) {
  const std::shared_ptr<const Region> region = Get(e.operand(0)).region.lock();
  if (region == nullptr) {
    Breach("a field is read of something that is no tensor");
    return {};
  }
  const View& view = region->view();
  const auto field = static_cast<TensorField>(e.attribute());
  if (field == TensorField::kRank) {
    return {view.shape.size()};
  }
  if (field == TensorField::kDtype) {
    const DLDataType dtype = ToDlpack(view.element);
    return Value::Int(dtype.code | dtype.bits << 8 | dtype.lanes << 16);
  }
  const auto d = static_cast<size_t>(e.operand(1).int_value());
  if (d >= view.shape.size()) {
    Breach(absl::StrCat("`", view.name, "` has no dimension ", d));
    return {};
  }
  return Value::Int(field == TensorField::kExtent
                        ? view.shape[d]
                        : view.strides[d] / Type(view.element).bytes());
}

int64_t LoopEvaluator::Offset(const Buffer& buffer, const View& view,
                              std::span<const Expr> indices, int lane) {
  int64_t offset = 0;
  auto advance = [&](int64_t count, int64_t stride) {
    offset = OnIndices(Op::kAdd, offset, OnIndices(Op::kMul, count, stride));
  };
  for (size_t d = 0; d < indices.size(); ++d) {
    const Dimension& dimension = buffer.dimensions[d];
    const int64_t index = Get(indices[d]).lanes[lane].as_int();
    const int64_t min = GetInt(dimension.min);
    const int64_t extent = GetInt(dimension.extent);
    // A folded dimension's window moves, so any index has a place in it.
    if (dimension.modulus == 0 &&
        (index < min || Int128{index} - min >= extent)) {
      Breach(absl::StrCat("index ", index, " strays from dimension ", d,
                          " of `", view.name, "`, which holds ", extent,
                          " from ", min));
      return 0;
    }
    int64_t rest = dimension.modulus != 0
                       ? OnIndices(Op::kMod, index, dimension.modulus)
                       : index - min;
    if (dimension.modes.empty()) {
      // A parameter before `unpack`.
      if (view.shape.size() != indices.size()) {
        Breach(absl::StrCat("`", view.name, "` has no storage map"));
        return 0;
      }
      advance(rest, view.strides[d] / Type(view.element).bytes());
    }
    for (const Mode& mode : dimension.modes) {
      int64_t digit = rest;
      if (&mode != &dimension.modes.back()) {
        digit = OnIndices(Op::kMod, rest, GetInt(mode.extent));
        rest = OnIndices(Op::kDiv, rest, GetInt(mode.extent));
      }
      advance(digit, GetInt(mode.stride));
    }
  }
  const auto [bits, base, shift] = buffer.swizzle;
  for (int bit = base; bit < base + bits; ++bit) {
    const int from = shift < 0 ? bit : bit + shift;
    offset ^= (offset >> from & 1) << (from - shift);
  }
  return offset;
}

std::byte* LoopEvaluator::Address(Expr symbol, Scalar element,
                                  std::span<const Expr> indices, int lane,
                                  Touch touch) {
  const bool for_store = touch != Touch::kLoad;
  const Datum& target = Get(symbol);
  const std::shared_ptr<const Region> region = target.region.lock();
  auto breach = [&](const auto&... parts) {
    Breach(absl::StrCat(for_store ? "a store to `" : "a load from `",
                        (symbol.is_var() ? symbol : symbol.operand(0)).name(),
                        "` ", parts...));
    return nullptr;
  };
  if (region == nullptr || !status_.ok()) {
    return breach("comes after its end");
  }
  if (for_store && !region->writable()) {
    return breach("writes an input");
  }
  const bool is_buffer = symbol.type() == Scalar::kBuffer;
  if (indices.size() != (is_buffer ? target.buffer->dimensions.size() : 1)) {
    return breach("has the wrong number of indices");
  }
  const int64_t offset =
      is_buffer ? Offset(*target.buffer, region->view(), indices, lane)
                : Get(indices[0]).lanes[lane].as_int();
  std::byte* address = region->Find(element, offset);
  if (address == nullptr) {
    return breach("finds no ", Type(element).ToString(), " at offset ", offset);
  }
  if (const Expr loop = region->writable()
                            ? races_.Record(region->history(), address, touch)
                            : Expr()) {
    return breach("races with another iteration of loop `", loop.name(), "`");
  }
  return status_.ok() ? address : nullptr;
}

}  // namespace heddle::interp
