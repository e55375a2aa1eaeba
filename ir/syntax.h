// What the printer and the parser of the loop IR must agree on: the words, and
// what is left unsaid because a reader can infer it. docs/ir.md has the
// grammar. The kernel language shares the operators and the reducers.

#ifndef HEDDLE_IR_SYNTAX_H_
#define HEDDLE_IR_SYNTAX_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle::syntax {

// Goes up when an older parser would refuse or misread what is printed.
inline constexpr int kVersion = 1;

// Python's, which are the language's.
enum Precedence : uint8_t {
  kLoosest,
  kOr,
  kAnd,
  kNot,
  kComparison,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kSign,
  kAtom,
};

struct Operator {
  Op op;
  std::string_view text;
  Precedence precedence;

  bool is_prefix() const { return precedence == kNot || precedence == kSign; }
};

inline constexpr Operator kOperators[] = {
    {Op::kOr, "or", kOr},         {Op::kAnd, "and", kAnd},
    {Op::kNot, "not", kNot},      {Op::kEq, "==", kComparison},
    {Op::kNe, "!=", kComparison}, {Op::kLt, "<", kComparison},
    {Op::kLe, "<=", kComparison}, {Op::kBitOr, "|", kBitOr},
    {Op::kBitXor, "^", kBitXor},  {Op::kBitAnd, "&", kBitAnd},
    {Op::kShl, "<<", kShift},     {Op::kShr, ">>", kShift},
    {Op::kAdd, "+", kSum},        {Op::kSub, "-", kSum},
    {Op::kMul, "*", kProduct},    {Op::kDiv, "/", kProduct},
    {Op::kMod, "%", kProduct},    {Op::kFloorDiv, "//", kProduct},
    {Op::kNeg, "-", kSign},       {Op::kBitNot, "~", kSign},
};

// Null if `op` is written as a call.
const Operator* FindOperator(Op op);

struct Infix {
  Op op;
  Precedence precedence;
  bool swapped = false;  // `a > b` is `b < a`.
};

// What `text` means between two operands.
std::optional<Infix> FindInfix(std::string_view text);

// Each is in the order of its enum.
inline constexpr std::string_view kReducers[] = {
    "sum", "prod", "max", "min", "any", "all", "argmax", "argmin"};
inline constexpr std::string_view kLoopKinds[] = {"for", "unrolled", "vector",
                                                  "parallel"};
inline constexpr std::string_view kMemories[] = {"heap", "stack", "register",
                                                 "shared", "tmem"};
// Without kNone.
inline constexpr std::string_view kGridAxes[] = {
    "block.x",  "block.y",  "block.z", "thread.x",
    "thread.y", "thread.z", "threads"};
inline constexpr std::string_view kAccesses[] = {"in", "inout", "out"};
inline constexpr std::string_view kTensorFields[] = {"data", "rank", "dtype",
                                                     "extent", "stride"};

// The fraction of the NaN that is written with no payload, as a double has it.
inline constexpr uint64_t kQuietNan = uint64_t{1} << 51;

// Whether `word` is never a variable's name, unless it is quoted.
bool IsReserved(std::string_view word);
// The length of the word at the start of `text`: letters, digits, underscores
// and single dots between them, with no digit first.
size_t WordLength(std::string_view text);
// "x.stride0" for "x.stride0.2". The number only tells variables apart.
std::string_view WithoutSuffix(std::string_view word);
// `label`, in backquotes if it would not read back as it is.
std::string SpellName(std::string_view label);

// A number takes its type from its place. These operands of a node all have one
// element type, so any of them gives it to the others.
struct Peers {
  size_t begin = 0;
  size_t end = 0;
  bool with_result = false;  // Whether the result has it too.
};
Peers PeersOf(Op op, size_t operand_count);

// The ranges that need not be written. A let's is its value's.
inline constexpr ValueRange kSizeRange = {0, kSizeLimit - 1};
ValueRange LoopRange(Expr begin, Expr end);

// The lanes of an access that has no mask written.
inline int LanesOf(std::span<const Expr> indices) {
  return indices.empty() || !indices[0] ? 1 : indices[0].type().lanes();
}

}  // namespace heddle::syntax

#endif  // HEDDLE_IR_SYNTAX_H_
