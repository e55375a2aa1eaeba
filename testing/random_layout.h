// The text of a random layout, for the `layout` directive.

#ifndef HEDDLE_TESTING_RANDOM_LAYOUT_H_
#define HEDDLE_TESTING_RANDOM_LAYOUT_H_

#include <cstddef>
#include <string>

#include "heddle/testing/random.h"

namespace heddle::test {

// Digits in any order, with gaps. Now and then they interleave or overlap.
std::string RandomLayout(size_t rank, Random& random);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_RANDOM_LAYOUT_H_
