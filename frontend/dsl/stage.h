// The directives of the C++ DSL. docs/schedules.md says what each does.

#ifndef HEDDLE_FRONTEND_DSL_STAGE_H_
#define HEDDLE_FRONTEND_DSL_STAGE_H_

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "heddle/frontend/dsl/expr.h"
#include "heddle/ir/schedule.h"

namespace heddle::dsl {

// The schedule of the directives that stand in no Kernel::Schedule.
inline constexpr std::string_view kDefaultSchedule = "default";

using ::heddle::Tail;
enum class Axis : uint8_t {
  kBlockX,
  kBlockY,
  kBlockZ,
  kThreadX,
  kThreadY,
  kThreadZ
};
enum class Memory : uint8_t { kStack, kHeap, kRegister, kShared, kTmem };

// A loop or a dimension. Schedules know them by name, so a string will do.
struct Loop : Operand {
  Loop(const Var& index, Place place = Place::current())
      : Operand(index, place) {}
  Loop(const char* name, Place place = Place::current())
      : Loop(Var(name == nullptr ? "" : name, place), place) {}
  Loop(const std::string& name, Place place = Place::current())
      : Loop(Var(name, place), place) {}
};

// An argument that knows its own line. Clang gives a default argument the line
// on which the whole chain of calls starts.
template <typename T>
struct Located {
  template <std::convertible_to<T> From>
  Located(const From& value, Place place = Place::current())
      : value(value), place(place) {}

  T value;
  Place place;
};

class Stage;

// A stage as an argument.
struct Consumer : Operand {
  Consumer(const Stage& stage, Place place = Place::current());
};

// What a directive applies to: an array, a func, a label, or what a directive
// has made. Directives go to the schedule that its kernel is recording, and
// return the stage so that calls chain.
class Stage {
 public:
  Stage() = default;  // Of no kernel: its directives go nowhere.
  explicit Stage(const Handle& node) : stage_(node) {}

  // Loops.
  Stage Split(const Loop& i, const Loop& outer, const Loop& inner, int64_t n,
              Tail tail = {}, Place place = Place::current()) const;
  Stage Tile(const Loop& y, const Loop& x, const Loop& yo, const Loop& xo,
             const Loop& yi, const Loop& xi, int64_t height, int64_t width,
             Tail tail = {}, Place place = Place::current()) const;
  Stage Fuse(const Loop& outer, const Loop& inner, const Loop& fused,
             Place place = Place::current()) const;
  template <typename... More>
  Stage Reorder(const Loop& outermost, const More&... more) const {
    return Add(DirectiveKind::kReorder,
               {outermost, Loop(more, outermost.place)...}, outermost.place);
  }
  template <typename T>
  Stage Reorder(const std::vector<T>& loops,
                Place place = Place::current()) const {
    return Add(DirectiveKind::kReorder, Each<Loop>(loops, place), place);
  }
  Stage Skew(const Loop& i, const Loop& j, int64_t factor,
             Place place = Place::current()) const;
  Stage Shift(const Loop& i, int64_t n, Place place = Place::current()) const;
  Stage SplitAt(const Loop& i, const Operand& value,
                Place place = Place::current()) const;
  Stage Vectorize(const Loop& i, Tail tail = {},
                  Place place = Place::current()) const;
  Stage Vectorize(const Loop& i, int64_t n, Tail tail = {},
                  Place place = Place::current()) const;
  Stage Unroll(const Loop& i, Tail tail = {},
               Place place = Place::current()) const;
  Stage Unroll(const Loop& i, int64_t n, Tail tail = {},
               Place place = Place::current()) const;
  Stage Parallel(const Loop& i, Tail tail = {},
                 Place place = Place::current()) const;
  Stage Parallel(const Loop& i, int64_t n, Tail tail = {},
                 Place place = Place::current()) const;
  Stage Bind(const Loop& i, Axis axis, Place place = Place::current()) const;
  Stage Cooperate(Place place = Place::current()) const;
  Stage GpuTile(const Loop& x, const Loop& xo, const Loop& xi, int64_t width,
                Tail tail = {}, Place place = Place::current()) const;
  Stage GpuTile(const Loop& y, const Loop& x, const Loop& yo, const Loop& xo,
                const Loop& yi, const Loop& xi, int64_t height, int64_t width,
                Tail tail = {}, Place place = Place::current()) const;
  Stage ComputeWith(const Stage& stage, const Loop& i,
                    Place place = Place::current()) const;
  Stage Fission(const Loop& i, Place place = Place::current()) const;
  Stage Atomic(Place place = Place::current()) const;
  Stage Prefetch(const Stage& array, const Loop& i, int64_t distance,
                 Place place = Place::current()) const;
  Stage Pipeline(const Loop& i, int64_t depth,
                 Place place = Place::current()) const;
  Stage Tensorize(const Loop& i, const Operand& atom,
                  Place place = Place::current()) const;
  Stage Tensorize(const Loop& i, std::string_view atom,
                  Place place = Place::current()) const;
  Stage CopyWith(const Operand& tiled_copy,
                 Place place = Place::current()) const;
  Stage CopyWith(const Located<std::string_view>& tiled_copy) const;

