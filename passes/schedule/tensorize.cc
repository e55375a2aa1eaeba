// tensorize: three loops of a sum of products, in tiles of an instruction.
//
//   for i in 0..64, j in 0..32, k in 0..32   =>   for k in 0..2, i in 0..4,
//                                                     j in 0..4
//                                                   one mma.m16n8k16

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/analysis/thread_values.h"
#include "heddle/passes/schedule/accesses.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/reducers.h"
#include "heddle/passes/schedule/tiles.h"

namespace heddle::sched {
namespace {

using layout::MmaAtom;
using Loops = std::array<Loop*, 3>;  // For M, N and K.

// The most iterations that the loop has, as far as its variable shows.
Int128 ExtentOf(const Loop* loop) {
  return loop->var.range().max - loop->var.range().min + 1;
}

// The two factors of the stage's terms, if the atom can multiply those.
absl::StatusOr<std::array<Expr, 2>> FactorsOf(const Editor& editor,
                                              const Stage& stage,
                                              const MmaAtom& atom) {
  const Type input = ScalarOf(atom, layout::Operand::kA);
  const Type sum = ScalarOf(atom, layout::Operand::kC);
  const std::string widen = input == sum ? "" : sum.ToString();
  const std::string help = absl::StrCat(
      "it computes `sum(k: ", input == sum ? "a[i, k]" : widen + "(a[i, k])",
      " * ", input == sum ? "b[k, j]" : widen + "(b[k, j])",
      ")`, or such a `+=`, where `a` and `b` are ", input.ToString());
  Expr term;
  if (stage.reducer == Reducer::kSum) {
    term = stage.term;
  } else if (!stage.reducer && stage.combine == Op::kAdd) {
    term = stage.values[0];
  }
  if (!term || term.op() != Op::kMul || term.Has(Expr::kHasReduce)) {
    return editor.Refuse("it is no sum of products", help);
  }
  if (term.type() != sum) {
    return editor.Refuse("its products are " + term.type().ToString() +
                             ", and the atom's are " + sum.ToString(),
                         help);
  }
  for (Expr factor : term.operands()) {
    const Type type = input != sum && factor.op() == Op::kCast
                          ? factor.operand(0).type()
                          : factor.type();
    if (type != input) {
      return editor.Refuse("a factor is " + type.ToString() +
                               ", and the atom's are " + input.ToString(),
                           help);
    }
  }
  const LoopTree& tree = editor.tree();
  if (!Commutes(Op::kAdd, sum, tree.strict)) {
    return editor.Refuse(
        "the instruction adds in an order of its own, which `--strict` "
        "forbids");
  }
  if (tree.MayFail(term) || tree.MayFail(stage.targets[0]) ||
      (stage.condition && tree.MayFail(stage.condition))) {
    return editor.Refuse("one of its accesses is checked at run time",
                         "clamp the index, or copy the operand to a temp");
  }
  if (ReadsOwnTarget(tree, stage)) {
    return editor.Refuse("a factor reads what the stage writes");
  }
  return std::array{stage.InLoops(term.operand(0)),
                    stage.InLoops(term.operand(1))};
}

// Which of `band` is M, N and K.
absl::StatusOr<Loops> Roles(const Editor& editor, const Stage& stage,
                            std::vector<Loop*> band,
                            const std::array<Expr, 2>& factors) {
  auto names = [&](std::span<Loop* const> loops) {
    return absl::StrJoin(loops, ", ", [&](std::string* out, const Loop* loop) {
      *out += Quote(stage.NameOf(loop));
    });
  };
  const auto terms = std::ranges::stable_partition(band, [&](const Loop* loop) {
    return stage.reducer ? !stage.Reduces(loop)
                         : Uses(stage.InLoops(stage.targets[0]), loop->var);
  });
  if (band.size() != 3 || terms.size() != 1) {
    return editor.Refuse(
        absl::StrCat("the atom takes the three innermost loops, one of them "
                     "over terms; from there inward are ",
                     names(band), ", with ", terms.size(), " over terms"),
        "`split` and `reorder` them first");
  }
  for (Expr factor : factors) {
    if (Uses(factor, band[0]->var) && Uses(factor, band[1]->var)) {
      return editor.Refuse("one factor depends on both of " +
                           names(std::span(band).first(2)) +
                           ", so this is no matrix product");
    }
  }
  for (const Loop* loop : std::span(band).first(2)) {
    if (Uses(factors[0], loop->var) && Uses(factors[1], loop->var)) {
      return editor.Refuse("both factors depend on " +
                           Quote(stage.NameOf(loop)) +
                           ", so this is no matrix product");
    }
  }
  return Loops{band[0], band[1], band[2]};
}

absl::Status CheckExtents(const Editor& editor, const Stage& stage,
                          const Loops& loops, const MmaAtom& atom) {
  Int128 instructions = 1;
  for (size_t i = 0; i < loops.size(); ++i) {
    const Int128 extent = ExtentOf(loops[i]);
    const std::string name = stage.NameOf(loops[i]);
    const std::string needs =
        absl::StrCat("as the atom's ", std::string_view("MNK").substr(i, 1),
                     " it needs a multiple of ", atom.shape[i]);
    if (extent > kMaxFactor) {
      return editor.Refuse(
          "loop " + Quote(name) + " has no constant extent, and " + needs,
          "`split` it; the last piece may be shorter");
    }
    if (extent % atom.shape[i] != 0) {
      return editor.Refuse(absl::StrCat("loop ", Quote(name), " has ",
                                        static_cast<int64_t>(extent),
                                        " iterations, but ", needs),
                           "`split` it by one; the last piece may be shorter");
    }
    instructions *= extent / atom.shape[i];
  }
  if (instructions > kMaxRepeats) {
    return editor.Refuse(
        absl::StrCat("those loops would be unrolled into more than ",
                     kMaxRepeats, " instructions"),
        "`split` them, and name an inner loop");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyTensorize(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * top,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  HEDDLE_ASSIGN_OR_RETURN(const layout::Value value, ReadAtom(editor));
  editor.Attempt("tensorize " + Quote(stage->name));
  const auto* atom = std::get_if<MmaAtom>(&value);
  if (atom == nullptr) {
    return editor.Refuse(
        absl::StrCat("this is ", layout::KindOf(value), ", not an MMA atom"),
        "name one such as \"mma.m16n8k16.f16.f32\", and `bind` the loops "
        "around it to thread.y and thread.z");
  }
  editor.Attempt("tensorize " + Quote(stage->name) + " with " +
                 Quote(atom->name));
  const MmaAtom::Fragment& a = atom->fragment(layout::Operand::kA);
  if (a.type == "tf32" && a.space != layout::Space::kRegister) {
    return editor.Refuse(
        "it would cut each factor to 11 bits, which changes the answer",
        "\"mma.m16n8k8.tf32.f32\" takes each in two parts");
  }
  HEDDLE_ASSIGN_OR_RETURN(const auto factors, FactorsOf(editor, *stage, *atom));
  std::vector<Loop*> band = stage->Loops();
  band.erase(band.begin(), std::ranges::find(band, top));
  HEDDLE_RETURN_IF_ERROR(CheckUntouched(editor, *stage, band));
  HEDDLE_ASSIGN_OR_RETURN(const Loops loops,
                          Roles(editor, *stage, band, factors));
  HEDDLE_RETURN_IF_ERROR(CheckExtents(editor, *stage, loops, *atom));
  const layout::Layout& sums = atom->fragment(layout::Operand::kC).layout;
  // With K outermost, each operand's fragment serves a row or column of atoms.
  return CutTile(editor, loops, atom->shape, std::array{2, 0, 1},
                 {.stage = stage,
                  .thread_values = sums,
                  .shape = {atom->shape[0], atom->shape[1]},
                  .lanes = sums.mode(1).digits().front().extent,
                  .axis = "thread.x",
                  .atom = atom->name});
}

}  // namespace heddle::sched
