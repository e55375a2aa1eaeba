// The operations of the language, at each type.

#ifndef HEDDLE_TESTING_CONFORMANCE_OPERATION_TABLE_H_
#define HEDDLE_TESTING_CONFORMANCE_OPERATION_TABLE_H_

#include <string>
#include <vector>

#include "heddle/ir/type.h"

namespace heddle::conformance {

struct Operation {
  std::string name;        // "feature/operation".
  std::string expression;  // Of x, y and z.
  Scalar result = Scalar::kBool;
  int ulps = 0;  // With 0, the sign of a zero counts too, unless it is free.
  bool zero_sign_is_free = false;
};

// Those whose results are the same with and without --strict.
std::vector<Operation> OperationsOn(Scalar operand);

// For a float: those whose bits --strict fixes.
std::vector<Operation> StrictOperationsOn(Scalar operand);

}  // namespace heddle::conformance

#endif  // HEDDLE_TESTING_CONFORMANCE_OPERATION_TABLE_H_
