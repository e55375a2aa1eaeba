// Builds trees from a table in which each entry takes earlier ones as children.
// It does not recurse, and it makes no tree that is too deep to destroy.

#ifndef HEDDLE_IR_SERIAL_FOREST_H_
#define HEDDLE_IR_SERIAL_FOREST_H_

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace heddle::serial {

template <typename Tree>
class Forest {
 public:
  explicit Forest(int max_depth) : max_depth_(max_depth) {}

  // The tree at `place`, counted from 1, unless it is missing or taken.
  std::optional<Tree> Take(size_t place) {
    if (place == 0 || place > entries_.size() || !entries_[place - 1].tree) {
      return std::nullopt;
    }
    Entry& entry = entries_[place - 1];
    next_depth_ = std::max(next_depth_, entry.depth + 1);
    ++taken_;
    return std::exchange(entry.tree, std::nullopt);
  }

  // `tree` is the parent of those taken since the last call. Returns false, and
  // drops it, if it is too deep.
  bool Add(Tree tree) {
    const int depth = std::exchange(next_depth_, 1);
    if (depth <= max_depth_) {
      entries_.push_back({std::move(tree), depth});
    }
    return depth <= max_depth_;
  }

  bool all_taken() const { return taken_ == entries_.size(); }

 private:
  struct Entry {
    std::optional<Tree> tree;
    int depth;
  };

  int max_depth_;
  std::vector<Entry> entries_;
  int next_depth_ = 1;
  size_t taken_ = 0;
};

}  // namespace heddle::serial

#endif  // HEDDLE_IR_SERIAL_FOREST_H_
