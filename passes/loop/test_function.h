// A small function for the tests of passes to fill in, and the check that a
// pass kept its meaning.

#ifndef HEDDLE_PASSES_LOOP_TEST_FUNCTION_H_
#define HEDDLE_PASSES_LOOP_TEST_FUNCTION_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/pass.h"

namespace heddle {

// f(a: i32[N], m: i32[N, N], inout out: i32[N], inout bins: i32[4]). The inputs
// hold the numbers from -3 to 12.
class TestFunction {
 public:
  TestFunction();

  Context& context() const { return *function.context; }
  Expr Index(int64_t value) const { return context().Index(value); }
  Expr I32(int64_t value) const { return context().Int(Scalar::kI32, value); }
  // An i64 that may hold anything small.
  Expr Var(std::string name) const;

  static Expr At(Expr buffer, const std::vector<Expr>& indices, Expr mask = {});
  static Store Set(Expr buffer, std::vector<Expr> indices, Expr value);
  static Store AddTo(Expr buffer, std::vector<Expr> indices, Expr value);
  // A buffer of one dimension, from 0.
  Allocate Temp(Expr symbol, Expr size, Memory memory) const;
  Expr NewBuffer(std::string name) const;

  // `x` over 0..N, in chunks of `lanes` with a short last one.
  For Chunked(LoopKind kind, int lanes, Block body) const;
  // The same, over the whole chunks only.
  For WholeChunks(LoopKind kind, int lanes, Block body) const;

  // `out` and then `bins`, after a run of `f` at N = `size`.
  static absl::StatusOr<std::vector<int32_t>> Results(const Function& f,
                                                      int64_t size);

  // Applies `passes` to `function`. Fails if the result is malformed, or does
  // anything else than it did at one of several sizes.
  absl::Status Apply(std::span<const Pass> passes);

  Function function;
  Expr n, a, m, out, bins, x;

 private:
  Expr AddArray(const char* name, const std::vector<Expr>& shape,
                BufferBinding::Access access);

  Expr chunk_;
};

}  // namespace heddle

#endif  // HEDDLE_PASSES_LOOP_TEST_FUNCTION_H_
