// The kernels in examples/, each under the schedule that suits the target.

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "heddle/ir/status_macros.h"
#include "heddle/testing/conformance/batch.h"
#include "heddle/testing/conformance/sources.h"

namespace heddle::conformance {
namespace {

// Sizes that leave the schedules' tiles whole and partial, and data for which
// the algorithms are stable. Pixels are multiples of 1/256, so that rounding
// moves none across a threshold.
constexpr std::pair<std::string_view, std::string_view> kTrials[] = {
    {"attention",
     "# sizes: N=1,29 M=1,37 D=1,9 E=1,19\n"
     "# values: q=-64..64/64 k=-64..64/64\n# tolerance: 1e-4"},
    {"bilateral_grid",
     "# sizes: H=1,19 W=1,37\n# values: img=0..256/256\n# tolerance: 1e-4"},
    {"blocked_lu",
     "# sizes: N=0,1,70\n# values: a=-64..64/64\n# diagonals: a=90..99\n"
     "# tolerance: 1e-4"},
    {"blur", "# sizes: H=1,67 W=1,70"},
    {"cholesky",
     "# sizes: N=0,1,70\n# values: a=-64..64/64\n# diagonals: a=90..99\n"
     "# tolerance: 1e-4"},
    {"color_convert", "# sizes: H=1,3 W=1,150\n# values: rgb=0..255"},
    {"conv_layer", "# sizes: N=1,2 H=3,11 W=3,9 CI=1,5 CO=1,17"},
    {"diffusion", "# sizes: L=1,2 H=4,15 W=5,41"},
    {"gemm_bf16", "# sizes: M=1,131 K=1,70 N=1,129"},
    {"gemm_f32", "# sizes: M=1,131 K=1,37 N=1,129"},
    {"harris",
     "# sizes: H=4,5,23 W=4,5,41\n# values: img=0..256/256 k=4..6/100\n"
     "# tolerance: 1e-3"},
    {"hist_equalize", "# sizes: H=1,6 W=1,300\n# values: img=0..255"},
    {"iir_blur",
     "# sizes: C=1,2 H=1,35 W=1,67\n# values: img=0..256/256 alpha=1..7/8\n"
     "# tolerance: 1e-4"},
    {"jacobi2d", "# sizes: H=1,11,11 W=1,37,37 steps=1,0,3\n# tolerance: 1e-4"},
    {"jacobi_time_tiled",
     "# sizes: H=1,37 W=1,21 steps=1,7\n# tolerance: 1e-4"},
    {"layer_norm", "# sizes: R=1,18 C=1,75\n# tolerance: 1e-3"},
    {"local_laplacian",
     "# sizes: H=1,18 W=1,21\n"
     "# values: img=0..256/256 alpha=1..7/8 beta=1..7/8\n# tolerance: 1e-3"},
    {"matmul", "# sizes: M=1,3,67 K=1,0,19 N=1,2,70"},
    {"matmul_int8",
     "# sizes: M=1,13 K=1,19 N=1,70\n# values: a=0..255 b=-128..127"},
    {"nbody", "# sizes: N=1,37\n# tolerance: 1e-4"},
    {"nearest_centre", "# sizes: N=1,37 K=1,6 D=1,5"},
    {"opening", "# sizes: H=1,11 W=1,70\n# values: img=0..255"},
    {"resize",
     "# sizes: C=1,2 H=1,9 W=1,37 height=2,5 width=3,50\n# tolerance: 1e-4"},
    {"separable_conv", "# sizes: H=3,5 W=3,11 CI=1,35 CO=1,17"},
    {"softmax", "# sizes: R=1,18 C=1,150\n# tolerance: 1e-4"},
    {"spmv", "# sizes: P=1,2,150 NNZ=20 C=13\n# values: ptr=0..20 col=0..12"},
    {"stencil_chain", "# sizes: H=1,11 W=1,53\n# tolerance: 1e-4"},
    {"tensor_memory", "# sizes: N=1,131\n# tolerance: 1e-6"},
    {"test_card", "# sizes: height=1,23 width=1,45\n# tolerance: 1e-3"},
    {"transpose", "# sizes: H=1,64,37 W=1,32,70"},
    {"unsharp",
     "# sizes: H=1,13 W=1,37\n"
     "# values: img=16..256/256 sigma=4..8/4 amount=1..7/8\n"
     "# tolerance: 1e-3"},
};

bool Binds(const Schedule& schedule) {
  return std::ranges::any_of(schedule.directives, [](const Directive& d) {
    return d.kind == DirectiveKind::kBind || d.kind == DirectiveKind::kGpuTile;
  });
}

absl::Status Try(const Target& target, Source source, std::string_view name) {
  const auto* trials = std::ranges::find(
      kTrials, name, &std::pair<std::string_view, std::string_view>::first);
  if (trials != std::end(kTrials)) {
    absl::StrAppend(&source.text, "\n", trials->second, "\n");
  }
  HEDDLE_ASSIGN_OR_RETURN(Program program, Program::Parse(std::move(source)));
  program.may_exceed_limits = true;
  const auto suited =
      std::ranges::find(program.written, target.capabilities.has_grid, Binds);
  program.schedule = suited != program.written.end()
                         ? *suited
                         : Schedule::Naive(program.kernel.name);
  return target.Try(program);
}

}  // namespace

std::vector<Batch> WorkloadBatches() {
  std::vector<Batch> batches;
  for (const Source& source : Unbundle(kExamples)) {
    const std::string name(
        absl::StripSuffix(absl::StripPrefix(source.path, "examples/"), ".hd"));
    batches.push_back(
        {{"workloads/" + name}, [=](const Target& target, Chosen chosen) {
           return AllOrNothing(Try(target, source, name), chosen);
         }});
  }
  return batches;
}

}  // namespace heddle::conformance
