// Boxes of integer points, and the few set operations that keep them boxes.

#ifndef HEDDLE_PASSES_QUERY_BOX_H_
#define HEDDLE_PASSES_QUERY_BOX_H_

#include <algorithm>
#include <cstddef>
#include <vector>

#include "heddle/ir/expr.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/query/enclosure.h"

namespace heddle::query {

// Never empty.
using Box = std::vector<ValueRange>;
// By symbol. An empty box has no entry.
using Boxes = ExprMap<Box>;

inline bool Contains(const Box& outer, const Box& inner) {
  return std::ranges::equal(outer, inner, &ValueRange::Contains);
}

// Returns whether the box of `symbol` has grown.
inline bool Include(Boxes& boxes, Expr symbol, const Box& more) {
  const auto [entry, is_new] = boxes.try_emplace(symbol, more);
  Box& box = entry->second;
  if (Contains(box, more)) {
    return is_new;
  }
  for (size_t d = 0; d < box.size(); ++d) {
    box[d] = Hull(box[d], more[d]);
  }
  return true;
}

// Takes `part` out of the box of `symbol`, as far as that leaves a box.
inline void Exclude(Boxes& boxes, Expr symbol, const Box& part) {
  const auto entry = boxes.find(symbol);
  if (entry == boxes.end()) {
    return;
  }
  Box& box = entry->second;
  std::vector<size_t> uncovered;
  for (size_t d = 0; d < box.size(); ++d) {
    if (!part[d].Contains(box[d])) {
      uncovered.push_back(d);
    }
  }
  if (uncovered.empty()) {
    boxes.erase(entry);
  } else if (uncovered.size() == 1) {
    ValueRange& rest = box[uncovered[0]];
    const ValueRange cut = part[uncovered[0]];
    if (cut.min <= rest.min) {
      rest.min = std::max(rest.min, cut.max + 1);
    } else if (cut.max >= rest.max) {
      rest.max = std::min(rest.max, cut.min - 1);
    }
  }
}

}  // namespace heddle::query

#endif  // HEDDLE_PASSES_QUERY_BOX_H_
