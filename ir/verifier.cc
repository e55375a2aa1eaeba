#include "heddle/ir/verifier.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle {
namespace {

bool HasType(Expr e, Type type) { return e && e.type() == type; }

bool AllHaveType(std::span<const Expr> exprs, Type type) {
  return std::ranges::all_of(exprs, [&](Expr e) { return HasType(e, type); });
}

bool Combines(Op op, Type type) {
  return type.is_bool() ? op == Op::kAnd || op == Op::kOr || op == Op::kMin ||
                              op == Op::kMax
                        : op == Op::kAdd || op == Op::kMul || op == Op::kMin ||
                              op == Op::kMax;
}

// Whether the operands of `e` suit its operation and its type.
bool IsWellTyped(Expr e) {
  const Type type = e.type();
  const Type mask(Scalar::kBool, type.lanes());
  const std::span<const Expr> in = e.operands();
  auto takes = [&](size_t count, Type operand_type) {
    return in.size() == count && AllHaveType(in, operand_type);
  };
  const bool is_number = type.is_integer() || type.is_float();
  switch (e.op()) {
    case Op::kConst:
      return type.is_value() && !type.is_vector();
    case Op::kVar:
      return type.is_value() || !type.is_vector();
    case Op::kCast:
      return in.size() == 1 && type.is_value() && in[0].type().is_value() &&
             in[0].type().lanes() == type.lanes();
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kDiv:
    case Op::kMod:
      return is_number && takes(2, type);
    case Op::kMin:
    case Op::kMax:
      return type.is_value() && takes(2, type);
    case Op::kNeg:
    case Op::kAbs:
      return is_number && takes(1, type);
    case Op::kShl:
    case Op::kShr:
    case Op::kBitAnd:
    case Op::kBitOr:
    case Op::kBitXor:
      return type.is_integer() && takes(2, type);
    case Op::kBitNot:
      return type.is_integer() && takes(1, type);
    case Op::kEq:
    case Op::kNe:
    case Op::kLt:
    case Op::kLe:
      return type == mask && in.size() == 2 && in[0].type().is_value() &&
             takes(2, in[0].type().WithLanes(type.lanes()));
    case Op::kAnd:
    case Op::kOr:
      return type == mask && takes(2, mask);
    case Op::kNot:
      return type == mask && takes(1, mask);
    case Op::kSelect:
      return type.is_value() && in.size() == 3 && in[0].type() == mask &&
             AllHaveType(in.subspan(1), type);
    case Op::kFloorDiv:
    case Op::kFmin:
    case Op::kFmax:
    case Op::kPow:
      return type.is_float() && takes(2, type);
    case Op::kFma:
      return type.is_float() && takes(3, type);
    case Op::kLoad:  // The rest is checked as for any access.
      return in.size() >= 2 && in[1].type() == mask;
    case Op::kRamp:
      return type.is_integer() && takes(2, type.element());
    case Op::kBroadcast:
      return type.is_value() && takes(1, type.element());
    case Op::kShuffle:
      return in.size() == static_cast<size_t>(type.lanes()) + 1 &&
             in[0].type().scalar() == type.scalar() &&
             std::ranges::all_of(in.subspan(1), [&](Expr lane) {
               return lane.is_const() && lane.type() == Scalar::kI32 &&
                      lane.int_value() >= 0 &&
                      lane.int_value() < in[0].type().lanes();
             });
    case Op::kFoldLanes:
      return in.size() == 1 && in[0].type().element() == type &&
             Combines(static_cast<Op>(e.attribute()), type);
    case Op::kTensorField:
      return in.size() == 2 && in[0].type() == Scalar::kHandle &&
             in[1].is_const();
    default:  // The functions of one float.
      return type.is_float() && takes(1, type);
  }
}

class Verifier {
 public:
  absl::Status Run(const Function& function) {
    context_ = function.context.get();
    CheckSignature(function);
    Check(function.body);
    return fault_.empty()
               ? absl::OkStatus()
               : absl::InternalError(absl::StrCat(
                     "malformed IR in `", function.name, "`: ", fault_));
  }

 private:
  struct Storage {
    const Buffer* buffer;
    bool read_only;
    const Block* owner;  // The block that allocates it, if one does.
  };

  // Keeps the first fault. Returns `holds`.
  bool Require(bool holds, std::string_view complaint, Expr subject = {}) {
    if (holds || !fault_.empty()) {
      return holds;
    }
    fault_ = subject ? absl::StrCat("`", ToString(subject), "` ", complaint)
                     : std::string(complaint);
    if (current_ != nullptr) {
      Stmt head = *current_;
      ForEachBlock(head, [](Block& block) { block.clear(); });
      absl::StrAppend(&fault_, ", in:\n", ToString(Block{std::move(head)}));
    }
    return false;
  }

