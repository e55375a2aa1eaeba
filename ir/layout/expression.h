// Evaluates expressions of the layout algebra, as docs/layouts.md has them:
//
//   zipped_divide((128,160):(65536,1), <32:1,16:1>)
//   tile_to_shape(Sw<3,3,3> o (8,64):(64,1), (128,64))(5,_)

#ifndef HEDDLE_IR_LAYOUT_EXPRESSION_H_
#define HEDDLE_IR_LAYOUT_EXPRESSION_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/value.h"

namespace heddle::layout {

// Where in a text an error lies.
struct Fault {
  size_t begin = 0;  // In bytes.
  size_t end = 0;
  // If the name there is unknown: those that could stand in its place.
  std::vector<std::string> known_names;
};

absl::StatusOr<Value> Evaluate(std::string_view text, Fault* fault = nullptr);

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_EXPRESSION_H_
