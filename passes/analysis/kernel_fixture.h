// For tests of the analyses of kernels: parses source, and gives it ranges.

#ifndef HEDDLE_PASSES_ANALYSIS_KERNEL_FIXTURE_H_
#define HEDDLE_PASSES_ANALYSIS_KERNEL_FIXTURE_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/log/absl_check.h"
#include "heddle/frontend/parse.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/ranges.h"

namespace heddle {

inline Kernel ParseKernel(const std::string& text) {
  absl::StatusOr<Module> module = Parse({"test.hd", text});
  ABSL_CHECK_OK(module.status()) << text;
  return std::move(module->kernels[0]);
}

// Each scalar has the whole range of its type.
inline Kernel ParseWithRanges(const std::string& text) {
  const Kernel kernel = ParseKernel(text);
  auto context = std::make_shared<Context>();
  ExprMap<Expr> given;
  for (const Parameter& parameter : kernel.parameters) {
    const Expr symbol = parameter.symbol;
    given[symbol] = context->NewVar(symbol.name(), symbol.type());
  }
  for (Expr size : kernel.sizes) {
    given[size] = context->NewVar(size.name(), kIndexType, size.range());
  }
  return WithRanges(kernel, context, given);
}

}  // namespace heddle

#endif  // HEDDLE_PASSES_ANALYSIS_KERNEL_FIXTURE_H_
