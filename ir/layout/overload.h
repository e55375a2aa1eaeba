// Wraps a typed operation so that it can be called on Values.

#ifndef HEDDLE_IR_LAYOUT_OVERLOAD_H_
#define HEDDLE_IR_LAYOUT_OVERLOAD_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/value.h"

namespace heddle::layout {

// Nothing if the arguments are of the wrong kinds.
template <typename T>
using IfSuited = std::optional<absl::StatusOr<T>>;

template <typename T>
IfSuited<T> Convert(const Value& value) {
  if constexpr (std::is_same_v<T, Tiler>) {
    return AsTiler(value);
  } else if constexpr (std::is_same_v<T, SwizzledLayout>) {
    return AsLayout(value);
  } else if constexpr (std::is_same_v<T, Layout>) {
    const IfSuited<SwizzledLayout> layout = AsLayout(value);
    if (!layout || (layout->ok() && !(*layout)->is_plain())) {
      return std::nullopt;
    }
    return layout->ok() ? absl::StatusOr<T>((*layout)->layout())
                        : layout->status();
  } else if constexpr (std::is_same_v<T, Tuple>) {
    const std::optional<Tuple> tuple = AsTuple(value);
    return tuple ? IfSuited<T>(*tuple) : std::nullopt;
  } else if constexpr (std::is_same_v<T, int64_t>) {
    const std::optional<Tuple> tuple = AsTuple(value);
    return tuple && tuple->is_leaf() ? IfSuited<T>(tuple->front())
                                     : std::nullopt;
  } else {
    const T* held = std::get_if<T>(&value);
    return held != nullptr ? IfSuited<T>(*held) : std::nullopt;
  }
}

inline absl::StatusOr<Value> Wrap(Value value) { return value; }
inline absl::StatusOr<Value> Wrap(const Tuple& tuple) { return ValueOf(tuple); }
inline absl::StatusOr<Value> Wrap(int64_t number) {
  return Wrap(Tuple(number));
}
template <typename T>
absl::StatusOr<Value> Wrap(const absl::StatusOr<T>& result) {
  return result.ok() ? Wrap(*result) : result.status();
}
inline absl::StatusOr<Value> Wrap(const absl::StatusOr<Sliced>& sliced) {
  return sliced.ok()
             ? Wrap(SwizzledLayout::Make({}, sliced->offset, sliced->layout))
             : sliced.status();
}

struct Overload {
  static constexpr int kNone = -1;

  template <typename Result, typename... Parameters>
  Overload(std::string_view form, Result (*operation)(Parameters...),
           int through_swizzle = kNone)
      : form(form),
        through_swizzle(through_swizzle),
        call([operation](std::span<const Value> arguments) -> IfSuited<Value> {
          if (arguments.size() != sizeof...(Parameters)) {
            return std::nullopt;
          }
          size_t next = 0;
          const std::tuple<IfSuited<std::decay_t<Parameters>>...> typed = {
              Convert<std::decay_t<Parameters>>(arguments[next++])...};
          return std::apply(
              [&](const auto&... each) -> IfSuited<Value> {
                if (!(each.has_value() && ...)) {
                  return std::nullopt;
                }
                absl::Status status;
                (status.Update(each->status()), ...);
                return status.ok() ? Wrap(operation(**each...)) : status;
              },
              typed);
        }) {}

  std::string_view name() const { return form.substr(0, form.find('(')); }

  std::string_view form;  // As in "complement(layout, shape)".
  // The argument whose swizzle and offset pass to the result, if any does.
  int through_swizzle;
  std::function<IfSuited<Value>(std::span<const Value>)> call;
};

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_OVERLOAD_H_
