// The layouts are those of the PTX manual's fragments, spelled as CuTe does.

#include "heddle/ir/layout/atoms.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/log/absl_check.h"
#include "absl/strings/substitute.h"
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/layout/notation.h"

namespace heddle::layout {
namespace {

using enum Space;

// A row stands for an atom for each N that is a multiple of 8, up to
// `greatest_n`. In its texts, $0 is N and $1 is N / 8.
struct MmaRow {
  std::string_view name;
  std::string_view ptx;
  std::string_view architecture;
  std::string_view input_type;
  std::string_view sum_type;
  Space input_space;
  int m;
  int k;
  int greatest_n;
  std::string_view a;
  std::string_view b;
  std::string_view c;
};

constexpr std::string_view kWarpSums = "((4,8),(2,2)):((32,1),(16,8))";
constexpr std::string_view kWarpGroupSums =
    "((4,8,4),(2,2,$1)):((128,1,16),(64,8,512))";

constexpr MmaRow kMmaRows[] = {
    {"mma.m16n8k16.f16.f32",
     "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", "sm_80", "f16", "f32",
     kRegister, 16, 16, 8, "((4,8),(2,2,2)):((32,1),(16,8,128))",
     "((4,8),(2,2)):((16,1),(8,64))", kWarpSums},
    {"mma.m16n8k16.bf16.f32",
     "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", "sm_80", "bf16",
     "f32", kRegister, 16, 16, 8, "((4,8),(2,2,2)):((32,1),(16,8,128))",
     "((4,8),(2,2)):((16,1),(8,64))", kWarpSums},
    {"mma.m16n8k8.tf32.f32",
     "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", "sm_80", "tf32",
     "f32", kRegister, 16, 8, 8, "((4,8),(2,2)):((16,1),(8,64))",
     "((4,8),2):((8,1),32)", kWarpSums},
    {"mma.m16n8k32.s8.s32", "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32",
     "sm_80", "s8", "s32", kRegister, 16, 32, 8,
     "((4,8),(4,2,2)):((64,1),(16,8,256))", "((4,8),(4,2)):((32,1),(8,128))",
     kWarpSums},
    // All of a warp group's threads name the whole of A and B.
    {"wgmma.m64n$0k16.f16.f32",
     "wgmma.mma_async.sync.aligned.m64n$0k16.f32.f16.f16", "sm_90a", "f16",
     "f32", kShared, 64, 16, 256, "(128,(64,16)):(0,(1,64))",
     "(128,($0,16)):(0,(1,$0))", kWarpGroupSums},
    {"wgmma.m64n$0k16.bf16.f32",
     "wgmma.mma_async.sync.aligned.m64n$0k16.f32.bf16.bf16", "sm_90a", "bf16",
     "f32", kShared, 64, 16, 256, "(128,(64,16)):(0,(1,64))",
     "(128,($0,16)):(0,(1,$0))", kWarpGroupSums},
    {"wgmma.m64n$0k8.tf32.f32",
     "wgmma.mma_async.sync.aligned.m64n$0k8.f32.tf32.tf32", "sm_90a", "tf32",
     "f32", kShared, 64, 8, 256, "(128,(64,8)):(0,(1,64))",
     "(128,($0,8)):(0,(1,$0))", kWarpGroupSums},
};

// A row stands for an atom for each power of two from `least` to `greatest`.
// In its texts, $0 is that size, $2 is 32 times it and $3 is 1024 times it.
// The layouts count bits.
struct CopyRow {
  struct Form {
    std::string_view name;
    std::string_view ptx;
    std::string_view architecture;
  };