  // Placement and storage.
  Stage Inline(Place place = Place::current()) const;
  Stage ComputeRoot(Place place = Place::current()) const;
  Stage ComputeAt(const Stage& stage, const Loop& i,
                  Place place = Place::current()) const;
  Stage StoreRoot(Place place = Place::current()) const;
  Stage StoreAt(const Stage& stage, const Loop& i,
                Place place = Place::current()) const;
  Stage FoldStorage(const Loop& i, int64_t n,
                    Place place = Place::current()) const;
  Stage StoreIn(const Located<Memory>& memory) const;
  template <typename... More>
  Stage ReorderStorage(const Loop& outermost, const More&... more) const {
    return Add(DirectiveKind::kReorderStorage,
               {outermost, Loop(more, outermost.place)...}, outermost.place);
  }
  template <typename T>
  Stage ReorderStorage(const std::vector<T>& loops,
                       Place place = Place::current()) const {
    return Add(DirectiveKind::kReorderStorage, Each<Loop>(loops, place), place);
  }
  Stage SplitStorage(const Loop& i, const Loop& outer, const Loop& inner,
                     int64_t n, Place place = Place::current()) const;
  Stage AlignStorage(const Loop& i, int64_t n,
                     Place place = Place::current()) const;
  Stage PadStorage(const Loop& i, int64_t n,
                   Place place = Place::current()) const;
  Stage Layout(const Located<std::string_view>& layout) const;
  Stage Swizzle(const Located<int64_t>& bits, int64_t base,
                int64_t shift) const;

  // These return the stage that they make.
  Stage In(Place place = Place::current()) const;
  template <typename... More>
  Stage In(const Consumer& first, const More&... more) const {
    return Add(DirectiveKind::kIn, {first, Consumer(more, first.place)...},
               first.place);
  }
  template <typename T>
  Stage In(const std::vector<T>& consumers,
           Place place = Place::current()) const {
    return Add(DirectiveKind::kIn, Each<Consumer>(consumers, place), place);
  }
  template <typename... More>
  Stage CloneIn(const Consumer& first, const More&... more) const {
    return Add(DirectiveKind::kCloneIn, {first, Consumer(more, first.place)...},
               first.place);
  }
  template <typename T>
  Stage CloneIn(const std::vector<T>& consumers,
                Place place = Place::current()) const {
    return Add(DirectiveKind::kCloneIn, Each<Consumer>(consumers, place),
               place);
  }
  Stage CacheWrite(Place place = Place::current()) const;
  Stage CacheWrite(const Loop& k, Place place = Place::current()) const;
  Stage Rfactor(const Loop& k, const Loop& u,
                Place place = Place::current()) const;
  // Names such a stage, for messages and listings.
  Stage As(std::string_view name, Place place = Place::current()) const;

  // As Kernel::Specialize.
  Stage Specialize(const Operand& condition,
                   absl::FunctionRef<void()> directives) const;

 private:
  friend struct Consumer;

  template <typename Argument, typename T>
  static std::vector<Operand> Each(const std::vector<T>& items, Place place) {
    std::vector<Operand> arguments;
    arguments.reserve(items.size());
    for (const T& item : items) {
      arguments.push_back(Argument(item, place));
    }
    return arguments;
  }

  Stage Add(DirectiveKind kind, std::vector<Operand> arguments, Place place,
            Tail tail = {}) const;

  Handle stage_;
};

}  // namespace heddle::dsl

#endif  // HEDDLE_FRONTEND_DSL_STAGE_H_
