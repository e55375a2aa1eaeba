// IR as text, for people. Variables that share a name are told apart by
// suffixes, and an expression's text never grows faster than its graph.

#ifndef HEDDLE_IR_PRINTER_H_
#define HEDDLE_IR_PRINTER_H_

#include <string>

#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"

namespace heddle {

// For messages: in the language's own syntax, where it has one.
std::string ToString(Expr e);
std::string ToString(const Block& block);

// The text form, from which heddle/ir/text/parser.h makes an equal function.
std::string ToString(const Function& function);

// The same without what a reader rarely needs: ranges, locations, and which
// bindings share a variable. It parses to a function that gives the same
// results.
std::string ToBriefString(const Function& function);

}  // namespace heddle

#endif  // HEDDLE_IR_PRINTER_H_
