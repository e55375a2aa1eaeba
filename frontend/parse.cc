#include "heddle/frontend/parse.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/builder.h"
#include "heddle/frontend/evaluator.h"
#include "heddle/frontend/expander.h"
#include "heddle/frontend/kernel_elaborator.h"
#include "heddle/frontend/limits.h"
#include "heddle/frontend/name_errors.h"
#include "heddle/frontend/parser.h"
#include "heddle/frontend/schedule_elaborator.h"
#include "heddle/frontend/scope.h"
#include "heddle/frontend/syntax.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle {
namespace frontend {
namespace {

// Checks the names of kernels and schedules, and gives each kernel's schedules.
absl::StatusOr<std::map<std::string, std::vector<size_t>>> GroupSchedules(
    const syntax::File& file) {
  std::map<std::string, Location> kernels;
  std::vector<std::string> kernel_names;
  for (const syntax::Kernel& kernel : file.kernels) {
    HEDDLE_RETURN_IF_ERROR(Unique("kernel", kernel.name, kernels));
    kernel_names.push_back(kernel.name.text);
  }
  std::map<std::string, std::map<std::string, Location>> seen;
  std::map<std::string, std::vector<size_t>> groups;
  for (size_t i = 0; i < file.schedules.size(); ++i) {
    const auto& [name, kernel, body] = file.schedules[i];
    if (!kernels.contains(kernel.text)) {
      return Diagnostic(kernel.location,
                        absl::StrCat("unknown kernel `", kernel.text, "`"))
          .Suggest(kernel.text, kernel_names)
          .status();
    }
    HEDDLE_RETURN_IF_ERROR(AddScheduleName(name, seen[kernel.text]));
    groups[kernel.text].push_back(i);
  }
  return groups;
}

absl::StatusOr<Module> Elaborate(const syntax::File& file,
                                 const ParseOptions& options,
                                 const StageNamer& namer, int64_t budget) {
  HEDDLE_ASSIGN_OR_RETURN(auto schedules, GroupSchedules(file));
  Expander expander(options.defines);
  Scope file_scope;
  // Nothing that a file's consts build is kept but their numbers.
  KernelBuilder scratch({});
  Evaluator constants(scratch, budget);
  HEDDLE_RETURN_IF_ERROR(
      expander.DeclareFile(file.declarations, constants, file_scope));

  Module module = {.schedules = std::vector<Schedule>(file.schedules.size())};
  for (const syntax::Kernel& kernel : file.kernels) {
    KernelBuilder builder(kernel.name);
    Evaluator evaluator(builder, budget);
    Scope scope(&file_scope);
    HEDDLE_ASSIGN_OR_RETURN(
        module.kernels.emplace_back(),
        ElaborateKernel(kernel, expander, evaluator, scope));
    for (const size_t i : schedules[kernel.name.text]) {
      HEDDLE_ASSIGN_OR_RETURN(module.schedules[i],
                              ElaborateSchedule(file.schedules[i], expander,
                                                evaluator, scope, namer));
    }
  }
  HEDDLE_RETURN_IF_ERROR(expander.CheckDefinesUsed());
  return module;
}

}  // namespace
}  // namespace frontend

absl::StatusOr<Module> Parse(Source source, const ParseOptions& options) {
  // Text that is not copied costs less than two terms a byte.
  const int64_t budget = frontend::kMaxExpansion + 2 * std::ssize(source.text);
  const frontend::StageNamer namer(source.text);
  const Location start = {std::make_shared<Source>(Source{source.path, ""})};
  HEDDLE_ASSIGN_OR_RETURN(const frontend::syntax::File file,
                          frontend::ParseFile(std::move(source)));
  if (file.kernels.empty() && file.schedules.empty()) {
    return Diagnostic(start, "this file has no kernel")
        .Help(
            "the least is `kernel copy(a: f32[N]) -> (b: f32[N]) { b[i] = "
            "a[i] }`")
        .status();
  }
  return frontend::Elaborate(file, options, namer, budget);
}

}  // namespace heddle
