#include "heddle/ir/verifier.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/node_check.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle {
namespace {

constexpr int kDeepestQuotation = 500;

bool HasType(Expr e, Type type) { return e && e.type() == type; }

bool AllHaveType(std::span<const Expr> exprs, Type type) {
  return std::ranges::all_of(exprs, [&](Expr e) { return HasType(e, type); });
}

bool IsVar(Expr e) { return e && e.is_var(); }

// The printer recurses, and trusts what it is given.
bool CanQuote(Expr e) { return e && e.depth() <= kDeepestQuotation; }

bool CanQuote(const Stmt& stmt) {
  bool can = true;
  ForEachExpr(stmt, [&](Expr e) { can = can && CanQuote(e); });
  if (const auto* let = std::get_if<Let>(&stmt)) {
    return can && IsVar(let->var);
  }
  if (const auto* loop = std::get_if<For>(&stmt)) {
    return can && IsVar(loop->var);
  }
  const auto* allocate = std::get_if<Allocate>(&stmt);
  return can && (allocate == nullptr || IsVar(allocate->buffer.symbol));
}

// The statement without its blocks, which are not copied.
Stmt HeadOf(const Stmt& stmt) {
  if (const auto* loop = std::get_if<For>(&stmt)) {
    For head = Rebuilt(*loop, loop->begin, loop->end, {});
    head.location = {};
    return head;
  }
  const auto* branch = std::get_if<If>(&stmt);
  return branch != nullptr ? If{branch->condition} : stmt;
}

bool IsWellFormed(const Dimension& dimension) {
  return AllHaveType({{dimension.min, dimension.extent}}, kIndexType) &&
         dimension.modulus >= 0 && dimension.modulus < kSizeLimit &&
         std::ranges::all_of(
             dimension.modes,
             [](const Mode& mode) {
               return AllHaveType({{mode.extent, mode.stride}}, kIndexType);
             });
}

// Whether it permutes offsets, and moves no bit into an i64's sign.
bool IsWellFormed(const OffsetSwizzle& swizzle) {
  const int64_t shift = swizzle.shift;
  return swizzle.bits == 0 ||
         (swizzle.bits > 0 && swizzle.base >= 0 && shift != 0 &&
          std::abs(shift) + swizzle.base + swizzle.bits < 63);
}

// The extents and strides of a buffer.
std::vector<Expr> ShapeOf(const Buffer& buffer) {
  std::vector<Expr> exprs;
  for (const Dimension& dimension : buffer.dimensions) {
    exprs.push_back(dimension.extent);
    for (const Mode& mode : dimension.modes) {
      exprs.insert(exprs.end(), {mode.extent, mode.stride});
    }
  }
  return exprs;
}

class Verifier {
 public:
  std::optional<Fault> Run(const Function& function) {
    context_ = function.context.get();
    if (Require(context_ != nullptr, "there is no context")) {
      CheckSignature(function);
      Check(function.body);
    }
    return fault_.empty()
               ? std::nullopt
               : std::optional(Fault{fault_, faulty_, subject_, is_limit_});
  }

 private:
  struct Storage {
    const Buffer* buffer = nullptr;
    bool read_only = false;
    const Block* owner = nullptr;  // The block that allocates it, if one does.
    // What `flatten` will put in the place of an access to a parameter.
    std::vector<Expr> needs;
  };

  // Keeps the first fault. Returns `holds`.
  bool Require(bool holds, std::string_view complaint, Expr subject = {}) {
    if (!holds && fault_.empty()) {
      Fail(complaint, subject);
    }
    return holds;
  }

  // Apart, to keep the frames of the recursion small.
  [[gnu::noinline]] void Fail(std::string_view complaint, Expr subject) {
    if (subject) {
      fault_ = absl::StrCat(
          "`", CanQuote(subject) ? ToString(subject) : OpName(subject.op()),
          "` ");
    }
    fault_ += complaint;
    faulty_ = current_;
    subject_ = subject;
  }

  bool Bind(Expr var) {
    if (!Require(IsVar(var) && &var.context() == context_,
                 "only a variable can be bound") ||
        !Require(CheckNode(Op::kVar, var.type(), {}).ok(), "has no valid type",
                 var) ||
        !Require(scope_.insert(var).second, "is bound inside its own scope",
                 var)) {
      return false;
    }
    bound_.push_back(var);
    return true;
  }

  void UnbindTo(size_t size) {
    for (; bound_.size() > size; bound_.pop_back()) {
      scope_.erase(bound_.back());
      storage_.erase(bound_.back());
    }
  }

