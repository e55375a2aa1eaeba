#include "heddle/tools/cli/verify.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/heddle.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/tools/arrays/elements.h"

namespace heddle::cli {
namespace {

// What a kernel does with floats.
class FloatUse {
 public:
  explicit FloatUse(const Kernel& kernel) {
    for (const Func& func : kernel.funcs) {
      See(func.values);
      for (const Update& update : func.updates) {
        See(update.body);
      }
    }
    See(kernel.body);
  }

  // In the loop IR, any load may be of a partial sum.
  explicit FloatUse(const Function& function) : has_accumulation(true) {
    ForEachStmt(function.body, [this](const Stmt& stmt) {
      ForEachExpr(stmt, [this](Expr e) { See({&e, 1}); });
    });
  }

  double epsilon = 0;  // Of the coarsest float type in it; 0 if it has none.
  bool has_approximations = false;
  bool has_accumulation = false;
  bool rounds_to_integers = false;

 private:
  static double Epsilon(Type type) {
    switch (type.scalar()) {
      case Scalar::kBf16:
        return 0x1p-7;
      case Scalar::kF16:
        return 0x1p-10;
      case Scalar::kF32:
        return 0x1p-23;
      default:
        return 0x1p-52;
    }
  }

  void See(const kernel::Body& body) {
    for (const kernel::Statement& statement : body) {
      if (const auto* assign = std::get_if<kernel::Assign>(&statement)) {
        See(assign->targets);
        See(assign->values);
        has_accumulation |=
            assign->combine && assign->values[0].type().is_float();
      } else if (const auto* loop = std::get_if<kernel::For>(&statement)) {
        See(loop->body);
      } else if (const auto* branch = std::get_if<kernel::If>(&statement)) {
        See({&branch->condition, 1});
        See(branch->then_body);
        See(branch->else_body);
      } else if (const auto* let = std::get_if<kernel::Let>(&statement)) {
        See({&let->value, 1});
      }
    }
  }

  void See(std::span<const Expr> roots) {
    for (const Expr root : roots) {
      Walk(root, [this](Expr e) {
        SeeNode(e);
        return true;
      });
    }
  }

