// NVIDIA's matrix and copy instructions, described by thread-value layouts:
// mode 0 is the thread, mode 1 is the number of one of its values, and the
// offset says which element of the instruction's tile that is.

#ifndef HEDDLE_IR_LAYOUT_ATOMS_H_
#define HEDDLE_IR_LAYOUT_ATOMS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "heddle/ir/layout/core.h"

namespace heddle::layout {

// Where an operand must be. kAny is any that has addresses, or registers.
enum class Space : uint8_t { kAny, kRegister, kShared, kGlobal, kTensor };

struct Instruction {
  std::string name;  // As in "mma.m16n8k16.f16.f32".
  std::string ptx;   // The opcode with its modifiers; empty for a plain access.
  // The first architecture that has it. One that ends in `a` is the only one.
  std::string_view architecture;
};

enum class Operand : uint8_t { kA, kB, kC };

// The two of M, N and K (0, 1 and 2) that index an operand, fastest first.
inline std::array<int, 2> AxesOf(Operand operand) {
  return {operand == Operand::kB ? 1 : 0, operand == Operand::kC ? 1 : 2};
}

// C[m, n] += A[m, k] * B[n, k], summed over k.
struct MmaAtom : Instruction {
  struct Fragment {
    std::string_view type;  // As PTX spells it.
    Space space = Space::kRegister;
    Layout layout;  // To m + M * k, n + N * k or m + M * n.
  };

  const Fragment& fragment(Operand operand) const {
    return fragments[static_cast<int>(operand)];
  }
  int64_t threads() const { return fragments[0].layout.mode(0).size(); }

  std::array<int64_t, 3> shape = {};  // M, N, K
  std::array<Fragment, 3> fragments;
};

enum class Side : uint8_t { kSource, kDestination };

struct CopyAtom : Instruction {
  struct End {
    Space space = Space::kAny;
    Layout bits;    // Each bit is a value.
    Layout layout;  // Each element is.
  };

  const End& end(Side side) const {
    return side == Side::kSource ? source : destination;
  }
  // The side whose threads and values a tiled copy is written in.
  const Layout& reference() const { return end(reference_side).layout; }
  int64_t threads() const { return reference().mode(0).size(); }
  int64_t values() const { return reference().mode(1).size(); }

  // The same instruction for other elements. Refused unless each thread's
  // values on both sides make up whole ones.
  absl::StatusOr<CopyAtom> WithElementBits(int64_t bits) const;

  int64_t element_bits = 1;
  End source;
  End destination;
  Side reference_side = Side::kDestination;
  // For tensor memory: from a bit of the tile to its address in bits.
  std::optional<Layout> bit_addresses;
};

// An address in tensor memory is 65536 * lane + column, of 32 bits each.
inline constexpr int64_t kTensorLaneBits = int64_t{65536} * 32;

// One thread starts this copy, of a whole box of an array. The table has only
// its least piece.
inline constexpr std::string_view kBulkCopy = "cp_async.bulk";

// The table. A copy comes with its most usual element.
std::span<const MmaAtom> MmaAtoms();
std::span<const CopyAtom> CopyAtoms();

// Null if there is none of that name.
const MmaAtom* FindMmaAtom(std::string_view name);
const CopyAtom* FindCopyAtom(std::string_view name);

}  // namespace heddle::layout

#endif  // HEDDLE_IR_LAYOUT_ATOMS_H_
