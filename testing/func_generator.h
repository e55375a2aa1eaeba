// The funcs of a random kernel.

#ifndef HEDDLE_TESTING_FUNC_GENERATOR_H_
#define HEDDLE_TESTING_FUNC_GENERATOR_H_

#include "heddle/testing/kernel_draft.h"

namespace heddle::test {

// Writes a func, perhaps with updates, and leaves it in scope and unread.
void GenerateFunc(KernelDraft& draft);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_FUNC_GENERATOR_H_
