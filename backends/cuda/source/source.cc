#include "heddle/backends/cuda/source/source.h"

#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "heddle/backends/c_family/names.h"
#include "heddle/backends/c_family/scalarize.h"
#include "heddle/backends/cuda/source/dialect.h"
#include "heddle/backends/cuda/source/kernel_text.h"
#include "heddle/backends/cuda/source/matrix.h"
#include "heddle/backends/cuda/source/pipeline.h"
#include "heddle/backends/cuda/source/shuffle.h"
#include "heddle/backends/cuda/source/tensor_memory.h"
#include "heddle/backends/cuda/source/wide.h"
#include "heddle/ir/status_macros.h"

namespace heddle::cuda {

absl::StatusOr<Source> WriteSource(gpu::Program& program,
                                   Architecture architecture) {
  CudaCpp dialect;
  c_family::Unit unit(dialect);
  c_family::Names names;
  Source source;
  for (gpu::Kernel& kernel : program.kernels) {
    auto [body, tables] = c_family::MakeLanewise(kernel.body);
    kernel.body = std::move(body);
    // The number keeps it from being any of the library's functions.
    KernelText text(
        unit, dialect, program, kernel, architecture,
        names.New(absl::StrCat("k", source.entries.size(), ".", kernel.name)));
    text.Extend(TensorMemory(text));
    text.Extend(Shuffles(text));
    auto matrices = std::make_unique<MatrixInstructions>(text);
    text.Extend(Pipelines(text, *matrices));
    text.Extend(std::move(matrices));
    text.Extend(WideAccesses(text));
    HEDDLE_ASSIGN_OR_RETURN(source.entries.emplace_back(),
                            std::move(text).Write(tables));
  }
  source.text = unit.Text(program.strict);
  return source;
}

}  // namespace heddle::cuda
