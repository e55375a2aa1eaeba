#include "heddle/backends/cuda/source/fragments.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "heddle/backends/cuda/source/instructions.h"
#include "heddle/backends/cuda/source/mask_loads.h"
#include "heddle/backends/cuda/source/shared_tiles.h"
#include "heddle/ir/layout/tiled_copy.h"
#include "heddle/ir/layout/tiled_mma.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/analysis/thread_values.h"

namespace heddle::cuda {
namespace {

using layout::MmaAtom;

constexpr int kRegisterBits = 32;
constexpr int64_t kRowBytes = 16;

constexpr std::string_view kShiftIn =
    R"(// Moves the registers' elements down by one, and puts `element` last.
template <int kBits, int kCount>
static __device__ __forceinline__ void heddle_shift_in(u32* registers, u32 element) {
  #pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const u64 next = i + 1 < kCount ? registers[i + 1] : element;
    registers[i] = (u32)((next << 32 | registers[i]) >> kBits);
  }
}
)";

// `e` where `mask` holds, and elsewhere zero, with nothing loaded.
Expr Masked(Expr e, Expr mask) {
  if (mask.Is(1)) {
    return e;
  }
  const Expr guarded = MaskLoads(e, mask);
  return e.op() == Op::kLoad
             ? guarded
             : Select(mask, guarded, e.context().Number(e.type(), 0));
}

std::string LabelOf(const Matrix& matrix) {
  return matrix.element.op() == Op::kLoad
             ? LoadSymbol(matrix.element).name() + ".fragment"
             : "fragment";
}

}  // namespace

Expr Opaque(KernelText& text, Expr small) {
  text.dialect().AddToPreamble(
      R"(static __device__ __forceinline__ int heddle_opaque(int x) {
  asm volatile("" : "+r"(x));
  return x;
}
)");
  text.BeginStatement();
  const std::string value = text.Print(small).text;
  const Expr copy = text.context().NewVar("copy", kIndexType, small.range());
  text.Line(absl::StrCat("const ", text.Declare(copy).ToString(),
                         " = heddle_opaque(", value, ");"));
  return copy;
}

int RegistersOf(const MmaAtom& atom, layout::Operand operand) {
  return static_cast<int>(atom.fragment(operand).layout.mode(1).size()) *
         Type(ScalarOf(atom, operand)).bits() / kRegisterBits;
}

std::string Fragments::Of(const MmaAtom& atom, const Matrix& matrix) {
  if (matrix.mask.Is(1) && matrix.element.op() == Op::kLoad &&
      IsAllTrue(LoadMask(matrix.element)) &&
      text_.IsShared(LoadSymbol(matrix.element))) {
    for (const bool is_transposed : {false, true}) {
      if (std::string name = LoadTogether(atom, matrix, is_transposed);
          !name.empty()) {
        return name;
      }
    }
  }
  return Gather(atom, matrix);
}

// `e` at the element that `owners` gives `lane` as its `value`.
Expr Fragments::At(const MmaAtom& atom, const Matrix& matrix, Expr e,
                   const layout::Layout& owners, Expr lane, Expr value) {
  const std::array shape = {atom.shape[layout::AxesOf(matrix.operand)[0]],
                            atom.shape[2]};
  const std::vector<Expr> at = ElementOf(owners, shape, lane, value);
  return Simplifier(text_.context())
      .Simplify(Substitute(
          e, {{matrix.row, matrix.first + at[0]}, {matrix.k, at[1]}}));
}

