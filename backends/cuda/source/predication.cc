#include "heddle/backends/cuda/source/predication.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "absl/strings/str_cat.h"
#include "heddle/backends/c_family/lanes.h"
#include "heddle/backends/cuda/source/mask_loads.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::cuda {
namespace {

using Statements = std::span<const Stmt>;

constexpr std::string_view kWarpMax =
    R"(static __device__ __forceinline__ i64 heddle_warp_max(i64 value) {
  #pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const i64 other = __shfl_xor_sync(~0u, value, distance);
    value = other > value ? other : value;
  }
  return value;
})";

bool HoldsCheck(Statements statements) {
  return std::ranges::any_of(statements, [](const Stmt& stmt) {
    bool holds = std::holds_alternative<Assert>(stmt);
    ForEachBlock(
        stmt, [&](const Block& inner) { holds = holds || HoldsCheck(inner); });
    return holds;
  });
}

bool Binds(const Stmt& stmt) {
  return std::holds_alternative<Let>(stmt) ||
         std::holds_alternative<Allocate>(stmt);
}

}  // namespace

size_t Predicator::TakeRun(Statements rest) {
  const Stmt& stmt = rest.front();
  if (KernelText::HoldsBarrier(stmt)) {
    return 0;
  }
  if (!HoldsCheck(rest.first(1))) {
    if (!Touches(rest.first(1))) {
      return 0;
    }
    Write(rest.first(1), context_.Bool(true));
    return 1;
  }
  // A check that stands alone among barriers stops the whole block.
  const bool is_alone =
      std::holds_alternative<Assert>(stmt) &&
      text_.warps().IsUniform(std::get<Assert>(stmt).condition);
  const Statements run(rest.begin(),
                       std::ranges::find_if(rest, [](const Stmt& next) {
                         return KernelText::HoldsBarrier(next);
                       }));
  if (is_alone || !Touches(run)) {
    return 0;
  }
  Block start;
  const Expr cell = c_family::NewArray(context_, "alive", Scalar::kBool, start);
  start.push_back(Store{
      cell, {context_.Index(0)}, context_.Bool(true), context_.Bool(true)});
  text_.WriteBlock(start);
  alive_ = c_family::LoadAt(cell, Scalar::kBool, context_.Index(0));
  Write(run, context_.Bool(true));
  alive_ = {};
  return run.size();
}

bool Predicator::Touches(Statements statements) const {
  return std::ranges::any_of(statements, [&](const Stmt& stmt) {
    bool touches = false;
    ForEachExpr(stmt, [&](Expr root) {
      Walk(root, [&](Expr e) {
        touches = touches || (e.is_var() && IsCollective(e));
        return !touches && e.Has(Expr::kHasLoad);
      });
    });
    ForEachBlock(
        stmt, [&](const Block& inner) { touches = touches || Touches(inner); });
    return touches;
  });
}

void Predicator::Write(Statements statements, Expr active) {
  while (!statements.empty()) {
    const Stmt& stmt = statements.front();
    Statements done = statements.first(1);
    text_.BeginStatement();
    if (const auto* let = std::get_if<Let>(&stmt)) {
      text_.Define(let->var, MakeSafe(let->value, active));
    } else if (std::holds_alternative<Allocate>(stmt)) {
      text_.WriteBlock(done);
    } else if (!Touches(done)) {
      done = {statements.begin(),
              std::ranges::find_if(statements, [&](const Stmt& next) {
                return Binds(next) || Touches({&next, 1});
              })};
      WriteGuarded(done, active);
    } else if (const auto* store = std::get_if<Store>(&stmt)) {
      WriteStore(*store, active);
    } else if (const auto* branch = std::get_if<If>(&stmt)) {
      WriteBranch(*branch, active);
    } else if (const auto* loop = std::get_if<For>(&stmt)) {
      WriteLoop(*loop, active);
    } else {
      Stmt check = stmt;
      ForEachExpr(check, [&](Expr& e) { e = StageLoads(e); });
      WriteGuarded({&check, 1}, active);
    }
    statements = statements.subspan(done.size());
    if (alive_ && !statements.empty() && HoldsCheck(done)) {
      WriteWhere(And(active, alive_), statements);
      return;
    }
  }
}

