#include "heddle/ir/expr_printer.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/function.h"

namespace heddle {
namespace {

// A subgraph that would print more nodes than this is not repeated.
constexpr int64_t kLongestRepeat = 16;

// Python's, which are the language's.
enum Precedence : uint8_t {
  kLoosest,
  kOr,
  kAnd,
  kNot,
  kComparison,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kSign,
  kAtom,
};

struct Operator {
  Op op;
  std::string_view text;
  Precedence precedence;
};

constexpr Operator kOperators[] = {
    {Op::kOr, "or", kOr},         {Op::kAnd, "and", kAnd},
    {Op::kNot, "not ", kNot},     {Op::kEq, "==", kComparison},
    {Op::kNe, "!=", kComparison}, {Op::kLt, "<", kComparison},
    {Op::kLe, "<=", kComparison}, {Op::kBitOr, "|", kBitOr},
    {Op::kBitXor, "^", kBitXor},  {Op::kBitAnd, "&", kBitAnd},
    {Op::kShl, "<<", kShift},     {Op::kShr, ">>", kShift},
    {Op::kAdd, "+", kSum},        {Op::kSub, "-", kSum},
    {Op::kMul, "*", kProduct},    {Op::kDiv, "/", kProduct},
    {Op::kMod, "%", kProduct},    {Op::kFloorDiv, "//", kProduct},
    {Op::kNeg, "-", kSign},       {Op::kBitNot, "~", kSign},
};

const Operator* FindOperator(Op op) {
  const Operator* found = std::ranges::find(kOperators, op, &Operator::op);
  return found == std::end(kOperators) ? nullptr : found;
}

// The shortest text that reads back as the same value.
std::string Literal(Expr e) {
  if (e.type().is_bool()) {
    return e.Is(0) ? "false" : "true";
  }
  if (e.type().is_integer()) {
    return e.type().is_unsigned()
               ? absl::StrCat(static_cast<uint64_t>(e.int_value()))
               : absl::StrCat(e.int_value());
  }
  const double value = e.float_value();
  if (std::isnan(value)) {
    return "nan";
  }
  char digits[32];
  const std::to_chars_result result =
      e.type() == Scalar::kF64
          ? std::to_chars(digits, std::end(digits), value)
          : std::to_chars(digits, std::end(digits), static_cast<float>(value));
  const std::string text(digits, result.ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace

ExprPrinter::Scope::~Scope() {
  for (; printer_.bound_.size() > size_; printer_.bound_.pop_back()) {
    const auto [var, suffix] = printer_.bound_.back();
    printer_.taken_.erase(printer_.names_.extract(var).mapped());
    int& next = printer_.next_suffix_[var.name()];
    next = std::min(next, suffix);
  }
}

int ExprPrinter::NameVariable(Expr var) {
  int& next = next_suffix_[var.name()];
  for (;; ++next) {
    std::string name =
        next == 0 ? var.name() : absl::StrCat(var.name(), ".", next);
    if (taken_.insert(name).second) {
      names_[var] = std::move(name);
      return next++;
    }
  }
}

std::string ExprPrinter::Bind(Expr var) {
  if (!var.is_var()) {
    return Text(var);  // The verifier prints malformed statements.
  }
  if (!names_.contains(var)) {
    bound_.push_back({var, NameVariable(var)});
  }
  return names_[var];
}

std::vector<std::string> ExprPrinter::Share(std::span<const Expr> roots) {
  absl::flat_hash_map<Expr, int> uses;
  std::vector<Expr> nodes;
  for (std::vector<Expr> pending(roots.begin(), roots.end());
       !pending.empty();) {
    const Expr e = pending.back();
    pending.pop_back();
    if (e && ++uses[e] == 1) {
      nodes.push_back(e);
      pending.insert(pending.end(), e.operands().begin(), e.operands().end());
    }
  }
  std::ranges::sort(nodes, ById());

  shared_.clear();
  std::vector<std::string> definitions;
  absl::flat_hash_map<Expr, int64_t> printed_size;
  for (Expr e : nodes) {
    int64_t size = 1;
    for (Expr operand : e.operands()) {
      size += printed_size[operand];
    }
    // A range is no value, so it stays in its reduction's head.
    if (uses[e] > 1 && size > kLongestRepeat && e.op() != Op::kRange) {
      definitions.push_back(absl::StrCat("$", ++shared_count_, " = ", Text(e)));
      shared_[e] = shared_count_;
      size = 1;
    }
    printed_size[e] = size;
  }
  return definitions;
}

std::string ExprPrinter::Text(Expr e) {
  std::string out;
  Append(e, kLoosest, out);
  return out;
}

std::string ExprPrinter::List(std::span<const Expr> exprs) {
  std::string out;
  AppendList(exprs, out);
  return out;
}

std::string ExprPrinter::Access(Expr symbol, std::span<const Expr> indices,
                                Expr mask) {
  std::string out;
  AppendAccess(symbol, indices, mask, out);
  return out;
}

void ExprPrinter::Append(Expr e, int precedence, std::string& out) {
  if (!e) {
    out += "<none>";
    return;
  }
  if (const auto found = shared_.find(e); found != shared_.end()) {
    absl::StrAppend(&out, "$", found->second);
    return;
  }
  const Operator* op = FindOperator(e.op());
  if (op == nullptr) {
    AppendOperation(e, out);
    return;
  }
  const bool enclose = op->precedence < precedence;
  out += enclose ? "(" : "";
  if (e.operands().size() == 1) {
    out += op->text;
    Append(e.operand(0), op->precedence, out);
  } else {
    // Comparisons chain, so neither side of one may be another.
    Append(e.operand(0),
           op->precedence + (op->precedence == kComparison ? 1 : 0), out);
    absl::StrAppend(&out, " ", op->text, " ");
    Append(e.operand(1), op->precedence + 1, out);
  }
  out += enclose ? ")" : "";
}

void ExprPrinter::AppendOperation(Expr e, std::string& out) {
  const std::span<const Expr> operands = e.operands();
  auto call = [&](std::string_view name, std::string_view rest = "") {
    absl::StrAppend(&out, name, "(");
    AppendList(operands, out);
    absl::StrAppend(&out, rest, ")");
  };
  switch (e.op()) {
    case Op::kConst:
      out += Literal(e);
      return;
    case Op::kVar:
      if (!names_.contains(e)) {
        NameVariable(e);
      }
      out += names_[e];
      return;
    case Op::kCast:
      return call(e.type().ToString());
    case Op::kRead:
    case Op::kCall:
      return AppendAccess(operands[0], operands.subspan(1), {}, out);
    case Op::kLoad:
      return AppendAccess(LoadSymbol(e), LoadIndices(e), LoadMask(e), out);
    case Op::kRange:
      Append(operands[0], kAtom, out);
      out += " in ";
      Append(operands[1], kLoosest, out);
      out += "..";
      Append(operands[2], kLoosest, out);
      if (!operands[3].Is(1)) {
        out += " step ";
        Append(operands[3], kLoosest, out);
      }
      out += e.attribute() != 0 ? " reverse" : "";
      return;
    case Op::kReduce:
      return AppendReduction(e, out);
    case Op::kRamp:
      return call("ramp", absl::StrCat(", ", e.type().lanes()));
    case Op::kBroadcast:
      return call(absl::StrCat("x", e.type().lanes()));
    case Op::kFoldLanes:
      return call(
          absl::StrCat("fold_", OpName(static_cast<Op>(e.attribute()))));
    case Op::kTensorField: {
      constexpr std::string_view kFields[] = {"data", "rank", "dtype", "extent",
                                              "stride"};
      absl::StrAppend(&out, kFields[e.attribute()], "(");
      const bool has_dimension =
          static_cast<TensorField>(e.attribute()) >= TensorField::kExtent;
      AppendList(operands.first(has_dimension ? 2 : 1), out);
      out += ")";
      return;
    }
    default:
      return call(OpName(e.op()));
  }
}

void ExprPrinter::AppendList(std::span<const Expr> exprs, std::string& out) {
  std::string_view separator;
  for (Expr e : exprs) {
    out += std::exchange(separator, ", ");
    Append(e, kLoosest, out);
  }
}

void ExprPrinter::AppendAccess(Expr symbol, std::span<const Expr> indices,
                               Expr mask, std::string& out) {
  Append(symbol, kAtom, out);
  out += "[";
  AppendList(indices, out);
  if (mask && !IsAllTrue(mask)) {
    out += indices.empty() ? "if " : " if ";
    Append(mask, kLoosest, out);
  }
  out += "]";
}

void ExprPrinter::AppendReduction(Expr e, std::string& out) {
  // In the order of Reducer.
  constexpr std::string_view kReducers[] = {"sum", "prod", "max",    "min",
                                            "any", "all",  "argmax", "argmin"};
  absl::StrAppend(&out, kReducers[e.attribute()], "(");
  AppendList(e.operands().subspan(2), out);
  if (!e.operand(1).Is(1)) {
    out += " where ";
    Append(e.operand(1), kLoosest, out);
  }
  out += ": ";
  Append(e.operand(0), kLoosest, out);
  out += ")";
}

}  // namespace heddle
