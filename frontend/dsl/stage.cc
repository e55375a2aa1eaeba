#include "heddle/frontend/dsl/stage.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/frontend/dsl/recording.h"

namespace heddle::dsl {
namespace {

using enum DirectiveKind;
using frontend::Node;

constexpr const char* kAxes[] = {"block.x",  "block.y",  "block.z",
                                 "thread.x", "thread.y", "thread.z"};
constexpr const char* kMemories[] = {"stack", "heap", "register", "shared",
                                     "tmem"};

template <typename Enum>
Operand Word(std::span<const char* const> words, Enum value, Place place) {
  const auto i = static_cast<size_t>(value);
  return {Node::Make({.kind = Node::Kind::kWord,
                      .name = i < words.size() ? words[i] : std::to_string(i)}),
          place};
}

Operand Text(std::string_view text, Place place) {
  return {Node::Make({.kind = Node::Kind::kString, .name = std::string(text)}),
          place};
}

}  // namespace

Consumer::Consumer(const Stage& stage, Place place)
    : Operand(stage.stage_, place) {}

Stage Stage::Add(DirectiveKind kind, std::vector<Operand> arguments,
                 Place place, Tail tail) const {
  // `place` may be where the chain starts, but the caller's own conversions
  // have the directive's line.
  const Place chain = place;
  auto is_chain = [&](const Operand& argument) {
    return argument.place.line() == chain.line() &&
           argument.place.column() == chain.column();
  };
  if (const auto own = std::ranges::find_if_not(arguments, is_chain);
      own != arguments.end()) {
    place = own->place;
  }
  for (Operand& argument : arguments) {
    argument.place = is_chain(argument) ? place : argument.place;
  }
  const Operand self(stage_, place);
  const auto kernel = frontend::KernelOf(self, arguments);
  if (kernel == nullptr) {
    return *this;
  }
  Handle made;
  if (kIn <= kind && kind <= kRfactor) {
    made = Node::Make(
        {.kind = Node::Kind::kMadeStage, .place = place, .kernel = kernel});
  }
  kernel->Direct({.kind = kind,
                  .place = place,
                  .stage = self,
                  .arguments = std::move(arguments),
                  .tail = tail,
                  .made = made});
  return made.get() == nullptr ? *this : Stage(made);
}

Stage Stage::As(std::string_view name, Place place) const {
  if (const auto kernel = frontend::KernelOf({stage_, place}, {})) {
    kernel->NameStage(*stage_.get(), name, place);
  }
  return *this;
}

Stage Stage::Specialize(const Operand& condition,
                        absl::FunctionRef<void()> directives) const {
  const Operand self(stage_, condition.place);
  if (const auto kernel = frontend::KernelOf(self, {&condition, 1})) {
    kernel->Specialize(self, condition, directives);
  }
  return *this;
}

Stage Stage::Split(const Loop& i, const Loop& outer, const Loop& inner,
                   int64_t n, Tail tail, Place place) const {
  return Add(kSplit, {i, outer, inner, Operand(n, place)}, place, tail);
}
Stage Stage::Tile(const Loop& y, const Loop& x, const Loop& yo, const Loop& xo,
                  const Loop& yi, const Loop& xi, int64_t height, int64_t width,
                  Tail tail, Place place) const {
  return Add(
      kTile,
      {y, x, yo, xo, yi, xi, Operand(height, place), Operand(width, place)},
      place, tail);
}
Stage Stage::Fuse(const Loop& outer, const Loop& inner, const Loop& fused,
                  Place place) const {
  return Add(kFuse, {outer, inner, fused}, place);
}
Stage Stage::Skew(const Loop& i, const Loop& j, int64_t factor,
                  Place place) const {
  return Add(kSkew, {i, j, Operand(factor, place)}, place);
}
Stage Stage::Shift(const Loop& i, int64_t n, Place place) const {
  return Add(kShift, {i, Operand(n, place)}, place);
}
Stage Stage::SplitAt(const Loop& i, const Operand& value, Place place) const {
  return Add(kSplitAt, {i, value}, place);
}
Stage Stage::Vectorize(const Loop& i, Tail tail, Place place) const {
  return Add(kVectorize, {i}, place, tail);
}
Stage Stage::Vectorize(const Loop& i, int64_t n, Tail tail, Place place) const {
  return Add(kVectorize, {i, Operand(n, place)}, place, tail);
}
Stage Stage::Unroll(const Loop& i, Tail tail, Place place) const {
  return Add(kUnroll, {i}, place, tail);
}
Stage Stage::Unroll(const Loop& i, int64_t n, Tail tail, Place place) const {
  return Add(kUnroll, {i, Operand(n, place)}, place, tail);
}
Stage Stage::Parallel(const Loop& i, Tail tail, Place place) const {
  return Add(kParallel, {i}, place, tail);
}
Stage Stage::Parallel(const Loop& i, int64_t n, Tail tail, Place place) const {
  return Add(kParallel, {i, Operand(n, place)}, place, tail);
}
Stage Stage::Bind(const Loop& i, Axis axis, Place place) const {
  return Add(kBind, {i, Word(kAxes, axis, place)}, place);
}
Stage Stage::Cooperate(Place place) const { return Add(kCooperate, {}, place); }
Stage Stage::GpuTile(const Loop& x, const Loop& xo, const Loop& xi,
                     int64_t width, Tail tail, Place place) const {
  return Add(kGpuTile, {x, xo, xi, Operand(width, place)}, place, tail);
}
Stage Stage::GpuTile(const Loop& y, const Loop& x, const Loop& yo,
                     const Loop& xo, const Loop& yi, const Loop& xi,
                     int64_t height, int64_t width, Tail tail,
                     Place place) const {
  return Add(
      kGpuTile,
      {y, x, yo, xo, yi, xi, Operand(height, place), Operand(width, place)},
      place, tail);
}
Stage Stage::ComputeWith(const Stage& stage, const Loop& i, Place place) const {
  return Add(kComputeWith, {Consumer(stage, place), i}, place);
}
Stage Stage::Fission(const Loop& i, Place place) const {
  return Add(kFission, {i}, place);
}
Stage Stage::Atomic(Place place) const { return Add(kAtomic, {}, place); }
Stage Stage::Prefetch(const Stage& array, const Loop& i, int64_t distance,
                      Place place) const {
  return Add(kPrefetch, {Consumer(array, place), i, Operand(distance, place)},
             place);
}
Stage Stage::Pipeline(const Loop& i, int64_t depth, Place place) const {
  return Add(kPipeline, {i, Operand(depth, place)}, place);
}
Stage Stage::Tensorize(const Loop& i, const Operand& atom, Place place) const {
  return Add(kTensorize, {i, atom}, place);
}
Stage Stage::Tensorize(const Loop& i, std::string_view atom,
                       Place place) const {
  return Add(kTensorize, {i, Text(atom, place)}, place);
}
Stage Stage::CopyWith(const Operand& tiled_copy, Place place) const {
  return Add(kCopyWith, {tiled_copy}, place);
}
Stage Stage::CopyWith(const Located<std::string_view>& tiled_copy) const {
  return Add(kCopyWith, {Text(tiled_copy.value, tiled_copy.place)},
             tiled_copy.place);
}
Stage Stage::Inline(Place place) const { return Add(kInline, {}, place); }
Stage Stage::ComputeRoot(Place place) const {
  return Add(kComputeRoot, {}, place);
}
Stage Stage::ComputeAt(const Stage& stage, const Loop& i, Place place) const {
  return Add(kComputeAt, {Consumer(stage, place), i}, place);
}
Stage Stage::StoreRoot(Place place) const { return Add(kStoreRoot, {}, place); }
Stage Stage::StoreAt(const Stage& stage, const Loop& i, Place place) const {
  return Add(kStoreAt, {Consumer(stage, place), i}, place);
}
Stage Stage::FoldStorage(const Loop& i, int64_t n, Place place) const {
  return Add(kFoldStorage, {i, Operand(n, place)}, place);
}
Stage Stage::StoreIn(const Located<Memory>& memory) const {
  return Add(kStoreIn, {Word(kMemories, memory.value, memory.place)},
             memory.place);
}
Stage Stage::SplitStorage(const Loop& i, const Loop& outer, const Loop& inner,
                          int64_t n, Place place) const {
  return Add(kSplitStorage, {i, outer, inner, Operand(n, place)}, place);
}
Stage Stage::AlignStorage(const Loop& i, int64_t n, Place place) const {
  return Add(kAlignStorage, {i, Operand(n, place)}, place);
}
Stage Stage::PadStorage(const Loop& i, int64_t n, Place place) const {
  return Add(kPadStorage, {i, Operand(n, place)}, place);
}
Stage Stage::Layout(const Located<std::string_view>& layout) const {
  return Add(kLayout, {Text(layout.value, layout.place)}, layout.place);
}
Stage Stage::Swizzle(const Located<int64_t>& bits, int64_t base,
                     int64_t shift) const {
  const Place place = bits.place;
  return Add(
      kSwizzle,
      {Operand(bits.value, place), Operand(base, place), Operand(shift, place)},
      place);
}
Stage Stage::In(Place place) const { return Add(kIn, {}, place); }
Stage Stage::CacheWrite(const Loop& k, Place place) const {
  return Add(kCacheWrite, {k}, place);
}

Stage Stage::CacheWrite(Place place) const {
  return Add(kCacheWrite, {}, place);
}
Stage Stage::Rfactor(const Loop& k, const Loop& u, Place place) const {
  return Add(kRfactor, {k, u}, place);
}

}  // namespace heddle::dsl
