#include "heddle/passes/gpu/registers.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/ir/diagnostic.h"
#include "heddle/ir/floor_division.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

// Keeps sums of coefficients times ranges far from overflow.
constexpr int64_t kLarge = int64_t{1} << 30;
// How much longer than the threads' part of it a row may be.
constexpr int64_t kMaxPadding = 64;

// How many threads along each axis, from the first, get to a place.
using Widths = std::array<int64_t, 3>;

// An access, as `form + lane * step`.
struct Use {
  Expr index;
  LinearForm form;
  int64_t step = 0;
  Widths widths;
  bool is_line = false;  // If not, `form` and `step` mean nothing.
};

// Takes the digit `index / stride % (period / stride)` out of the index, if
// that is `thread`. The terms that `period` divides are the digits above it.
std::optional<Use> TakeDigit(const Use& use, Expr thread, bool is_pinned,
                             int64_t stride, int64_t period) {
  if (!use.is_line ||
      (!is_pinned && use.form.CoefficientOf(thread) != stride)) {
    return std::nullopt;
  }
  ValueRange low;
  auto place = [&](int64_t coefficient, const ValueRange& range) {
    if (coefficient % period == 0) {
      return coefficient / period * stride;
    }
    low.min += std::min(coefficient * range.min, coefficient * range.max);
    low.max += std::max(coefficient * range.min, coefficient * range.max);
    return coefficient;
  };
  Use result = use;
  result.form = use.form.Without(thread);
  for (auto& [atom, coefficient] : result.form.terms) {
    coefficient = place(coefficient, atom.range());
  }
  result.step = place(use.step, {0, use.index.type().lanes() - 1});
  if (low.max - low.min >= stride || low.min < -kLarge || low.max > kLarge) {
    return std::nullopt;
  }
  const int64_t least = use.form.constant + static_cast<int64_t>(low.min);
  const auto high = static_cast<int64_t>(FloorQuotient(least, period));
  if (least - high * period + (low.max - low.min) >= stride) {
    return std::nullopt;
  }
  result.form.constant += high * (stride - period);
  return result;
}

class Partitioner {
 public:
  explicit Partitioner(const Nest& nest) : nest_(nest) {}

  const absl::Status& status() const { return status_; }

  void Visit(Block& block, Axes free) {
    for (size_t i = 0; i < block.size(); ++i) {
      Stmt& stmt = block[i];
      auto* allocate = std::get_if<Allocate>(&stmt);
      if (allocate != nullptr && allocate->memory == Memory::kTensor) {
        DealRows(*allocate, free, std::span(block).subspan(i + 1));
      } else if (allocate != nullptr) {
        const bool is_asked =
            nest_.must_be_shared.contains(allocate->buffer.symbol);
        const bool is_shared =
            free == 0 ? is_asked && nest_.thread_axes() == 0
                      : is_asked || !Deal(*allocate, free,
                                          std::span(block).subspan(i + 1));
        allocate->memory = is_shared ? Memory::kShared : Memory::kStack;
      }
      ForEachBlock(stmt,
                   [&](Block& inner) { Visit(inner, FreeInside(stmt, free)); });
    }
  }

 private:
  void DealRows(Allocate& allocate, Axes free, std::span<Stmt> scope) {
    const Expr pointer = allocate.buffer.symbol;
    if (free != 0 && !Deal(allocate, free, scope)) {
      status_.Update(
          Diagnostic(allocate.location,
                     "cannot keep `" + pointer.name() +
                         "` in tensor memory: a thread reaches only its own "
                         "row there, and here threads may use each other's")
              .Help("bind its rows to the same threads in every stage that "
                    "uses it, or use `store_in(shared)`")
              .status());
      return;
    }
    // A layout may leave a wide gap after each row.
    Int128 used = 1;
    ForEachAccess(scope, [&](const Access& access) {
      if (access.pointer == pointer) {
        used = std::max(used, access.index.range().max + 1);
      }
    });
    const Int128 size = ElementCount(allocate).value_or(kSizeLimit);
    allocate.factors = {
        nest_.context->Index(static_cast<int64_t>(std::min(size, used)))};
  }

  bool Deal(Allocate& allocate, Axes free, std::span<Stmt> scope) {
    const Expr pointer = allocate.buffer.symbol;
    std::vector<Use> uses;
    definitions_.clear();
    if (!Collect(scope, pointer, free, nest_.threads, uses)) {
      return false;
    }
    // The least significant digit first: it is then the low part of the next.
    std::vector<std::pair<int64_t, int>> axes;
    for (int axis = 0; axis < 3; ++axis) {
      if (const int64_t stride = Has(free, axis) ? StrideOf(uses, axis) : -1;
          stride >= 0) {
        axes.emplace_back(stride, axis);
      }
    }
    if (axes.empty()) {
      return true;
    }
    int64_t size = ElementCount(allocate).value_or(kSizeLimit);
    if (size > kLarge) {
      return false;
    }
    std::ranges::sort(axes);
    for (const auto& [unused, axis] : axes) {
      if (!TakeAxis(uses, axis, size)) {
        return false;
      }
    }
    ExprMap<Expr> indices;
    for (const auto& [index, form, step, widths, is_line] : uses) {
      const Expr base = form.ToExpr(*nest_.context);
      const int lanes = index.type().lanes();
      indices[index] = step == 0
                           ? Broadcast(base, lanes)
                           : Ramp(base, nest_.context->Index(step), lanes);
    }
    MapIndices(scope, pointer, [&](Expr index) { return indices.at(index); });
    allocate.factors = {nest_.context->Index(size)};
    return true;
  }