  void Bind(Expr var) {
    if (Require(var && var.is_var(), "only a variable can be bound") &&
        Require(scope_.insert(var).second, "is bound inside its own scope",
                var)) {
      bound_.push_back(var);
    }
  }

  void UnbindTo(size_t size) {
    for (; bound_.size() > size; bound_.pop_back()) {
      scope_.erase(bound_.back());
      storage_.erase(bound_.back());
    }
  }

  void Declare(const Buffer& buffer, bool read_only, const Block* owner) {
    Require(HasType(buffer.symbol, Scalar::kBuffer) ||
                (HasType(buffer.symbol, Scalar::kPointer) &&
                 (owner == nullptr || buffer.dimensions.empty())),
            "is neither a buffer nor a flat pointer", buffer.symbol);
    for (const Dimension& dimension : buffer.dimensions) {
      Require(
          HasType(dimension.min, kIndexType) &&
              HasType(dimension.extent, kIndexType) && dimension.modulus >= 0 &&
              (owner == nullptr || !dimension.modes.empty()) &&
              std::ranges::all_of(dimension.modes,
                                  [](const Mode& mode) {
                                    return HasType(mode.extent, kIndexType) &&
                                           HasType(mode.stride, kIndexType);
                                  }),
          "has a malformed storage map", buffer.symbol);
    }
    storage_[buffer.symbol] = {&buffer, read_only, owner};
  }

  void CheckSignature(const Function& function) {
    for (Expr parameter : function.parameters) {
      Bind(parameter);
      Require(parameter && !parameter.type().is_vector() &&
                  (parameter.type().is_value() ||
                   parameter.type() == Scalar::kHandle),
              "is neither a handle nor a scalar", parameter);
    }
    for (Expr size : function.sizes) {
      Bind(size);
    }
    for (const BufferBinding& binding : function.buffer_map) {
      const Buffer& buffer = binding.buffer;
      Require(HasType(binding.handle, Scalar::kHandle) &&
                  scope_.contains(binding.handle),
              "is tied to no handle parameter", buffer.symbol);
      Declare(buffer, binding.access == BufferBinding::Access::kRead, nullptr);
      // The body binds a parameter's pointer.
      if (HasType(buffer.symbol, Scalar::kBuffer)) {
        Bind(buffer.symbol);
        Require(std::cmp_equal(buffer.dimensions.size(), binding.rank),
                "differs in rank from its handle", buffer.symbol);
      }
    }
    for (const ConstantBuffer& table : function.constants) {
      Declare(table.buffer, /*read_only=*/true, nullptr);
      Bind(table.buffer.symbol);
      Require(AllHaveType(table.values, table.buffer.element) &&
                  std::ranges::all_of(table.values, &Expr::is_const),
              "must hold constants of its type", table.buffer.symbol);
    }
  }

  // Meets each node once for each statement that uses it.
  void CheckGraph(Expr root) {
    if (!Require(root && &root.context() == context_,
                 "an expression is missing or of another context")) {
      return;
    }
    for (pending_.push_back(root); !pending_.empty();) {
      const Expr e = pending_.back();
      pending_.pop_back();
      if (e.id() >= last_seen_.size()) {
        last_seen_.resize(size_t{2} * e.id());
      }
      if (std::exchange(last_seen_[e.id()], statements_) != statements_) {
        CheckNode(e);
        pending_.insert(pending_.end(), e.operands().begin(),
                        e.operands().end());
      }
    }
  }

  void CheckNode(Expr e) {
    if (!Require(e.op() < Op::kRead || e.op() > Op::kReduce,
                 "belongs in a kernel, not in the loop IR", e) ||
        !Require(IsWellTyped(e), "has operands of the wrong types", e)) {
      return;
    }
    if (e.is_var() && !scope_.contains(e)) {
      Require(false,
              storage_.contains(e) && storage_[e].owner != nullptr
                  ? "is used after it is freed"
                  : "is not in scope",
              e);
    } else if (e.op() == Op::kLoad) {
      CheckAccess(LoadSymbol(e), e.type(), LoadIndices(e));
    }
  }

  void CheckAccess(Expr symbol, Type type, std::span<const Expr> indices) {
    Require(symbol.type() != Scalar::kHandle,
            "is a handle, used as a buffer or pointer", symbol);
    Require(type.is_value(), "is accessed as no value type", symbol);
    Require(AllHaveType(indices, kIndexType.WithLanes(type.lanes())),
            "needs i64 indices with the lanes of the access", symbol);
    const auto found = storage_.find(symbol);
    const Buffer* buffer =
        found == storage_.end() ? nullptr : found->second.buffer;
    Require(buffer == nullptr || buffer->element == type.scalar(),
            "is accessed as another element type", symbol);
    if (symbol.type() == Scalar::kPointer) {
      Require(indices.size() == 1, "is a pointer, and takes one offset",
              symbol);
    } else if (Require(buffer != nullptr, "is no buffer or pointer", symbol)) {
      Require(indices.size() == buffer->dimensions.size(),
              "needs an index for each dimension", symbol);
    }
  }

