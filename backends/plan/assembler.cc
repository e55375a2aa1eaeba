#include "heddle/backends/plan/assembler.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/log/absl_check.h"
#include "heddle/backends/dlpack_type.h"
#include "heddle/ir/function.h"

namespace heddle::plan {
namespace {

using IrOp = heddle::Op;

// The operations that a plan has under another name.
constexpr std::pair<IrOp, Op> kSameOps[] = {
    {IrOp::kAdd, Op::kAdd},    {IrOp::kSub, Op::kSub},
    {IrOp::kMul, Op::kMul},    {IrOp::kDiv, Op::kDiv},
    {IrOp::kMod, Op::kMod},    {IrOp::kMin, Op::kMin},
    {IrOp::kMax, Op::kMax},    {IrOp::kAbs, Op::kAbs},
    {IrOp::kShl, Op::kShl},    {IrOp::kShr, Op::kShr},
    {IrOp::kBitAnd, Op::kAnd}, {IrOp::kBitOr, Op::kOr},
    {IrOp::kBitXor, Op::kXor}, {IrOp::kEq, Op::kEq},
    {IrOp::kNe, Op::kNe},      {IrOp::kLt, Op::kLt},
    {IrOp::kLe, Op::kLe},      {IrOp::kAnd, Op::kAnd},
    {IrOp::kOr, Op::kOr},      {IrOp::kSelect, Op::kSelect}};

}  // namespace

Type TypeOf(Scalar scalar) {
  static_assert(static_cast<int>(Scalar::kU64) == static_cast<int>(Type::kU64));
  switch (scalar) {
    case Scalar::kF16:
    case Scalar::kBf16:
      return Type::kU16;
    case Scalar::kF32:
      return Type::kU32;
    case Scalar::kF64:
      return Type::kU64;
    default:
      return static_cast<Type>(scalar);
  }
}

Assembler::Assembler(const gpu::Program& program, Plan& plan)
    : program_(program), plan_(plan) {
  for (const Expr parameter : program.parameters) {
    Bind(parameter, NewRegister());
  }
}

uint32_t Assembler::NewRegister() {
  plan_.registers.push_back(0);
  return static_cast<uint32_t>(plan_.registers.size() - 1);
}

uint32_t Assembler::Constant(uint64_t value) {
  const auto [entry, is_new] = constants_.try_emplace(value);
  if (is_new) {
    entry->second = NewRegister();
    plan_.registers.back() = value;
  }
  return entry->second;
}

uint32_t Assembler::Add(const Instruction& instruction) {
  plan_.instructions.push_back(instruction);
  return here() - 1;
}

uint32_t Assembler::Compute(Op op, Type type, uint32_t a, uint32_t b,
                            uint32_t c) {
  const uint32_t result = NewRegister();
  Add({op, type, result, a, b, c});
  return result;
}

uint32_t Assembler::Evaluate(Expr e) {
  if (const auto found = known_.find(e); found != known_.end()) {
    return found->second;
  }
  const uint32_t value = Translate(e);
  Bind(e, value);
  return value;
}

void Assembler::Bind(Expr var, uint32_t value) {
  known_[var] = value;
  known_order_.push_back(var);
}

void Assembler::EndScope(size_t scope) {
  for (; known_order_.size() > scope; known_order_.pop_back()) {
    known_.erase(known_order_.back());
  }
}

uint32_t Assembler::Translate(Expr e) {
  ABSL_CHECK(!e.is_var()) << "no step of the host binds " << e.name();
  if (e.op() == IrOp::kTensorField) {
    return TranslateField(e);
  }
  ABSL_CHECK(!e.type().is_float() && !e.type().is_vector())
      << "the host cannot compute a " << e.type().ToString();
  if (e.is_const()) {
    return Constant(e.int_value());
  }
  std::array<uint32_t, 3> operands = {};
  for (size_t i = 0; i < e.operands().size(); ++i) {
    operands.at(i) = Evaluate(e.operands()[i]);
  }
  const auto [a, b, c] = operands;
  const Type type = TypeOf(e.operands().back().type().scalar());
  switch (e.op()) {
    case IrOp::kCast:
      return e.type().is_bool()
                 ? Compute(Op::kNe, type, a, Constant(0))
                 : Compute(Op::kWrap, TypeOf(e.type().scalar()), a);
    case IrOp::kNeg:
      return Compute(Op::kSub, type, Constant(0), a);
    case IrOp::kNot:
      return Compute(Op::kEq, type, a, Constant(0));
    case IrOp::kBitNot:
      return Compute(Op::kSub, type, Constant(~uint64_t{0}), a);
    default:
      const auto* same =
          std::ranges::find(kSameOps, e.op(), &std::pair<IrOp, Op>::first);
      ABSL_CHECK(same != std::end(kSameOps))
          << "the host cannot compute " << OpName(e.op());
      return Compute(same->second, type, a, b, c);
  }
}

// The runtime has checked ranks and types by now, so they are constants.
uint32_t Assembler::TranslateField(Expr e) {
  const auto binding = std::ranges::find(program_.buffer_map, e.operand(0),
                                         &BufferBinding::handle);
  ABSL_CHECK(binding != program_.buffer_map.end());
  const uint32_t parameter = Evaluate(e.operand(0));
  const auto field = static_cast<TensorField>(e.attribute());
  switch (field) {
    case TensorField::kData:
      return parameter;
    case TensorField::kRank:
      return Constant(binding->rank);
    case TensorField::kDtype: {
      const DLDataType dtype = ToDlpack(binding->buffer.element);
      return Constant(dtype.code | dtype.bits << 8 | dtype.lanes << 16);
    }
    default:
      return Compute(field == TensorField::kExtent ? Op::kExtent : Op::kStride,
                     Type::kI64, parameter,
                     static_cast<uint32_t>(e.operand(1).int_value()));
  }
}

}  // namespace heddle::plan