// Each lane gives the address of a row of 16 bytes, and gets parts of others'.
std::string Fragments::LoadTogether(const MmaAtom& atom, const Matrix& matrix,
                                    bool is_transposed) {
  Context& context = text_.context();
  const int registers = RegistersOf(atom, matrix.operand);
  const layout::CopyAtom& load = *layout::FindCopyAtom(
      absl::StrCat("ldmatrix.x", registers, is_transposed ? ".trans" : ""));
  const absl::StatusOr<layout::TiledCopy> copy = layout::TiledCopy::ForOperand(
      load, *layout::TiledMma::Make(atom, layout::Layout()), matrix.operand);
  if (!copy.ok()) {
    return "";
  }
  const layout::Layout& sources = copy->ThreadValues(layout::Side::kSource);
  const Expr pointer = LoadSymbol(matrix.element);
  const Expr index = LoadIndices(matrix.element)[0];
  const Expr start = At(atom, matrix, index, sources, lane_, context.Index(0));
  std::string& name = loaded_[{static_cast<uint32_t>(matrix.operand),
                               is_transposed, pointer.id(), start.id()}];
  const Expr lane = context.NewVar("lane", kIndexType, lane_.range());
  const Expr value =
      context.NewVar("value", kIndexType, {0, sources.mode(1).size() - 1});
  const std::optional<Addresses> rows = AddressesOf(
      text_.kernel(), pointer, At(atom, matrix, index, sources, lane, value),
      {&lane, 1}, value, kRowBytes);
  if (!rows || !HasAlignedRows(*rows)) {
    return "";
  }
  if (name.empty()) {
    text_.BeginStatement();
    const std::string address =
        text_.Address(pointer, matrix.element.type().scalar(), start).text;
    name = text_.NewName(LabelOf(matrix));
    text_.Line(absl::StrCat("u32 ", name, "[", registers, "]; ",
                            DefineLoadMatrix(text_.dialect(), load, registers),
                            "(", name, ", ", address, ");"));
  }
  return name;
}

std::string Fragments::Gather(const MmaAtom& atom, const Matrix& matrix) {
  const layout::Layout& owners = atom.fragment(matrix.operand).layout;
  const Expr masked = Masked(matrix.element, matrix.mask);
  std::vector<Expr> elements;
  std::vector<uint32_t> key;
  for (int64_t value = 0; value < owners.mode(1).size(); ++value) {
    elements.push_back(
        At(atom, matrix, masked, owners, lane_, text_.context().Index(value)));
    key.push_back(elements.back().id());
  }
  std::string& name = loaded_[key];
  if (!name.empty()) {
    return name;
  }
  const int registers = RegistersOf(atom, matrix.operand);
  name = text_.NewName(LabelOf(matrix));
  text_.Line(absl::StrCat("u32 ", name, "[", registers, "] = {};"));
  if (!matrix.mask.Is(1)) {
    GatherInLoop(atom, matrix, name);
    return name;
  }
  const std::string pack = DefinePack(text_.dialect(), masked.type());
  auto next = elements.begin();
  for (int r = 0; r < registers; ++r) {
    text_.BeginStatement();
    std::vector<std::string> parts(elements.size() / registers);
    for (std::string& part : parts) {
      part = text_.SpellStored(*next++).text;
    }
    text_.Line(absl::StrCat(name, "[", r, "] = ", pack, "(",
                            absl::StrJoin(parts, ", "), ");"));
  }
  return name;
}

// For an array's edge, which is rare. Written out, each element's address and
// mask would take long to compile, and many registers to keep.
void Fragments::GatherInLoop(const MmaAtom& atom, const Matrix& matrix,
                             const std::string& name) {
  Context& context = text_.context();
  const layout::Layout& owners = atom.fragment(matrix.operand).layout;
  const int64_t count = owners.mode(1).size();
  const Expr number = context.NewVar("value", kIndexType, {0, count - 1});
  const Type type = matrix.element.type();
  text_.dialect().AddToPreamble(kShiftIn);
  text_.Line("#pragma unroll 1");
  text_.OpenLoop(number, Scalar::kI32, text_.Print(context.Index(0)),
                 text_.Print(context.Index(count)));
  const Expr element = At(atom, matrix, Masked(matrix.element, matrix.mask),
                          owners, Opaque(text_, lane_), number);
  text_.BeginStatement();
  const std::string value = text_.SpellStored(element).text;
  text_.Line(absl::Substitute(
      "heddle_shift_in<$0, $1>($2, $3($4));", type.bits(),
      RegistersOf(atom, matrix.operand), name,
      type.bits() == kRegisterBits ? "__float_as_uint" : "(u32)", value));
  text_.Close();
}

}  // namespace heddle::cuda
