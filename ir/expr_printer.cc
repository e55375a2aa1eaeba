#include "heddle/ir/expr_printer.h"

#include <algorithm>
#include <bit>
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
#include "heddle/ir/post_order.h"
#include "heddle/ir/syntax.h"

namespace heddle {
namespace {

// A subgraph that would print more nodes than this is not repeated.
constexpr int64_t kLongestRepeat = 16;

// Keeps the nesting of the text well within what the parser takes.
constexpr int kDeepestText = 100;

using enum syntax::Precedence;

// The shortest text that reads back as the same value.
std::string Literal(Expr e, bool with_payload) {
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
    const uint64_t fraction =
        std::bit_cast<uint64_t>(value) & (2 * syntax::kQuietNan - 1);
    if (!with_payload) {
      return "nan";
    }
    const char* nan = std::signbit(value) ? "-nan" : "nan";
    return fraction == syntax::kQuietNan
               ? nan
               : absl::StrCat(nan, "(0x", absl::Hex(fraction), ")");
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
    const Expr var = printer_.bound_.back();
    if (const auto left = printer_.bindings_left_.find(var);
        left != printer_.bindings_left_.end() && --left->second > 0) {
      printer_.resting_.insert(var);
      continue;
    }
    const Naming naming = printer_.names_.extract(var).mapped();
    printer_.taken_.erase(naming.text);
    int& next = printer_.next_suffix_[var.name()];
    next = std::min(next, naming.suffix);
  }
}

const std::string& ExprPrinter::NameOf(Expr var) {
  const auto [entry, is_new] = names_.try_emplace(var);
  Naming& naming = entry->second;
  if (is_new) {
    const std::string label =
        for_parser_ ? syntax::SpellName(var.name()) : var.name();
    int& next = next_suffix_[var.name()];
    do {
      naming = {next == 0 ? label : absl::StrCat(label, ".", next), next};
      ++next;
    } while (!taken_.insert(naming.text).second);
  }
  return naming.text;
}

std::string ExprPrinter::Bind(Expr var) {
  if (!var || !var.is_var()) {
    return Text(var);  // The verifier prints malformed statements.
  }
  if (!names_.contains(var) || resting_.erase(var) != 0) {
    bound_.push_back(var);
  }
  return NameOf(var);
}

std::vector<std::string> ExprPrinter::Share(std::span<const Expr> roots) {
  // The order depends on the graph alone, and not on when its nodes were made.
  std::vector<Expr> nodes;
  absl::flat_hash_map<Expr, int> uses;
  for (Expr root : roots) {
    if (root) {
      ComputeBottomUp(root, uses, [&](Expr e) {
        nodes.push_back(e);
        for (Expr operand : e.operands()) {
          ++uses[operand];
        }
        return 0;
      });
      ++uses[root];
    }
  }

  shared_.clear();
  std::vector<std::string> definitions;
  struct Printed {
    int64_t size = 1;
    int depth = 0;
  };
  absl::flat_hash_map<Expr, Printed> printed;
  for (Expr e : nodes) {
    Printed own;
    for (Expr operand : e.operands()) {
      own.size += printed[operand].size;
      own.depth = std::max(own.depth, printed[operand].depth + 1);
    }
    // A range is no value, so it stays in its reduction's head.
    if (((uses[e] > 1 && own.size > kLongestRepeat) ||
         own.depth >= kDeepestText) &&
        e.op() != Op::kRange) {
      definitions.push_back(absl::StrCat("$", ++shared_count_, " = "));
      AppendTyped(e, kLoosest, /*always=*/false, definitions.back());
      shared_[e] = shared_count_;
      own = {};
    }
    printed[e] = own;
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

std::string ExprPrinter::Access(Expr symbol, Scalar element,
                                std::span<const Expr> indices, Expr mask) {
  std::string out;
  AppendAccess(symbol, element, indices, mask, out);
  return out;
}

bool ExprPrinter::IsOpen(Expr e) const {
  if (e.is_const()) {
    return !e.type().is_bool();
  }
  const syntax::Peers peers = syntax::PeersOf(e.op(), e.operands().size());
  return peers.with_result && !shared_.contains(e) &&
         std::ranges::all_of(e.operands().first(peers.end).subspan(peers.begin),
                             [&](Expr operand) { return IsOpen(operand); });
}

void ExprPrinter::AppendTyped(Expr e, int precedence, bool always,
                              std::string& out) {
  const Type element = e.type().element();
  const bool is_default = element == kIndexType || element == Scalar::kF32;
  if (for_parser_ && (always || !is_default) && IsOpen(e)) {
    absl::StrAppend(&out, element.ToString(), "(", Text(e), ")");
  } else {
    Append(e, precedence, out);
  }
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
  const syntax::Operator* op = syntax::FindOperator(e.op());
  if (op == nullptr) {
    AppendOperation(e, out);
    return;
  }
  const bool enclose = op->precedence < precedence;
  out += enclose ? "(" : "";
  if (e.operands().size() == 1) {
    absl::StrAppend(&out, op->text, e.op() == Op::kNot ? " " : "");
    // `-1` is a number, and `-(1)` an operation.
    if (e.op() == Op::kNeg && e.operand(0).is_const()) {
      absl::StrAppend(&out, "(", Text(e.operand(0)), ")");
    } else {
      Append(e.operand(0), op->precedence, out);
    }
  } else {
    // Comparisons chain, so neither side of one may be another.
    const int left = op->precedence + (op->precedence == kComparison ? 1 : 0);
    if (op->precedence == kComparison && IsOpen(e.operand(1))) {
      AppendTyped(e.operand(0), left, /*always=*/false, out);
    } else {
      Append(e.operand(0), left, out);
    }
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
      out += Literal(e, for_parser_);
      return;
    case Op::kVar:
      out += NameOf(e);
      return;
    case Op::kCast:
      // `f32(1)` is a number, and `f32(i64(1))` a cast.
      absl::StrAppend(&out, e.type().ToString(), "(");
      AppendTyped(operands[0], kLoosest, /*always=*/true, out);
      out += ")";
      return;
    case Op::kRead:
    case Op::kCall:
      return AppendAccess(operands[0], e.type().scalar(), operands.subspan(1),
                          {}, out);
    case Op::kLoad:
      return AppendAccess(LoadSymbol(e), e.type().scalar(), LoadIndices(e),
                          LoadMask(e), out);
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
      absl::StrAppend(&out, syntax::kTensorFields[e.attribute()], "(");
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

void ExprPrinter::AppendAccess(Expr symbol, Scalar element,
                               std::span<const Expr> indices, Expr mask,
                               std::string& out) {
  Append(symbol, kAtom, out);
  out += "[";
  if (const auto found = elements_.find(symbol);
      for_parser_ && (found == elements_.end() || found->second != element)) {
    absl::StrAppend(&out, Type(element).ToString(), ": ");
  }
  AppendList(indices, out);
  if (mask &&
      !(IsAllTrue(mask) && mask.type().lanes() == syntax::LanesOf(indices))) {
    out += indices.empty() ? "if " : " if ";
    Append(mask, kLoosest, out);
  }
  out += "]";
}

void ExprPrinter::AppendReduction(Expr e, std::string& out) {
  absl::StrAppend(&out, syntax::kReducers[e.attribute()], "(");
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
