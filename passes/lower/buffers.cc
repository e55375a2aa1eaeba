#include "heddle/passes/lower/buffers.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "heddle/ir/layout/swizzle.h"

namespace heddle::lower {
namespace {

// Extents are rounded up to their constant bounds while the product is within.
constexpr int64_t kMaxRoundedElements = int64_t{1} << 18;
// Far more than any device has, so that a tile too large is seen to be so.
constexpr int64_t kMaxSharedElements = int64_t{1} << 30;
// Stack: what a buffer gets unasked, if it asks, and all of them together.
constexpr int64_t kSmallBytes = 16 << 10;
constexpr int64_t kRequestedBytes = 256 << 10;
constexpr int64_t kStackBytes = 1 << 20;

Expr RoundUp(Expr e, int64_t multiple) {
  return multiple == 1 ? e : (e + (multiple - 1)) / multiple * multiple;
}

}  // namespace

Box ShapeBox(const Array& array) {
  Box box;
  for (Expr extent : array.shape) {
    box.push_back({extent.context().Index(0), extent - 1});
  }
  return box;
}

Expr InBounds(std::span<const Expr> indices, std::span<const Interval> box) {
  Expr all;
  auto add = [&](Expr test) { all = all ? And(all, test) : test; };
  for (size_t d = 0; d < indices.size(); ++d) {
    if (box[d].min) {
      add(Le(box[d].min, indices[d]));
    }
    // An extent that might wrap is itself in range, since each call checks so.
    if (const Expr max = box[d].max;
        max && max.op() == Op::kSub && max.operand(1).Is(1)) {
      add(Lt(indices[d], max.operand(0)));
    } else if (max) {
      add(Le(indices[d], max));
    }
  }
  return all;
}

bool IsOwnElement(const sched::LoopTree& tree, const sched::Stage& stage,
                  Expr access) {
  return stage.producer != nullptr && !stage.targets.empty() &&
         tree.FindProducer(AccessSymbol(access)) == stage.producer &&
         std::ranges::equal(AccessIndices(access),
                            AccessIndices(stage.targets[0]), {},
                            sched::WithoutSites, sched::WithoutSites);
}

Block Fill(const sched::LoopTree& tree, Expr symbol,
           std::span<const Interval> box, Expr value) {
  Context& context = symbol.context();
  std::vector<Expr> indices;
  for (const auto& [min, max] : box) {
    indices.push_back(
        context.NewVar("fill", kIndexType, {min.range().min, max.range().max}));
  }
  Block block = {Store{symbol, indices, value, context.Bool(true)}};
  for (size_t d = box.size(); d-- > 0;) {
    block = {
        For{.var = indices[d],
            .begin = box[d].min,
            .end = box[d].max + 1,
            .kind = tree.for_grid ? LoopKind::kParallel : LoopKind::kSerial,
            .body = std::move(block),
            .axis = tree.for_grid ? GridAxis::kThreads : GridAxis::kNone}};
  }
  return block;
}

std::optional<int64_t> ConstantSize(const Allocate& allocate) {
  int64_t size = 1;
  for (Expr factor : allocate.factors) {
    if (!factor.is_const() ||
        __builtin_mul_overflow(size, factor.int_value(), &size)) {
      return std::nullopt;
    }
  }
  return size;
}

std::vector<Expr> Allocator::Extents(const Request& request, Scope& scope) {
  Context& context = scopes_.context();
  std::vector<Expr> extents;
  std::vector<Expr> rounded;
  double elements = 1;
  for (size_t d = 0; d < request.box.size(); ++d) {
    const bool folded = d < request.moduli.size() && request.moduli[d] != 0;
    extents.push_back(
        folded
            ? context.Index(request.moduli[d])
            : scopes_.Simplify(
                  Max(request.box[d].max - request.box[d].min + 1, 0), scope));
    const std::optional<int64_t> bound =
        scopes_.UpperBound(extents.back(), scope);
    rounded.push_back(bound ? context.Index(std::max<int64_t>(*bound, 0))
                            : extents.back());
    elements *= static_cast<double>(bound.value_or(1));
  }
  const int64_t most = request.memory == Memory::kShared ? kMaxSharedElements
                                                         : kMaxRoundedElements;
  return elements <= static_cast<double>(most) ? rounded : extents;
}

void Allocator::StackAxes(const Request& request, Allocate& allocate,
                          Scope& scope) {
  Context& context = scopes_.context();
  auto& [symbol, element, dimensions, swizzle] = allocate.buffer;
  std::vector<sched::StorageAxis> axes = request.axes;
  for (size_t d = 0; d < dimensions.size() && request.axes.empty(); ++d) {
    axes.push_back({.dimension = static_cast<int>(d)});
  }
  Expr stride = context.Index(1);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    Dimension& dimension = dimensions[axis->dimension];
    Expr extent =
        axis->extent != 0 ? context.Index(axis->extent) : dimension.extent;
    for (const sched::StorageAxis& part : axes) {
      if (axis->extent == 0 && part.dimension == axis->dimension &&
          part.extent != 0) {
        extent = (extent + (part.extent - 1)) / part.extent;
      }
    }
    extent = scopes_.Simplify(extent, scope);
    Expr room = extent;
    for (const auto& [multiple, extra] : axis->paddings) {
      room = RoundUp(room, multiple) + extra;
    }
    if (request.align_rows && axis == axes.rbegin() && axes.size() > 1 &&
        !extent.is_const() && axis->paddings.empty()) {
      room = RoundUp(room, kCacheLineBytes / Type(element).bytes());
    }
    room = scopes_.Simplify(room, scope);
    dimension.modes.resize(
        std::max<size_t>(dimension.modes.size(), axis->significance + 1));
    stride = scopes_.Define(scope, symbol.name() + ".stride", stride);
    dimension.modes[axis->significance] = {extent, stride};
    allocate.factors.insert(allocate.factors.begin(), room);
    stride = stride * room;
  }
}

