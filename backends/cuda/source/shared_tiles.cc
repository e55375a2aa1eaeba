#include "heddle/backends/cuda/source/shared_tiles.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/analysis/tabulate.h"

namespace heddle::cuda {
namespace {

// The hardware moves chunks of 16 bytes, and its patterns repeat every 8 rows.
constexpr int64_t kChunk = 16;
constexpr int64_t kRows = 8;
constexpr int64_t kMaxBox = 256;
constexpr int64_t kMaxOffset = int64_t{1} << 18;

// A swizzle, by the bytes of the rows whose chunks it permutes.
struct Pattern {
  // It is its own inverse.
  int64_t operator()(int64_t address) const {
    return address ^ (address >> 7 & (span / kChunk - 1)) * kChunk;
  }
  // A step that leaves the pattern in phase.
  int64_t period() const { return span == kChunk ? kChunk : kRows * span; }

  int64_t span;
  uint64_t mode;  // In a matrix descriptor.
};

constexpr Pattern kPatterns[] = {{128, 1}, {64, 2}, {32, 3}, {kChunk, 0}};

// Whether `test` holds for each element of each sheet.
bool Everywhere(const Addresses& addresses,
                absl::FunctionRef<bool(int64_t, int64_t, int64_t)> test) {
  for (int64_t sheet = 0; sheet < addresses.sheets(); ++sheet) {
    for (int64_t row = 0; row < addresses.rows; ++row) {
      for (int64_t column = 0; column < addresses.columns; ++column) {
        if (!test(sheet, row, column)) {
          return false;
        }
      }
    }
  }
  return true;
}

// The canonical layouts are made of blocks, a step apart along each axis.
std::optional<MatrixDescriptor> Describe(const Addresses& addresses,
                                         Pattern pattern, bool is_transposed) {
  const int64_t size = addresses.element_bytes;
  const int64_t run = pattern.span / size;
  const int64_t height = is_transposed ? run : kRows;
  const int64_t width = is_transposed ? kRows : run;
  auto step = [&](int64_t row, int64_t column) {
    return row < addresses.rows && column < addresses.columns
               ? pattern(addresses.At(0, row, column)) - addresses.At(0, 0, 0)
               : 0;
  };
  const int64_t down = step(height, 0);
  const int64_t across = step(0, width);
  const bool is_swizzled = pattern.span != kChunk;
  for (const int64_t offset : {down, across}) {
    if (offset < 0 || offset >= kMaxOffset || offset % pattern.period() != 0) {
      return std::nullopt;
    }
  }
  // Only along K may an operand start inside a block, in its first row.
  const int64_t slack =
      is_transposed ? 0 : std::max<int64_t>(run - addresses.columns, 0) * size;
  const bool matches =
      addresses.rows % height == 0 &&
      Everywhere(addresses, [&](int64_t sheet, int64_t row, int64_t column) {
        const int64_t start = addresses.At(sheet, 0, 0);
        const int64_t r = row % height;
        const int64_t c = column % width;
        const int64_t inside = is_transposed ? c * pattern.span + r * size
                                             : r * pattern.span + c * size;
        return start % kChunk == 0 && start % pattern.period() <= slack &&
               addresses.At(sheet, row, column) ==
                   pattern(start + row / height * down +
                           column / width * across + inside);
      });
  if (!matches) {
    return std::nullopt;
  }
  const bool swaps = is_transposed && is_swizzled;
  // With a swizzle, K lies within a block, and the manual has 1 for its step.
  const int64_t leading = swaps ? down : is_swizzled ? kChunk : across;
  const int64_t stride = swaps ? across : down;
  return MatrixDescriptor{static_cast<uint64_t>(leading / kChunk) << 16 |
                              static_cast<uint64_t>(stride / kChunk) << 32 |
                              pattern.mode << 62,
                          is_transposed};
}

bool IsCoveredBy(const Addresses& addresses, Pattern pattern, Boxes boxes) {
  const int64_t size = addresses.element_bytes;
  const int64_t alignment = std::max<int64_t>(pattern.period(), 128);
  return boxes.columns * size % kChunk == 0 &&
         addresses.columns % boxes.columns == 0 &&
         addresses.rows % boxes.rows == 0 &&
         Everywhere(addresses, [&](int64_t sheet, int64_t row, int64_t column) {
           const int64_t r = row % boxes.rows;
           const int64_t c = column % boxes.columns;
           const int64_t start = addresses.At(sheet, row - r, column - c);
           return start % alignment == 0 &&
                  addresses.At(sheet, row, column) ==
                      pattern(start + (r * boxes.columns + c) * size);
         });
}

}  // namespace

Expr WrittenOut(Expr e, const Definitions& definitions,
                const gpu::Kernel& kernel) {
  constexpr int kFew = 16;
  ExprMap<Expr> memo;
  auto write_out = [&](auto& self, Expr root) -> Expr {
    auto replace = [&](Expr part) {
      const Expr value = part.is_var() ? definitions.Of(part) : Expr();
      if (!value || value.type() != kIndexType || value.Has(Expr::kHasLoad)) {
        return Expr();
      }
      const Expr written = self(self, value);
      const bool stays =
          part.range().max - part.range().min < kFew &&
          std::ranges::none_of(
              kernel.thread_index,
              [&](Expr thread) { return Uses(written, thread); });
      return stays ? part : written;
    };
    return Rewrite(root, replace, memo);
  };
  return write_out(write_out, e);
}

std::optional<Addresses> AddressesOf(const gpu::Kernel& kernel, Expr pointer,
                                     Expr index, std::span<const Expr> rows,
                                     Expr column, int64_t period) {
  const auto buffer = std::ranges::find(kernel.shared, pointer,
                                        &gpu::Kernel::SharedBuffer::pointer);
  if (buffer == kernel.shared.end()) {
    return std::nullopt;
  }
  auto count = [](Expr var) {
    return static_cast<int64_t>(var.range().max - var.range().min + 1);
  };
  Addresses addresses = {.columns = count(column),
                         .element_bytes = Type(buffer->element).bytes()};
  std::vector<Expr> vars = {column};
  vars.insert(vars.end(), rows.begin(), rows.end());
  LinearForm form = LinearForm::Of(index, LinearForm::Reading::kModular);
  std::erase_if(form.terms, [&](const LinearForm::Term& term) {
    return term.coefficient % (period / addresses.element_bytes) == 0 &&
           std::ranges::none_of(vars,
                                [&](Expr var) { return Uses(term.atom, var); });
  });
  const Expr address =
      form.ToExpr(index.context()) * addresses.element_bytes + buffer->offset;
  std::optional<std::vector<int64_t>> table =
      Tabulate(address, WithOthers(vars, address));
  if (!table) {
    return std::nullopt;
  }
  for (Expr row : rows) {
    addresses.rows *= count(row);
  }
  addresses.bytes = *std::move(table);
  return addresses;
}

bool HasAlignedRows(const Addresses& addresses) {
  const int64_t size = addresses.element_bytes;
  return Everywhere(addresses, [&](int64_t sheet, int64_t row, int64_t column) {
    const int64_t start = addresses.At(sheet, row, 0);
    return start % (addresses.columns * size) == 0 &&
           addresses.At(sheet, row, column) == start + column * size;
  });
}

std::optional<MatrixDescriptor> DescribeMatrix(const Addresses& addresses) {
  for (const Pattern pattern : kPatterns) {
    for (const bool is_transposed : {false, true}) {
      if (const auto found = Describe(addresses, pattern, is_transposed)) {
        return found;
      }
    }
  }
  return std::nullopt;
}

std::optional<Boxes> CoverWithBoxes(const Addresses& addresses) {
  // The largest first, since each box is an instruction.
  for (int64_t rows = std::min(addresses.rows, kMaxBox); rows > 0; --rows) {
    if (addresses.rows % rows != 0 || (rows < kRows && rows < addresses.rows)) {
      continue;
    }
    for (const Pattern pattern : kPatterns) {
      const int64_t run = pattern.span / addresses.element_bytes;
      const bool is_swizzled = pattern.span != kChunk;
      for (int64_t columns = is_swizzled ? run : kMaxBox; columns >= run;
           columns -= run) {
        const Boxes boxes = {rows, columns,
                             is_swizzled ? static_cast<int>(pattern.span) : 0};
        if (IsCoveredBy(addresses, pattern, boxes)) {
          return boxes;
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace heddle::cuda
