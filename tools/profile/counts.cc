#include "heddle/tools/profile/counts.h"

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::profile {
namespace {

// Each stage has these, and so have all together.
enum Tally : uint8_t { kOperations, kLiveBytes, kPeakBytes, kTallies };

int64_t OperationsOf(Expr e) {
  if (!e.type().is_float()) {
    return 0;
  }
  switch (e.op()) {
    case Op::kConst:
    case Op::kVar:
    case Op::kCast:
    case Op::kSelect:
    case Op::kLoad:
    case Op::kBroadcast:
    case Op::kShuffle:
      return 0;
    case Op::kFoldLanes:
      return e.operand(0).type().lanes() - 1;
    default:
      return int64_t{e.type().lanes()} * (e.op() == Op::kFma ? 2 : 1);
  }
}

// Copies blocks, with serial loops for the parallel ones, and tallies added.
class Instrumenter {
 public:
  Instrumenter(Expr tallies, const Stages& stages, int threads)
      : context_(tallies.context()),
        tallies_(tallies),
        stages_(stages),
        threads_(threads) {}

  // `copies` threads would be in the block at once.
  Block Copy(const Block& block, Expr copies) {
    Block out;
    for (const auto& [stage, count] : OperationsIn(block)) {
      Update(stage, kOperations, Op::kAdd, context_.Index(count), out);
    }
    std::map<Expr, std::pair<int, Expr>, ById> held;  // Stages and bytes.
    for (const Stmt& stmt : block) {
      if (const auto* loop = std::get_if<For>(&stmt)) {
        CopyLoop(*loop, copies, out);
        continue;
      }
      if (const auto* branch = std::get_if<If>(&stmt)) {
        out.push_back(If{branch->condition, Copy(branch->then_body, copies),
                         Copy(branch->else_body, copies)});
        continue;
      }
      out.push_back(stmt);
      const auto* allocate = std::get_if<Allocate>(&stmt);
      const auto* free = std::get_if<Free>(&stmt);
      if (allocate != nullptr && allocate->memory != Memory::kRegister) {
        Expr bytes = copies * Type(allocate->buffer.element).bytes();
        for (Expr factor : allocate->factors) {
          bytes = bytes * factor;
        }
        bytes = Bind(bytes, out);
        held[allocate->buffer.symbol] = {stages_.Of(stmt), bytes};
        Hold(stages_.Of(stmt), bytes, out);
      } else if (free != nullptr && held.contains(free->symbol)) {
        const auto [stage, bytes] = held.extract(free->symbol).mapped();
        Hold(stage, -bytes, out);
      }
    }
    for (const auto& [symbol, buffer] : held) {
      Hold(buffer.first, -buffer.second, out);
    }
    return out;
  }

 private:
  // By stage, in the block's own statements.
  std::map<int, int64_t> OperationsIn(const Block& block) const {
    std::map<int, int64_t> counts;
    absl::flat_hash_set<Expr> seen;
    for (const Stmt& stmt : block) {
      int64_t count = 0;
      ForEachExpr(stmt, [&](Expr root) {
        Walk(root, [&](Expr e) {
          // What reads memory may have another value each time.
          const bool is_new = e.Has(Expr::kHasLoad) || seen.insert(e).second;
          count += is_new ? OperationsOf(e) : 0;
          return is_new;
        });
      });
      const auto* store = std::get_if<Store>(&stmt);
      if (store != nullptr && store->combine &&
          store->value.type().is_float()) {
        count += store->value.type().lanes();
      }
      if (count > 0) {
        counts[stages_.Of(stmt)] += count;
      }
    }
    return counts;
  }

  void CopyLoop(const For& loop, Expr copies, Block& out) {
    if (loop.kind == LoopKind::kParallel) {
      const Expr extent = Cast(Scalar::kI64, loop.end - loop.begin);
      copies = Bind(Min(copies * Min(extent, threads_), threads_), out);
    }
    out.push_back(For{.var = loop.var,
                      .begin = loop.begin,
                      .end = loop.end,
                      .body = Copy(loop.body, copies)});
  }

  Expr Bind(Expr value, Block& out) {
    const Expr var = context_.NewVar("tally", kIndexType);
    out.push_back(Let{var, value});
    return var;
  }

  Expr Place(int stage, Tally tally) {
    return context_.Index(int64_t{stage} * kTallies + tally);
  }

  void Update(int stage, Tally tally, Op op, Expr value, Block& out) {
    out.push_back(
        Store{tallies_, {Place(stage, tally)}, value, context_.Bool(true), op});
  }

  void Hold(int stage, Expr bytes, Block& out) {
    for (const int row : {stage, static_cast<int>(stages_.names().size())}) {
      Update(row, kLiveBytes, Op::kAdd, bytes, out);
      const Expr live = Load(tallies_, Scalar::kI64, {{Place(row, kLiveBytes)}},
                             context_.Bool(true));
      Update(row, kPeakBytes, Op::kMax, live, out);
    }
  }

  Context& context_;
  Expr tallies_;
  const Stages& stages_;
  int threads_;
};

}  // namespace

absl::StatusOr<std::vector<Counts>> Count(const Function& function,
                                          const Stages& stages,
                                          std::span<const Argument> arguments,
                                          const CompileOptions& options,
                                          int threads) {
  Context& context = *function.context;
  const Expr handle = context.NewVar("profile.tallies", Scalar::kHandle);
  const Expr pointer = context.NewVar("profile.tallies", Scalar::kPointer);
  Function copy = function;
  copy.parameters.push_back(handle);
  copy.buffer_map.push_back({.handle = handle,
                             .buffer = {pointer, Scalar::kI64},
                             .rank = 1,
                             .access = BufferBinding::Access::kReadWrite});
  copy.body = {Let{pointer, ReadTensor(handle, TensorField::kData)}};
  Append(Instrumenter(pointer, stages, threads)
             .Copy(function.body, context.Index(1)),
         copy.body);
  HEDDLE_ASSIGN_OR_RETURN(const auto executable,
                          Compile(std::move(copy), {.target = options.target}));

  std::vector<Counts> counts(stages.names().size() + 1);
  HEDDLE_ASSIGN_OR_RETURN(
      const Tensor tensor,
      Tensor::Create({kDLInt, 64, 1}, {{std::ssize(counts) * kTallies}}));
  std::vector<Argument> all(arguments.begin(), arguments.end());
  all.emplace_back(tensor.get());
  HEDDLE_RETURN_IF_ERROR(executable->Call(all));
  int64_t operations = 0;
  for (size_t row = 0; row < counts.size(); ++row) {
    const auto tallies = tensor.as<int64_t>().subspan(row * kTallies);
    counts[row] = {tallies[kOperations], tallies[kPeakBytes]};
    operations += tallies[kOperations];
  }
  counts.back().operations = operations;
  return counts;
}

}  // namespace heddle::profile