  void Check(const Block& block) {
    const size_t outer = bound_.size();
    for (const Stmt& stmt : block) {
      if (!fault_.empty()) {
        break;
      }
      current_ = &stmt;
      block_ = &block;
      ++statements_;
      ForEachExpr(stmt, [&](Expr e) { CheckGraph(e); });
      if (fault_.empty()) {
        std::visit([&](const auto& s) { Check(s); }, stmt);
      }
    }
    UnbindTo(outer);
  }

  void Check(const Let& let) {
    const Type type = let.value.type();
    Require(HasType(let.var, type), "is bound to another type", let.var);
    Require(type.is_value() || type == Scalar::kPointer,
            "is neither a value nor a pointer", let.value);
    Bind(let.var);
  }

  void Check(const Store& store) {
    const Type type = store.value.type();
    CheckAccess(store.symbol, type, store.indices);
    Require(store.mask.type() == Type(Scalar::kBool, type.lanes()),
            "is no mask for the value", store.mask);
    const auto found = storage_.find(store.symbol);
    Require(found == storage_.end() || !found->second.read_only, "is read-only",
            store.symbol);
    Require(store.combine ? Combines(*store.combine, type) : !store.atomic,
            "the store has no valid way to combine");
  }

  void Check(const For& loop) {
    Require(AllHaveType({{loop.var, loop.begin, loop.end}}, kIndexType),
            "a loop's variable and bounds must be i64 scalars");
    if (loop.kind == LoopKind::kUnrolled || loop.kind == LoopKind::kVector) {
      const ValueRange begin = loop.begin.range();
      const ValueRange end = loop.end.range();
      Require(loop.max_extent > 0 || end.max <= begin.min,
              "the loop has no max_extent");
      Require(end.min - begin.max <= loop.max_extent,
              "the loop is longer than its max_extent");
    }
    const size_t outer = bound_.size();
    Bind(loop.var);
    Check(loop.body);
    UnbindTo(outer);
  }

  void Check(const If& branch) {
    Require(branch.condition.type() == Scalar::kBool, "is no scalar condition",
            branch.condition);
    Check(branch.then_body);
    Check(branch.else_body);
  }

  void Check(const Allocate& allocate) {
    const Expr symbol = allocate.buffer.symbol;
    Require(AllHaveType(allocate.factors, kIndexType),
            "needs a size of i64 scalars", symbol);
    Require(allocate.memory == Memory::kHeap ||
                std::ranges::all_of(allocate.factors,
                                    [](Expr factor) {
                                      return factor.is_const() &&
                                             factor.int_value() >= 0;
                                    }),
            "is not on the heap, so it needs a constant size", symbol);
    Bind(symbol);
    Declare(allocate.buffer, /*read_only=*/false, block_);
  }

  void Check(const Free& free) {
    const auto found = storage_.find(free.symbol);
    Require(found != storage_.end() && found->second.owner == block_,
            "is not allocated in the block that frees it", free.symbol);
    scope_.erase(free.symbol);
  }

  void Check(const Assert& check) {
    Require(check.condition.type() == Scalar::kBool, "is no scalar condition",
            check.condition);
    size_t holes = 0;
    for (size_t at = check.message.find("{}"); at != std::string::npos;
         at = check.message.find("{}", at + 2)) {
      ++holes;
    }
    Require(
        holes == check.values.size() && AllHaveType(check.values, kIndexType),
        "the message needs an i64 scalar for each {}");
  }

  void Check(const Prefetch& prefetch) {
    CheckAccess(prefetch.symbol, prefetch.element, prefetch.indices);
  }

  const Context* context_ = nullptr;
  const Stmt* current_ = nullptr;
  const Block* block_ = nullptr;  // The one that holds `current_`.
  std::string fault_;

  absl::flat_hash_set<Expr> scope_;
  std::vector<Expr> bound_;
  absl::flat_hash_map<Expr, Storage> storage_;

  uint32_t statements_ = 0;
  std::vector<uint32_t>
      last_seen_;  // By node: the statement that last used it.
  std::vector<Expr> pending_;
};

}  // namespace

absl::Status Verify(const Function& function) {
  return Verifier().Run(function);
}

}  // namespace heddle
