// The cost model's constants, and the target as one attempt sees it.
//
// Costs are in slots: the time that one 32-bit lane of a simple vector
// instruction takes. So a vectorized addition costs 1 for each element.

#ifndef HEDDLE_PASSES_AUTOSCHEDULE_MODEL_H_
#define HEDDLE_PASSES_AUTOSCHEDULE_MODEL_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "heddle/passes/autoschedule/options.h"

namespace heddle::autoschedule {

inline constexpr int kWarp = 32;

struct Model {
  // The 32-bit lanes of a vector, or of a warp.
  int lanes() const {
    return machine.has_grid ? kWarp : std::max(machine.vector_bytes / 4, 1);
  }
  // A scalar instruction: twice as many issue at once.
  double scalar() const { return std::max(lanes() / 2.0, 1.0); }
  // What a core, or a block, can keep close at hand.
  double near_bytes() const {
    return static_cast<double>(machine.has_grid ? machine.shared_bytes / 2
                                                : machine.second_cache_bytes);
  }
  // Moving that many bytes once, to or from a buffer of that size.
  double Traffic(double bytes) const {
    return bytes > near_bytes() / 2 ? bytes * lanes() / 4 : 0;
  }
  // Starting a loop nest.
  double entry() const { return 40.0 * lanes(); }
  // The least work that is worth handing to a thread: a few microseconds.
  double task() const { return 20'000.0 * lanes(); }

  int Pick(const std::string& stage, const char* decision, int count) const {
    return choices != nullptr ? choices->Pick(stage + " " + decision, count)
                              : 0;
  }
  bool Decide(const std::string& stage, const char* decision,
              bool preferred) const {
    return preferred != (Pick(stage, decision, 2) == 1);
  }
  // `preferred`, or under a search up to four times more or less.
  int64_t Scale(const std::string& stage, const char* decision,
                int64_t preferred) const {
    constexpr int kQuarters[] = {4, 8, 2, 16, 1};
    return std::max<int64_t>(
        preferred * kQuarters[Pick(stage, decision, 5)] / 4, 1);
  }

  Machine machine;
  bool strict = false;
  // Avoids what only lowering can refuse: funcs in other stages' loops, new
  // stages, and loops that must have a constant extent.
  bool cautious = false;
  Choices* choices = nullptr;
};

inline double RoundUp(double value, double multiple) {
  return std::ceil(value / multiple) * multiple;
}

// The greatest power of two up to `value`, from 1 to 2^24.
inline int64_t PowerOfTwo(double value) {
  return int64_t{1} << std::ilogb(std::clamp(value, 1.0, 0x1p24));
}

}  // namespace heddle::autoschedule

#endif  // HEDDLE_PASSES_AUTOSCHEDULE_MODEL_H_
