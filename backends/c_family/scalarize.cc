#include "heddle/backends/c_family/scalarize.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/backends/c_family/lanes.h"
#include "heddle/backends/c_family/sweep.h"
#include "heddle/ir/post_order.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::c_family {
namespace {

// What folding by `op` starts from.
Expr Identity(Context& context, Op op, Type type) {
  const bool from_top = op == Op::kMin || op == Op::kAnd;
  if (op == Op::kMul) {
    return context.Number(type, 1);
  }
  if (type.is_float()) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    return context.Float(type, op == Op::kAdd ? -0.0
                               : from_top     ? kInfinity
                                              : -kInfinity);
  }
  const ValueRange all = ValueRange::Of(type);
  return context.Int(type, static_cast<int64_t>(op == Op::kAdd ? 0
                                                : from_top     ? all.max
                                                               : all.min));
}

// Each method appends to `out` the statements that its result needs first.
class Scalarizer {
 public:
  Scalarizer(const Vectors* native, bool keeps_stores)
      : sweeper_(native, keeps_stores) {}

  Scalarized Run(const Block& body) && {
    Block lowered = Lower(body);
    return {std::move(lowered), std::move(tables_)};
  }

 private:
  Block Lower(const Block& block) {
    Block out;
    out.reserve(block.size());
    for (const Stmt& stmt : block) {
      Lower(stmt, out);
    }
    return out;
  }

  void Lower(const Stmt& stmt, Block& out) {
    ExprMap<Expr> memo;
    auto prepare = [&](Expr e) { return Prepare(e, memo, out); };
    if (const auto* loop = std::get_if<For>(&stmt)) {
      const Expr begin = prepare(loop->begin);
      const Expr end = prepare(loop->end);
      out.push_back(Rebuilt(*loop, begin, end, Lower(loop->body)));
      return;
    }
    if (const auto* branch = std::get_if<If>(&stmt)) {
      const Expr condition = prepare(branch->condition);
      out.push_back(
          If{condition, Lower(branch->then_body), Lower(branch->else_body)});
      return;
    }
    Stmt copy = stmt;
    ForEachExpr(copy, [&](Expr& e) { e = prepare(e); });
    if (const auto* let = std::get_if<Let>(&copy)) {
      LowerLet(*let, out);
    } else if (const auto* store = std::get_if<Store>(&copy)) {
      sweeper_.LowerStore(*store, out);
    } else {
      out.push_back(std::move(copy));
    }
  }

  bool HasVectors(Expr root) {
    ComputeBottomUp(root, has_vectors_, [&](Expr e) {
      return e.type().is_vector() || e.op() == Op::kShuffle ||
             e.op() == Op::kFoldLanes ||
             std::ranges::any_of(e.operands(),
                                 [&](Expr part) { return has_vectors_[part]; });
    });
    return has_vectors_[root];
  }

  // Leaves only operations in which each lane keeps to itself.
  Expr Prepare(Expr root, ExprMap<Expr>& memo, Block& out) {
    auto replace = [&](Expr e) {
      if (!HasVectors(e)) {
        return e;
      }
      if (e.is_var()) {
        const auto found = values_.find(e);
        return found == values_.end() ? e : found->second;
      }
      if (e.op() == Op::kFoldLanes) {
        return LowerFold(static_cast<Op>(e.attribute()),
                         Prepare(e.operand(0), memo, out), out);
      }
      if (e.op() == Op::kShuffle) {
        return LowerShuffle(Prepare(e.operand(0), memo, out),
                            e.operands().subspan(1), out);
      }
      return Expr();
    };
    return Rewrite(root, replace, memo);
  }

  Expr LowerFold(Op op, Expr vector, Block& out) {
    if (!vector.type().is_vector()) {
      return vector;
    }
    if (op == Op::kAnd || op == Op::kOr) {
      if (const Expr folded = FoldAtEnds(op, vector)) {
        return folded;
      }
    }
    Context& context = vector.context();
    const Type type = vector.type();
    const Expr zero = context.Index(0);
    const Expr cell = NewArray(context, "folded", type.element(), out);
    out.push_back(Store{cell,
                        {zero},
                        Identity(context, op, type.element()),
                        context.Bool(true)});
    sweeper_.LowerStore({cell,
                         {Broadcast(zero, type.lanes())},
                         vector,
                         AllLanes(context, type.lanes()),
                         op},
                        out);
    return LoadAt(cell, type.scalar(), zero);
  }

  Expr LowerShuffle(Expr vector, std::span<const Expr> sources, Block& out) {
    Context& context = vector.context();
    const auto lanes = static_cast<int>(sources.size());
    if (!vector.type().is_vector()) {
      return Broadcast(vector, lanes);
    }
    Expr offsets = MatchProgression(sources);
    if (!offsets) {
      const Expr table = context.NewVar("sources", Scalar::kPointer);
      tables_.push_back(
          {{table, Scalar::kI32}, {sources.begin(), sources.end()}});
      offsets = Cast(Scalar::kI64,
                     LoadAt(table, Scalar::kI32, Start(context, lanes)));
    }
    return LoadAt(LoadSymbol(sweeper_.Spill(vector, "lanes", out)),
                  vector.type().scalar(), offsets);
  }

  void LowerLet(const Let& let, Block& out) {
    const Expr value = let.value;
    const int lanes = value.type().lanes();
    if (value.type() == Scalar::kPointer) {
      sweeper_.NoteAlias(let.var, value);
    }
    // Accesses must see the ramps in their offsets and masks.
    const bool is_form =
        lanes > 1 && !value.Has(Expr::kHasLoad) &&
        (value.op() == Op::kRamp || value.op() == Op::kBroadcast ||
         (value.type().is_bool() && FoldAtEnds(Op::kAnd, value)));
    if (is_form) {
      values_[let.var] = value;
    } else if (lanes == 1 || sweeper_.CanBeVariable(value)) {
      values_.erase(let.var);
      out.push_back(let);
    } else {
      const Expr spilled = sweeper_.Spill(value, let.var.name(), out);
      values_[let.var] = spilled;
    }
  }

  Sweeper sweeper_;
  std::vector<ConstantBuffer> tables_;
  ExprMap<bool> has_vectors_;
  ExprMap<Expr> values_;  // Of the vector variables that are gone.
};

}  // namespace

Scalarized Scalarize(const Block& body, const Vectors* native) {
  return Scalarizer(native, /*keeps_stores=*/false).Run(body);
}

Scalarized MakeLanewise(const Block& body) {
  return Scalarizer(nullptr, /*keeps_stores=*/true).Run(body);
}

}  // namespace heddle::c_family
