#include "heddle/passes/loop/flatten.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/loop/evaluate_once.h"
#include "heddle/passes/loop/statements.h"

namespace heddle {
namespace {

// Cuts the indices into digits, and calls `visit` with each and its stride.
void ForEachDigit(std::span<const Dimension> dimensions,
                  std::span<const Expr> indices,
                  absl::FunctionRef<void(Expr, Expr)> visit) {
  for (size_t d = 0; d < indices.size(); ++d) {
    const Dimension& dimension = dimensions[d];
    Expr rest = indices[d];
    const int lanes = rest.type().lanes();
    if (dimension.modulus != 0) {
      rest = rest % dimension.modulus;
    } else if (!dimension.min.Is(0)) {
      rest = rest - Broadcast(dimension.min, lanes);
    }
    for (const Mode& mode : dimension.modes) {
      if (&mode == &dimension.modes.back()) {
        visit(rest, mode.stride);
      } else {
        const Expr extent = Broadcast(mode.extent, lanes);
        visit(rest % extent, mode.stride);
        rest = rest / extent;
      }
    }
  }
}

// The offsets of an access to several lanes, which only written IR has here.
Expr LaneOffsets(std::span<const Dimension> dimensions,
                 const OffsetSwizzle& swizzle, std::span<const Expr> indices,
                 Expr zeros) {
  const int lanes = zeros.type().lanes();
  Expr sum = zeros;
  ForEachDigit(dimensions, indices, [&](Expr digit, Expr stride) {
    const Expr term = stride.Is(1) ? digit : digit * Broadcast(stride, lanes);
    sum = sum == zeros ? term : sum + term;
  });
  if (swizzle.bits == 0) {
    return sum;
  }
  auto apply = [](Op op, Operand a, Operand b) {
    return Operand::Apply(op, a, b);
  };
  const int from = swizzle.base + std::max(swizzle.shift, 0);
  const Expr field = apply(Op::kBitAnd, apply(Op::kShr, sum, from),
                           (int64_t{1} << swizzle.bits) - 1);
  return apply(Op::kBitXor, sum, apply(Op::kShl, field, from - swizzle.shift));
}

// A sum of digits times strides. Unlike a LinearForm it may wrap, as the offset
// of a masked access, or one with a caller's strides, is not known not to.
class Offset {
 public:
  void Add(Expr digit, Expr stride) {
    if (!stride.is_const()) {
      if (!digit.Is(0)) {
        terms_.push_back(
            {digit.Is(1) ? stride : digit * stride, 1, digit.newest_var()});
      }
      return;
    }
    const auto scale = static_cast<uint64_t>(stride.int_value());
    const LinearForm form = LinearForm::Of(digit);
    constant_ += scale * static_cast<uint64_t>(form.constant);
    for (const auto& [atom, coefficient] : form.terms) {
      auto same = std::ranges::find(terms_, atom, &Term::atom);
      if (same == terms_.end()) {
        same = terms_.insert(same, {atom, 0, atom.newest_var()});
      }
      same->coefficient += scale * static_cast<uint64_t>(coefficient);
    }
  }

  // Moves the terms that are multiples of `factor`, divided by it, to `whole`.
  void MoveMultiples(uint64_t factor, Offset& whole) {
    std::erase_if(terms_, [&](const Term& term) {
      const bool moves = term.coefficient % factor == 0;
      if (moves) {
        whole.terms_.push_back(
            {term.atom,
             static_cast<uint64_t>(static_cast<int64_t>(term.coefficient) /
                                   static_cast<int64_t>(factor)),
             term.newest_var});
      }
      return moves;
    });
  }

  Expr ToExpr(Context& context) && {
    std::ranges::stable_sort(terms_, {}, &Term::newest_var);
    Expr sum;
    auto add = [&](Expr atom, uint64_t coefficient) {
      const bool subtract = sum && static_cast<int64_t>(coefficient) < 0;
      Expr term = context.Index(
          static_cast<int64_t>(subtract ? -coefficient : coefficient));
      if (atom) {
        term = term.Is(1) ? atom : atom * term;
      }
      sum = sum ? Binary(subtract ? Op::kSub : Op::kAdd, sum, term) : term;
    };
    for (const Term& term : terms_) {
      if (term.coefficient != 0) {
        add(term.atom, term.coefficient);
      }
    }
    if (constant_ != 0 || !sum) {
      add({}, constant_);
    }
    return sum;
  }

 private:
  struct Term {
    Expr atom;
    uint64_t coefficient;
    uint32_t newest_var;  // Of the digit: a stride is fixed further out.
  };

