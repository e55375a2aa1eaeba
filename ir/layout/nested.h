// A value, or a tuple of such, to any depth: the form of shapes, coordinates,
// layouts and tilers. It is kept as it is written, as a row of leaves that
// count their parentheses, so a typical one allocates nothing.

#ifndef HEDDLE_IR_LAYOUT_NESTED_H_
#define HEDDLE_IR_LAYOUT_NESTED_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/log/absl_check.h"

namespace heddle::layout {

template <typename T, size_t kInlineLeaves = 8>
class Nested {
 public:
  struct Leaf {
    T value;
    int32_t opens = 0;   // Before it.
    int32_t closes = 0;  // After it.

    friend bool operator==(const Leaf&, const Leaf&) = default;
  };

  // A tuple that waits for its first Append. There are no empty tuples.
  Nested() = default;
  explicit Nested(T value) { leaves_.push_back({std::move(value)}); }

  // A tuple of leaves, even if there is one.
  static Nested Of(std::span<const T> values) {
    Nested tuple;
    for (const T& value : values) {
      tuple.leaves_.push_back({value});
    }
    tuple.Enclose();
    return tuple;
  }

  bool empty() const { return leaves_.empty(); }
  bool is_leaf() const { return leaves_.size() == 1 && leaves_[0].opens == 0; }
  const T& front() const { return leaves_.front().value; }
  std::span<const Leaf> leaves() const { return leaves_; }

  // A leaf has rank 1, and is its own mode.
  int rank() const {
    int modes = 0;
    int level = 0;
    for (const Leaf& leaf : leaves_) {
      level += leaf.opens - leaf.closes;
      modes += level <= 1 ? 1 : 0;
    }
    return modes;
  }

  int depth() const {
    int deepest = 0;
    int level = 0;
    for (const Leaf& leaf : leaves_) {
      deepest = std::max(deepest, level + leaf.opens);
      level += leaf.opens - leaf.closes;
    }
    return deepest;
  }

  Nested mode(int index) const {
    Nested part;
    int at = 0;
    int level = 0;
    for (size_t i = 0; i < leaves_.size() && at <= index; ++i) {
      if (at == index) {
        part.leaves_.push_back(leaves_[i]);
      }
      level += leaves_[i].opens - leaves_[i].closes;
      at += level <= 1 ? 1 : 0;
    }
    ABSL_CHECK(!part.empty()) << "no mode " << index;
    if (!is_leaf()) {
      part.leaves_.front().opens -= index == 0 ? 1 : 0;
      part.leaves_.back().closes -= level == 0 ? 1 : 0;
    }
    return part;
  }

  // Adds a last mode to a tuple.
  void Append(const Nested& last) {
    ABSL_CHECK(!is_leaf() && !last.empty());
    const bool is_first = empty();
    if (!is_first) {
      --leaves_.back().closes;
    }
    leaves_.insert(leaves_.end(), last.leaves_.begin(), last.leaves_.end());
    leaves_.front().opens += is_first ? 1 : 0;
    ++leaves_.back().closes;
  }

  // For building a copy of some nesting from left to right: adds what stands
  // for its leaf `like`. That is one value, or a tuple of several.
  template <typename OtherLeaf>
  void AddInPlaceOf(const OtherLeaf& like, std::span<const T> values) {
    const size_t first = leaves_.size();
    for (const T& value : values) {
      leaves_.push_back({value});
    }
    const int32_t own = values.size() > 1 ? 1 : 0;
    leaves_[first].opens = like.opens + own;
    leaves_.back().closes = like.closes + own;
  }

  // The same nesting, with `f` of each value in turn.
  template <typename F>
  auto Map(F f) const {
    Nested<decltype(f(front()))> mapped;
    for (const Leaf& leaf : leaves_) {
      const auto value = f(leaf.value);
      mapped.AddInPlaceOf(leaf, {&value, 1});
    }
    return mapped;
  }

  template <typename F>
  std::string Format(F spell, char open = '(', char close = ')') const {
    std::string text;
    for (const Leaf& leaf : leaves_) {
      text.append(text.empty() ? 0 : 1, ',').append(leaf.opens, open);
      text.append(spell(leaf.value)).append(leaf.closes, close);
    }
    return text;
  }

  friend bool operator==(const Nested&, const Nested&) = default;

 private:
  void Enclose() {
    ABSL_CHECK(!empty());
    ++leaves_.front().opens;
    ++leaves_.back().closes;
  }

  absl::InlinedVector<Leaf, kInlineLeaves> leaves_;
};

// A shape or a stride.
using Tuple = Nested<int64_t>;

// A leaf with no value is `_`: all of that mode.
using Coordinate = Nested<std::optional<int64_t>>;

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_NESTED_H_