void Allocator::FollowLayout(const Request& request, Allocate& allocate) {
  Context& context = scopes_.context();
  int64_t size = 1;
  for (const sched::StorageDigit& digit : request.layout) {
    allocate.buffer.dimensions[digit.dimension].modes.push_back(
        {context.Index(digit.extent), context.Index(digit.stride)});
    size += (digit.extent - 1) * digit.stride;
  }
  allocate.factors = {context.Index(size)};
}

void Allocator::AddSwizzle(const OffsetSwizzle& swizzle, Allocate& allocate,
                           Scope& scope) {
  Context& context = scopes_.context();
  const layout::Swizzle permutation =
      *layout::Swizzle::Make(swizzle.bits, swizzle.base, swizzle.shift);
  std::vector<Expr>& factors = allocate.factors;
  if (const std::optional<int64_t> size = ConstantSize(allocate);
      size && *size <= kSizeLimit) {
    // Offsets that have none of the bits that it reads stay where they are.
    if (*size <= int64_t{1} << (swizzle.base + std::max(swizzle.shift, 0))) {
      return;
    }
    factors = {context.Index(*permutation.Room(*size))};
  } else if (factors.size() == 1) {
    factors[0] =
        scopes_.Simplify(RoundUp(factors[0], permutation.block()), scope);
  } else {
    // By whole rows, so that the product's overflow is still checked.
    Expr row = context.Index(1);
    for (Expr factor : std::span(factors).subspan(1)) {
      row = row * factor;
    }
    const Expr rows = (permutation.block() - 2) / Max(row, 1) + 1;
    factors[0] = scopes_.Simplify(
        factors[0] + Select(Eq(factors[0], 0), context.Index(0), rows), scope);
  }
  allocate.buffer.swizzle = swizzle;
}

Allocate Allocator::Make(Expr symbol, Scalar element, const Request& request,
                         Scope& scope) {
  Context& context = scopes_.context();
  Allocate allocate = {.buffer = {symbol, element}};
  const std::vector<Expr> extents = Extents(request, scope);
  for (size_t d = 0; d < extents.size(); ++d) {
    const int64_t modulus = d < request.moduli.size() ? request.moduli[d] : 0;
    allocate.buffer.dimensions.push_back(
        {.min = modulus != 0 ? context.Index(0) : request.box[d].min,
         .extent = scopes_.Define(scope, symbol.name() + ".extent", extents[d]),
         .modulus = modulus});
  }
  if (request.layout.empty()) {
    StackAxes(request, allocate, scope);
  } else {
    FollowLayout(request, allocate);
  }
  if (request.swizzle.bits != 0) {
    AddSwizzle(request.swizzle, allocate, scope);
  }

  const std::optional<int64_t> size = ConstantSize(allocate);
  const int64_t limit = request.memory ? kRequestedBytes : kSmallBytes;
  if (request.memory == Memory::kShared || request.memory == Memory::kTensor) {
    allocate.memory = size ? *request.memory : Memory::kHeap;
  } else if (size && request.memory != Memory::kHeap &&
             *size <= limit / Type(element).bytes()) {
    const int64_t bytes = *size * Type(element).bytes();
    // A few values cost nothing: they end up in registers.
    if (bytes <= kCacheLineBytes || stack_bytes_ + bytes <= kStackBytes) {
      allocate.memory = request.memory.value_or(Memory::kStack);
      stack_bytes_ += bytes;
    }
  }
  return allocate;
}

}  // namespace heddle::lower