void Predicator::WriteGuarded(Statements statements, Expr active) {
  if (!active.Is(1)) {
    text_.Open(absl::StrCat("if (", text_.Print(active).text, ")"));
  }
  if (HoldsCheck(statements)) {
    const c_family::Code cell = text_.Element(LoadSymbol(alive_), Scalar::kBool,
                                              LoadIndices(alive_)[0]);
    text_.WriteContained(statements, cell.text + " = false;");
  } else {
    text_.WriteBlock(statements);
  }
  if (!active.Is(1)) {
    text_.Close();
  }
}

std::string Predicator::Vote(const char* kind, Expr condition) {
  return absl::StrCat("__", kind, "_sync(~0u, ", text_.Print(condition).text,
                      ")");
}

Expr Predicator::MakeSafe(Expr value, Expr active) {
  if (text_.warps().IsUniform(value)) {
    return value;
  }
  value = StageLoads(value);
  return active.Is(1) ? value : MaskLoads(value, active);
}

Expr Predicator::Named(const std::string& name, Expr value) {
  if (value.operands().empty()) {
    return value;
  }
  const Expr var = context_.NewVar(name, value.type(), value.range());
  text_.BeginStatement();
  text_.Define(var, value);
  return var;
}

void Predicator::WriteWhere(Expr condition, Statements statements) {
  const Expr active = Named("active", condition);
  text_.Open(absl::StrCat("if (", Vote("any", active), ")"));
  Write(statements, active);
  text_.Close();
}

void Predicator::WriteBranch(const If& branch, Expr active) {
  if (text_.warps().IsUniform(branch.condition)) {
    text_.Open(
        branch.condition.Is(1) && branch.else_body.empty()
            ? ""
            : absl::StrCat("if (", text_.Print(branch.condition).text, ")"));
    Write(branch.then_body, active);
    if (!branch.else_body.empty()) {
      text_.Close("else");
      Write(branch.else_body, active);
    }
    text_.Close();
    return;
  }
  Expr condition = MakeSafe(branch.condition, active);
  if (!branch.else_body.empty()) {
    condition = Named("condition", condition);
  }
  WriteWhere(And(active, condition), branch.then_body);
  if (!branch.else_body.empty()) {
    WriteWhere(And(active, Not(condition)), branch.else_body);
  }
}

void Predicator::WriteLoop(const For& loop, Expr active) {
  const bool is_even =
      text_.warps().IsUniform(loop.begin) && text_.warps().IsUniform(loop.end);
  const Expr begin =
      Named(loop.var.name() + ".begin", MakeSafe(loop.begin, active));
  const Expr end = Named(loop.var.name() + ".end", MakeSafe(loop.end, active));
  Expr last = end;
  Expr takes = active;
  if (!is_even) {
    text_.dialect().AddToPreamble(kWarpMax);
    const Expr trips = context_.NewVar(loop.var.name() + ".trips", kIndexType);
    const Expr own =
        Select(And(active, Lt(begin, end)), end - begin, context_.Index(0));
    text_.DefineFromStorage(
        trips, {absl::StrCat("heddle_warp_max(", text_.Print(own).text, ")")});
    last = begin.Is(0) ? trips : begin + trips;
    takes = And(takes, Lt(loop.var, end));
  }
  const bool has_check = HoldsCheck(loop.body);
  const bool is_small = is_even && begin.is_const() &&
                        ValueRange::Of(Scalar::kI32).Contains(begin.range()) &&
                        ValueRange::Of(Scalar::kI32).Contains(end.range());
  const c_family::Code first = text_.Print(begin);
  const c_family::Code limit = text_.Print(last);
  if (loop.kind == LoopKind::kUnrolled) {
    text_.Line(text_.dialect().style().unroll);
  }
  text_.OpenLoop(loop.var, is_small ? Scalar::kI32 : Scalar::kI64, first,
                 limit);
  if (is_even && !has_check) {
    Write(loop.body, active);
  } else {
    WriteWhere(has_check ? And(takes, alive_) : takes, loop.body);
  }
  text_.Close();
}

}  // namespace heddle::cuda
