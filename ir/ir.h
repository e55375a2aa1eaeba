// Heddle's IR, for tools that make or read it and need none of the compiler:
// expressions, kernels, schedules and the loop IR, with the means to walk,
// print, compare and verify them. Heddle's own code includes just the parts
// that it uses.

#ifndef HEDDLE_IR_IR_H_
#define HEDDLE_IR_IR_H_

// IWYU pragma: begin_exports
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/equality.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/function.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/kernel_verifier.h"
#include "heddle/ir/module.h"
#include "heddle/ir/pass.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/schedule.h"
#include "heddle/ir/schedule_verifier.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/ir/verifier.h"
// IWYU pragma: end_exports

#endif  // HEDDLE_IR_IR_H_
