#include "heddle/ir/text/term.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/charconv.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/function.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/node_check.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/syntax.h"

namespace heddle::text {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Rounds once, and gives infinity for what is too large.
template <typename Float>
double ReadDecimal(std::string_view digits) {
  Float value = 0;
  const bool fits =
      absl::from_chars(digits.begin(), digits.end(), value).ec == std::errc();
  return !fits && value > 1 ? kInfinity : value;
}

// `operands` is not empty.
absl::StatusOr<Type> ResultType(const Operation& operation,
                                const std::vector<Expr>& operands) {
  const Op op = operation.op;
  const Type first = operands[0].type();
  if (Op::kEq <= op && op <= Op::kLe) {
    return Type(Scalar::kBool, first.lanes());
  }
  switch (op) {
    case Op::kSelect:
      return operands.back().type();
    case Op::kRamp:
    case Op::kBroadcast:
      return CheckedType(first.scalar(), operation.lanes);
    case Op::kShuffle:
      return CheckedType(first.scalar(), std::ssize(operands) - 1);
    case Op::kFoldLanes:
      return first.element();
    case Op::kTensorField:
      return static_cast<TensorField>(operation.attribute) == TensorField::kData
                 ? Type(Scalar::kPointer)
                 : kIndexType;
    default:
      return first;
  }
}

}  // namespace

absl::StatusOr<Expr> NodeAt(const Location& location, Context& context, Op op,
                            Type type, const std::vector<Expr>& operands,
                            int64_t attribute) {
  absl::StatusOr<Expr> node =
      CheckedNode(context, op, type, operands, attribute);
  return node.ok() ? node : ErrorAt(location, node.status().message());
}

Term::Term(const Number& number, Location location)
    : number_(number),
      location_(std::move(location)),
      has_float_(!number.decimal.empty()) {}

absl::StatusOr<Term> Term::Apply(Context& context, const Operation& operation,
                                 std::vector<Term> operands,
                                 const Location& location) {
  Term term;
  term.operation_ = operation;
  term.location_ = location;
  std::optional<Scalar> scalar;
  const syntax::Peers peers = syntax::PeersOf(operation.op, operands.size());
  for (size_t i = peers.begin; i < peers.end; ++i) {
    if (!scalar && !operands[i].is_open()) {
      scalar = operands[i].expr_.type().scalar();
    }
    term.has_float_ = term.has_float_ || operands[i].has_float_;
  }
  for (const Term& operand : operands) {
    term.depth_ = std::max(term.depth_, operand.depth_ + 1);
  }
  if (term.depth_ > kMaxNesting) {
    return ErrorAt(location, absl::StrCat("numbers are combined more than ",
                                          kMaxNesting, " deep"));
  }
  term.operands_ = std::move(operands);
  if (peers.with_result && !scalar) {
    return term;
  }
  HEDDLE_ASSIGN_OR_RETURN(const Expr expr, term.Close(context, scalar));
  return Term(expr);
}

absl::StatusOr<Expr> Term::Close(Context& context,
                                 std::optional<Scalar> scalar) const {
  if (expr_) {
    return expr_;
  }
  const Scalar element =
      scalar.value_or(has_float_ ? Scalar::kF32 : Scalar::kI64);
  const Op op = operation_.op;
  if (op == Op::kConst) {
    return CloseNumber(context, element);
  }
  const syntax::Peers peers = syntax::PeersOf(op, operands_.size());
  std::vector<Expr> operands(operands_.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    std::optional<Scalar> wanted;
    if (peers.begin <= i && i < peers.end) {
      wanted = element;
    } else if (op == Op::kShuffle) {
      wanted = Scalar::kI32;
    }
    HEDDLE_ASSIGN_OR_RETURN(operands[i], operands_[i].Close(context, wanted));
  }
  const absl::StatusOr<Type> type = ResultType(operation_, operands);
  if (!type.ok()) {
    return ErrorAt(location_, type.status().message());
  }
  return NodeAt(location_, context, op, *type, operands, operation_.attribute);
}

absl::StatusOr<Expr> Term::CloseNumber(Context& context, Type type) const {
  const auto [negative, decimal, bits] = number_;
  const auto misfit = [&] {
    return ErrorAt(location_,
                   absl::StrCat("this number does not fit ", type.ToString()));
  };
  if (!type.is_float()) {
    const Int128 value = negative ? -Int128{bits} : Int128{bits};
    if (has_float_ || !type.is_value() ||
        !ValueRange::Of(type).Contains({value, value})) {
      return misfit();
    }
    return context.Int(type, static_cast<int64_t>(value));
  }
  double value = kInfinity;
  if (decimal == "nan") {
    value = std::bit_cast<double>(std::bit_cast<uint64_t>(value) | bits);
  } else if (decimal.empty()) {
    value = static_cast<double>(bits);
  } else if (decimal != "inf") {
    value = type == Scalar::kF32 ? ReadDecimal<float>(decimal)
                                 : ReadDecimal<double>(decimal);
  }
  const Expr constant =
      context.Float(type, std::copysign(value, negative ? -1.0 : 1.0));
  if (std::isinf(constant.float_value()) && decimal != "inf") {
    return misfit();
  }
  return constant;
}

}  // namespace heddle::text
