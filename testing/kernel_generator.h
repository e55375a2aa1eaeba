// Writes random kernels, one statement to a line.

#ifndef HEDDLE_TESTING_KERNEL_GENERATOR_H_
#define HEDDLE_TESTING_KERNEL_GENERATOR_H_

#include <set>
#include <string>

#include "heddle/testing/random.h"
#include "heddle/testing/trials.h"

namespace heddle::test {

struct GeneratedKernel {
  // A kernel named `fuzzed` with a label on every assignment, and what it uses.
  std::string text;
  // Awkward sizes, at which every schedule must give exactly the same values.
  Trials trials;
  // The parts of the language that it uses, as in "histogram".
  std::set<std::string> constructs;
};

GeneratedKernel GenerateKernel(Random& random);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_KERNEL_GENERATOR_H_
