// Each parser that Heddle has, as a function that takes any bytes. It aborts on
// an internal error, or if what was accepted does not survive being written and
// read again.

#ifndef HEDDLE_TESTING_PARSERS_PARSERS_H_
#define HEDDLE_TESTING_PARSERS_PARSERS_H_

#include <span>
#include <string_view>

namespace heddle::test {

struct Parser {
  std::string_view name;
  bool (*accepts)(std::string_view bytes);
};

std::span<const Parser> Parsers();

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_PARSERS_PARSERS_H_