  bool Declare(const Buffer& buffer, bool read_only, const Block* owner) {
    const Expr symbol = buffer.symbol;
    if (!Require(IsVar(symbol), "a buffer has no symbol")) {
      return false;
    }
    Require(symbol.type() == Scalar::kBuffer ||
                (symbol.type() == Scalar::kPointer &&
                 (owner == nullptr || buffer.dimensions.empty())),
            "is neither a buffer nor a flat pointer", symbol);
    Require(Type(buffer.element).is_value(), "holds no value type", symbol);
    for (const Dimension& dimension : buffer.dimensions) {
      Require(IsWellFormed(dimension) &&
                  (owner != nullptr
                       ? !dimension.modes.empty()
                       : dimension.min.Is(0) && dimension.modulus == 0),
              "has a malformed storage map", symbol);
    }
    Require(owner != nullptr ? IsWellFormed(buffer.swizzle)
                             : buffer.swizzle.bits == 0,
            "cannot have that swizzle", symbol);
    Require(!storage_.contains(symbol) ||
                (storage_[symbol].owner != nullptr && owner != nullptr),
            "stands for two buffers", symbol);
    storage_[symbol] = {&buffer, read_only, owner};
    return fault_.empty();
  }

  void CheckSignature(const Function& function) {
    std::vector<Expr> handles;
    for (Expr parameter : function.parameters) {
      if (!Bind(parameter)) {
        return;
      }
      CheckName(parameter);
      const Type type = parameter.type();
      if (type == Scalar::kHandle) {
        handles.push_back(parameter);
      } else {
        Require(type.is_value() && !type.is_vector(),
                "is neither a handle nor a scalar", parameter);
      }
    }
    Require(std::ranges::equal(handles, function.buffer_map, {}, {},
                               &BufferBinding::handle),
            "the buffer map must tie each handle parameter once, in order");
    CheckSizes(function);
    absl::flat_hash_map<Expr, Expr> pointers;  // By handle.
    for (const Stmt& stmt : function.body) {
      const auto* let = std::get_if<Let>(&stmt);
      if (let != nullptr && IsVar(let->var) &&
          HasType(let->value, Scalar::kPointer) &&
          let->value.op() == Op::kTensorField) {
        pointers[let->value.operand(0)] = let->var;
      }
    }
    for (const BufferBinding& binding : function.buffer_map) {
      CheckBinding(binding, pointers[binding.handle]);
    }
    for (const ConstantBuffer& table : function.constants) {
      CheckTable(table);
    }
  }

  // `unpack` writes these names into the messages of asserts.
  void CheckName(Expr var) {
    Require(var.name().find("{}") == std::string::npos,
            "has a name that would read as a hole in a message", var);
  }

  void CheckSizes(const Function& function) {
    absl::flat_hash_set<Expr> extents;
    for (const BufferBinding& binding : function.buffer_map) {
      if (binding.access != BufferBinding::Access::kWrite) {
        for (const Dimension& dimension : binding.buffer.dimensions) {
          extents.insert(dimension.extent);
        }
      }
    }
    for (Expr size : function.sizes) {
      if (Bind(size)) {
        CheckName(size);
        Require(size.type() == kIndexType && extents.contains(size),
                "is a size, so it must be an extent of some input", size);
      }
    }
  }

  // `pointer` is the body's name for the data, if it has one.
  void CheckBinding(const BufferBinding& binding, Expr pointer) {
    const Buffer& buffer = binding.buffer;
    if (!Declare(buffer, binding.access == BufferBinding::Access::kRead,
                 nullptr)) {
      return;
    }
    const bool is_flat = buffer.symbol.type() == Scalar::kPointer;
    Require(static_cast<size_t>(binding.rank) <= kMaxRank,
            "has a rank beyond the limit", buffer.symbol);
    Require(std::cmp_equal(buffer.dimensions.size(), binding.rank) ||
                (is_flat && buffer.dimensions.empty()),
            "differs in rank from its handle", buffer.symbol);
    ranks_[binding.handle] = binding.rank;
    aliases_input_[binding.handle] = IsReadOnly(buffer.symbol);
    std::vector<Expr> needs = ShapeOf(buffer);
    ++statements_;
    for (Expr e : needs) {
      Require(!e.Has(Expr::kHasLoad), "has a shape that reads memory",
              buffer.symbol);
      // Once there is a pointer, the body binds the sizes.
      CheckGraph(e, /*in_scope=*/!is_flat && !pointer);
    }
    if (is_flat) {
      return;
    }
    Bind(buffer.symbol);
    if (pointer) {
      needs.push_back(pointer);
      storage_[buffer.symbol].needs = std::move(needs);
    }
  }

