// The host's walk. It launches each parallel loop that it meets, steers the
// loops and branches around those, and gathers all else into kernels of one
// thread, so that data stays on the device.

#include "heddle/passes/gpu/lower.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/fills.h"
#include "heddle/passes/gpu/launch.h"
#include "heddle/passes/gpu/prepare.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

// Devices take as few as 1,024 bytes of arguments. A pointer may be two words.
constexpr int kMaxWords = 112;

int WordsOf(Expr var) { return var.type() == Scalar::kPointer ? 2 : 1; }

int WordsOf(const Stmt& stmt) {
  int words = 0;
  for (Expr var : FreeVars(Just(stmt))) {
    words += WordsOf(var);
  }
  return words;
}

// A fill in a serial loop is not worth a launch in each iteration.
bool HoldsLaunch(const Stmt& stmt, bool counts_fills = true) {
  const auto* loop = std::get_if<For>(&stmt);
  if (loop != nullptr && loop->kind == LoopKind::kParallel &&
      (loop->axis != GridAxis::kThreads ||
       (counts_fills && IsLargeFill(*loop)))) {
    return true;
  }
  bool holds = false;
  ForEachBlock(stmt, [&](const Block& inner) {
    holds = holds || std::ranges::any_of(inner, [&](const Stmt& next) {
              return HoldsLaunch(next, counts_fills && loop == nullptr);
            });
  });
  return holds;
}

bool HasOpenSize(const Stmt& stmt) {
  const auto* allocate = std::get_if<Allocate>(&stmt);
  return allocate != nullptr &&
         !std::ranges::all_of(allocate->factors, &Expr::is_const);
}

class HostWalk final : public Surroundings {
 public:
  HostWalk(const Block& body, const Limits& limits, Program& program)
      : context_(*program.context), limits_(limits), program_(program) {
    ForEachStmt(body, [&](const Stmt& stmt) {
      if (const auto* store = std::get_if<Store>(&stmt)) {
        written_.insert(store->symbol);
      }
    });
  }

  absl::Status Visit(Block block, Steps& out) {
    Level level;
    Level* const outer = std::exchange(level_, &level);
    for (size_t i = 0; i < block.size(); ++i) {
      if (!std::holds_alternative<Free>(block[i])) {
        for (Expr var : FreeVars(Just(block[i]))) {
          level.last_use[var] = i;
        }
      }
    }
    for (; level.position < block.size(); ++level.position) {
      HEDDLE_RETURN_IF_ERROR(Visit(std::move(block[level.position]), out));
    }
    HEDDLE_RETURN_IF_ERROR(Flush(out));
    for (Expr var : level.deferred) {
      deferred_.erase(var);
    }
    level_ = outer;
    return absl::OkStatus();
  }

 private:
  // The walk's place in a block.
  struct Level {
    size_t position = 0;
    ExprMap<size_t> last_use;
    std::vector<Expr> deferred;
    absl::flat_hash_set<Expr> allocated;  // By the host.
  };

  absl::Status Visit(Stmt stmt, Steps& out) {
    if (const auto* let = std::get_if<Let>(&stmt)) {
      if (IsOnHost(let->value)) {
        out.emplace_back(*let);
        return absl::OkStatus();
      }
      if (IsStable(let->value)) {
        Defer(*let);
        return absl::OkStatus();
      }
    } else if (auto* check = std::get_if<Assert>(&stmt)) {
      if (IsOnHost(check->condition) &&
          std::ranges::all_of(check->values,
                              [&](Expr e) { return IsOnHost(e); })) {
        HEDDLE_RETURN_IF_ERROR(Flush(out));
        out.emplace_back(std::move(*check));
        return absl::OkStatus();
      }
    } else if (auto* allocate = std::get_if<Allocate>(&stmt)) {
      if (allocate->memory == Memory::kHeap) {
        for (Expr& factor : allocate->factors) {
          HEDDLE_ASSIGN_OR_RETURN(factor, OnHost(factor, out));
        }
        AllocateOnHost(std::move(*allocate), out);
        return absl::OkStatus();
      }
      allocate->memory = Memory::kStack;  // No block is here to share it.
    } else if (const auto* free = std::get_if<Free>(&stmt)) {
      if (level_->allocated.contains(free->symbol)) {
        (pending_.empty() ? out : frees_).emplace_back(*free);
      }
      return absl::OkStatus();
    } else if (!std::holds_alternative<Store>(stmt)) {
      return VisitCompound(std::move(stmt), out);
    }
    return Pend(std::move(stmt), out);
  }

