#include "heddle/ir/layout/banks.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "heddle/ir/floor_division.h"
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

constexpr int64_t kBanks = 32;
constexpr int64_t kWordBits = 32;
constexpr int64_t kWarp = 32;
constexpr int64_t kMostValues = 1 << 22;

int64_t Wavefronts(std::vector<__int128>& words) {
  std::sort(words.begin(), words.end());
  words.erase(std::unique(words.begin(), words.end()), words.end());
  std::array<int64_t, kBanks> loads = {};
  for (const __int128 word : words) {
    ++loads[FloorRemainder(word, kBanks)];
  }
  return std::ranges::max(loads);
}

}  // namespace

absl::StatusOr<BankUse> CountBankConflicts(const SwizzledLayout& shared,
                                           const TiledCopy& copy) {
  const CopyAtom& atom = copy.atom();
  if (atom.bit_addresses) {
    return Refusal("`", atom.name, "` does not access shared memory");
  }
  const Side side = atom.destination.space == Space::kShared
                        ? Side::kDestination
                        : Side::kSource;
  HEDDLE_ASSIGN_OR_RETURN(const Layout parts,
                          copy.Partition(side, shared.layout()));
  if (parts.size() > kMostValues) {
    return Refusal("the copy moves ", parts.size(),
                   " values, and bank conflicts are counted for ", kMostValues,
                   " at most");
  }
  HEDDLE_ASSIGN_OR_RETURN(
      const SwizzledLayout offsets,
      SwizzledLayout::Make(shared.swizzle(), shared.offset(), Coalesce(parts)));
  const int64_t threads = copy.threads();
  const int64_t length = atom.end(side).layout.mode(1).size();
  const int64_t bits = length * atom.element_bits;
  const int64_t per_phase = std::min(kWarp, kBanks * kWordBits / bits);
  // An `ldmatrix` of fewer than four matrices ignores the later threads.
  const int64_t lanes = atom.threads() == kWarp
                            ? Filter(atom.end(side).layout.mode(0)).size()
                            : kWarp;

  BankUse use;
  std::vector<__int128> words;
  for (int64_t value = 0; value < parts.size() / threads; value += length) {
    for (int64_t thread = 0; thread < threads; ++thread) {
      if (thread % kWarp >= lanes) {
        continue;
      }
      const int64_t first = offsets(thread + threads * value);
      for (int64_t i = 0; i < length; ++i) {
        const int64_t offset = offsets(thread + threads * (value + i));
        if (first % length != 0 || offset != __int128{first} + i) {
          return Refusal("`", atom.name, "` needs ", length,
                         " consecutive elements from a multiple of ", length,
                         ", but value ", value + i, " of thread ", thread,
                         " is at offset ", offset,
                         i == 0 ? "" : absl::StrCat(", after ", first + i - 1));
        }
      }
      const __int128 word =
          FloorQuotient(__int128{first} * atom.element_bits, kWordBits);
      for (int64_t i = 0; i * kWordBits < bits; ++i) {
        words.push_back(word + i);
      }
      if ((thread + 1) % per_phase == 0 || thread + 1 == threads) {
        const int64_t wavefronts = Wavefronts(words);
        ++use.phases;
        use.wavefronts += wavefronts;
        use.worst = std::max(use.worst, wavefronts);
        words.clear();
      }
    }
  }
  return use;
}

}  // namespace heddle::layout