  void CheckTable(const ConstantBuffer& table) {
    const Buffer& buffer = table.buffer;
    if (!Declare(buffer, /*read_only=*/true, nullptr) || !Bind(buffer.symbol)) {
      return;
    }
    Require(AllHaveType(table.values, buffer.element) &&
                std::ranges::all_of(table.values, &Expr::is_const),
            "must hold constants of its type", buffer.symbol);
    if (buffer.symbol.type() == Scalar::kPointer) {
      return;
    }
    Int128 count = 1;
    for (const Dimension& dimension : buffer.dimensions) {
      count = std::clamp<Int128>(count * dimension.extent.range().min, -1,
                                 kSizeLimit);
      Require(dimension.extent.range().min >= 0, "has a negative extent",
              buffer.symbol);
    }
    Require(buffer.dimensions.size() <= kMaxRank &&
                std::ranges::all_of(ShapeOf(buffer), &Expr::is_const) &&
                count == std::ssize(table.values),
            "needs a constant shape, and a value for each element",
            buffer.symbol);
  }

  // Meets each node once for each statement that uses it.
  void CheckGraph(Expr root, bool in_scope = true) {
    if (!Require(root && &root.context() == context_,
                 "an expression is missing or of another context")) {
      return;
    }
    for (pending_.assign({root}); !pending_.empty() && fault_.empty();) {
      const Expr e = pending_.back();
      pending_.pop_back();
      if (e.id() >= last_seen_.size()) {
        last_seen_.resize(size_t{2} * e.id());
      }
      const uint32_t last = std::exchange(last_seen_[e.id()], statements_);
      if (last == statements_) {
        continue;
      }
      unrolled_size_ += copies_ - 1;
      if (last == 0) {
        CheckForm(e);
      }
      if (in_scope && fault_.empty()) {
        CheckUse(e);
      }
      pending_.insert(pending_.end(), e.operands().begin(), e.operands().end());
    }
  }

  void CheckForm(Expr e) {
    Require(e.op() < Op::kRead || e.op() > Op::kReduce,
            "a read, a call or a reduction belongs in a kernel, not in the "
            "loop IR");
    const absl::Status status =
        CheckNode(e.op(), e.type(), e.operands(), e.attribute());
    if (!status.ok() && fault_.empty()) {
      current_ = nullptr;  // It cannot be printed.
      Fail(absl::StrCat("a node has operands of the wrong types: ",
                        status.message()),
           {});
    }
  }