  std::vector<Term> terms_;
  uint64_t constant_ = 0;
};

bool AllocatesSwizzled(const Stmt& stmt) {
  const auto* allocate = std::get_if<Allocate>(&stmt);
  return allocate != nullptr && allocate->buffer.swizzle.bits != 0;
}

class Flattener {
 public:
  explicit Flattener(Context& context)
      : context_(context), simplifier_(context) {}

  void Run(Function& function) {
    if (Holds(function.body, AllocatesSwizzled)) {
      facts_.emplace(context_);
    }
    ExprMap<Expr> pointers;  // By the tensor field that they hold.
    for (const Stmt& stmt : function.body) {
      if (const auto* let = std::get_if<Let>(&stmt);
          let != nullptr && let->var.type() == Scalar::kPointer) {
        pointers[let->value] = let->var;
      }
    }
    for (BufferBinding& binding : function.buffer_map) {
      // The shape stays, as callers need it.
      std::vector<Dimension> shape = binding.buffer.dimensions;
      for (Dimension& dimension : shape) {
        dimension.modes.clear();
      }
      Declare(binding.buffer,
              pointers[ReadTensor(binding.handle, TensorField::kData)]);
      binding.buffer.dimensions = std::move(shape);
    }
    for (ConstantBuffer& table : function.constants) {
      MakeRowMajor(table.buffer);
      Declare(table.buffer, NewPointer(table.buffer));
    }
    Flatten(function.body);
  }

 private:
  struct Storage {
    Expr pointer;
    std::vector<Dimension> dimensions;
    OffsetSwizzle swizzle;
    // The strides that are whole runs of the swizzle, in runs.
    ExprMap<Expr> strides_in_runs;
  };

  Expr NewPointer(const Buffer& buffer) {
    return context_.NewVar(buffer.symbol.name(), Scalar::kPointer);
  }

  void Declare(Buffer& buffer, Expr pointer) {
    if (buffer.symbol.type() == Scalar::kBuffer) {
      ABSL_CHECK(pointer) << buffer.symbol.name() << " is not unpacked";
      storage_[buffer.symbol] = {pointer, std::exchange(buffer.dimensions, {}),
                                 std::exchange(buffer.swizzle, {})};
      buffer.symbol = pointer;
    }
  }

  void MakeRowMajor(Buffer& table) {
    Expr stride = context_.Index(1);
    for (size_t d = table.dimensions.size(); d-- > 0;) {
      Dimension& dimension = table.dimensions[d];
      if (dimension.modes.empty()) {
        dimension.modes = {{dimension.extent, stride}};
      }
      stride = simplifier_.Simplify(stride * dimension.extent);
    }
  }

  // Evaluates the storage map here, and each stride only here.
  void FixStorageMap(Buffer& buffer, Block& out) {
    for (size_t d = 0; d < buffer.dimensions.size(); ++d) {
      Dimension& dimension = buffer.dimensions[d];
      auto name = [&](const char* part) {
        return absl::StrCat(buffer.symbol.name(), ".", part, d);
      };
      dimension.min = EvaluateOnce(name("min"), dimension.min, out);
      for (Mode& mode : dimension.modes) {
        if (&mode != &dimension.modes.back()) {
          mode.extent = EvaluateOnce(name("extent"), mode.extent, out);
        }
        mode.stride = simplifier_.Simplify(mode.stride);
        if (!mode.stride.operands().empty()) {
          mode.stride = AppendLet(name("stride"), mode.stride, out);
          Learn(out.back());
        }
      }
    }
  }

  void Learn(const Stmt& stmt) {
    if (!facts_) {
      return;
    }
    if (const auto* let = std::get_if<Let>(&stmt);
        let != nullptr && let->var.type() == kIndexType) {
      facts_->Define(let->var, let->value);
    } else if (const auto* check = std::get_if<Assert>(&stmt)) {
      facts_->Assume(check->condition);
    }
  }

  void FindWholeRuns(Storage& storage, Block& out) {
    // With no bits, a swizzle's other fields may be anything.
    if (!facts_ || storage.swizzle.bits == 0) {
      return;
    }
    const int64_t run = int64_t{1} << storage.swizzle.base;
    for (const Dimension& dimension : storage.dimensions) {
      for (const auto& [extent, stride] : dimension.modes) {
        if (!stride.is_const() && facts_->Prove(Eq(stride % run, 0))) {
          storage.strides_in_runs[stride] =
              AppendLet(storage.pointer.name() + ".runs", stride / run, out);
        }
      }
    }
  }

