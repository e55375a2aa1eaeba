#include "heddle/backends/cuda/source/bulk.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/source/shared_tiles.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/linear_form.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/analysis/tabulate.h"

namespace heddle::cuda {
namespace {

using Table = std::vector<int64_t>;

void ForEachSteps(gpu::Steps& steps,
                  absl::FunctionRef<void(gpu::Steps&)> visit) {
  visit(steps);
  for (gpu::Step& step : steps) {
    if (auto* loop = std::get_if<gpu::HostLoop>(&step)) {
      ForEachSteps(loop->body, visit);
    } else if (auto* branch = std::get_if<gpu::HostBranch>(&step)) {
      ForEachSteps(branch->then_body, visit);
      ForEachSteps(branch->else_body, visit);
    }
  }
}

// A store, at each of its points: a thread, an iteration and a lane.
struct Sweep {
  const Store* store = nullptr;
  std::vector<Expr> vars;
  Expr is_active;
};

class Reader {
 public:
  Reader(const Definitions& definitions, gpu::Kernel& kernel,
         gpu::Program& program)
      : definitions_(definitions),
        kernel_(kernel),
        program_(program),
        context_(*program.context),
        simplifier_(context_) {
    ForEachSteps(program.steps, [&](gpu::Steps& steps) {
      for (const gpu::Step& step : steps) {
        if (const auto* let = std::get_if<Let>(&step)) {
          on_host_.Add(let->var, let->value);
        }
      }
    });
  }