  void SeeNode(Expr e) {
    if (!e.type().is_float()) {
      rounds_to_integers |=
          e.op() == Op::kCast && e.operand(0).type().is_float();
      return;
    }
    epsilon = std::max(epsilon, Epsilon(e.type()));
    has_accumulation |= e.op() == Op::kReduce;
    has_approximations |= Op::kRsqrt <= e.op() && e.op() <= Op::kErf;
  }
};

double MeanMagnitude(const arrays::Elements& elements) {
  double mean = 0;
  for (int64_t i = 0; i < elements.size(); ++i) {
    if (const double value = elements.Number(i); std::isfinite(value)) {
      mean += std::abs(value) / static_cast<double>(elements.size());
    }
  }
  return mean;
}

bool Close(double got, double want, double relative, double scale) {
  if (!std::isfinite(got) || !std::isfinite(want)) {
    return got == want || (std::isnan(got) && std::isnan(want));
  }
  return std::abs(got - want) <= relative * std::max(std::abs(want), scale);
}

std::string IndexText(std::span<const int64_t> shape, int64_t offset) {
  std::vector<int64_t> index(shape.size());
  for (size_t d = shape.size(); d-- > 0; offset /= shape[d]) {
    index[d] = offset % shape[d];
  }
  return "[" + absl::StrJoin(index, ", ") + "]";
}

Tolerance ToleranceFor(const FloatUse& use, bool strict) {
  if (use.epsilon == 0 || (strict && !use.has_approximations)) {
    return {};
  }
  // In ulps: a few math functions in a row; fused operations too; or a long sum
  // in another order. The 16-bit types have too few bits to spare that many.
  const double loose = use.has_accumulation ? 4096 : 256;
  const double ulps = strict ? 64 : loose;
  return {.relative = std::min(ulps * use.epsilon, std::sqrt(use.epsilon)),
          .steps = use.rounds_to_integers ? 1 : 0};
}

// `status` is that of the interpreter's run on `before`.
absl::StatusOr<std::string> Judge(const absl::Status& status,
                                  const Tolerance& tolerance, bool strict,
                                  std::span<const Slot> before,
                                  std::span<const Slot> after) {
  const bool exact = tolerance.relative == 0;
  std::vector<std::string> faults;
  if (!status.ok()) {
    return absl::Status(
        status.code(),
        absl::StrCat(status.message(),
                     "\nnote: only the interpreter failed, under --verify"));
  }
  for (size_t i = 0; i < after.size(); ++i) {
    const std::string difference =
        after[i].is_result()
            ? Difference(after[i].tensor, before[i].tensor, tolerance)
            : "";
    if (!difference.empty()) {
      faults.push_back(absl::StrCat("error: `", after[i].name(),
                                    "` differs from the interpreter's result ",
                                    difference));
    }
  }
  if (faults.empty()) {
    return absl::StrCat("verified: the results match the interpreter's ",
                        exact ? "exactly" : "to within rounding", "\n");
  }
  if (exact) {
    return absl::InternalError(absl::StrJoin(faults, "\n"));
  }
  faults.emplace_back(
      strict
          ? "help: the kernel may magnify the few ulps by which math "
            "functions differ"
          : "help: the kernel may magnify rounding; --strict rules that out");
  return absl::InvalidArgumentError(absl::StrJoin(faults, "\n"));
}

}  // namespace

Tolerance Tolerance::Of(const Kernel& kernel, bool strict) {
  return ToleranceFor(FloatUse(kernel), strict);
}

Tolerance Tolerance::Of(const Function& function, bool strict) {
  return ToleranceFor(FloatUse(function), strict || function.strict);
}

std::string Difference(const Tensor& got, const Tensor& want,
                       const Tolerance& tolerance) {
  const arrays::Elements ours(got);
  const arrays::Elements theirs(want);
  const bool is_float = ours.type().is_float();
  const double scale = is_float ? MeanMagnitude(theirs) : 0;
  const int steps = ours.type().is_bool() ? 0 : tolerance.steps;
  const auto agree = [&](int64_t i) {
    if (is_float) {
      return Close(ours.Number(i), theirs.Number(i), tolerance.relative, scale);
    }
    const Int128 gap = ours.Integer(i) - theirs.Integer(i);
    return -steps <= gap && gap <= steps;
  };
  int64_t count = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < ours.size(); ++i) {
    if (!agree(i) && count++ == 0) {
      first = i;
    }
  }
  if (count == 0) {
    return "";
  }
  return absl::StrCat("in ", count, " of ", ours.size(), " elements; at ",
                      IndexText(got.shape(), first), " it is ",
                      ours.Text(first), ", not ", theirs.Text(first));
}

absl::StatusOr<std::string> Verify(const Kernel& kernel, bool strict,
                                   std::span<const Slot> before,
                                   std::span<const Slot> after) {
  return Judge(interp::Run(kernel, ArgumentsOf(before)),
               Tolerance::Of(kernel, strict), strict, before, after);
}

absl::StatusOr<std::string> Verify(const Function& function, bool strict,
                                   std::span<const Slot> before,
                                   std::span<const Slot> after) {
  HEDDLE_ASSIGN_OR_RETURN(
      const auto reference,
      Compile(function, {.target = std::string(kInterpreterTarget)}));
  absl::StatusOr<std::string> verdict = Judge(
      reference->Call(ArgumentsOf(before)), Tolerance::Of(function, strict),
      strict || function.strict, before, after);
  if (!absl::IsInternal(verdict.status())) {
    return verdict;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      verdict.status().message(),
      "\nhelp: the function may read what it has not stored, or rely on the "
      "order of a vector or parallel loop"));
}

}  // namespace heddle::cli
