// copy_with: which thread moves which elements, and how many at a time.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/layout/composition.h"
#include "heddle/ir/layout/tiled_copy.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/directives.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/tiles.h"

namespace heddle::sched {
namespace {

using layout::CopyAtom;
using layout::Side;
using layout::Space;

// For each thread, these are unrolled.
constexpr int64_t kMaxValues = 1024;
constexpr int64_t kMaxThreads = 1024;

bool Touches(const CopyAtom& atom, Space space) {
  return atom.source.space == space || atom.destination.space == space;
}

int BitsOf(const Stage& stage) { return stage.targets[0].type().bits(); }

absl::Status CheckAtom(const Editor& editor, const Stage& stage,
                       const CopyAtom& atom) {
  if (stage.kind != Stage::Kind::kAssign || stage.reducer) {
    return editor.Refuse("it is no assignment of elements");
  }
  if (atom.threads() > 1 && !Touches(atom, Space::kTensor)) {
    return editor.Refuse("that instruction moves a product's fragments",
                         "`tensorize` loads its operands with `ldmatrix` "
                         "wherever their layout allows");
  }
  const Op op = stage.values[0].op();
  if (atom.source.space == Space::kGlobal &&
      (stage.producer == nullptr || stage.combine || stage.values.size() > 1 ||
       (op != Op::kRead && op != Op::kCall))) {
    return editor.Refuse(
        "that instruction only moves data into a func, and computes nothing",
        "`in` makes such a func; \"copy.b128\" takes any stage");
  }
  return absl::OkStatus();
}

// The last loop in vectors of the atom's width, and the others as `cooperate`.
absl::Status CopyWithAtom(Editor& editor, Stage& stage, const CopyAtom& atom) {
  if (stage.producer == nullptr || Touches(atom, Space::kTensor)) {
    return editor.Refuse("the atom alone does not say which thread moves what",
                         Touches(atom, Space::kTensor)
                             ? "give a `make_tmem_copy` of it"
                             : "give a `make_tiled_copy` of it");
  }
  const absl::StatusOr<CopyAtom> recast = atom.WithElementBits(BitsOf(stage));
  if (!recast.ok()) {
    return editor.Refuse(std::string(recast.status().message()));
  }
  const std::vector<Loop*> loops = stage.Loops();
  if (loops.empty()) {
    return editor.Refuse("it has no loops");
  }
  Loop* last = loops.back();
  HEDDLE_RETURN_IF_ERROR(CheckUntouched(editor, stage, {&last, 1}));
  HEDDLE_ASSIGN_OR_RETURN(
      Loop * inner,
      Split(editor, last, "", last->name + ".inner", recast->values()));
  stage.producer->cooperates_at = editor.directive().location;
  if (atom.name == layout::kBulkCopy) {
    stage.producer->bulk_at = editor.directive().location;
  }
  return Mark(editor, inner, LoopKind::kVector, "");
}

// A tile that fills a box, though perhaps not in order.
struct Box {
  std::vector<int64_t> shape;
  std::vector<layout::Digit> order;  // From a place in the tile to one in it.
};

std::optional<Box> BoxOf(const layout::Tiler& tiler) {
  Box box;
  int64_t stride = 1;
  for (int d = 0; d < tiler.rank(); ++d) {
    const layout::Tiler mode = tiler.mode(d);
    const std::optional<layout::Layout>& leaf = mode.front();
    if (!mode.is_leaf() || !leaf ||
        layout::RightInverse(*leaf).size() != leaf->size()) {
      return std::nullopt;
    }
    const layout::Layout& order = *leaf;
    for (const layout::Digit& digit : order.digits()) {
      box.order.push_back({digit.extent, digit.stride * stride});
    }
    box.shape.push_back(order.size());
    stride *= order.size();
  }
  return box;
}

absl::Status CopyInTiles(Editor& editor, Stage& stage,
                         const layout::TiledCopy& copy) {
  const CopyAtom& atom = copy.atom();
  if (atom.name == layout::kBulkCopy) {
    return editor.Refuse("one thread starts a bulk copy of the whole box",
                         "give the atom alone");
  }
  if (atom.element_bits != BitsOf(stage)) {
    return editor.Refuse(
        absl::StrCat("the copy counts in elements of ", atom.element_bits,
                     " bits, and the stage's have ", BitsOf(stage)),
        absl::StrCat("tile `copy_atom(", atom.name, ", ", BitsOf(stage), ")`"));
  }
  const layout::Layout& owners = copy.ThreadValues(
      atom.source.space == Space::kTensor ? Side::kDestination : Side::kSource);
  if (copy.threads() > kMaxThreads || owners.mode(1).size() > kMaxValues) {
    return editor.Refuse(absl::StrCat("a copy may have ", kMaxThreads,
                                      " threads with ", kMaxValues,
                                      " values each"));
  }
  const std::optional<Box> box = BoxOf(copy.tiler());
  absl::StatusOr<layout::Layout> places =
      box ? layout::Layout::Flat(box->order) : absl::UnknownError("");
  places = places.ok() ? layout::Composition(*places, owners) : places;
  if (!box || !places.ok()) {
    return editor.Refuse("its tile " + layout::ToString(copy.tiler()) +
                         " is no plain box");
  }
  const std::vector<int64_t>& shape = box->shape;
  // The tile is filled, so any more values are some that threads share.
  if (owners.size() != std::accumulate(shape.begin(), shape.end(), int64_t{1},
                                       std::multiplies<>())) {
    return editor.Refuse("several threads would store one element");
  }
  const std::vector<Loop*> loops = stage.Loops();
  if (loops.size() < shape.size()) {
    return editor.Refuse(absl::StrCat("the tile has ", shape.size(),
                                      " dimensions, and the stage ",
                                      loops.size(), " loops"));
  }
  const auto band = std::span(loops).last(shape.size());
  HEDDLE_RETURN_IF_ERROR(CheckUntouched(editor, stage, band));
  std::vector<int> order(band.size());
  std::iota(order.begin(), order.end(), 0);
  return CutTile(
      editor, band, shape, order,
      {.stage = &stage,
       .thread_values = *places,
       .shape = shape,
       .lanes = owners.mode(1).mode(0).size(),
       .axis = Touches(atom, Space::kTensor) ? "thread.x" : kAllThreads});
}

}  // namespace

absl::Status ApplyCopyWith(Editor& editor) {
  HEDDLE_ASSIGN_OR_RETURN(Stage * stage, editor.StageToReschedule());
  HEDDLE_ASSIGN_OR_RETURN(const layout::Value value, ReadAtom(editor));
  const auto* tiled = std::get_if<layout::TiledCopy>(&value);
  const CopyAtom* atom =
      tiled != nullptr ? &tiled->atom() : std::get_if<CopyAtom>(&value);
  editor.Attempt("copy " + Quote(stage->name) + " with " +
                 (atom != nullptr ? Quote(atom->name) : "this"));
  if (atom == nullptr) {
    return editor.Refuse(absl::StrCat("it is ", layout::KindOf(value),
                                      ", not a copy atom or a tiled copy"));
  }
  HEDDLE_RETURN_IF_ERROR(CheckAtom(editor, *stage, *atom));
  return tiled != nullptr ? CopyInTiles(editor, *stage, *tiled)
                          : CopyWithAtom(editor, *stage, *atom);
}

}  // namespace heddle::sched
