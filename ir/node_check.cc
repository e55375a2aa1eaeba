#include "heddle/ir/node_check.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/status_macros.h"

namespace heddle {
namespace {

using Operands = std::span<const Expr>;

// Whether a node keeps its operation's rule, and the rule in words.
struct Rule {
  bool holds;
  const char* text;
};

bool AllAre(Operands in, Type type) {
  return std::ranges::all_of(in, [&](Expr e) { return e.type() == type; });
}

bool IsRange(Expr e) { return e.op() == Op::kRange; }

bool IsReduction(Type type, Operands in, Reducer reducer) {
  if (in.size() < 3 || type.is_vector() || in[1].type() != Scalar::kBool ||
      !std::ranges::all_of(in.subspan(2), IsRange)) {
    return false;
  }
  const Type body = in[0].type();
  switch (reducer) {
    case Reducer::kSum:
    case Reducer::kProd:
    case Reducer::kMax:
    case Reducer::kMin:
      return body == type && (type.is_integer() || type.is_float());
    case Reducer::kAny:
    case Reducer::kAll:
      return body == type && type.is_bool();
    case Reducer::kArgmax:
    case Reducer::kArgmin:
      return type == kIndexType && in.size() == 3 && !body.is_vector() &&
             (body.is_integer() || body.is_float());
  }
  return false;
}

bool IsShuffle(Type type, Operands in) {
  return type.is_value() && std::cmp_equal(in.size(), type.lanes() + 1) &&
         in[0].type().scalar() == type.scalar() &&
         std::ranges::all_of(in.subspan(1), [&](Expr lane) {
           return lane.is_const() && lane.type() == Scalar::kI32 &&
                  lane.int_value() >= 0 &&
                  lane.int_value() < in[0].type().lanes();
         });
}

bool IsTensorField(Type type, Operands in, TensorField field) {
  const bool has_dimension =
      field == TensorField::kExtent || field == TensorField::kStride;
  return in.size() == 2 && in[0].type() == Scalar::kHandle &&
         in[1].is_const() && in[1].type() == kIndexType &&
         static_cast<uint64_t>(in[1].int_value()) <
             (has_dimension ? kMaxRank : 1) &&
         type == (field == TensorField::kData ? Scalar::kPointer : kIndexType);
}

bool IsConstant(Type type, int64_t value) {
  return type.is_value() && !type.is_vector() &&
         (type.is_float() || type.bits() == 64 ||
          ValueRange::Of(type).Contains({value, value}));
}

// The greatest attribute of an operation other than kConst. The least is 0.
int64_t LastAttribute(Op op) {
  switch (op) {
    case Op::kRead:
    case Op::kCall:
      return std::numeric_limits<int>::max();
    case Op::kRange:
      return 1;
    case Op::kReduce:
      return static_cast<int64_t>(Reducer::kArgmin);
    case Op::kFoldLanes:
      return static_cast<int64_t>(Op::kOr);
    case Op::kTensorField:
      return static_cast<int64_t>(TensorField::kStride);
    default:
      return 0;
  }
}

Rule RuleOf(Op op, Type type, Operands in, int64_t attribute) {
  const Type mask(Scalar::kBool, type.lanes());
  auto takes = [&](size_t count, Type operand_type) {
    return in.size() == count && AllAre(in, operand_type);
  };
  const bool is_number = type.is_integer() || type.is_float();
  switch (op) {
    case Op::kConst:
      return {in.empty() && IsConstant(type, attribute),
              "is a scalar that fits its type"};
    case Op::kVar:
      return {in.empty(), "has no operands"};
    case Op::kCast:
      return {in.size() == 1 && type.is_value() && in[0].type().is_value() &&
                  in[0].type().lanes() == type.lanes(),
              "turns a value into another with as many lanes"};
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kDiv:
    case Op::kMod:
      return {is_number && takes(2, type), "takes two numbers of one type"};
    case Op::kMin:
    case Op::kMax:
      return {type.is_value() && takes(2, type),
              "takes two values of one type"};
    case Op::kNeg:
    case Op::kAbs:
      return {is_number && takes(1, type), "takes a number"};
    case Op::kShl:
    case Op::kShr:
    case Op::kBitAnd:
    case Op::kBitOr:
    case Op::kBitXor:
      return {type.is_integer() && takes(2, type),
              "takes two integers of one type"};
    case Op::kBitNot:
      return {type.is_integer() && takes(1, type), "takes an integer"};
    case Op::kEq:
    case Op::kNe:
    case Op::kLt:
    case Op::kLe:
      return {type == mask && in.size() == 2 && in[0].type().is_value() &&
                  takes(2, in[0].type().WithLanes(type.lanes())),
              "takes two values of one type, and gives bools"};
    case Op::kAnd:
    case Op::kOr:
      return {type == mask && takes(2, mask),
              "takes two bools with as many lanes"};
    case Op::kNot:
      return {type == mask && takes(1, mask), "takes a bool"};
    case Op::kSelect:
      return {type.is_value() && in.size() == 3 && in[0].type() == mask &&
                  AllAre(in.subspan(1), type),
              "takes a bool and two values of one type, with as many lanes"};
    case Op::kFloorDiv:
    case Op::kFmin:
    case Op::kFmax:
    case Op::kPow:
      return {type.is_float() && takes(2, type),
              "takes two floats of one type"};
    case Op::kFloor:
    case Op::kCeil:
    case Op::kRound:
    case Op::kSqrt:
    case Op::kRsqrt:
    case Op::kExp:
    case Op::kLog:
    case Op::kSin:
    case Op::kCos:
    case Op::kTanh:
    case Op::kErf:
      return {type.is_float() && takes(1, type), "takes a float"};
    case Op::kFma:
      return {type.is_float() && takes(3, type),
              "takes three floats of one type"};
    case Op::kRead:
    case Op::kCall:
      return {type.is_value() && !type.is_vector() && !in.empty() &&
                  in[0].type() == Scalar::kBuffer &&
                  AllAre(in.subspan(1), kIndexType),
              "takes a buffer and i64 indices, and gives a scalar"};
    case Op::kRange:
      return {type == kIndexType && takes(4, type) && in[0].is_var(),
              "takes a variable, two bounds and a step, all i64"};
    case Op::kReduce:
      return {IsReduction(type, in, static_cast<Reducer>(attribute)),
              "takes a term that suits its reducer, a bool and ranges"};
    case Op::kLoad:  // Verify knows the buffer, and can say more of the rest.
      return {type.is_value() && in.size() >= 2 && in[1].type() == mask,
              "takes storage, a mask with the value's lanes, and indices"};
    case Op::kRamp:
      return {type.is_integer() && type.is_vector() && takes(2, type.element()),
              "makes a vector of two integer scalars of one type"};
    case Op::kBroadcast:
      return {type.is_value() && type.is_vector() && takes(1, type.element()),
              "makes a vector of a scalar"};
    case Op::kShuffle:
      return {IsShuffle(type, in),
              "takes a vector, and i32 constants that number its lanes"};
    case Op::kFoldLanes:
      return {in.size() == 1 && in[0].type().element() == type &&
                  CanCombine(static_cast<Op>(attribute), type),
              "folds numbers by add, mul, min or max, or bools by and or or"};
    case Op::kTensorField:
      return {IsTensorField(type, in, static_cast<TensorField>(attribute)),
              "takes a handle and a constant dimension"};
  }
  return {false, "is unknown"};
}

// "f32 of (i32, f32)"
std::string Signature(Type type, Operands in) {
  constexpr size_t kMostShown = 8;
  std::string list;
  for (size_t i = 0; i < in.size() && i <= kMostShown; ++i) {
    absl::StrAppend(&list, i == 0 ? "" : ", ",
                    i < kMostShown ? in[i].type().ToString() : "...");
  }
  return absl::StrCat(type.ToString(), " of (", list, ")");
}

absl::Status Breach(Op op, const std::string& complaint) {
  return absl::InvalidArgumentError(
      absl::StrCat("`", OpName(op), "` ", complaint));
}

}  // namespace

bool CanCombine(Op op, Type type) {
  if (op == Op::kMin || op == Op::kMax) {
    return type.is_value();
  }
  return type.is_bool() ? op == Op::kAnd || op == Op::kOr
                        : type.is_value() && (op == Op::kAdd || op == Op::kMul);
}

absl::StatusOr<Type> CheckedType(Scalar scalar, int64_t lanes) {
  if (lanes < 1 || lanes > kMaxTypeLanes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a type has from 1 to ", kMaxTypeLanes, " lanes, not ", lanes));
  }
  if (lanes > 1 && !Type(scalar).is_value()) {
    return absl::InvalidArgumentError(
        absl::StrCat("a ", Type(scalar).ToString(), " has no lanes"));
  }
  return Type(scalar, static_cast<int>(lanes));
}

absl::Status CheckNode(Op op, Type type, std::span<const Expr> operands,
                       int64_t attribute) {
  if (type.lanes() != 1) {
    HEDDLE_RETURN_IF_ERROR(CheckedType(type.scalar(), type.lanes()).status());
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i]) {
      return Breach(op, "lacks an operand");
    }
    if (IsRange(operands[i]) && (op != Op::kReduce || i < 2)) {
      return Breach(op, "has a range in the place of a value");
    }
    if (operands[i].depth() >= kMaxLoweredExpressionDepth) {
      return Breach(op, absl::StrCat("is nested deeper than the limit of ",
                                     kMaxLoweredExpressionDepth));
    }
  }
  if (op != Op::kConst && (attribute < 0 || attribute > LastAttribute(op))) {
    return Breach(op, absl::StrCat("cannot have the attribute ", attribute));
  }
  const Rule rule = RuleOf(op, type, operands, attribute);
  return rule.holds ? absl::OkStatus()
                    : Breach(op, absl::StrCat(rule.text, ", but this is ",
                                              Signature(type, operands)));
}

absl::StatusOr<Expr> CheckedNode(Context& context, Op op, Type type,
                                 std::span<const Expr> operands,
                                 int64_t attribute) {
  if (op == Op::kVar) {
    return Breach(op, "needs a name and a range");
  }
  HEDDLE_RETURN_IF_ERROR(CheckNode(op, type, operands, attribute));
  if (op == Op::kConst && type.is_float() &&
      context.Float(type, std::bit_cast<double>(attribute)).attribute() !=
          attribute) {
    return Breach(op, absl::StrCat("is not exact in ", type.ToString()));
  }
  return context.Make(op, type, operands, attribute);
}

absl::StatusOr<Expr> CheckedVar(Context& context, std::string name, Type type,
                                ValueRange range) {
  HEDDLE_RETURN_IF_ERROR(CheckNode(Op::kVar, type, {}));
  const ValueRange all = ValueRange::Of(type);
  const bool can_narrow = type.is_integer() || type.is_bool();
  if (range.min > range.max || !all.Contains(range) ||
      (!can_narrow && !range.Contains(all))) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a variable's range is empty, or is no part of ", type.ToString()));
  }
  return context.NewVar(std::move(name), type, range);
}

}  // namespace heddle
