// The assignments and loop nests of a random kernel.

#ifndef HEDDLE_TESTING_STATEMENT_GENERATOR_H_
#define HEDDLE_TESTING_STATEMENT_GENERATOR_H_

#include "heddle/testing/kernel_draft.h"

namespace heddle::test {

// Declares one or two arrays, writes them, and leaves them in scope. A temp is
// left unread, so something must follow if `may_be_temp`.
void GenerateStatements(KernelDraft& draft, bool may_be_temp);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_STATEMENT_GENERATOR_H_
