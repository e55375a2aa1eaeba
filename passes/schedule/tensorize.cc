// tensorize: three loops of a sum of products, in tiles of an instruction.
//
//   for i in 0..64, j in 0..32, k in 0..32   =>   for k in 0..2, i in 0..4,
//                                                     j in 0..4
//                                                   one mma.m16n8k16
//
// A CPU's atom is a vector loop inside a few unrolled terms:
//
//   for i, j, k   =>   for k, unrolled i, unrolled k.inner in 0..4, vector j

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

// A CPU's instruction that adds a few products to each lane of 32 bits.
struct DotAtom {
  std::string_view name;
  std::array<Type, 2> inputs;
};

constexpr auto kDotAtoms = std::to_array<DotAtom>({
    {"dot.u8s8.s32", {Scalar::kU8, Scalar::kI8}},
    {"dot.s8.s32", {Scalar::kI8, Scalar::kI8}},
    {"dot.u8.s32", {Scalar::kU8, Scalar::kU8}},
    {"dot.s16.s32", {Scalar::kI16, Scalar::kI16}},
});

// The most iterations that the loop has, as far as its variable shows.
Int128 ExtentOf(const Loop* loop) {
  return loop->var.range().max - loop->var.range().min + 1;
}

// The two factors of the stage's terms, if the atom can multiply those.
absl::StatusOr<std::array<Expr, 2>> FactorsOf(const Editor& editor,
                                              const Stage& stage,
                                              std::array<Type, 2> inputs,
                                              Type sum) {
  const bool widens = inputs[0] != sum;
  const std::string widen = sum.ToString();
  const std::string types =
      inputs[0].ToString() +
      (inputs[0] == inputs[1] ? "" : " and " + inputs[1].ToString());
  const std::string help = absl::StrCat(
      "it computes `sum(k: ", widens ? widen + "(a[i, k])" : "a[i, k]", " * ",
      widens ? widen + "(b[k, j])" : "b[k, j]",
      ")`, or such a `+=`, where `a` and `b` are ", types);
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
  auto type_of = [&](int i) {
    const Expr factor = term.operand(i);
    return widens && factor.op() == Op::kCast ? factor.operand(0).type()
                                              : factor.type();
  };
  if (type_of(0) == inputs[1]) {
    std::swap(inputs[0], inputs[1]);
  }
  for (int i = 0; i < 2; ++i) {
    if (type_of(i) != inputs[i]) {
      return editor.Refuse("a factor is " + type_of(i).ToString() +
                               ", and the atom's are " + types,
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

bool IsOverTerms(const Stage& stage, const Loop* loop) {
  return stage.reducer ? stage.Reduces(loop)
                       : !Uses(stage.InLoops(stage.targets[0]), loop->var);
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
  const auto terms = std::ranges::stable_partition(
      band, [&](const Loop* loop) { return !IsOverTerms(stage, loop); });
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
    const std::string& name = stage.NameOf(loops[i]);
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

absl::Status ApplyDotAtom(Editor& editor, Stage& stage,
                          std::vector<Loop*> band) {
  const Term& name = editor.argument(1);
  const auto* atom = std::ranges::find(kDotAtoms, name.text, &DotAtom::name);
  if (atom == kDotAtoms.end()) {
    return editor.Refuse(
        "there is no such atom",
        "the dot products are " +
            absl::StrJoin(kDotAtoms, ", ", [](std::string* out, const auto& a) {
              absl::StrAppend(out, a.name);
            }));
  }
  HEDDLE_RETURN_IF_ERROR(
      FactorsOf(editor, stage, atom->inputs, Scalar::kI32).status());
  HEDDLE_RETURN_IF_ERROR(CheckUntouched(editor, stage, band));
  const auto others = std::ranges::stable_partition(
      band, [&](const Loop* loop) { return IsOverTerms(stage, loop); });
  if (band.size() != others.size() + 1 || others.empty() || others.size() > 2) {
    return editor.Refuse(
        "the atom takes the two or three innermost loops, one of them over "
        "terms",
        "`split` and `reorder` them first");
  }
  HEDDLE_ASSIGN_OR_RETURN(
      Loop * terms, Split(editor, band[0], "", stage.NameOf(band[0]) + ".inner",
                          32 / atom->inputs[0].bits()));
  band.insert(band.end() - 1, terms);
  HEDDLE_RETURN_IF_ERROR(Reorder(editor, stage, band));
  const std::vector<Loop*> all = stage.Loops();
  for (Loop* loop : std::span(all).last(band.size() - 1)) {
    HEDDLE_RETURN_IF_ERROR(
        Mark(editor, loop,
             loop == all.back() ? LoopKind::kVector : LoopKind::kUnrolled, ""));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyTensorize(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(Loop * top,
                          FindLoop(*stage, NameOf(editor.argument(0))));
  std::vector<Loop*> band = stage->Loops();
  band.erase(band.begin(), std::ranges::find(band, top));
  if (const std::string& name = editor.argument(1).text;
      name.starts_with("dot")) {
    editor.Attempt("tensorize " + Quote(stage->name) + " with " + Quote(name));
    return ApplyDotAtom(editor, *stage, std::move(band));
  }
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
  const Type input = ScalarOf(*atom, layout::Operand::kA);
  HEDDLE_ASSIGN_OR_RETURN(const auto factors,
                          FactorsOf(editor, *stage, {input, input},
                                    ScalarOf(*atom, layout::Operand::kC)));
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
