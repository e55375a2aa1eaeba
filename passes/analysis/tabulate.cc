#include "heddle/passes/analysis/tabulate.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/fold_integers.h"

namespace heddle {
namespace {

using Table = std::vector<int64_t>;

constexpr Int128 kMaxPoints = 1 << 18;

std::optional<int64_t> Apply(Expr e, std::span<const Table* const> operands,
                             size_t point) {
  const int64_t a = (*operands.front())[point];
  const int64_t b = (*operands.back())[point];
  switch (e.op()) {
    case Op::kCast:
      return e.type().is_bool() ? a != 0 : a;
    case Op::kSelect:
      return a != 0 ? (*operands[1])[point] : b;
    case Op::kAnd:
      return a & b;
    case Op::kOr:
      return a | b;
    default:
      return FoldIntegers(e.op(), e.type().is_bool() ? 1 : 64, a, b);
  }
}

}  // namespace

std::optional<Table> Tabulate(Expr e, std::span<const Expr> vars) {
  Int128 points = 1;
  for (Expr var : vars) {
    points *= var.range().max - var.range().min + 1;
    if (points <= 0 || points > kMaxPoints) {
      return std::nullopt;
    }
  }
  const auto size = static_cast<size_t>(points);
  ExprMap<Table> tables;
  size_t run = 1;
  for (Expr var : vars) {
    const auto least = static_cast<int64_t>(var.range().min);
    const auto count = static_cast<size_t>(var.range().max - least + 1);
    Table& table = tables[var] = Table(size);
    for (size_t point = 0; point < size; ++point) {
      table[point] = least + static_cast<int64_t>(point / run % count);
    }
    run *= count;
  }
  std::vector<Expr> nodes;
  Walk(e, [&](Expr node) {
    nodes.push_back(node);
    return true;
  });
  std::ranges::sort(nodes, ById());
  for (Expr node : nodes) {
    if ((node.type() != kIndexType && node.type() != Scalar::kBool) ||
        (node.is_var() && !tables.contains(node))) {
      return std::nullopt;
    }
    std::vector<const Table*> operands;
    for (Expr operand : node.operands()) {
      operands.push_back(&tables.at(operand));
    }
    Table table(size, node.is_const() ? node.int_value() : 0);
    for (size_t point = 0; point < size && !operands.empty(); ++point) {
      const std::optional<int64_t> value = Apply(node, operands, point);
      if (!value) {
        return std::nullopt;
      }
      table[point] = *value;
    }
    tables.try_emplace(node, std::move(table));
  }
  return std::move(tables.at(e));
}

std::vector<Expr> WithOthers(std::vector<Expr> vars, Expr e) {
  for (Expr var : FreeVars(e)) {
    if (std::ranges::count(vars, var) == 0) {
      vars.push_back(var);
    }
  }
  return vars;
}

}  // namespace heddle
