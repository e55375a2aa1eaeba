#include "heddle/passes/loop/simplify.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/integer_math.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/analysis/solve.h"
#include "heddle/passes/loop/dead_code.h"
#include "heddle/passes/loop/loops.h"

namespace heddle {
namespace {

constexpr size_t kSmallForm = 4;  // In terms.

bool IsCheap(Expr value) {
  if (value.op() == Op::kBroadcast || value.op() == Op::kRamp) {
    return std::ranges::all_of(value.operands(), IsCheap);
  }
  if (value.type() != kIndexType) {
    return value.is_const() || value.is_var();
  }
  const LinearForm form = LinearForm::Of(value);
  return form.terms.size() <= kSmallForm &&
         std::ranges::all_of(form.terms, &Expr::is_var,
                             &LinearForm::Term::atom);
}

// A variable's range may be all that shows its uses not to wrap.
bool KeepsRange(const Let& let) {
  const ValueRange& promised = let.var.range();
  const ValueRange& actual = let.value.range();
  return promised.Contains(actual) ||
         (actual.max - actual.min <= 4 * (promised.max - promised.min + 16) &&
          std::max(-actual.min, actual.max) < Int128{1} << 56);
}

// Each Visit appends to `out` what becomes of a statement.
class FunctionSimplifier {
 public:
  explicit FunctionSimplifier(const Function& function)
      : context_(*function.context), simplifier_(context_) {
    for (Expr var : BufferMapVars(function)) {
      pinned_.insert(var);
    }
    ForEachStmt(function.body, [&](const Stmt& stmt) {
      if (const auto* let = std::get_if<Let>(&stmt)) {
        ++bindings_[let->var];
      } else if (const auto* loop = std::get_if<For>(&stmt)) {
        ++bindings_[loop->var];
      }
    });
  }

  // `known` holds throughout the block.
  Block VisitBlock(Block block, Expr known) {
    const Simplifier::Scope scope(simplifier_);
    simplifier_.Assume(known);
    const size_t outer = inlined_order_.size();
    Block out;
    for (size_t i = 0; i < block.size(); ++i) {
      Visit(std::move(block[i]), /*last=*/i + 1 == block.size(), out);
    }
    for (; inlined_order_.size() > outer; inlined_order_.pop_back()) {
      inlined_.erase(inlined_order_.back());
    }
    return out;
  }

 private:
  void Visit(Stmt stmt, bool last, Block& out) {
    ForEachExpr(stmt, [&](Expr& e) {
      e = simplifier_.Simplify(Substitute(e, inlined_));
    });
    if (auto* loop = std::get_if<For>(&stmt)) {
      VisitFor(std::move(*loop), last, out);
    } else if (auto* branch = std::get_if<If>(&stmt)) {
      VisitIf(std::move(*branch), last, out);
    } else if (Learn(stmt)) {
      out.push_back(std::move(stmt));
    }
  }

  // Returns whether the statement is still needed.
  bool Learn(const Stmt& stmt) {
    if (const auto* store = std::get_if<Store>(&stmt)) {
      return IntegerValue(store->mask) != 0;
    }
    if (const auto* check = std::get_if<Assert>(&stmt)) {
      simplifier_.Assume(check->condition);
      return !check->condition.Is(1);
    }
    const auto* let = std::get_if<Let>(&stmt);
    if (let == nullptr) {
      return true;
    }
    if (!IsCheap(let->value) || !KeepsRange(*let)) {
      simplifier_.Define(let->var, let->value);
      return true;
    }
    inlined_[let->var] = let->value;
    inlined_order_.push_back(let->var);
    if (let->var.type() == kIndexType) {
      const ValueRange& promised = let->var.range();
      if (promised.min > let->value.range().min) {
        simplifier_.Assume(Le(static_cast<int64_t>(promised.min), let->value));
      }
      if (promised.max < std::min<Int128>(let->value.range().max, 1 << 30)) {
        simplifier_.Assume(Le(let->value, static_cast<int64_t>(promised.max)));
      }
    }
    return pinned_.contains(let->var);
  }

  void VisitIf(If branch, bool last, Block& out) {
    const Expr condition = branch.condition;
    if (condition.is_const()) {
      Block& taken = condition.Is(1) ? branch.then_body : branch.else_body;
      Splice(VisitBlock(std::move(taken), context_.Bool(true)), last, out);
      return;
    }
    branch.then_body = VisitBlock(std::move(branch.then_body), condition);
    if (!branch.else_body.empty()) {
      branch.else_body =
          VisitBlock(std::move(branch.else_body), Not(condition));
    }
    EmitIf(std::move(branch), out);
  }

  void EmitIf(If branch, Block& out) {
    if (branch.then_body.empty()) {
      if (branch.else_body.empty()) {
        return;
      }
      branch.condition = simplifier_.Simplify(Not(branch.condition));
      std::swap(branch.then_body, branch.else_body);
    }
    If* previous = out.empty() ? nullptr : std::get_if<If>(&out.back());
    if (previous == nullptr || previous->condition != branch.condition ||
        branch.condition.Has(Expr::kHasLoad)) {
      out.push_back(std::move(branch));
      return;
    }
    Seal(previous->then_body);
    Append(std::move(branch.then_body), previous->then_body);
    Seal(previous->else_body);
    Append(std::move(branch.else_body), previous->else_body);
  }

  void Splice(Block block, bool last, Block& out) {
    if (!last) {
      Seal(block);
    }
    Append(std::move(block), out);
  }