  // The swizzle of `runs * 2^base + rest`.
  Expr Swizzled(const OffsetSwizzle& swizzle, Offset runs, Offset rest) {
    const int64_t run = int64_t{1} << swizzle.base;
    rest.MoveMultiples(run, runs);
    const Expr elements = std::move(rest).ToExpr(context_);
    runs.Add(simplifier_.Simplify(elements / run), context_.Index(1));
    const Expr number = std::move(runs).ToExpr(context_);
    const Expr mask = context_.Index((int64_t{1} << swizzle.bits) - 1);
    const Expr shift = context_.Index(std::abs(swizzle.shift));
    const Expr change =
        swizzle.shift < 0
            ? Binary(Op::kShl, Binary(Op::kBitAnd, number, mask), shift)
            : Binary(Op::kBitAnd, Binary(Op::kShr, number, shift), mask);
    const Expr moved = Binary(Op::kBitXor, number, change);
    return run == 1 ? moved
                    : moved * run + simplifier_.Simplify(elements % run);
  }

  void FlattenAccess(Expr& symbol, std::vector<Expr>& indices) {
    if (symbol.type() != Scalar::kBuffer) {
      return;
    }
    const Storage& storage = storage_.at(symbol);
    Offset offset;
    Offset runs;
    auto add = [&](Expr digit, Expr stride) {
      const auto found = storage.strides_in_runs.find(stride);
      if (found == storage.strides_in_runs.end()) {
        offset.Add(simplifier_.Simplify(digit), stride);
      } else {
        runs.Add(simplifier_.Simplify(digit), found->second);
      }
    };
    ForEachDigit(storage.dimensions, indices, add);
    symbol = storage.pointer;
    indices = {
        storage.swizzle.bits == 0
            ? std::move(offset).ToExpr(context_)
            : Swizzled(storage.swizzle, std::move(runs), std::move(offset))};
  }

  void FlattenAccess(Expr& symbol, std::vector<Expr>& indices, int lanes) {
    if (lanes == 1 || symbol.type() != Scalar::kBuffer) {
      return FlattenAccess(symbol, indices);
    }
    const Storage& storage = storage_.at(symbol);
    symbol = storage.pointer;
    indices = {LaneOffsets(storage.dimensions, storage.swizzle, indices,
                           context_.Number(kIndexType.WithLanes(lanes), 0))};
  }

  // Returns the flattened `root`. Indices are simplified while their own loads
  // still name buffers, so that no finished offset is rearranged.
  Expr FlattenLoads(Expr root, ExprMap<Expr>& memo) {
    return Rewrite(
        root,
        [&](Expr e) {
          if (!e.Has(Expr::kHasLoad)) {
            return e;
          }
          if (e.op() != Op::kLoad || LoadSymbol(e).type() != Scalar::kBuffer) {
            return Expr();
          }
          Expr symbol = LoadSymbol(e);
          std::vector<Expr> indices(LoadIndices(e).begin(),
                                    LoadIndices(e).end());
          FlattenAccess(symbol, indices, e.type().lanes());
          indices[0] = FlattenLoads(indices[0], memo);
          return Load(symbol, e.type().scalar(), indices,
                      FlattenLoads(LoadMask(e), memo));
        },
        memo);
  }

  void Flatten(Block& block) {
    std::optional<Simplifier::Scope> scope;
    if (facts_) {
      scope.emplace(*facts_);
    }
    Block out;
    for (Stmt& stmt : block) {
      Learn(stmt);
      if (auto* store = std::get_if<Store>(&stmt)) {
        FlattenAccess(store->symbol, store->indices,
                      store->mask.type().lanes());
      } else if (auto* prefetch = std::get_if<Prefetch>(&stmt)) {
        FlattenAccess(prefetch->symbol, prefetch->indices);
      }
      ExprMap<Expr> memo;
      ForEachExpr(stmt, [&](Expr& e) { e = FlattenLoads(e, memo); });
      if (auto* allocate = std::get_if<Allocate>(&stmt)) {
        const Expr symbol = allocate->buffer.symbol;
        FixStorageMap(allocate->buffer, out);
        Declare(allocate->buffer, NewPointer(allocate->buffer));
        FindWholeRuns(storage_[symbol], out);
      } else if (auto* free = std::get_if<Free>(&stmt);
                 free != nullptr && free->symbol.type() == Scalar::kBuffer) {
        free->symbol = storage_.at(free->symbol).pointer;
      }
      ForEachBlock(stmt, [&](Block& inner) { Flatten(inner); });
      out.push_back(std::move(stmt));
    }
    block = std::move(out);
  }

  Context& context_;
  Simplifier simplifier_;
  // The lets and asserts in scope. Only a swizzle needs them.
  std::optional<Simplifier> facts_;
  // By buffer: its latest Allocate, which is the one in scope.
  ExprMap<Storage> storage_;
};

}  // namespace

void FlattenBuffers(Function& function) {
  Flattener(*function.context).Run(function);
}

}  // namespace heddle