  void CheckUse(Expr e) {
    if (e.is_var() && !scope_.contains(e)) {
      Require(false,
              storage_.contains(e) && storage_[e].owner != nullptr
                  ? "is used after it is freed"
                  : "is not in scope",
              e);
    } else if (e.op() == Op::kLoad) {
      CheckAccess(LoadSymbol(e), e.type(), LoadIndices(e));
    } else if (e.op() == Op::kTensorField) {
      const auto field = static_cast<TensorField>(e.attribute());
      const auto rank = ranks_.find(e.operand(0));
      Require(
          (field != TensorField::kExtent && field != TensorField::kStride) ||
              rank == ranks_.end() || e.operand(1).int_value() < rank->second,
          "is of a dimension that the handle lacks", e);
    } else if (const auto found = e.type() == Scalar::kBuffer ? storage_.find(e)
                                                              : storage_.end();
               found != storage_.end()) {
      const std::vector<Expr>& needs = found->second.needs;
      pending_.insert(pending_.end(), needs.begin(), needs.end());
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
    ++depth_;
    for (const Stmt& stmt : block) {
      if (!fault_.empty()) {
        break;
      }
      current_ = &stmt;
      block_ = &block;
      ++statements_;
      ForEachExpr(stmt, [&](Expr e) { CheckGraph(e); });
      CheckLimits();
      if (fault_.empty()) {
        std::visit([&](const auto& s) { Check(s); }, stmt);
      }
    }
    --depth_;
    UnbindTo(outer);
  }

  [[gnu::noinline]] void CheckLimits() {
    if (!fault_.empty()) {
      return;
    }
    if (depth_ > kMaxLoweredBlockDepth) {
      Require(false, absl::StrCat("blocks are nested deeper than the limit of ",
                                  kMaxLoweredBlockDepth));
    } else if (unrolled_size_ > kMaxUnrolledSize) {
      Require(false, absl::StrCat("unrolling would add more than the limit of ",
                                  kMaxUnrolledSize, " nodes"));
    }
    is_limit_ = !fault_.empty();
  }

  bool IsReadOnly(Expr symbol) const {
    if (const auto found = storage_.find(symbol); found != storage_.end()) {
      return found->second.read_only;
    }
    const auto found = aliases_input_.find(
        symbol.op() == Op::kTensorField ? symbol.operand(0) : symbol);
    return found != aliases_input_.end() && found->second;
  }

  void Check(const Let& let) {
    const Type type = let.value.type();
    Require(HasType(let.var, type), "is bound to another type", let.var);
    Require(type.is_value() || type == Scalar::kPointer,
            "is neither a value nor a pointer", let.value);
    if (type == Scalar::kPointer) {
      aliases_input_[let.var] = IsReadOnly(let.value);
    }
    Bind(let.var);
  }

  void Check(const Store& store) {
    const Type type = store.value.type();
    CheckAccess(store.symbol, type, store.indices);
    Require(store.mask.type() == Type(Scalar::kBool, type.lanes()),
            "is no mask for the value", store.mask);
    Require(!IsReadOnly(store.symbol), "is read-only", store.symbol);
    Require(store.combine ? CanCombine(*store.combine, type) : !store.atomic,
            "the store has no valid way to combine");
  }

  void Check(const For& loop) {
    if (!Require(AllHaveType({{loop.var, loop.begin, loop.end}}, kIndexType),
                 "a loop's variable and bounds must be i64 scalars")) {
      return;
    }
    Require(loop.axis == GridAxis::kNone || loop.kind == LoopKind::kParallel,
            "only a parallel loop can be on an axis");
    Require(loop.stages >= 0, "a loop's stages cannot be negative");
    const int64_t outer_copies = copies_;
    if (loop.kind == LoopKind::kUnrolled || loop.kind == LoopKind::kVector) {
      CheckExtent(loop);
    }
    const size_t outer = bound_.size();
    Bind(loop.var);
    Check(loop.body);
    UnbindTo(outer);
    copies_ = outer_copies;
  }

  void CheckExtent(const For& loop) {
    const ValueRange begin = loop.begin.range();
    const ValueRange end = loop.end.range();
    Require(
        loop.max_extent > 0 || (loop.max_extent == 0 && end.max <= begin.min),
        "the loop has no max_extent");
    Require(end.min - begin.max <= loop.max_extent,
            "the loop is longer than its max_extent");
    if (loop.kind == LoopKind::kVector) {
      static_assert(kMaxLoopLanes == 1024);
      Require(loop.max_extent <= kMaxLoopLanes,
              "the loop has more lanes than the limit of 1024");
      return;
    }
    copies_ = static_cast<int64_t>(std::clamp<Int128>(
        Int128{copies_} * loop.max_extent, 1, Int128{kMaxUnrolledSize} * 2));
    unrolled_size_ += copies_ - 1;
    CheckLimits();
  }

  void Check(const If& branch) {
    Require(branch.condition.type() == Scalar::kBool, "is no scalar condition",
            branch.condition);
    Check(branch.then_body);
    Check(branch.else_body);
  }

  void Check(const Allocate& allocate) {
    const Expr symbol = allocate.buffer.symbol;
    if (!Bind(symbol) || !Require(AllHaveType(allocate.factors, kIndexType),
                                  "needs a size of i64 scalars", symbol)) {
      return;
    }
    Require(allocate.memory == Memory::kHeap ||
                std::ranges::all_of(allocate.factors,
                                    [](Expr factor) {
                                      return factor.is_const() &&
                                             factor.int_value() >= 0;
                                    }),
            "is not on the heap, so it needs a constant size", symbol);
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

  void Check(const Barrier&) {
    Require(false, "only a device kernel can have a barrier");
  }

  const Context* context_ = nullptr;
  const Stmt* current_ = nullptr;
  const Block* block_ = nullptr;  // The one that holds `current_`.
  std::string fault_;
  bool is_limit_ = false;
  const Stmt* faulty_ = nullptr;
  Expr subject_;

  absl::flat_hash_set<Expr> scope_;
  std::vector<Expr> bound_;
  absl::flat_hash_map<Expr, Storage> storage_;
  absl::flat_hash_map<Expr, bool> aliases_input_;  // By handle or pointer.
  absl::flat_hash_map<Expr, int> ranks_;           // By handle.

  int depth_ = 0;
  int64_t copies_ = 1;  // That unrolling makes of the current statement.
  int64_t unrolled_size_ = 0;

  uint32_t statements_ = 0;
  std::vector<uint32_t>
      last_seen_;  // By node: the statement that last used it.
  std::vector<Expr> pending_;
};

}  // namespace

std::optional<Fault> FindFault(const Function& function) {
  return Verifier().Run(function);
}

absl::Status Verify(const Function& function) {
  std::optional<Fault> fault = FindFault(function);
  if (!fault) {
    return absl::OkStatus();
  }
  if (fault->statement != nullptr && CanQuote(*fault->statement)) {
    absl::StrAppend(&fault->message, ", in:\n",
                    ToString(Block{HeadOf(*fault->statement)}));
  }
  return absl::InternalError(
      absl::StrCat("malformed IR in `", function.name, "`: ", fault->message));
}

}  // namespace heddle
