// IR as text, for people. Variables that share a name are told apart by
// suffixes, and an expression's text never grows faster than its graph.

#ifndef HEDDLE_IR_PRINTER_H_
#define HEDDLE_IR_PRINTER_H_

#include <string>

#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle {

// In the language's own syntax, where it has one.
std::string ToString(Expr e);
std::string ToString(const Block& block);
std::string ToString(const Function& function);

}  // namespace heddle

#endif  // HEDDLE_IR_PRINTER_H_
