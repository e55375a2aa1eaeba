#include "heddle/backends/cuda/source/matrix.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/source/instructions.h"
#include "heddle/backends/cuda/source/limits.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/analysis/thread_values.h"

namespace heddle::cuda {
namespace {

using layout::MmaAtom;
using layout::Operand;

// The warp's atom for the same types: `atom` itself, or a part of it.
const MmaAtom& WarpAtomOf(const MmaAtom& atom) {
  return *std::ranges::find_if(layout::MmaAtoms(), [&](const MmaAtom& other) {
    return other.threads() == kWarpSize &&
           other.fragments[0].type == atom.fragments[0].type;
  });
}

// Whether all that the product uses, but for its axes, is common to a group.
bool IsCommon(const Product& product, Uniformity& uniformity) {
  for (Expr e : {product.factors[0], product.factors[1], product.is_active,
                 product.guards[0], product.guards[1], product.guards[2]}) {
    for (Expr var : FreeVars(e)) {
      if (std::ranges::count(product.axes, var) == 0 &&
          !uniformity.IsUniform(var)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

MatrixInstructions::MatrixInstructions(KernelText& text)
    : text_(text), definitions_(text.kernel().body) {
  // A directive's nests have its place. The first is its interior, if any is.
  std::map<std::pair<size_t, std::string>, absl::Status> verdicts;
  ForEachStmt(text.kernel().body, [&](const Stmt& stmt) {
    const auto* nest = std::get_if<For>(&stmt);
    const MmaAtom* atom =
        nest != nullptr ? layout::FindMmaAtom(nest->atom) : nullptr;
    if (atom == nullptr) {
      return;
    }
    absl::Status status = MakePlan(stmt, *atom);
    if (!status.ok()) {
      status = ErrorAt(nest->location, absl::StrCat("cannot use `", atom->name,
                                                    "`: ", status.message()));
    }
    // A product that has been read is refused whatever the other nests are.
    if (plans_.contains(&stmt)) {
      text.Refuse(status);
    }
    absl::Status& verdict =
        verdicts.try_emplace({nest->location.begin, atom->name}, status)
            .first->second;
    verdict = status.ok() ? status : verdict;
  });
  for (const auto& [directive, verdict] : verdicts) {
    text.Refuse(verdict);
  }
}

absl::Status MatrixInstructions::MakePlan(const Stmt& nest,
                                          const MmaAtom& atom) {
  const gpu::Kernel& kernel = text_.kernel();
  if (kernel.threads[0] != atom.threads()) {
    return absl::InvalidArgumentError(
        absl::StrCat("it takes ", atom.threads(),
                     " threads along thread.x, but another loop makes that ",
                     kernel.threads[0]));
  }
  if (text_.program().strict && Type(ScalarOf(atom, Operand::kC)).is_float()) {
    // Another stage has asked for exact floats, and the loops give them.
    return absl::OkStatus();
  }
  HEDDLE_ASSIGN_OR_RETURN(
      const Product product,
      ReadProduct(std::get<For>(nest), atom, kernel.thread_index[0],
                  [&](Expr e) { return WrittenOut(e, definitions_, kernel); }));
  if (!text_.warps().IsConverged(nest) || !IsCommon(product, text_.warps())) {
    return absl::InvalidArgumentError(
        "its lanes do not all get there together, or an operand is private to "
        "each");
  }
  Plan& plan = plans_[&nest] = {product};
  const Expr pointer = plan.product.pointer;
  const Expr index = plan.product.index;
  const Expr value = plan.product.value;
  plan.is_in_place =
      !text_.IsShared(pointer) && !text_.IsGlobal(pointer) &&
      plan.product.mask.Is(1) &&
      !Uses(Simplifier(text_.context()).Simplify(index - value), value);
  const bool wants_wgmma = atom.threads() > kWarpSize &&
                           atom.fragments[0].type != "tf32" &&
                           text_.architecture().Has(atom.architecture);
  return wants_wgmma ? Describe(nest, plan) : absl::OkStatus();
}

absl::Status MatrixInstructions::Describe(const Stmt& nest, Plan& plan) {
  const Product& product = plan.product;
  if (!warp_groups_) {
    warp_groups_.emplace(text_.kernel(), product.atom->threads());
  }
  if (!product.is_whole()) {
    return absl::OkStatus();
  }
  if (!warp_groups_->IsConverged(nest) || !IsCommon(product, *warp_groups_)) {
    return absl::InvalidArgumentError("its warps do not get there together");
  }
  if (!plan.is_in_place) {
    return absl::InvalidArgumentError(
        "its sums are not in registers\nhelp: write the product as a `sum`");
  }
  const int sums = RegistersOf(*product.atom, Operand::kC);
  if (const int64_t most = MostOperandRegisters(text_.thread_count());
      sums > most) {
    return absl::InvalidArgumentError(absl::StrCat(
        "its sums take ", sums, " registers, but a block of ",
        text_.thread_count(), " threads leaves each ", most,
        " for them\nhelp: use fewer warp groups, or an atom with a smaller N"));
  }
  std::array<MatrixDescriptor, 2> descriptors;
  for (int i = 0; i < 2; ++i) {
    const Expr factor = product.factors[i];
    if (factor.op() != Op::kLoad || !text_.IsShared(LoadSymbol(factor)) ||
        !IsAllTrue(LoadMask(factor))) {
      return absl::InvalidArgumentError(
          "it reads its operands straight from shared memory\nhelp: copy each "
          "with `in`, and `store_in(shared)`");
    }
    const std::optional<Addresses> addresses =
        AddressesOf(text_.kernel(), LoadSymbol(factor), LoadIndices(factor)[0],
                    {&product.axes[i], 1}, product.axes[2], kSwizzlePeriod);
    const std::optional<MatrixDescriptor> descriptor =
        addresses ? DescribeMatrix(*addresses) : std::nullopt;
    if (!descriptor) {
      return absl::InvalidArgumentError(absl::StrCat(
          "no matrix descriptor gives the layout of `",
          LoadSymbol(factor).name(),
          "`\nhelp: rows of 64, 32 or 16 elements need `swizzle(3, 3, 3)`, "
          "`(2, 3, 3)` or `(1, 3, 3)`; cut longer ones with `split_storage`"));
    }
    descriptors[i] = *descriptor;
  }
  plan.descriptors = descriptors;
  has_wgmma_ = true;
  text_.dialect().AlignSharedMemory(kSwizzlePeriod);
  return absl::OkStatus();
}

const MatrixInstructions::Plan* MatrixInstructions::PlanOf(
    const Stmt& stmt) const {
  const auto found = plans_.find(&stmt);
  return found == plans_.end() ? nullptr : &found->second;
}

size_t MatrixInstructions::TakeRun(std::span<const Stmt> rest) {
  if (const auto group = rest.first(GroupLength(rest)); !group.empty()) {
    StartGroup(group);
    FinishGroup(group);
    return group.size();
  }
  const Plan* first = PlanOf(rest.front());
  if (first == nullptr) {
    return 0;
  }
  // Neighbours share their fragments. None of them reads the sums.
  Simplifier simplifier(text_.context());
  Fragments fragments(
      text_, simplifier.Simplify(text_.kernel().thread_index[0] % kWarpSize));
  const Expr is_active = first->product.is_active;
  text_.Open(is_active.Is(1)
                 ? ""
                 : absl::StrCat("if (", text_.Print(is_active).text, ")"));
  size_t taken = 0;
  for (; taken < rest.size(); ++taken) {
    const Plan* plan = PlanOf(rest[taken]);
    if (plan == nullptr || plan->descriptors ||
        plan->product.pointer != first->product.pointer ||
        plan->product.is_active != is_active) {
      break;
    }
    WriteForWarps(*plan, fragments);
  }
  text_.Close();
  return taken;
}

std::string MatrixInstructions::SumsAt(const Product& product, Expr value) {
  text_.BeginStatement();
  const Expr index =
      Simplifier(text_.context())
          .Simplify(Substitute(product.index, product.value, value));
  return text_
      .Address(product.pointer, ScalarOf(*product.atom, Operand::kC), index)
      .text;
}

// A warp group's tile is a warp's, repeated down for each warp, and across.
void MatrixInstructions::WriteForWarps(const Plan& plan, Fragments& fragments) {
  Context& context = text_.context();
  Simplifier simplifier(context);
  const Product& product = plan.product;
  const MmaAtom& atom = WarpAtomOf(*product.atom);
  const Expr thread = text_.kernel().thread_index[0];
  auto matrix = [&](int i, Expr first) {
    return Matrix{static_cast<Operand>(i),
                  product.factors[i],
                  And(product.guards[i], product.guards[2]),
                  product.axes[i],
                  product.axes[2],
                  simplifier.Simplify(first * atom.shape[i])};
  };
  const std::string a = fragments.Of(atom, matrix(0, thread / kWarpSize));
  const int64_t count = product.atom->shape[1] / atom.shape[1];
  Expr column = context.Index(0);
  std::optional<Fragments> own;
  if (count > 1) {
    column = context.NewVar("column", kIndexType, {0, count - 1});
    own.emplace(text_, simplifier.Simplify(thread % kWarpSize));
    text_.Line(text_.dialect().style().unroll);
    text_.OpenLoop(column, Scalar::kI32, text_.Print(context.Index(0)),
                   text_.Print(context.Index(count)));
  }
  // NVRTC would compute every column's masks before the loops around, and spill
  // the sums to keep them.
  const Expr place =
      count > 1 && !product.is_whole() ? Opaque(text_, column) : column;
  const std::string b = (own ? *own : fragments).Of(atom, matrix(1, place));
  const int values = RegistersOf(atom, Operand::kC);
  auto multiply = [&](const std::string& sums) {
    text_.Line(absl::StrCat(DefineMma(text_.dialect(), atom), "(", sums, ", ",
                            a, ", ", b, ");"));
  };
  if (plan.is_in_place) {
    multiply(SumsAt(product, column * values));
  } else {
    const Scalar type = ScalarOf(atom, Operand::kC);
    const Expr terms = context.NewVar("terms", Scalar::kPointer);
    text_.unit().SetElement(terms, type);
    const std::string name = text_.Declare(terms).name;
    text_.Line(absl::StrCat(text_.unit().TypeName(type), " ", name, "[", values,
                            "] = {};"));
    multiply(name);
    for (int i = 0; i < values; ++i) {
      auto at = [&](Expr e, Expr tile) {
        return simplifier.Simplify(
            Substitute(e, product.value, tile * values + i));
      };
      const Expr number = context.Index(i);
      const Stmt add =
          Store{product.pointer,
                {at(product.index, column)},
                Load(terms, type, {&number, 1}, context.Bool(true)),
                at(product.mask, place),
                Op::kAdd};
      text_.WriteBlock({&add, 1});
    }
  }
  if (count > 1) {
    text_.Close();
  }
}

size_t MatrixInstructions::GroupLength(std::span<const Stmt> statements) const {
  return std::ranges::find_if(statements,
                              [&](const Stmt& stmt) {
                                const Plan* plan = PlanOf(stmt);
                                return plan == nullptr || !plan->descriptors;
                              }) -
         statements.begin();
}

bool MatrixInstructions::HasFixedSums(std::span<const Stmt> group) const {
  return std::ranges::all_of(group, [&](const Stmt& stmt) {
    const Product& product = PlanOf(stmt)->product;
    return FreeVars(product.index) == std::vector{product.value};
  });
}

void MatrixInstructions::ForEachSums(std::span<const Stmt> group,
                                     const std::string& function) {
  std::vector<std::string> lines;
  for (const Stmt& stmt : group) {
    const Product& product = PlanOf(stmt)->product;
    std::string line =
        absl::StrCat(function, "<", RegistersOf(*product.atom, Operand::kC),
                     ">(", SumsAt(product, text_.context().Index(0)), ");");
    if (std::ranges::count(lines, line) == 0) {
      text_.Line(lines.emplace_back(std::move(line)));
    }
  }
}

void MatrixInstructions::StartGroup(std::span<const Stmt> group) {
  const Expr zero = text_.context().Index(0);
  ForEachSums(group, "heddle_wgmma_begin");
  for (const Stmt& stmt : group) {
    const Plan& plan = *PlanOf(stmt);
    const Product& product = plan.product;
    const auto descriptors =
        plan.descriptors.value_or(std::array<MatrixDescriptor, 2>());
    std::string call =
        absl::StrCat(DefineWgmma(text_.dialect(), *product.atom), "<",
                     descriptors[0].is_transposed, ", ",
                     descriptors[1].is_transposed, ">(", SumsAt(product, zero));
    if (!product.is_active.Is(1)) {
      call =
          absl::StrCat("if (", text_.Print(product.is_active).text, ") ", call);
    }
    for (int i = 0; i < 2; ++i) {
      const Expr factor = product.factors[i];
      const Expr first = Simplifier(text_.context())
                             .Simplify(Substitute(LoadIndices(factor)[0],
                                                  {{product.axes[i], zero},
                                                   {product.axes[2], zero}}));
      absl::StrAppend(
          &call, ", heddle_descriptor(",
          text_.Address(LoadSymbol(factor), factor.type().scalar(), first).text,
          ", 0x", absl::Hex(descriptors[i].bits), ")");
    }
    text_.Line(call + ");");
  }
  text_.Line("heddle_wgmma_commit();");
}

void MatrixInstructions::FinishGroup(std::span<const Stmt> group) {
  text_.Line("heddle_wgmma_wait<0>();");
  ForEachSums(group, "heddle_wgmma_end");
}

void MatrixInstructions::WriteBeforeBarrier(const Barrier&) {
  if (has_wgmma_) {
    DefineProxyFence(text_.dialect());
    text_.Line("heddle_proxy_fence();");
  }
}

}  // namespace heddle::cuda