  absl::Status VisitCompound(Stmt stmt, Steps& out) {
    auto* loop = std::get_if<For>(&stmt);
    const bool has_open_size = Holds(Just(stmt), HasOpenSize);
    const bool holds_launch = HoldsLaunch(stmt);
    if (!holds_launch && !has_open_size && WordsOf(stmt) <= kMaxWords) {
      return Pend(std::move(stmt), out);
    }
    HEDDLE_RETURN_IF_ERROR(Flush(out));
    if (loop == nullptr) {
      If& branch = std::get<If>(stmt);
      HostBranch steps;
      HEDDLE_ASSIGN_OR_RETURN(steps.condition, OnHost(branch.condition, out));
      HEDDLE_RETURN_IF_ERROR(
          Visit(std::move(branch.then_body), steps.then_body));
      HEDDLE_RETURN_IF_ERROR(
          Visit(std::move(branch.else_body), steps.else_body));
      out.emplace_back(std::move(steps));
      return absl::OkStatus();
    }
    HEDDLE_ASSIGN_OR_RETURN(loop->begin, OnHost(loop->begin, out));
    HEDDLE_ASSIGN_OR_RETURN(loop->end, OnHost(loop->end, out));
    const bool is_kernel = loop->kind == LoopKind::kParallel ||
                           (!holds_launch && WordsOf(stmt) <= kMaxWords);
    if (is_kernel) {
      Block nest = {stmt};
      if (loop->axis == GridAxis::kThreads) {
        SpreadOverGrid(std::get<For>(nest[0]));
      }
      RemoveFrees(nest);
      // Spreading can lose the bounds on a size, so it comes first.
      if (!has_open_size || CanLaunch(context_, nest)) {
        return AddLaunch(std::move(nest), limits_, *this, program_, out);
      }
    }
    HostLoop steps = {loop->var, loop->begin, loop->end};
    HEDDLE_RETURN_IF_ERROR(Visit(std::move(loop->body), steps.body));
    out.emplace_back(std::move(steps));
    return absl::OkStatus();
  }

  bool IsOnHost(Expr e) const {
    return IsForHost(e) && std::ranges::none_of(FreeVars(e), [&](Expr var) {
             return deferred_.contains(var) || pending_vars_.contains(var);
           });
  }

  // Whether any later kernel can work it out for itself.
  bool IsStable(Expr e) const {
    return std::ranges::none_of(FreeVars(e), [&](Expr var) {
      return written_.contains(var) || pending_vars_.contains(var);
    });
  }

  void Defer(const Let& let) {
    deferred_[let.var] = let.value;
    level_->deferred.push_back(let.var);
  }

  void AllocateOnHost(Allocate allocate, Steps& out) {
    allocate.memory = Memory::kHeap;
    level_->allocated.insert(allocate.buffer.symbol);
    out.emplace_back(std::move(allocate));
  }

  absl::Status Pend(Stmt stmt, Steps& out) {
    const std::vector<Expr> vars = FreeVars(Just(stmt));
    auto new_words = [&] {
      int words = 0;
      for (Expr var : vars) {
        words += pending_uses_.contains(var) ? 0 : WordsOf(var);
      }
      return words;
    };
    if (pending_words_ + new_words() > kMaxWords) {
      HEDDLE_RETURN_IF_ERROR(Flush(out));
    }
    pending_words_ += new_words();
    pending_uses_.insert(vars.begin(), vars.end());
    if (!std::holds_alternative<For>(stmt) && BoundBy(stmt)) {
      pending_vars_.insert(BoundBy(stmt));
    }
    pending_.push_back(std::move(stmt));
    return absl::OkStatus();
  }

  // A new place in global memory, to which `body` stores `value`.
  Expr Keep(const std::string& name, Expr value, Block& body, Steps& out) {
    const Type type = value.type();
    const Allocate cell = NewBuffer(
        name, type.scalar(), context_.Index(type.lanes()), Memory::kHeap);
    out.emplace_back(cell);
    body.emplace_back(StoreAt(cell.buffer.symbol, context_.Index(0), value));
    return cell.buffer.symbol;
  }