  // -1 if only the first thread along the axis uses the buffer.
  int64_t StrideOf(const std::vector<Use>& uses, int axis) const {
    for (const Use& use : uses) {
      if (use.widths[axis] > 1) {
        return std::max<int64_t>(use.form.CoefficientOf(nest_.thread[axis]), 0);
      }
    }
    return -1;
  }

  bool TakeAxis(std::vector<Use>& uses, int axis, int64_t& size) const {
    const int64_t stride = StrideOf(uses, axis);
    if (stride <= 0) {
      return false;
    }
    int64_t width = 1;
    for (const Use& use : uses) {
      width = std::max(width, use.widths[axis]);
    }
    // The digit is the highest, or else that of a row, which may be padded.
    const int64_t rows = (size + stride - 1) / stride;
    std::vector<int64_t> radices = {std::max(rows, width)};
    for (int64_t radix = width; radix <= width + kMaxPadding; ++radix) {
      radices.push_back(radix);
    }
    for (int64_t radix : radices) {
      std::vector<Use> results;
      for (const Use& use : uses) {
        std::optional<Use> result =
            TakeDigit(use, nest_.thread[axis], use.widths[axis] == 1, stride,
                      stride * radix);
        if (!result) {
          break;
        }
        results.push_back(*std::move(result));
      }
      if (results.size() == uses.size()) {
        uses = std::move(results);
        size = (rows + radix - 1) / radix * stride;
        return true;
      }
    }
    return false;
  }

  // Returns false at an access that is control, and so made by several threads.
  bool Collect(Statements statements, Expr pointer, Axes free, Widths widths,
               std::vector<Use>& uses) {
    bool ok = true;
    for (const Stmt& stmt : statements) {
      ForEachOwnAccess(stmt, [&](const Access& access) {
        if (access.pointer == pointer) {
          ok = ok && free == 0;
          uses.push_back(Describe(access, widths));
        }
      });
      const auto* let = std::get_if<Let>(&stmt);
      if (let != nullptr && let->var.type() == kIndexType &&
          !let->value.Has(Expr::kHasLoad)) {
        const Expr value = Substitute(let->value, definitions_);
        if (std::ranges::any_of(nest_.thread,
                                [&](Expr var) { return Uses(value, var); })) {
          definitions_[let->var] = value;
        }
      }
      const std::optional<int> axis = ThreadAxisOf(stmt);
      Widths within = widths;
      if (axis) {
        within[*axis] = static_cast<int64_t>(std::clamp<Int128>(
            std::get<For>(stmt).end.range().max, 1, widths[*axis]));
      }
      ForEachBlock(stmt, [&](const Block& inner) {
        ok =
            ok && Collect(inner, pointer, FreeInside(stmt, free), within, uses);
      });
    }
    return ok;
  }

  Use Describe(const Access& access, Widths widths) const {
    Use use = {.index = access.index, .widths = widths};
    Expr base = access.index;
    if (base.op() == Op::kRamp && base.operand(1).is_const()) {
      use.step = base.operand(1).int_value();
      base = base.operand(0);
    } else if (base.op() == Op::kBroadcast) {
      base = base.operand(0);
    }
    bool is_nested = false;
    ForEachAccess(Just(Let{base, base}), [&](const Access& inner) {
      is_nested |= inner.pointer == access.pointer;
    });
    use.is_line = !base.type().is_vector() && !is_nested;
    if (use.is_line) {
      use.form = LinearForm::Of(Substitute(base, definitions_));
    }
    auto is_small = [](int64_t n) { return -kLarge <= n && n <= kLarge; };
    use.is_line = use.is_line && is_small(use.step) &&
                  is_small(use.form.constant) &&
                  std::ranges::all_of(use.form.terms, is_small,
                                      &LinearForm::Term::coefficient);
    return use;
  }

  const Nest& nest_;
  ExprMap<Expr> definitions_;  // Of the variables that depend on the thread.
  absl::Status status_;
};

}  // namespace

absl::Status PartitionAmongThreads(Nest& nest) {
  Partitioner partitioner(nest);
  partitioner.Visit(nest.body, nest.thread_axes());
  return partitioner.status();
}

}  // namespace heddle::gpu