  // Lets more statements follow: an allocation must still end here, and so must
  // a variable that may be bound again.
  void Seal(Block& block) {
    const auto open = std::ranges::find_if(block, [&](const Stmt& stmt) {
      const auto* let = std::get_if<Let>(&stmt);
      return let != nullptr ? bindings_[let->var] > 1
                            : std::holds_alternative<Allocate>(stmt);
    });
    if (open != block.end()) {
      Block tail(std::make_move_iterator(open),
                 std::make_move_iterator(block.end()));
      block.erase(open, block.end());
      block.push_back(If{context_.Bool(true), std::move(tail), {}});
    }
  }

  void VisitFor(For loop, bool last, Block& out) {
    HoldToMaxExtent(loop);
    const Expr extent = loop.end - loop.begin;
    const bool bounded = HasMaxExtent(loop);
    if (bounded) {
      TightenMaxExtent(loop);
    }
    const bool at_most_once =
        (bounded && loop.max_extent == 1) ||
        simplifier_.Prove(extent.may_wrap() ? Le(loop.end, loop.begin)
                                            : Le(extent, 1));
    if (at_most_once) {
      loop.body.insert(loop.body.begin(), Let{loop.var, loop.begin});
      VisitIf({simplifier_.Simplify(Lt(loop.begin, loop.end)),
               std::move(loop.body),
               {}},
              last, out);
      return;
    }
    const Expr from_begin = Le(loop.begin, loop.var);
    const bool keeps_shape = in_instruction_ || IsInstruction(loop);
    const bool outer = std::exchange(in_instruction_, keeps_shape);
    loop.body = VisitBlock(std::move(loop.body),
                           And(from_begin, Lt(loop.var, loop.end)));
    in_instruction_ = outer;
    if (loop.body.empty()) {
      return;
    }
    if (keeps_shape) {
      out.push_back(std::move(loop));
    } else {
      LiftGuard(std::move(loop), out);
    }
  }

  void TightenMaxExtent(For& loop) {
    const std::optional<int64_t> most = MostIterations(loop, simplifier_);
    if (!most || *most >= loop.max_extent) {
      return;
    }
    // A vector that is masked anyway is best left a size that machines have.
    const auto lanes = static_cast<uint64_t>(std::max<int64_t>(*most, 1));
    const bool round = loop.kind == LoopKind::kVector &&
                       !simplifier_.Simplify(loop.end - loop.begin).is_const();
    loop.max_extent =
        std::min(loop.max_extent,
                 static_cast<int64_t>(round ? std::bit_ceil(lanes) : lanes));
  }

  // If the body is one If, after any lets, moves what it can of the condition
  // into the loop's bounds or out of the loop.
  void LiftGuard(For loop, Block& out) {
    const auto first = std::ranges::find_if(loop.body, [](const Stmt& stmt) {
      return !std::holds_alternative<Let>(stmt);
    });
    If* guard =
        loop.body.end() - first == 1 ? std::get_if<If>(&*first) : nullptr;
    if (guard == nullptr) {
      out.push_back(std::move(loop));
      return;
    }
    auto is_movable = [&](Expr condition) {
      return !condition.Has(Expr::kHasLoad) &&
             std::none_of(loop.body.begin(), first, [&](const Stmt& stmt) {
               return Uses(condition, std::get<Let>(stmt).var);
             });
    };
    if (!guard->else_body.empty()) {
      if (loop.body.size() == 1 && is_movable(guard->condition) &&
          !Uses(guard->condition, loop.var)) {
        Unswitch(std::move(loop), out);
      } else {
        out.push_back(std::move(loop));
      }
      return;
    }
    Expr outside = context_.Bool(true);
    Expr inside = outside;
    for (Expr part : Flatten(Op::kAnd, guard->condition)) {
      if (!is_movable(part) || !Narrow(loop, part, outside)) {
        inside = And(inside, part);
      }
    }
    guard->condition = inside;
    if (inside.Is(1)) {
      Block body = std::move(guard->then_body);
      loop.body.pop_back();
      Append(std::move(body), loop.body);
    }
    if (outside.Is(1)) {
      out.push_back(std::move(loop));
      return;
    }
    If branch = {simplifier_.Simplify(outside), {}, {}};
    branch.then_body.push_back(std::move(loop));
    EmitIf(std::move(branch), out);
  }

  // Leaves only the iterations where `condition` holds, given `outside`.
  bool Narrow(For& loop, Expr condition, Expr& outside) {
    const std::optional<Iterations> iterations =
        loop.kind == LoopKind::kSerial || !Uses(condition, loop.var)
            ? SolveFor(loop.var, condition)
            : std::nullopt;
    if (!iterations) {
      return false;
    }
    for (Expr begin : iterations->begins) {
      loop.begin = simplifier_.Simplify(Max(loop.begin, begin));
    }
    for (Expr end : iterations->ends) {
      loop.end = simplifier_.Simplify(Min(loop.end, end));
    }
    for (Expr invariant : iterations->conditions) {
      outside = And(outside, invariant);
    }
    return true;
  }

  void Unswitch(For loop, Block& out) {
    If branch = std::get<If>(std::move(loop.body[0]));
    for (Block* body : {&branch.then_body, &branch.else_body}) {
      For copy = Rebuilt(loop, loop.begin, loop.end, std::move(*body));
      *body = Block();
      body->push_back(std::move(copy));
    }
    EmitIf(std::move(branch), out);
  }

  Context& context_;
  Simplifier simplifier_;
  absl::flat_hash_set<Expr> pinned_;
  ExprMap<int> bindings_;  // How many statements bind each variable.
  ExprMap<Expr> inlined_;
  std::vector<Expr> inlined_order_;
  bool in_instruction_ = false;
};

}  // namespace

void SimplifyFunction(Function& function) {
  FunctionSimplifier simplifier(function);
  function.body = simplifier.VisitBlock(std::move(function.body),
                                        function.context->Bool(true));
  RemoveDeadCode(function);
}

}  // namespace heddle