  // Launches the gathered statements. What they bind for later ones moves to
  // global memory.
  absl::Status Flush(Steps& out) {
    Block body;
    std::vector<Let> kept;
    for (Stmt& stmt : std::exchange(pending_, {})) {
      const Expr var = BoundBy(stmt);
      const auto use = level_->last_use.find(var);
      const bool escapes = pending_vars_.contains(var) &&
                           use != level_->last_use.end() &&
                           use->second >= level_->position;
      if (auto* allocate = std::get_if<Allocate>(&stmt);
          allocate != nullptr && escapes) {
        AllocateOnHost(std::move(*allocate), out);
        continue;
      }
      body.push_back(std::move(stmt));
      if (escapes) {
        const Expr cell = Keep(var.name(), var, body, out);
        kept.push_back({var, LoadAt(cell, var.type(), context_.Index(0))});
      }
    }
    pending_vars_.clear();
    pending_uses_.clear();
    pending_words_ = 0;
    Steps frees = std::exchange(frees_, {});
    if (!body.empty()) {
      RemoveFrees(body);
      HEDDLE_RETURN_IF_ERROR(
          AddLaunch(std::move(body), limits_, *this, program_, out));
    }
    std::ranges::for_each(kept, [&](const Let& let) { Defer(let); });
    std::ranges::move(frees, std::back_inserter(out));
    return absl::OkStatus();
  }

  absl::StatusOr<Expr> OnHost(Expr e, Steps& out) override {
    if (IsOnHost(e)) {
      return e;
    }
    const Expr cell = Keep("value", e, pending_, out);
    HEDDLE_RETURN_IF_ERROR(Flush(out));
    const Expr var = context_.NewVar("value", e.type(), e.range());
    out.emplace_back(ReadBack{var, cell});
    out.emplace_back(Free{cell});
    return var;
  }

  void Supply(Block& body) override {
    Block lets;
    absl::flat_hash_set<Expr> supplied;
    auto supply = [&](auto& self, const std::vector<Expr>& vars) -> void {
      for (Expr var : vars) {
        const auto found = deferred_.find(var);
        if (found != deferred_.end() && supplied.insert(var).second) {
          self(self, FreeVars(found->second));
          lets.emplace_back(Let{var, found->second});
        }
      }
    };
    supply(supply, FreeVars(body));
    body.insert(body.begin(), lets.begin(), lets.end());
  }

  Context& context_;
  const Limits& limits_;
  Program& program_;
  absl::flat_hash_set<Expr> written_;
  Level* level_ = nullptr;
  // The variables in scope that only the device can evaluate, with their
  // values.
  ExprMap<Expr> deferred_;

  // The next kernel of one thread: its statements, what they bind and use, and
  // the steps that wait for it.
  Block pending_;
  absl::flat_hash_set<Expr> pending_vars_;
  absl::flat_hash_set<Expr> pending_uses_;
  int pending_words_ = 0;
  Steps frees_;
};

}  // namespace

absl::StatusOr<Program> Lower(const Function& function, const Limits& limits) {
  Program program = {.context = function.context,
                     .name = function.name,
                     .parameters = function.parameters,
                     .buffer_map = function.buffer_map,
                     .constants = function.constants,
                     .strict = function.strict};
  for (const BufferBinding& binding : function.buffer_map) {
    program.steps.emplace_back(Let{
        binding.buffer.symbol, ReadTensor(binding.handle, TensorField::kData)});
  }
  Block body = WithPlainPointers(function);
  HEDDLE_RETURN_IF_ERROR(CheckElements(function, body));
  // In a Function that atom is a hint like any other, and changes no meaning.
  ForEachStmt(body, [](Stmt& stmt) {
    if (IsButterfly(stmt)) {
      std::get<For>(stmt).atom.clear();
    }
  });
  HostWalk walk(body, limits, program);
  HEDDLE_RETURN_IF_ERROR(walk.Visit(std::move(body), program.steps));
  return program;
}

}  // namespace heddle::gpu
