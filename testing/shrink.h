// Cuts a failing source file down to a small one that fails alike.

#ifndef HEDDLE_TESTING_SHRINK_H_
#define HEDDLE_TESTING_SHRINK_H_

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace heddle::test {

// Drops trials, directives, statements, blocks, parameters and subexpressions,
// and makes numbers and sizes smaller, for as long as `still_fails` agrees. It
// sees only lines, brackets and words, so many of the texts that it offers do
// not parse. It does best with a statement to a line and operators spaced out.
std::string Shrink(std::string_view source,
                   absl::FunctionRef<bool(const std::string&)> still_fails);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_SHRINK_H_
