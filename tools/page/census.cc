#include "heddle/tools/page/census.h"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/heddle.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::page {
namespace {

class Counter {
 public:
  explicit Counter(Expr tallies)
      : context_(tallies.context()), tallies_(tallies) {}

  const std::map<std::string, int64_t>& rows() const { return rows_; }

  void Instrument(Block& block) {
    Block out;
    for (Stmt& stmt : block) {
      ForEachBlock(stmt, [&](Block& inner) { Instrument(inner); });
      if (auto* loop = std::get_if<For>(&stmt)) {
        *loop = {.var = loop->var,
                 .begin = loop->begin,
                 .end = loop->end,
                 .body = std::move(loop->body)};
      } else if (const auto* store = std::get_if<Store>(&stmt)) {
        if (!store->combine && !Uses(store->value, store->symbol)) {
          out.push_back(Tally(store->symbol, 0, Op::kAdd,
                              Cast(Scalar::kI64, store->mask)));
        }
      } else if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
        Expr bytes = context_.Index(Type(allocate->buffer.element).bytes());
        for (Expr factor : allocate->factors) {
          bytes = bytes * factor;
        }
        out.push_back(Tally(allocate->buffer.symbol, 1, Op::kMax, bytes));
      }
      out.push_back(std::move(stmt));
    }
    block = std::move(out);
  }

 private:
  Stmt Tally(Expr buffer, int column, Op op, Expr value) {
    const int64_t row =
        rows_.try_emplace(buffer.name(), rows_.size()).first->second;
    return Store{tallies_,
                 {context_.Index(2 * row + column)},
                 value,
                 context_.Bool(true),
                 op};
  }

  Context& context_;
  Expr tallies_;
  std::map<std::string, int64_t> rows_;
};

}  // namespace

absl::StatusOr<std::map<std::string, Census>> TakeCensus(
    Function function, std::span<const Argument> arguments) {
  Context& context = *function.context;
  const Expr handle = context.NewVar("census.tallies", Scalar::kHandle);
  const Expr buffer = context.NewVar("census.tallies", Scalar::kBuffer);
  Counter counter(buffer);
  counter.Instrument(function.body);
  const int64_t size = 2 * std::ssize(counter.rows());
  function.parameters.push_back(handle);
  function.buffer_map.push_back(
      {.handle = handle,
       .buffer = {buffer,
                  Scalar::kI64,
                  {{.min = context.Index(0), .extent = context.Index(size)}}},
       .rank = 1,
       .access = BufferBinding::Access::kReadWrite});
  HEDDLE_ASSIGN_OR_RETURN(const auto executable, Compile(std::move(function)));
  HEDDLE_ASSIGN_OR_RETURN(const Tensor tensor,
                          Tensor::Create({kDLInt, 64, 1}, {{size}}));
  std::vector<Argument> all(arguments.begin(), arguments.end());
  all.emplace_back(tensor.get());
  HEDDLE_RETURN_IF_ERROR(executable->Call(all));
  std::map<std::string, Census> found;
  for (const auto& [name, row] : counter.rows()) {
    found[name] = {tensor.as<int64_t>()[2 * row],
                   tensor.as<int64_t>()[2 * row + 1]};
  }
  return found;
}

}  // namespace heddle::page