  Form load;
  Form store;  // The same with its two sides exchanged, if there is one.
  int least;
  int greatest;
  int element_bits;
  Space from;
  Space to;
  std::string_view source;
  std::string_view destination;
  std::string_view addresses;
};

constexpr CopyRow::Form kLoadMatrix = {
    "ldmatrix.x$0", "ldmatrix.sync.aligned.m8n8.x$0.shared.b16", "sm_75"};
constexpr CopyRow::Form kStoreMatrix = {
    "stmatrix.x$0", "stmatrix.sync.aligned.m8n8.x$0.shared.b16", "sm_90"};
constexpr CopyRow::Form kLoadTransposed = {
    "ldmatrix.x$0.trans", "ldmatrix.sync.aligned.m8n8.x$0.trans.shared.b16",
    "sm_75"};
constexpr CopyRow::Form kStoreTransposed = {
    "stmatrix.x$0.trans", "stmatrix.sync.aligned.m8n8.x$0.trans.shared.b16",
    "sm_90"};
// Eight threads give the rows of each matrix; the others' do not count.
constexpr std::string_view kRowsOfOne = "((8,4),128):((128,0),1)";
constexpr std::string_view kRowsOfTwo = "((16,2),128):((128,0),1)";
constexpr std::string_view kRowsOfFour = "(32,128):(128,1)";

// clang-format off
constexpr CopyRow kCopyRows[] = {
    {{"copy.b$0", "", "sm_50"}, {},
     8, 128, 32, kAny, kAny, "(1,$0):(0,1)", "(1,$0):(0,1)"},
    {{"cp_async.b$0", "cp.async.ca.shared.global", "sm_80"}, {},
     32, 64, 32, kGlobal, kShared, "(1,$0):(0,1)", "(1,$0):(0,1)"},
    {{"cp_async.b$0", "cp.async.cg.shared.global", "sm_80"}, {},
     128, 128, 32, kGlobal, kShared, "(1,$0):(0,1)", "(1,$0):(0,1)"},
    {{kBulkCopy, "cp.async.bulk.tensor", "sm_90"}, {},
     128, 128, 32, kGlobal, kShared, "(1,$0):(0,1)", "(1,$0):(0,1)"},

    {kLoadMatrix, kStoreMatrix, 1, 1, 16, kShared, kRegister,
     kRowsOfOne, "(32,32):(32,1)"},
    {kLoadMatrix, kStoreMatrix, 2, 2, 16, kShared, kRegister,
     kRowsOfTwo, "(32,(32,2)):(32,(1,1024))"},
    {kLoadMatrix, kStoreMatrix, 4, 4, 16, kShared, kRegister,
     kRowsOfFour, "(32,(32,4)):(32,(1,1024))"},
    {kLoadTransposed, kStoreTransposed, 1, 1, 16, kShared, kRegister,
     kRowsOfOne, "((4,8),(16,2)):((256,16),(1,128))"},
    {kLoadTransposed, kStoreTransposed, 2, 2, 16, kShared, kRegister,
     kRowsOfTwo, "((4,8),(16,2,2)):((256,16),(1,128,1024))"},
    {kLoadTransposed, kStoreTransposed, 4, 4, 16, kShared, kRegister,
     kRowsOfFour, "((4,8),(16,2,4)):((256,16),(1,128,1024))"},

    // A warp names 32 lanes as a whole, and each thread has one of them.
    {{"tmem_load.32dp32b$0x", "tcgen05.ld.sync.aligned.32x32b.x$0.b32", "sm_100a"},
     {"tmem_store.32dp32b$0x", "tcgen05.st.sync.aligned.32x32b.x$0.b32", "sm_100a"},
     1, 128, 32, kTensor, kRegister,
     "(32,$3):(0,1)", "(32,$2):($2,1)", "($2,32):(1,2097152)"},
};
// clang-format on

std::string Filled(std::string_view pattern, int size) {
  return absl::Substitute(pattern, size, size / 8, size * 32, size * 1024);
}

Layout LayoutFrom(std::string_view pattern, int size) {
  const absl::StatusOr<Layout> layout = ParseLayout(Filled(pattern, size));
  ABSL_CHECK_OK(layout.status()) << pattern;
  return *layout;
}

std::vector<MmaAtom> MakeMmaAtoms() {
  std::vector<MmaAtom> atoms;
  for (const MmaRow& row : kMmaRows) {
    for (int n = 8; n <= row.greatest_n; n += 8) {
      atoms.push_back(
          {{Filled(row.name, n), Filled(row.ptx, n), row.architecture},
           {row.m, n, row.k},
           {{{row.input_type, row.input_space, LayoutFrom(row.a, n)},
             {row.input_type, row.input_space, LayoutFrom(row.b, n)},
             {row.sum_type, kRegister, LayoutFrom(row.c, n)}}}});
    }
  }
  return atoms;
}

CopyAtom MakeCopyAtom(const CopyRow& row, bool is_store, int size) {
  const CopyRow::Form& form = is_store ? row.store : row.load;
  CopyAtom atom = {
      {Filled(form.name, size), Filled(form.ptx, size), form.architecture}};
  atom.source = {row.from, LayoutFrom(row.source, size)};
  atom.destination = {row.to, LayoutFrom(row.destination, size)};
  if (is_store) {
    std::swap(atom.source, atom.destination);
  }
  // The reference is tensor memory's side, or else the registers'.
  const bool is_tensor = !row.addresses.empty();
  atom.reference_side =
      is_tensor == is_store ? Side::kDestination : Side::kSource;
  if (is_tensor) {
    atom.bit_addresses = LayoutFrom(row.addresses, size);
  }
  return *atom.WithElementBits(
      std::min<int64_t>(row.element_bits, atom.source.bits.mode(1).size()));
}

std::vector<CopyAtom> MakeCopyAtoms() {
  std::vector<CopyAtom> atoms;
  for (const bool is_store : {false, true}) {
    for (const CopyRow& row : kCopyRows) {
      for (int size = row.least;
           size <= row.greatest && !(is_store && row.store.name.empty());
           size *= 2) {
        atoms.push_back(MakeCopyAtom(row, is_store, size));
      }
    }
  }
  return atoms;
}

template <typename Atom>
const Atom* Find(std::span<const Atom> atoms, std::string_view name) {
  const auto found = std::ranges::find(atoms, name, &Atom::name);
  return found == atoms.end() ? nullptr : &*found;
}

}  // namespace

absl::StatusOr<CopyAtom> CopyAtom::WithElementBits(int64_t bits) const {
  CopyAtom atom = *this;
  atom.element_bits = bits;
  for (End* side : {&atom.source, &atom.destination}) {
    const absl::StatusOr<Layout> recast = Upcast(side->bits, bits);
    if (!recast.ok() ||
        __int128{recast->mode(1).size()} * bits != side->bits.mode(1).size()) {
      return Refusal("`", name, "` cannot copy elements of ", bits, " bits");
    }
    side->layout = *recast;
  }
  return atom;
}

std::span<const MmaAtom> MmaAtoms() {
  static const absl::NoDestructor<std::vector<MmaAtom>> atoms(MakeMmaAtoms());
  return *atoms;
}

std::span<const CopyAtom> CopyAtoms() {
  static const absl::NoDestructor<std::vector<CopyAtom>> atoms(MakeCopyAtoms());
  return *atoms;
}

const MmaAtom* FindMmaAtom(std::string_view name) {
  return Find(MmaAtoms(), name);
}

const CopyAtom* FindCopyAtom(std::string_view name) {
  return Find(CopyAtoms(), name);
}

}  // namespace heddle::layout