  absl::Status Visit(std::span<const Stmt> block, const Sweep& around,
                     std::vector<BulkCopy>& copies) {
    for (const Stmt& stmt : block) {
      Sweep inside = around;
      if (const auto* loop = std::get_if<For>(&stmt)) {
        inside.vars.push_back(loop->var);
        inside.is_active =
            And(And(around.is_active, Le(loop->begin, loop->var)),
                Lt(loop->var, loop->end));
        HEDDLE_RETURN_IF_ERROR(Visit(loop->body, inside, copies));
      } else if (const auto* branch = std::get_if<If>(&stmt)) {
        inside.is_active = And(around.is_active, branch->condition);
        HEDDLE_RETURN_IF_ERROR(Visit(branch->then_body, inside, copies));
        inside.is_active = And(around.is_active, Not(branch->condition));
        HEDDLE_RETURN_IF_ERROR(Visit(branch->else_body, inside, copies));
      } else if (const auto* store = std::get_if<Store>(&stmt)) {
        inside.store = store;
        name_ = store->symbol.name();
        if (std::ranges::count(copies, store->symbol, &BulkCopy::buffer) != 0) {
          return No("more than one statement fills it");
        }
        HEDDLE_ASSIGN_OR_RETURN(copies.emplace_back(), Read(std::move(inside)));
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::Status No(std::string_view reason) const {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot copy `", name_, "` in bulk: ", reason));
  }

  Expr Plain(Expr e) {
    return simplifier_.Simplify(WrittenOut(e, definitions_, kernel_));
  }

  // No expression unless `index` is a scalar or a ramp.
  Expr AtLane(Expr index, Expr lane) {
    if (index.op() == Op::kRamp) {
      return Plain(index.operand(0) + lane * index.operand(1));
    }
    return index.type().is_vector() ? Expr() : Plain(index);
  }

  // Takes an offset apart by the array's strides. Innermost first.
  std::vector<Expr> CoordinatesOf(Expr offset, const BufferBinding& array) {
    std::vector<Expr> coordinates(array.rank, context_.Index(0));
    const LinearForm form =
        LinearForm::Of(offset, LinearForm::Reading::kModular);
    coordinates[0] = context_.Index(form.constant);
    for (const auto& [atom, coefficient] : form.terms) {
      int dimension = 0;
      Expr term = context_.Index(coefficient);
      for (Expr factor : Flatten(Op::kMul, atom)) {
        const Expr field = on_host_.Of(factor);
        if (dimension == 0 && field && field.op() == Op::kTensorField &&
            field ==
                ReadTensor(array.handle, TensorField::kStride,
                           static_cast<int>(field.operand(1).int_value()))) {
          dimension =
              array.rank - 1 - static_cast<int>(field.operand(1).int_value());
        } else {
          term = term * factor;
        }
      }
      coordinates[dimension] = coordinates[dimension] + term;
    }
    return coordinates;
  }

  absl::StatusOr<BulkCopy> Read(Sweep sweep) {
    const Store& store = *sweep.store;
    const Expr load = store.value;
    const auto array = std::ranges::find_if(
        program_.buffer_map, [&](const BufferBinding& binding) {
          return load.op() == Op::kLoad &&
                 binding.buffer.symbol == LoadSymbol(load);
        });
    if (array == program_.buffer_map.end() || store.combine ||
        array->rank < 1 || array->rank > TensorMap::kMaxRank) {
      return No("it is no plain copy of a parameter with 1 to 5 dimensions");
    }
    const Expr lane =
        context_.NewVar("lane", kIndexType, {0, load.type().lanes() - 1});
    const Expr to = AtLane(store.indices[0], lane);
    const Expr from = AtLane(LoadIndices(load)[0], lane);
    if (!to) {
      return No(kBadLayout);
    }
    const std::optional<Table> active =
        Tabulate(Plain(sweep.is_active), WithLane(sweep.vars, lane));
    if (!from || !active || !IsAllTrue(store.mask) ||
        !IsAllTrue(LoadMask(load))) {
      return No(kNoBox);
    }

    // Each coordinate is the block's, plus a small one of the point's.
    ExprMap<Expr> first_point;
    for (Expr var : WithLane(sweep.vars, lane)) {
      first_point[var] = context_.Index(static_cast<int64_t>(var.range().min));
    }
    std::vector<Expr> corner;
    std::vector<Table> inside;
    std::vector<int64_t> extents;
    for (Expr coordinate : CoordinatesOf(from, *array)) {
      const Expr origin = Substitute(coordinate, first_point);
      std::optional<Table> table =
          Tabulate(simplifier_.Simplify(coordinate - origin),
                   WithLane(sweep.vars, lane));
      if (!table) {
        return No(kNoBox);
      }
      const auto [least, extent] = Normalize(*table, *active);
      corner.push_back(origin + least);
      extents.push_back(extent);
      inside.push_back(*std::move(table));
    }
    const size_t down =
        std::max_element(extents.begin() + 1, extents.end()) - extents.begin();
    const bool is_flat = down == extents.size();
    const Table rows = is_flat ? Table(active->size()) : inside[down];
    const std::optional<Addresses> by_point = AddressesOf(
        kernel_, store.symbol, to, sweep.vars, lane, kSwizzlePeriod);
    Int128 volume = 1;
    for (const int64_t extent : extents) {
      volume = std::min<Int128>(volume * extent, kSizeLimit);
    }
    if (!by_point) {
      return No("it is not in shared memory\nhelp: add `store_in(shared)`");
    }
    Addresses box = {is_flat ? 1 : extents[down], extents[0],
                     by_point->element_bytes};
    if (volume != std::ranges::count(*active, 1) ||
        volume != Int128{box.rows} * box.columns ||
        !Arrange(*by_point, *active, rows, inside[0], box)) {
      return No(kNoBox);
    }
    const std::optional<Boxes> boxes = CoverWithBoxes(box);
    if (!boxes) {
      return No(kBadLayout);
    }

    BulkCopy copy = {store.symbol, load.type().scalar(),
                     box.rows * box.columns * box.element_bytes,
                     MapOf(*array, *boxes, down)};
    const Expr start = Substitute(to, first_point);
    for (int64_t row = 0; row < box.rows; row += boxes->rows) {
      for (int64_t column = 0; column < box.columns; column += boxes->columns) {
        const int64_t bytes = box.At(0, row, column) - by_point->At(0, 0, 0);
        BulkCopy::Box& one = copy.boxes.emplace_back(
            simplifier_.Simplify(start + bytes / box.element_bytes), corner);
        for (size_t d = 0; d < corner.size(); ++d) {
          one.coordinates[d] =
              simplifier_.Simplify(corner[d] + (d == 0      ? column
                                                : d == down ? row
                                                            : 0));
        }
      }
    }
    return copy;
  }

  static std::vector<Expr> WithLane(std::vector<Expr> vars, Expr lane) {
    vars.insert(vars.begin(), lane);
    return vars;
  }

  // Makes the active points count from 0. Returns the old least, and the count.
  static std::pair<int64_t, int64_t> Normalize(Table& table,
                                               const Table& active) {
    int64_t least = kSizeLimit;
    int64_t most = -kSizeLimit;
    for (size_t point = 0; point < table.size(); ++point) {
      if (active[point] != 0) {
        table[point] = std::clamp(table[point], -kSizeLimit, kSizeLimit);
        least = std::min(least, table[point]);
        most = std::max(most, table[point]);
      }
    }
    for (size_t point = 0; point < table.size(); ++point) {
      table[point] = active[point] != 0 ? table[point] - least : 0;
    }
    return {least, std::max<int64_t>(most - least + 1, 1)};
  }

  // Puts the points' addresses in the order of the box's elements. False if two
  // points have one element, or if the sheets are more than moved copies.
  static bool Arrange(const Addresses& by_point, const Table& active,
                      const Table& rows, const Table& columns, Addresses& box) {
    const size_t size = box.rows * box.columns;
    box.bytes.assign(by_point.sheets() * size, -1);
    for (size_t i = 0; i < by_point.bytes.size(); ++i) {
      const size_t sheet = i / active.size();
      const size_t point = i % active.size();
      if (active[point] == 0) {
        continue;
      }
      int64_t& place =
          box.bytes[sheet * size + rows[point] * box.columns + columns[point]];
      if (std::exchange(place, by_point.bytes[i]) != -1 ||
          place - by_point.bytes[i - point] !=
              by_point.bytes[point] - by_point.bytes[0]) {
        return false;
      }
    }
    return true;
  }

  TensorMap MapOf(const BufferBinding& array, const Boxes& boxes, size_t down) {
    TensorMap map = {.pointer = NumberOf(array.buffer.symbol),
                     .element_bytes = Type(array.buffer.element).bytes(),
                     .box = std::vector(array.rank, 1),
                     .swizzle_bytes = boxes.swizzle_bytes};
    map.box[0] = static_cast<int>(boxes.columns);
    if (down < map.box.size()) {
      map.box[down] = static_cast<int>(boxes.rows);
    }
    for (int d = array.rank - 1; d >= 0; --d) {
      map.extents.push_back(Pass(array, TensorField::kExtent, d));
      if (d < array.rank - 1) {
        map.strides.push_back(Pass(array, TensorField::kStride, d));
      }
    }
    return map;
  }

  int NumberOf(Expr var) const {
    const auto& all = kernel_.parameters;
    return static_cast<int>(
        std::ranges::find(all, var, &gpu::Kernel::Parameter::var) -
        all.begin());
  }

  // The number of a parameter that has that field of the array.
  int Pass(const BufferBinding& array, TensorField field, int dimension) {
    const Expr value = ReadTensor(array.handle, field, dimension);
    for (const gpu::Kernel::Parameter& parameter : kernel_.parameters) {
      if (on_host_.Of(parameter.var) == value) {
        return NumberOf(parameter.var);
      }
    }
    const Let let = {
        context_.NewVar(
            absl::StrCat(array.handle.name(),
                         field == TensorField::kExtent ? ".extent" : ".stride",
                         dimension),
            kIndexType),
        value};
    on_host_.Add(let.var, value);
    kernel_.parameters.push_back({let.var});
    ForEachSteps(program_.steps, [&](gpu::Steps& steps) {
      const auto launch = std::ranges::find_if(steps, [&](const gpu::Step& s) {
        const auto* one = std::get_if<gpu::Launch>(&s);
        return one != nullptr && &program_.kernels[one->kernel] == &kernel_;
      });
      if (launch != steps.end()) {
        steps.insert(launch, let);
      }
    });
    return NumberOf(let.var);
  }

  static constexpr std::string_view kNoBox =
      "it is no whole box of two of the array's dimensions, the last among "
      "them";
  static constexpr std::string_view kBadLayout =
      "no tensor map gives its layout\nhelp: rows of a multiple of 16 bytes "
      "may go without a swizzle or padding; rows of 128, 64 or 32 may have "
      "their "
      "chunks of 16 swizzled by the address's bits from 7 up";

  const Definitions& definitions_;
  Definitions on_host_;
  gpu::Kernel& kernel_;
  gpu::Program& program_;
  Context& context_;
  Simplifier simplifier_;
  std::string name_;  // Of the buffer in hand.
};

}  // namespace

absl::StatusOr<std::vector<BulkCopy>> ReadBulkCopies(
    std::span<const Stmt> copies, const Definitions& definitions,
    gpu::Kernel& kernel, gpu::Program& program) {
  std::vector<BulkCopy> found;
  HEDDLE_RETURN_IF_ERROR(Reader(definitions, kernel, program)
                             .Visit(copies,
                                    {.vars = {kernel.thread_index.begin(),
                                              kernel.thread_index.end()},
                                     .is_active = program.context->Bool(true)},
                                    found));
  return found;
}

}  // namespace heddle::cuda
